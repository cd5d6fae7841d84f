"""Hold the working tree to the release's two promises. `make promises` runs this."""

import argparse
import os
import shutil
import socket
import subprocess
import sys
import xml.etree.ElementTree as ET
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import servers
import tomllib

from benches import ROOT, earlier

HERE = Path(__file__).parent
# `make test` builds and runs these, so it is enough that they are still the release's.
RUST_PROGRAMS = ["examples/train.rs", "tests/damage.rs", "tests/tensors.rs"]


def stored(release: Path) -> bool:
    """The release packs and saves, and then both read what it stored."""
    folder = release / "stored"
    folder.mkdir()

    def run(action: str, *package: Path) -> list[str]:
        path = os.pathsep.join(map(str, [*package, release / "tests/python"]))
        return subprocess.check_output(
            [sys.executable, HERE / "stored.py", action],
            cwd=folder,
            env=os.environ | {"PYTHONPATH": path},
            text=True,
        ).splitlines()

    package = earlier.package(earlier.RELEASE)
    run("write", package)
    (old_version, *old), (new_version, *new) = run("read", package), run("read")
    print(f"{old_version} and {new_version} each read {len(old)} results")
    for line in sorted(set(old) ^ set(new)):
        print(f"  differs in {old_version if line in old else new_version}: {line}")
    return old_version != new_version and old == new


def python(release: Path) -> bool:
    """The release's own tests, examples and manual, with today's package."""
    report = release / "report.xml"
    pytest = [sys.executable, "-m", "pytest", "-q", "--tb=line"]
    # One test opens an s3:// URL, which the release refused. It must reach no cloud.
    with socket.socket() as unserved:
        unserved.bind(("127.0.0.1", 0))
        endpoint = "http://{}:{}".format(*unserved.getsockname())
        confined = servers.environment(endpoint)
        # The tests of a pretrained model need the Hub's own settings.
        hub = {name: it for name, it in os.environ.items() if name.startswith("HF_")}
        del confined["HF_ENDPOINT"]
        subprocess.run(
            [*pytest, f"--junitxml={report}"],
            cwd=release,
            env=confined | hub | {"PYTHONPATH": ""},
            check=False,
        )
    cases = list(ET.parse(report).iter("testcase"))

    def ending_in(*outcomes: str) -> set[str]:
        return {
            f"{case.attrib['classname'].rpartition('.')[2]}::{case.attrib['name']}"
            for case in cases
            if any(part.tag in outcomes for part in case)
        }

    failed, skipped = ending_in("failure", "error"), ending_in("skipped")
    listed = tomllib.loads((HERE / "differences.toml").read_text())["difference"]
    expected = {test for difference in listed for test in difference["tests"]}
    # Without the corpus of real files, the tests that read it are skipped.
    expected -= skipped
    print(
        f"{len(failed)} of {len(cases)} tests differ, and {len(skipped)} were skipped"
    )
    for test in sorted(failed - expected):
        print(f"  {test} fails: mend it, or list the wrong result in differences.toml")
    for test in sorted(expected - failed):
        print(f"  {test} is listed in differences.toml, and did not fail")
    return failed == expected


def describe_api(crate: Path, out: Path) -> str:
    """semver-checks would by itself take the newest `tch`, which needs another torch."""
    target = earlier.FOLDER / "rustdoc"
    command = ["cargo", "rustdoc", "--quiet", "--locked", "--lib", "-p", "shardlens"]
    command += ["--features", "tch,tch/doc-only", "--", "-Zunstable-options"]
    command += ["--output-format=json", "--cap-lints=allow"]
    command += ["--document-private-items", "--document-hidden-items"]
    variables = {"CARGO_TARGET_DIR": str(target), "RUSTC_BOOTSTRAP": "1"}
    subprocess.run(command, cwd=crate, env=os.environ | variables, check=True)
    return str(shutil.move(target / "doc/shardlens.json", out))


def rust(release: Path) -> bool:
    changed = [
        name
        for name in RUST_PROGRAMS
        if (release / name).read_bytes() != (ROOT / name).read_bytes()
    ]
    if changed:
        print(f"these are no longer the release's: {changed}")
    # A new minor version of 0.x may break anything, so the kind of release is stated.
    command = ["cargo", "semver-checks", "--release-type", "minor"]
    command += ["--baseline-rustdoc", describe_api(release, release / "old.json")]
    command += ["--current-rustdoc", describe_api(ROOT, release / "new.json")]
    return not subprocess.run(command, cwd=ROOT, check=False).returncode and not changed


STAGES: dict[str, Callable[[Path], bool]] = {
    "stored": stored,
    "python": python,
    "rust": rust,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stages", nargs="+", choices=STAGES, default=list(STAGES))
    stages = parser.parse_args().stages
    with TemporaryDirectory() as folder:
        earlier.extract(earlier.RELEASE, Path(folder))
        failed = [name for name in stages if not STAGES[name](Path(folder))]
    if failed:
        sys.exit(f"error: these stages failed: {', '.join(failed)}")
    print(f"passed: {', '.join(stages)}")


if __name__ == "__main__":
    main()
