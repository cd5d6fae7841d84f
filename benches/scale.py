"""Measure very many samples and files, and write the table in docs/performance.md."""

import argparse
import os
import random
import re
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from multiprocessing import get_context
from pathlib import Path
from typing import Any

from benches import ROOT, arrays, report, rounds, section
from benches.recipe import THREADS, BenchmarkError

FOLDER = ROOT / "build/bench/scale"

# The magnifications of a real pathology corpus.
COUNTS = {
    "20x": 12_509_760,
    "10x": 3_036_288,
    "5x": 752_000,
    "2_5x": 187_280,
    "1_25x": 57_090,
    "0_625x": 20_679,
    "0_3125x": 7_923,
    "0_15625x": 2_489,
}
SAMPLES = sum(COUNTS.values())
FIELDS = ("vae", "uni_grid")
BATCH_SIZE = 420
STARTS = 5

FEW_FILES, MANY_FILES, CORPUS_FILES = 100_000, 1_000_000, 50_000_000
# ext4 allows a file 65,000 links.
LINKS = 50_000
# How much more a file may cost in the larger tree, for the growth to count as linear.
LINEAR = 1.25


@dataclass(frozen=True)
class Start:
    open_seconds: float
    batch_seconds: float
    private_bytes: int


@dataclass(frozen=True)
class Packing:
    files: int
    seconds: float
    peak_bytes: int

    @property
    def microseconds(self) -> float:
        return 1e6 * self.seconds / self.files


