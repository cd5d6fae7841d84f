"""Runs the programs in user/ with what a route installed, on pictures that Pillow made."""

import json
import random
import shutil
from pathlib import Path
from tempfile import mkdtemp

from commands import CARGO_RUN, COMPLETIONS
from machine import Machine, require
from PIL import Image

USER = Path(__file__).with_name("user")

# Our decoder reads the first, libjpeg-turbo the second, and the third is stored as tiles.
FILES = ["baseline.jpg", "progressive.jpg", "lossless.png"]
CLASSES = ["cat", "dog"]
SAMPLES = len(FILES) * len(CLASSES)


def write_pictures(folder: Path) -> None:
    """photos/, and in expected/ the planes of each, resized to 32 x 32 and flipped."""
    generator = random.Random(0)
    for key in (f"{name}/{file}" for name in CLASSES for file in FILES):
        photo, expected = folder / "photos" / key, folder / "expected" / key
        photo.parent.mkdir(parents=True, exist_ok=True)
        expected.parent.mkdir(parents=True, exist_ok=True)
        noise = Image.frombytes("RGB", (24, 18), generator.randbytes(24 * 18 * 3))
        noise.resize((120, 90)).save(photo, progressive="progressive" in key)
        with Image.open(photo) as picture:
            small = picture.resize((32, 32), Image.Resampling.BILINEAR)
        flipped = small.transpose(Image.Transpose.FLIP_LEFT_RIGHT)
        expected.write_bytes(b"".join(plane.tobytes() for plane in flipped.split()))


def new_project(machine: Machine) -> Path:
    """A folder beside the checkout, so that nothing is imported from there."""
    folder = Path(mkdtemp(prefix="project-", dir=machine.home))
    shutil.copytree(USER, folder, dirs_exist_ok=True)
    write_pictures(folder)
    return folder


def check_advice(output: str, slow: bool) -> None:
    if not slow:
        require(
            "nasm" not in output, f"this build should have SIMD, but says: {output}"
        )
        return
    for words in [
        "slower",
        "progressive",
        "Install nasm",
        "--force-reinstall",
        "--no-cache-dir",
    ]:
        require(
            words in output, f"a build without SIMD does not say '{words}': {output}"
        )


def use_command(machine: Machine, slow: bool = False) -> None:
    folder = new_project(machine)
    check_advice(machine.run("shardlens --version", folder), slow)
    check_advice(machine.run("shardlens pack photos photos.shards", folder), slow)
    machine.run("shardlens verify photos.shards", folder)
    info = json.loads(machine.run("shardlens info photos.shards --json", folder))
    require(info["samples"] == SAMPLES, f"info counts {info['samples']} samples")


def use_completions(machine: Machine) -> None:
    machine.run(f"{COMPLETIONS}\ncomplete -p shardlens")


def use_package(machine: Machine, slow: bool = False) -> None:
    check_advice(machine.run("python arrays.py", new_project(machine)), slow)
    use_command(machine, slow)


def use_torch(machine: Machine) -> None:
    print("   ", machine.run("python tensors.py", new_project(machine)).strip())


def use_types(machine: Machine) -> None:
    machine.run("mypy --strict arrays.py", new_project(machine))


def use_crate(machine: Machine, program: str, add: str, prepare: str = "") -> None:
    folder = new_project(machine)
    (folder / "src").mkdir()
    (folder / program).rename(folder / "src/main.rs")
    machine.run("cargo init --vcs none --name trainer", folder)
    machine.run(add, folder)
    machine.forget_shared_build()
    machine.run(f"{prepare}\n{CARGO_RUN}".strip(), folder)
