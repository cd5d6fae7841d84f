"""Write NOTICES.txt from the licence files of all that the wheel and the command link."""

import argparse
import json
import re
import subprocess
import sys
import textwrap
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
NOTICES = ROOT / "NOTICES.txt"
TARGETS = [
    "x86_64-unknown-linux-gnu",
    "aarch64-unknown-linux-gnu",
    "aarch64-apple-darwin",
]

# Licences that ask for no more than their text, and the names under which crates keep it.
PERMISSIVE = {"MIT", "BSD-2-Clause", "BSD-3-Clause", "ISC", "Unicode-3.0", "Zlib"}
UNCONDITIONAL = {"CC0-1.0", "Unlicense"}
LICENCE_FILES = [
    "LICENSE-MIT",
    "LICENSE-MIT.md",
    "LICENSE",
    "LICENSE.txt",
    "LICENSE.md",
    "COPYING",
    "vendor/LICENSE",
]

# What crates hold beyond their own code: a title, and the file with its terms.
BUNDLED = {
    "encoding_rs": {"WHATWG data in encoding_rs": "LICENSE-WHATWG"},
    "liblzma-sys": {"liblzma (XZ Utils)": "xz/COPYING.0BSD"},
    "regex-syntax": {
        "Unicode data in regex-syntax": "src/unicode_tables/LICENSE-UNICODE"
    },
    "ring": {"ring": "LICENSE-other-bits"},
    "turbojpeg-sys": {
        "libjpeg-turbo": "libjpeg-turbo/LICENSE.md",
        "libjpeg-turbo's libjpeg": "libjpeg-turbo/README.ijg",
        "libjpeg-turbo's SIMD code": "libjpeg-turbo/simd/nasm/jsimdext.inc",
    },
    "unicode-normalization": {
        "Unicode data in unicode-normalization": "LICENSE-UNICODE"
    },
    "zstd-sys": {
        "Zstandard": "zstd/LICENSE",
        "Zstandard's legacy decoders": "LICENSE.BSD-2-Clause",
    },
}

# Where the terms are only a part of their file.
EXCERPTS = {
    "libjpeg-turbo": r"Copyright \(C\)2009.*POSSIBILITY OF SUCH DAMAGE\.",
    "libjpeg-turbo's libjpeg": r"The authors make NO WARRANTY.*by the product vendor\.",
    "libjpeg-turbo's SIMD code": r"; Copyright 2009.*?source distribution\.",
}

COPYRIGHT = re.compile(r"^ *Copyright (?:\([cC]\)|©|\d).*\n", re.MULTILINE)
HEADING = re.compile(r"\A\s*(?:The )?MIT License(?: \(MIT\))?\n")


@dataclass(frozen=True, order=True)
class Crate:
    name: str
    licence: str
    folder: Path

    @property
    def choices(self) -> set[str]:
        """The licences offered for its own code. Any after an AND cover what it bundles."""
        own, *others = self.licence.split(" AND ")
        if others and self.name not in BUNDLED:
            sys.exit(f"error: {self.name} is under {self.licence}: add it to BUNDLED")
        return set(re.split(" OR | ?/ ?", own.strip("()")))


def cargo(*arguments: str) -> str:
    command = ["cargo", *arguments, "--locked", "--quiet"]
    return subprocess.check_output(command, cwd=ROOT, text=True)


def linked_crates() -> list[Crate]:
    """The wheel's crates, which include the command's."""
    tree = cargo(
        "tree",
        "--package=shardlens-python",
        "--edges=normal,no-proc-macro",
        "--prefix=none",
        *(f"--target={target}" for target in TARGETS),
    )
    linked = set(re.findall(r"^(\S+) v(\S+)", tree, re.MULTILINE))
    platforms = (f"--filter-platform={target}" for target in TARGETS)
    packages = json.loads(cargo("metadata", "--format-version=1", *platforms))[
        "packages"
    ]
    return sorted(
        Crate(
            package["name"],
            package["license"] or "",
            Path(package["manifest_path"]).parent,
        )
        for package in packages
        if package["source"] and (package["name"], package["version"]) in linked
    )


def read(path: Path) -> str:
    lines = path.read_text(encoding="utf-8").splitlines()
    return "\n".join(line.rstrip() for line in lines).strip("\n") + "\n"


def bundled_texts(crates: list[Crate]) -> Iterator[tuple[str, str]]:
    for crate in crates:
        for title, file in BUNDLED.get(crate.name, {}).items():
            text = read(crate.folder / file)
            [text] = re.findall(EXCERPTS.get(title, ".+"), text, re.DOTALL)
            yield title, re.sub(r"^; ?|<br>$", "", text, flags=re.MULTILINE)
        for notice in sorted(crate.folder.glob("NOTICE*")):
            yield f"The notice of {crate.name}", read(notice)
    yield "Noto Sans Mono", read(HERE / "noto-sans-mono.txt")
    yield "Pillow", read(HERE / "pillow.txt")


def licence_text(crate: Crate) -> str:
    files = [
        crate.folder / name for name in LICENCE_FILES if (crate.folder / name).exists()
    ]
    if not (crate.choices & PERMISSIVE and files):
        sys.exit(
            f"error: {crate.name} is under '{crate.licence}', which is not known to suit, or "
            f"has no licence file: read its terms, and add them to {Path(__file__).name}"
        )
    return read(files[0])


def crate_texts(crates: list[Crate]) -> Iterator[tuple[str, str]]:
    """One text for all the crates whose terms differ only in their copyright lines."""
    apache = {crate.name for crate in crates if "Apache-2.0" in crate.choices}
    names = ["Rust's standard library", *sorted(apache)]
    yield "Crates used under the Apache License 2.0 (see LICENSE-APACHE)", listed(names)

    groups: dict[str, dict[str, str]] = defaultdict(dict)
    for crate in crates:
        if not crate.choices & {"Apache-2.0", *UNCONDITIONAL}:
            text = licence_text(crate)
            groups[" ".join(terms(text).split())][crate.name] = text
    for group in groups.values():
        first, *others = group.values()
        yield (
            listed(list(group)),
            f"{holders(group)}\n{terms(first)}" if others else first,
        )

    free = {
        crate.name
        for crate in crates
        if crate.choices & UNCONDITIONAL and crate.name not in apache
    }
    yield "Crates in the public domain, by the Unlicense or CC0", listed(sorted(free))


def terms(text: str) -> str:
    return HEADING.sub("", COPYRIGHT.sub("", text)).strip("\n")


def holders(texts: dict[str, str]) -> str:
    return "".join(
        f"{name}: {line.lstrip()}"
        for name, text in texts.items()
        for line in COPYRIGHT.findall(text)
    )


def listed(names: list[str]) -> str:
    return textwrap.fill(", ".join(names), 100, break_on_hyphens=False)


def notices() -> str:
    crates = linked_crates()
    rule = "-" * 100
    sections = [
        f"{rule}\n{title}\n{rule}\n\n{text.rstrip()}\n"
        for title, text in [*bundled_texts(crates), *crate_texts(crates)]
    ]
    return "\n".join([read(HERE / "introduction.txt"), *sections])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--check", action="store_true", help="fail if the file is out of date"
    )
    if not parser.parse_args().check:
        NOTICES.write_text(notices(), encoding="utf-8")
    elif NOTICES.read_text(encoding="utf-8") != notices():
        sys.exit(
            f"error: {NOTICES.name} does not match the linked crates. Run: make notices"
        )


if __name__ == "__main__":
    main()