def in_fresh_process(function: Any, path: Path) -> Any:
    """This process stays small, since a child's peak memory starts from its own."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, path).result()


def samples(total: int) -> Iterator[tuple[str, str, int]]:
    """The key, magnification and id of `total` samples, in the corpus's proportions."""
    counts = {mag: count * total // SAMPLES for mag, count in COUNTS.items()}
    counts["20x"] += total - sum(counts.values())
    for mag, count in counts.items():
        for number in range(count):
            yield f"{mag}/{number // 1_000_000}/{number}", mag, number


def write_dataset(path: Path) -> None:
    import numpy as np
    import shardlens as sl

    payload = np.ones(4, np.float16)
    with sl.Writer(path, overwrite=True) as writer:
        for key, mag, number in samples(SAMPLES):
            writer.add(key, vae=payload, mag=mag, id=number)


def private_bytes() -> int:
    status = Path("/proc/self/status").read_text()
    return 1024 * int(re.findall(r"RssAnon:\s*(\d+)", status)[0])


def start_loading(path: Path) -> Start:
    import shardlens as sl

    imported, began = private_bytes(), time.perf_counter()
    dataset = sl.Dataset(path)
    opened = time.perf_counter()
    sampler = sl.Balanced("mag")
    loader = sl.Loader(dataset, BATCH_SIZE, sampler=sampler, num_threads=THREADS)
    batches = iter(loader)
    batch = next(batches)
    start = Start(
        opened - began, time.perf_counter() - began, private_bytes() - imported
    )
    if len(dataset) != SAMPLES or len(set(batch["mag"])) != len(COUNTS):
        raise BenchmarkError(f"{path} lacks samples, or its batch a magnification")
    return start


def feature_tree(files: int) -> Path:
    tree = FOLDER / f"{files}-files"
    if tree.exists():
        return tree
    print(f"Laying out {files:,} files", file=sys.stderr)
    unfinished, original = tree.with_suffix(".partial"), FOLDER / "original.npy"
    rounds.remove(unfinished)
    for index, (key, _, number) in enumerate(samples(files // len(FIELDS))):
        if index % (LINKS // len(FIELDS)) == 0:
            original.unlink(missing_ok=True)
            arrays.write(original, (4,), random.Random(index))
        if number % 1_000_000 == 0:
            (unfinished / key).parent.mkdir(parents=True)
        for field in FIELDS:
            os.link(original, f"{unfinished}/{key}_{field}.npy")
    return unfinished.rename(tree)


def count_samples(path: Path) -> int:
    import shardlens as sl

    return len(sl.Dataset(path))


def run_pack(source: Path, out: Path) -> tuple[float, int]:
    """The seconds of the whole command, with its start-up and its syncs, and its peak bytes."""
    command = [sys.executable, "-m", "shardlens", "pack", str(source), str(out)]
    command += ["--threads", str(THREADS)]
    rounds.remove(out)
    os.sync()

    began = time.perf_counter()
    _, status, usage = os.wait4(os.posix_spawn(sys.executable, command, os.environ), 0)
    if status:
        raise BenchmarkError(f"{subprocess.list2cmdline(command)} failed")
    return time.perf_counter() - began, 1024 * usage.ru_maxrss


def time_pack(files: int) -> Packing:
    tree, out = feature_tree(files), FOLDER / "packed.shards"
    seconds, peak = run_pack(tree, out)
    if in_fresh_process(count_samples, out) * len(FIELDS) != files:
        raise BenchmarkError(f"{out} does not hold all of {tree}")
    return Packing(files, seconds, peak)


def best_pack(files: int) -> Packing:
    """The faster of two, since the first may find the tree's listing uncached."""
    return min(time_pack(files), time_pack(files), key=lambda each: each.seconds)


def row(title: str, measured: str, target: str = "") -> dict[str, str]:
    return {"Scale": title, "Measured": measured, "Target": target}


def limited(title: str, value: float, limit: float, unit: str) -> dict[str, str]:
    target = f"under {limit:,g}{unit}: {report.verdict(value < limit)}"
    return row(title, f"{value:,.2f}{unit}", target)


def loading_rows() -> list[dict[str, str]]:
    path = FOLDER / "corpus.shards"
    if not (path / "manifest.json").exists():
        print(f"Writing {SAMPLES:,} samples", file=sys.stderr)
        in_fresh_process(write_dataset, path)
    starts: list[Start] = [in_fresh_process(start_loading, path) for _ in range(STARTS)]
    opening = statistics.median(each.open_seconds for each in starts)
    batch = statistics.median(each.batch_seconds for each in starts)
    private = max(each.private_bytes for each in starts)
    return [
        limited(f"Opening {SAMPLES:,} samples", 1000 * opening, 50, " ms"),
        limited("Opening, and the first balanced batch", 1000 * batch, 1000, " ms"),
        limited("Private memory by then", private / 1e6, 100, " MB"),
    ]


def packing_rows(few: Packing, many: Packing) -> list[dict[str, str]]:
    rows = [
        row(
            f"Packing {each.files:,} files",
            f"{each.seconds:.1f} s, {each.microseconds:.1f} µs a file, "
            f"peak {each.peak_bytes / report.MEBIBYTE:,.0f} MiB",
        )
        for each in (few, many)
    ]
    growth = many.microseconds / few.microseconds
    slope = max(0, many.peak_bytes - few.peak_bytes) / (many.files - few.files)
    peak = many.peak_bytes + slope * (CORPUS_FILES - many.files)
    return [
        *rows,
        limited("Time a file, larger tree ÷ smaller", growth, LINEAR, "×"),
        row("Peak memory for each further file", f"{slope:.1f} bytes"),
        limited(f"Extrapolated to {CORPUS_FILES:,} files", peak / 2**30, 4, " GiB"),
    ]


def conditions() -> str:
    return (
        f"Measured by `make bench-scale` with a warm cache, on {THREADS} logical "
        f"processors of: {report.processor_name()}. Arrays hold 8 bytes. Loading times "
        f"are medians of {STARTS} fresh processes; private memory is their largest "
        "growth of `RssAnon` after the import. The trees are hard links, "
        f"{len(FIELDS)} a sample; packing is the faster of two runs of the command."
    )


def measure(_arguments: argparse.Namespace) -> list[list[dict[str, str]]]:
    FOLDER.mkdir(parents=True, exist_ok=True)
    return [loading_rows() + packing_rows(best_pack(FEW_FILES), best_pack(MANY_FILES))]


def main() -> None:
    parser = section.parser("scale", __doc__, photos=False)
    section.publish("scale", parser.parse_args(), measure, conditions)


if __name__ == "__main__":
    main()
