"""Build build/gpu-check/ and its tarball: all that check.py needs on a GPU machine.

Run it by `make gpu-check`, which sets the environment that cargo and maturin need.
"""

import json
import shutil
import subprocess
import sys
from importlib import resources
from pathlib import Path

from PIL import Image

ROOT = Path(__file__).resolve().parents[2]
BUNDLE = ROOT / "build/gpu-check"
SIZE_LIMIT = 40_000_000

# Files inside scikit-image's wheel. The last two are grey.
PICTURES = [
    "astronaut.png",
    "chelsea.png",
    "coffee.png",
    "hubble_deep_field.jpg",
    "ihc.png",
    "motorcycle_left.png",
    "retina.jpg",
    "rocket.jpg",
    "camera.png",
    "gravel.png",
]
SUBSAMPLINGS = ["4:4:4", "4:2:2", "4:2:0"]


def run(*command: str | Path) -> str:
    """Return the command's output; its messages go to the terminal."""
    finished = subprocess.run(
        command, cwd=ROOT, stdout=subprocess.PIPE, text=True, check=False
    )
    if finished.returncode:
        sys.exit(f"error: {command[0]} exited with status {finished.returncode}")
    return finished.stdout


def add_wheel() -> None:
    run("maturin", "build", "--release", "--strip", "--out", BUNDLE)


def add_rust_tests() -> None:
    build = ["cargo", "test", "--release", "--features", "tch", "--test", "tensors"]
    output = run(*build, "--no-run", "--message-format=json-render-diagnostics")
    messages = [json.loads(line) for line in output.splitlines() if line[:1] == "{"]
    [executable] = [
        message["executable"]
        for message in messages
        if message.get("executable") and message["target"]["name"] == "tensors"
    ]
    run("strip", "-o", BUNDLE / "tensors", executable)


def add_photos() -> None:
    """One class for each picture, at about the size of ImageNet's photographs."""
    for name in PICTURES:
        folder = BUNDLE / "photos" / Path(name).stem
        folder.mkdir(parents=True)
        with (resources.files("skimage") / "data" / name).open("rb") as file:
            picture = Image.open(file)
            picture.thumbnail((500, 500))
            for subsampling in SUBSAMPLINGS:
                path = folder / f"{subsampling.replace(':', '')}.jpg"
                picture.save(path, quality=95, subsampling=subsampling)


def check_size() -> None:
    size = sum(path.stat().st_size for path in BUNDLE.rglob("*") if path.is_file())
    print(f"The bundle holds {size / 1e6:.1f} MB")
    if size >= SIZE_LIMIT:
        sys.exit(f"error: {BUNDLE} must stay under {SIZE_LIMIT / 1e6:.0f} MB")


def main() -> None:
    tarball = BUNDLE.with_suffix(".tar.gz")
    tarball.unlink(missing_ok=True)
    shutil.rmtree(BUNDLE, ignore_errors=True)

    caches = shutil.ignore_patterns("__pycache__", Path(__file__).name)
    shutil.copytree(Path(__file__).parent, BUNDLE, ignore=caches)
    shutil.copytree(ROOT / "tests/golden", BUNDLE / "golden", ignore=caches)
    add_photos()
    add_wheel()
    add_rust_tests()
    check_size()

    shutil.make_archive(str(BUNDLE), "gztar", BUNDLE.parent, BUNDLE.name)
    print(f"Copy {tarball.relative_to(ROOT)} to the GPU machine, and run there:")
    print(f"  tar xzf {tarball.name} && python3 {BUNDLE.name}/check.py")


if __name__ == "__main__":
    main()
