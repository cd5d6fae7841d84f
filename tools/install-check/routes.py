"""Install the last commit in each way that docs/installing.md gives, and run the main job."""

import argparse
import os
import shutil
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import commands
import contents
import usage
from machine import ROOT, Failure, Machine, require

RUST_AND_C = ["cargo", "rustc", "cc", "as", "ld", "ar", "ranlib"]
BUILD_TOOLS = ["cmake", "make", "nasm"]
OLDEST_TORCH = "torch==2.11.0"


@dataclass
class Packages:
    """The wheel and the sdist. Those that were not given are built when first needed."""

    folder: Path
    wheel: Path | None = None
    sdist: Path | None = None

    def deliver_wheel(self, machine: Machine) -> Path:
        self.wheel = self.wheel or self.build(machine, commands.MAKE_WHEEL)
        return self.deliver(machine, self.wheel)

    def deliver_sdist(self, machine: Machine) -> Path:
        self.sdist = self.sdist or self.build(machine, commands.MAKE_SDIST)
        return self.deliver(machine, self.sdist)

    def build(self, machine: Machine, command: str) -> Path:
        contents.leave_litter(machine.checkout)
        machine.forget_shared_build()
        machine.run(command, PATH=os.environ["PATH"])
        [package] = (machine.checkout / "dist").iterdir()
        return Path(shutil.move(package, self.folder))

    @staticmethod
    def deliver(machine: Machine, package: Path) -> Path:
        print(f"    {package.name}, {package.stat().st_size / 1e6:.1f} MB")
        (machine.checkout / "dist").mkdir(exist_ok=True)
        return Path(shutil.copy(package, machine.checkout / "dist"))


def wheel(machine: Machine, packages: Packages) -> None:
    contents.check_wheel(packages.deliver_wheel(machine), machine.checkout)
    machine.provide_python()
    machine.run(commands.PIP_WHEEL)
    machine.run("python -c 'import torch'", fails=True)
    usage.use_package(machine)
    machine.add_packages("--constraint", str(ROOT / "requirements-dev.txt"), "mypy")
    usage.use_types(machine)


def wheel_with_torch(machine: Machine, packages: Packages) -> None:
    packages.deliver_wheel(machine)
    machine.provide_python()
    machine.run(commands.PIP_WHEEL)
    machine.add_packages(OLDEST_TORCH)
    usage.use_torch(machine)
    # Each release would leave gigabytes in the cache.
    machine.add_packages("--upgrade", "--no-cache", "torch")
    usage.use_torch(machine)


def sdist(machine: Machine, packages: Packages) -> None:
    archive = packages.deliver_sdist(machine)
    contents.check_sdist(archive, machine.checkout)
    machine.provide(RUST_AND_C)
    machine.provide_python()
    machine.forget_shared_build()
    machine.run(commands.PIP_SDIST)
    usage.use_package(machine, slow=True)

    # Here it is pip's cache that holds the slow build.
    machine.provide(["nasm"])
    machine.forget_shared_build()
    machine.run(commands.PIP_AFRESH.removesuffix(".") + f"dist/{archive.name}")
    usage.use_package(machine)


def pip_checkout(machine: Machine, _: Packages) -> None:
    machine.provide(RUST_AND_C)
    machine.provide_python()
    machine.forget_shared_build()
    refusal = machine.run(commands.PIP_CHECKOUT, fails=True, SHARDLENS_REQUIRE_SIMD="1")
    for words in [
        "SHARDLENS_REQUIRE_SIMD=1 forbids",
        "install nasm",
        commands.FORGET_LIBJPEG,
    ]:
        require(words in refusal, f"the refusal does not say '{words}': {refusal}")
    machine.run(commands.PIP_CHECKOUT)
    usage.use_package(machine, slow=True)

    # Here it is cargo's.
    machine.provide(["nasm"])
    machine.run(commands.FORGET_LIBJPEG)
    machine.run(commands.PIP_AFRESH)
    usage.use_package(machine)


def pip_git(machine: Machine, _: Packages) -> None:
    machine.provide([*RUST_AND_C, "git"])
    machine.provide_python()
    machine.forget_shared_build()
    machine.run(commands.PIP_GIT)
    usage.use_package(machine, slow=True)


def cargo_install(machine: Machine, _: Packages) -> None:
    machine.provide([*RUST_AND_C, *BUILD_TOOLS])
    machine.forget_shared_build()
    machine.run(commands.CARGO_INSTALL)
    usage.use_command(machine)
    usage.use_completions(machine)


def crate(machine: Machine, _: Packages) -> None:
    machine.provide([*RUST_AND_C, *BUILD_TOOLS])
    usage.use_crate(machine, "arrays.rs", commands.CARGO_ADD)


def crate_with_tch(machine: Machine, _: Packages) -> None:
    machine.provide([*RUST_AND_C, *BUILD_TOOLS, "c++"])
    machine.provide_python()
    machine.add_packages(OLDEST_TORCH, "numpy")
    usage.use_crate(
        machine, "tensors.rs", commands.CARGO_ADD_TCH, commands.FIND_LIBTORCH
    )


ROUTES: dict[str, Callable[[Machine, Packages], None]] = {
    "wheel": wheel,
    "wheel-torch": wheel_with_torch,
    "sdist": sdist,
    "pip-checkout": pip_checkout,
    "pip-git": pip_git,
    "cargo-install": cargo_install,
    "crate": crate,
    "crate-tch": crate_with_tch,
}


def route_names(text: str) -> list[str]:
    names = text.split(",")
    if unknown := [name for name in names if name not in ROUTES]:
        raise argparse.ArgumentTypeError(
            f"no route is named {unknown}: there are {list(ROUTES)}"
        )
    return names


def existing_file(text: str) -> Path:
    if not Path(text).is_file():
        raise argparse.ArgumentTypeError(f"{text} is not a file")
    return Path(text).resolve()


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--routes", type=route_names, default=list(ROUTES), help=",".join(ROUTES))
    add(
        "--wheel", type=existing_file, help="check this wheel, in place of building one"
    )
    add("--sdist", type=existing_file, help="likewise")
    add("--python", default=sys.executable, help="the Python to install into")
    add(
        "--quick",
        type=lambda text: Path(text).resolve(),
        metavar="FOLDER",
        help="build unoptimised, with this as cargo's target folder for every route",
    )
    return parser.parse_args()


def main() -> None:
    arguments = parse_arguments()
    python = shutil.which(arguments.python) or sys.exit(
        f"error: no {arguments.python} is installed"
    )
    failed = []
    with TemporaryDirectory() as folder:
        packages = Packages(Path(folder), arguments.wheel, arguments.sdist)
        for name in arguments.routes:
            print(name, flush=True)
            with TemporaryDirectory(prefix=f"shardlens-{name}-") as home:
                try:
                    ROUTES[name](Machine(Path(home), python, arguments.quick), packages)
                    print(f"{name}: passed", flush=True)
                except Failure as failure:
                    print(f"{name}: FAILED: {failure}", flush=True)
                    failed.append(name)
    if failed:
        sys.exit(f"error: these routes failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
