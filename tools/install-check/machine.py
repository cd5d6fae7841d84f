"""A stranger's machine: a fresh clone, an empty Python, and only the programs that are named."""

import os
import shlex
import shutil
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path

from commands import FORGET_LIBJPEG

ROOT = Path(__file__).resolve().parents[2]

# What a developer's shell or the Makefile sets. Settings for reaching registries stay.
HIDDEN = (
    "ASM_NASM",
    "CARGO_TARGET_DIR",
    "CMAKE_",
    "LD_LIBRARY_PATH",
    "LIBTORCH",
    "MAKE",
    "MFLAGS",
    "MYPY",
    "PYO3_",
    "PYTHON",
    "SHARDLENS_",
    "TURBOJPEG_",
    "VIRTUAL_ENV",
)


class Failure(Exception):
    """An installation is not as it should be."""


def require(condition: object, problem: str) -> None:
    if not condition:
        raise Failure(problem)


def find(program: str) -> str:
    path = shutil.which(program)
    if path is None:
        raise Failure(f"{program} is not installed, and this route needs it")
    return path


class Machine:
    def __init__(self, home: Path, python: str, shared_target: Path | None) -> None:
        self.home = home
        self.checkout = home / "shardlens"
        self.venv = home / "venv"
        self.bin = home / "bin"
        self.bin.mkdir()
        self.shared_target = shared_target

        # cmake would otherwise find nasm and make in /usr/bin, whatever the PATH.
        toolchain = home / "toolchain.cmake"
        toolchain.write_text("set(CMAKE_FIND_USE_CMAKE_SYSTEM_PATH OFF)\n")
        self.variables = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith(HIDDEN)
        } | {
            "PATH": f"{self.venv / 'bin'}:{self.bin}",
            "CMAKE_TOOLCHAIN_FILE": str(toolchain),
            "CARGO_INSTALL_ROOT": str(home),
            "PIP_CACHE_DIR": str(home / "pip-cache"),
        }
        if shared_target:
            self.variables |= {
                "CARGO_TARGET_DIR": str(shared_target),
                "CARGO_PROFILE_RELEASE_OPT_LEVEL": "0",
                "CARGO_INCREMENTAL": "0",
            }
        self.python = python
        subprocess.run(["git", "clone", "--quiet", ROOT, self.checkout], check=True)

    def provide(self, programs: Iterable[str]) -> None:
        for program in programs:
            (self.bin / program).symlink_to(find(program))

    def provide_python(self) -> None:
        self.run(shlex.join([self.python, "-m", "venv", str(self.venv)]))

    def add_packages(self, *arguments: str) -> None:
        """Installs others' packages, with uv because torch is large."""
        self.run(
            shlex.join(
                [find("uv"), "pip", "install", "--python", str(self.venv), *arguments]
            )
        )

    def run(
        self,
        command: str,
        folder: Path | None = None,
        *,
        fails: bool = False,
        **variables: str,
    ) -> str:
        """Returns all that the command printed. It runs in the checkout unless told otherwise."""
        print(f"  $ {command}".replace("\n", "; "), flush=True)
        finished = subprocess.run(
            [find("bash"), "-e", "-c", command],
            cwd=folder or self.checkout,
            env=self.variables | variables,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            check=False,
        )
        if bool(finished.returncode) != fails:
            sys.stderr.write(finished.stdout)
            raise Failure(f"`{command}` exited with status {finished.returncode}")
        return finished.stdout

    def forget_shared_build(self) -> None:
        """Makes the next build compile libjpeg-turbo and shardlens, as in an empty folder.

        Cargo does not notice that nasm has come or gone.
        """
        if self.shared_target:
            self.run(FORGET_LIBJPEG, PATH=os.environ["PATH"])
