"""Time recognising trees of a million files, and write the table in docs/performance.md."""

import argparse
import io
import json
import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
from PIL import Image

from benches import ROOT, earlier, report, section
from benches.recipe import THREADS
from benches.report import MEBIBYTE

FOLDER = ROOT / "build/bench"
PASSES, LIMIT = 5, 1.2

# The path of each file, by its number.
TREES: dict[str, Callable[[int], str]] = {
    "Splits of class folders": lambda n: (
        f"{'train' if n % 21 else 'val'}/n{n % 1000:08}/{n}.jpg"
    ),
    "Class folders with captions": lambda n: (
        f"n{n // 2000:08}/{n // 2}.{('jpg', 'txt')[n % 2]}"
    ),
    "Features by magnification": lambda n: (
        f"{5 << n // 2 % 3}x/{n // 6000}/{n // 2}_{('uni', 'vae')[n % 2]}.npy"
    ),
}
DRY_RUN = """
import json, sys, time, shardlens
began = time.perf_counter()
shardlens.pack(sys.argv[1], sys.argv[1] + ".shards", dry_run=True)
seconds = time.perf_counter() - began
peak = open("/proc/self/status").read().partition("VmHWM:")[2].split()[0]
print(json.dumps([seconds, 1024 * int(peak)]))
"""


def write_tree(root: Path, count: int, path_of: Callable[[int], str]) -> None:
    """The files are links to a few, since only their names matter."""
    image, array = io.BytesIO(), io.BytesIO()
    Image.new("RGB", (8, 8)).save(image, "JPEG")
    np.save(array, np.zeros(4))
    contents = {
        ".jpg": image.getvalue(),
        ".npy": array.getvalue(),
        ".txt": b"a caption",
    }
    originals: dict[tuple[str, int], Path] = {}
    for number in range(count):
        path = root / path_of(number)
        path.parent.mkdir(parents=True, exist_ok=True)
        original = originals.setdefault((path.suffix, number // 30_000), path)
        if original is path:
            path.write_bytes(contents[path.suffix])
        else:
            os.link(original, path)


def dry_run(tree: Path, package: Path | None) -> list[float]:
    environment = {**os.environ, "PYTHONPATH": str(package or "")}
    command = [sys.executable, "-c", DRY_RUN, str(tree)]
    figures: list[float] = json.loads(subprocess.check_output(command, env=environment))
    return figures


def compared(own: float, base: float, unit: str, digits: int) -> str:
    verdict = report.verdict(own <= LIMIT * base)
    return f"{own:.{digits}f} {unit} against {base:.{digits}f}, {own / base:.2f}× ({verdict})"


def measure(arguments: argparse.Namespace) -> list[list[dict[str, str]]]:
    base, rows = earlier.package(arguments.base), []
    FOLDER.mkdir(parents=True, exist_ok=True)
    for title, path_of in TREES.items():
        with tempfile.TemporaryDirectory(dir=FOLDER) as name:
            write_tree(tree := Path(name, "tree"), arguments.files, path_of)
            os.sync()
            passes = [
                [*dry_run(tree, None), *dry_run(tree, base)] for _ in range(PASSES)
            ]
        seconds, peak, base_seconds, base_peak = map(
            statistics.median, zip(*passes, strict=True)
        )
        rows.append(
            {
                "Tree": title,
                f"Time (at most {LIMIT}×)": compared(seconds, base_seconds, "s", 2),
                f"Peak memory (at most {LIMIT}×)": compared(
                    peak / MEBIBYTE, base_peak / MEBIBYTE, "MiB", 0
                ),
            }
        )
    return [rows]


def conditions(arguments: argparse.Namespace) -> str:
    return (
        f"Measured by `make bench-layouts` with a warm cache, on {THREADS} logical "
        f"processors of: {report.processor_name()}. Each tree has {arguments.files:,} files, "
        f"and `pack --dry-run` is compared with that of commit {arguments.base}, which knows "
        f"fewer layouts and leaves captions out. Figures are medians of {PASSES} interleaved "
        "passes, each in a fresh Python whose start is not counted and whose memory is."
    )


def main() -> None:
    parser = section.parser("layouts", __doc__, photos=False)
    parser.add_argument("--files", type=int, default=1_000_000, help="in each tree")
    parser.add_argument(
        "--base", default=earlier.RELEASE, help="the commit to compare with"
    )
    arguments = parser.parse_args()
    section.publish("layouts", arguments, measure, lambda: conditions(arguments))


if __name__ == "__main__":
    main()
