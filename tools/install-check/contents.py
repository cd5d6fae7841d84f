"""What the wheel and the sdist must hold, and what they must not."""

import re
import sys
import tarfile
import zipfile
from email import message_from_bytes
from pathlib import Path

from machine import require

LICENCES = ["LICENSE-APACHE", "LICENSE-MIT", "NOTICES.txt"]
NATIVE = "shardlens/_native.abi3.so"


def leave_litter(checkout: Path) -> None:
    """What building and testing leave in a developer's checkout."""
    for name in [
        f"python/{NATIVE}",
        "python/shardlens/__pycache__/loader.pyc",
        "build/old.whl",
    ]:
        (checkout / name).parent.mkdir(exist_ok=True)
        (checkout / name).touch()


def sources(root: Path, *folders: str) -> set[str]:
    return {
        str(path.relative_to(root))
        for folder in folders
        for path in (root / folder).rglob("*")
        if path.suffix in {".c", ".rs", ".py", ".pyi", ".typed"}
    }


def check_wheel(wheel: Path, checkout: Path) -> None:
    system = "macosx" if sys.platform == "darwin" else "manylinux"
    require(
        f"-cp310-abi3-{system}_" in wheel.name,
        f"{wheel.name} is not an abi3 {system} wheel",
    )
    with zipfile.ZipFile(wheel) as archive:
        names = {name for name in archive.namelist() if not name.endswith("/")}
        [about] = {name.split("/")[0] for name in names if ".dist-info/" in name}
        metadata = message_from_bytes(archive.read(f"{about}/METADATA"))

    package = {name for name in names if not name.startswith(about)}
    expected = sources(checkout / "python", "shardlens") | {
        NATIVE,
        "shardlens/py.typed",
    }
    require(
        package == expected,
        f"the wheel lacks or should lack {sorted(package ^ expected)}",
    )
    for licence in LICENCES:
        require(f"{about}/licenses/{licence}" in names, f"the wheel lacks {licence}")
    require(
        metadata["License-Expression"] == "MIT OR Apache-2.0",
        "the wheel names no licence",
    )


def check_sdist(sdist: Path, checkout: Path) -> None:
    with tarfile.open(sdist) as archive:
        names = {member.name.split("/", 1)[1] for member in archive if member.isfile()}
    needed = sources(checkout, "src", "python", "tools/cli/src")
    needed |= {*LICENCES, "Cargo.lock", "README.md", "build.rs", "pyproject.toml"}
    require(needed <= names, f"the sdist lacks {sorted(needed - names)}")
    allowed = re.compile(r"PKG-INFO|.*\.md|(.*/)?Cargo\.toml|examples/.*\.rs")
    litter = sorted(name for name in names - needed if not allowed.fullmatch(name))
    require(not litter, f"the sdist should lack {litter}")
