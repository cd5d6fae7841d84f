"""Check that shardlens's CUDA batches equal its CPU batches, and time them.

Runs from the bundle that `make gpu-check` builds. It needs a GPU, NumPy, torch 2.11 and
torchvision, but no Rust and no network. The exit status is 0 only if every check passed.
"""

import argparse
import importlib
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import traceback
import zipfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import torch

BUNDLE = Path(__file__).resolve().parent
RUST_TIMEOUT_SECONDS = 240
# It gives None where the machine cannot run it.
Stage = Callable[[], bool | None]
STAGES = ("golden", "races", "loops", "stderr", "second-gpu", "rust", "speed")


def unpack_wheel(folder: Path) -> None:
    """Make the bundle's shardlens importable, ahead of any that is installed."""
    wheels = list(BUNDLE.glob("shardlens-*.whl"))
    if len(wheels) != 1:
        sys.exit(f"error: expected one wheel in {BUNDLE}, found {len(wheels)}")
    with zipfile.ZipFile(wheels[0]) as wheel:
        wheel.extractall(folder)
    sys.path.insert(0, str(folder))


def find_photos(folder: Path) -> list[Path]:
    files = sorted(path for path in folder.rglob("*") if path.is_file())
    photos = [path for path in files if path.suffix.lower() in (".jpg", ".jpeg")]
    if not photos:
        sys.exit(f"error: no JPEG files under {folder}")
    return photos


def check_golden() -> bool:
    """Every step, sampler, type and collation gives on CUDA what the release recorded."""
    sys.path.insert(0, str(BUNDLE / "golden"))
    golden = importlib.import_module("golden_batches")
    recorded = json.loads((golden.FOLDER / "batches.json").read_text())
    passed = 0
    for case in golden.CASES:
        found = golden.hash_batches(case, device="cuda")
        wrong = [name for name, it in recorded[case].items() if found.get(name) != it]
        passed += not wrong
        if wrong:
            print(f"  {case}: FAILED in {', '.join(wrong)}")
    print(f"  {passed} of {len(golden.CASES)} loaders gave their golden hashes")
    return passed == len(golden.CASES)


def check_rust(scratch: Path) -> bool:
    # The bundle may be read-only, or have lost its permissions on the way.
    binary = shutil.copyfile(BUNDLE / "tensors", scratch / "tensors")
    binary.chmod(0o755)
    libraries = [str(Path(torch.__file__).parent / "lib"), os.getenv("LD_LIBRARY_PATH")]
    finished = subprocess.run(
        [binary, "--include-ignored", "--nocapture", "--test-threads=1"],
        cwd=scratch,
        env=os.environ | {"LD_LIBRARY_PATH": ":".join(filter(None, libraries))},
        capture_output=True,
        text=True,
        timeout=RUST_TIMEOUT_SECONDS,
        check=False,
    )
    print(finished.stdout)
    print(f"  standard error: {finished.stderr or 'empty'}")
    ran_some = re.search(r"test result: ok\. [1-9]\d* passed", finished.stdout)
    return finished.returncode == 0 and ran_some is not None and not finished.stderr


def passes(title: str, stage: Stage) -> bool | None:
    """Run a stage. One that raises has failed, and the others still run."""
    print(f"\n{title}", flush=True)
    try:
        return stage()
    except Exception:  # noqa: BLE001
        traceback.print_exc(file=sys.stdout)
        return False


def run_stages(
    names: list[str], photos: list[Path], scratch: Path
) -> dict[str, bool | None]:
    unpack_wheel(scratch / "wheel")

    def later(module: str, name: str) -> Stage:
        """These need the wheel, and fail alone if what else they import is missing."""
        return lambda: getattr(importlib.import_module(module), name)(photos, scratch)

    stages: dict[str, Stage] = {
        "golden": check_golden,
        "races": later("races", "check_batches"),
        "loops": later("loops", "check_loops"),
        "stderr": later("fresh", "check_stderr"),
        "second-gpu": later("fresh", "check_second_gpu"),
        "rust": partial(check_rust, scratch),
        "speed": later("speed", "measure_speed"),
    }
    return {name: passes(name, stages[name]) for name in names}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--photos",
        type=Path,
        default=BUNDLE / "photos",
        help="a folder of JPEG files (default: the bundle's)",
    )
    parser.add_argument("--stages", nargs="+", choices=STAGES, default=STAGES)
    arguments = parser.parse_args()
    photos = find_photos(arguments.photos)
    if not torch.cuda.is_available():
        sys.exit(f"error: torch {torch.__version__} finds no CUDA device")

    print(f"{torch.cuda.get_device_name()}, CUDA {torch.version.cuda}")
    print(f"torch {torch.__version__}, Python {sys.version.split()[0]}")
    print(f"{len(os.sched_getaffinity(0))} logical processors")
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        outcomes = run_stages(arguments.stages, photos, Path(scratch))
    if not_run := [name for name, outcome in outcomes.items() if outcome is None]:
        print(f"\nNOT RUN: {', '.join(not_run)}")
    if failed := [name for name, outcome in outcomes.items() if outcome is False]:
        sys.exit(f"\nFAILED: {', '.join(failed)}")
    print("\nEvery check that ran has passed")


if __name__ == "__main__":
    main()
