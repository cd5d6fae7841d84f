"""Time `save`, `remove`, `join` and commits, and write the tables in docs/performance.md."""

import argparse
import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numpy as np
import shardlens as sl

from benches import ROOT, report, rounds, section, worker
from benches.recipe import THREADS, BenchmarkError
from benches.report import MEBIBYTE

FOLDER = ROOT / "build/bench"
PASSES = 5
SHARE, COPYING_MEMORY = 0.5, 512 * MEBIBYTE
BAGS, BAG_BYTES, BAG_THREADS, BAG_MEMORY = 32, 100 * MEBIBYTE, 16, 1536 * MEBIBYTE
JOINED, COMMITS = 1_000_000, 10_000
Row = dict[str, str]


def timed(job: Callable[..., object], *arguments: Any) -> tuple[float, int]:
    began = time.perf_counter()
    job(*arguments)
    return time.perf_counter() - began, worker.peak_memory()


def in_fresh_process(job: Callable[..., object], *arguments: Any) -> tuple[float, int]:
    """The seconds, and the peak memory of the whole process."""
    os.sync()
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(timed, job, *arguments).result()


def write_cohort(out: Path, size: int, sample_bytes: int) -> None:
    """One patient has a few samples in every shard."""
    generator = np.random.default_rng(0)
    with sl.Writer(out) as writer:
        for number in range(size // sample_bytes):
            values = generator.random(sample_bytes // 4, np.float32)
            writer.add(number, values=values, case_id=f"p{number % 32}")


def save(whole: Path, out: Path) -> None:
    dataset = sl.Dataset(whole)
    if dataset.where(case_id=dataset.categories("case_id")[1:]).save(out)["linked"]:
        raise BenchmarkError("a shard was linked, and not written")


def remove(out: Path) -> None:
    before = len(list(out.glob("*.shard")))
    if sl.remove(out, where={"case_id": "p0"})["rewritten"] != before:
        raise BenchmarkError("a shard was kept, and not written")


def time_cp(source: Path, out: Path) -> tuple[float, float]:
    """The seconds until `cp` returns, and until its files are synced."""
    os.sync()
    began = time.perf_counter()
    subprocess.run(["cp", "-r", "--reflink=never", source, out], check=True)
    returned = time.perf_counter()
    subprocess.run(["sync", *out.iterdir()], check=True)
    return returned - began, time.perf_counter() - began


def copying(folder: Path, size: int, sample_bytes: int) -> list[Row]:
    whole, out, copy = folder / "whole", folder / "out", folder / "copy"
    write_cohort(whole, size, sample_bytes)
    ours: dict[str, list[tuple[float, int]]] = {"save": [], "remove": []}
    theirs = []
    for _ in range(PASSES):
        ours["save"].append(in_fresh_process(save, whole, out))
        written = rounds.stored_bytes(out)
        theirs.append(time_cp(out, copy))
        rounds.remove(out)
        rounds.remove(copy)
        time_cp(whole, out)
        ours["remove"].append(in_fresh_process(remove, out))
        rounds.remove(out)
    rounds.remove(whole)
    unsynced, synced = (statistics.median(it) for it in zip(*theirs, strict=True))
    rows = []
    for name, passes in ours.items():
        seconds = statistics.median(seconds for seconds, _ in passes)
        peak, share = max(peak for _, peak in passes), synced / seconds
        rows.append(
            {
                "Job": f"`{name}`, samples of {sample_bytes >> 10:,} KiB",
                "Rate": f"{written / seconds / 1e9:.2f} GB/s",
                "`cp` and `sync`": f"{written / synced / 1e9:.2f} GB/s",
                "`cp` alone": f"{written / unsynced / 1e9:.2f} GB/s",
                "Share": f"{share:.0%} ({SHARE:.0%}: {report.verdict(share >= SHARE)})",
                "Peak memory": memory(peak, COPYING_MEMORY),
            }
        )
    return rows


def memory(peak: int, limit: int) -> str:
    target = f"under {limit // MEBIBYTE:,}: {report.verdict(peak < limit)}"
    return f"{peak / MEBIBYTE:,.0f} MiB ({target})"


def pack(source: Path, out: Path) -> None:
    sl.pack(source, out, num_threads=BAG_THREADS)


def bags(folder: Path) -> Row:
    import h5py

    source, generator = folder / "clam/h5_files", np.random.default_rng(0)
    source.mkdir(parents=True)
    for number in range(BAGS):
        with h5py.File(source / f"{number}.h5", "w") as file:
            features = generator.random((BAG_BYTES // 4096, 1024), np.float32)
            file.create_dataset("features", data=features, chunks=(32, 1024))
    _, peak = in_fresh_process(pack, source.parent, folder / "bags")
    job = f"Packing {BAGS} HDF5 bags of {BAG_BYTES // MEBIBYTE} MiB on {BAG_THREADS} threads"
    return {"Job": f"{job}: peak memory", "Result": memory(peak, BAG_MEMORY)}


def join(own: Path, other: Path) -> None:
    if len(sl.Dataset(own).join(sl.Dataset(other), prefix="other_")) != JOINED:
        raise BenchmarkError("the join lost samples")


def joining(folder: Path) -> Row:
    paths, generator = [folder / "own", folder / "other"], np.random.default_rng(0)
    for path in paths:
        with sl.Writer(path) as writer:
            for number in generator.permutation(JOINED).tolist():
                writer.add(f"20x/slide-{number // 1000}/{number}", values=b"0")
    seconds = statistics.median(
        in_fresh_process(join, *paths)[0] for _ in range(PASSES)
    )
    return {
        "Job": f"Opening and joining two datasets of {JOINED:,} samples in different orders",
        "Result": f"{seconds:.2f} s (under 1: {report.verdict(seconds < 1)})",
    }


def committing(folder: Path) -> Row:
    seconds, values = [], np.ones(1024, np.float32)
    with sl.Writer(folder / "commits") as writer:
        for number in range(COMMITS):
            began = time.perf_counter()
            writer.add(number, values=values, slide=f"slide-{number}")
            writer.commit()
            seconds.append(time.perf_counter() - began)
    first, last = (
        1e3 * statistics.median(it) for it in (seconds[:1000], seconds[-1000:])
    )
    return {
        "Job": f"A commit after each of {COMMITS:,} samples of 4 KiB",
        "Result": f"{first:.2f} ms each in the first thousand, {last:.2f} ms in the last; "
        f"{writer.close()['shards']} shard(s)",
    }


def measure(arguments: argparse.Namespace) -> list[list[Row]]:
    FOLDER.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=FOLDER) as name:
        folder, size = Path(name), arguments.mebibytes * MEBIBYTE
        rates = [row for it in (4 << 20, 16 << 10) for row in copying(folder, size, it)]
        return [rates, [bags(folder), joining(folder), committing(folder)]]


def conditions(mebibytes: int) -> str:
    return (
        f"Measured by `make bench-changing` with a warm cache, on {THREADS} logical "
        f"processors of: {report.processor_name()}. `save` and `remove` leave out one "
        f"sample in 32 of {mebibytes:,} MiB, so that every shard is written. `cp` copies "
        "their result. They sync what they write, so the share is that of `cp` followed "
        f"by `sync`. Times are medians of {PASSES} interleaved passes, each in a fresh "
        "Python whose start is not counted and whose memory is."
    )


def main() -> None:
    parser = section.parser("changing", __doc__, photos=False)
    parser.add_argument(
        "--mebibytes", type=int, default=2000, help="to save and remove"
    )
    arguments = parser.parse_args()
    section.publish(
        "changing", arguments, measure, lambda: conditions(arguments.mebibytes)
    )


if __name__ == "__main__":
    main()
