"""Time `verify` beside `b3sum`, and write the table in docs/performance.md."""

import argparse
import shutil
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import shardlens as sl

from benches import ROOT, photos, report, rounds, section
from benches.recipe import THREADS, BenchmarkError

FOLDER = ROOT / "build/bench"
ARRAY_BYTES = 4 * report.MEBIBYTE
PASSES = 9
TARGET = 0.7


def pack_photos(found: list[Path], out: Path, size: int) -> str:
    source = out.with_name("source")
    count = size * len(found) // sum(photo.stat().st_size for photo in found)
    described = photos.repeat(found, source, max(1, count))
    sl.pack(source, out, num_threads=THREADS)
    shutil.rmtree(source)
    return described


def write_arrays(out: Path, size: int) -> str:
    generator, count = np.random.default_rng(0), max(1, size // ARRAY_BYTES)
    with sl.Writer(out) as writer:
        for number in range(count):
            writer.add(number, values=generator.random(ARRAY_BYTES // 4, np.float32))
    return f"{count:,} arrays of {ARRAY_BYTES // report.MEBIBYTE} MiB"


def time_verify(path: Path) -> float:
    began = time.perf_counter()
    if not sl.verify(path, num_threads=THREADS)["ok"]:
        raise BenchmarkError(f"{path} is damaged")
    return time.perf_counter() - began


def time_b3sum(path: Path) -> float:
    command = ["b3sum", f"--num-threads={THREADS}", *map(str, path.iterdir())]
    began = time.perf_counter()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - began


def row(title: str, path: Path) -> dict[str, str]:
    passes = [(time_verify(path), time_b3sum(path)) for _ in range(1 + PASSES)][1:]
    ours, theirs = (statistics.median(each) for each in zip(*passes, strict=True))
    size, share = rounds.stored_bytes(path), theirs / ours
    return {
        "Dataset": title,
        "Stored": f"{size / report.MEBIBYTE:,.0f} MiB",
        "`verify`": f"{size / ours / 1e9:.2f} GB/s",
        "`b3sum`": f"{size / theirs / 1e9:.2f} GB/s",
        "Share": f"{share:.0%}",
        "Target": f"{TARGET:.0%}: {report.verdict(share >= TARGET)}",
    }


def conditions() -> str:
    version = subprocess.check_output(["b3sum", "--version"], text=True).strip()
    return (
        "Measured by `make bench-integrity` on the same files, with a warm cache. Each "
        f"has {THREADS} threads, held to the same {THREADS} logical processors of: "
        f"{report.processor_name()}. Rates are medians of {PASSES} interleaved passes "
        "after a warm-up. `verify` is called from a running Python and opens the "
        f"dataset each time; {version} is started as a command."
    )


def measure(arguments: argparse.Namespace) -> list[list[dict[str, str]]]:
    if not shutil.which("b3sum"):
        raise BenchmarkError("b3sum is missing: install it")
    found, size = photos.find(arguments.photos), arguments.mebibytes * report.MEBIBYTE
    FOLDER.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=FOLDER) as folder:
        pictures, arrays = Path(folder, "photos"), Path(folder, "arrays")
        rows = [
            row(pack_photos(found, pictures, size), pictures),
            row(write_arrays(arrays, size), arrays),
        ]
    return [rows]


def main() -> None:
    parser = section.parser("integrity", __doc__, photos=True)
    parser.add_argument("--mebibytes", type=int, default=512, help="of each dataset")
    section.publish("integrity", parser.parse_args(), measure, conditions)


if __name__ == "__main__":
    main()
