"""The Python package of an earlier commit, to be timed beside the working tree's."""

import os
import subprocess
import tempfile
import zipfile
from pathlib import Path

from benches import ROOT
from benches.recipe import BenchmarkError

FOLDER = ROOT / "build/earlier"
RELEASE = "e8cb257"


def package(commit: str) -> Path:
    """The folder to put on `PYTHONPATH`. A commit is built once."""
    command = ["git", "rev-parse", "--short", "--verify", f"{commit}^{{commit}}"]
    found = subprocess.run(
        command, cwd=ROOT, capture_output=True, text=True, check=False
    )
    if found.returncode:
        raise BenchmarkError(
            f"{commit!r} is no commit of this checkout; fetch it, or name another"
        )
    built = FOLDER / found.stdout.strip()
    if not built.exists():
        FOLDER.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=FOLDER) as name:
            _build(commit, Path(name)).rename(built)
    return built


def twin_of(folder: Path) -> Path:
    return folder.with_name(f"{folder.name}-earlier")


def mirror(folder: Path, stored: str) -> Path:
    """A folder with links to the inputs, in which the earlier package packs its own."""
    twin, within = twin_of(folder), Path(stored).parent
    (twin / within).mkdir(parents=True, exist_ok=True)
    for path in (folder / within).iterdir():
        link = twin / within / path.name
        if path.is_dir() and path.suffix != ".shards" and not link.is_symlink():
            link.symlink_to(path)
    return twin


def extract(commit: str, folder: Path) -> None:
    files = subprocess.check_output(["git", "archive", commit], cwd=ROOT)
    subprocess.run(["tar", "-x", "--touch"], input=files, cwd=folder, check=True)


def _build(commit: str, folder: Path) -> Path:
    extract(commit, folder)
    # In the working tree's folder, cargo would take what this build leaves for that tree's own.
    environment = {**os.environ, "CARGO_TARGET_DIR": str(FOLDER / "target")}
    build = [
        "maturin",
        "build",
        "--release",
        "--compatibility",
        "linux",
        "--out",
        "wheel",
    ]
    subprocess.run(build, cwd=folder, env=environment, check=True)
    (wheel,) = (folder / "wheel").iterdir()
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(folder / "package")
    return folder / "package"
