"""Measure samplers and cold reading, and write the tables in docs/performance.md."""

import argparse
import json
import os
import re
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from typing import Any, Literal, TypeVar

from benches import ROOT, image_loaders, photos, report, scale, section
from benches.recipe import THREADS, BenchmarkError
from benches.recipes import imagenet

FOLDER = ROOT / "build/bench/sampling"
ROUNDS = 3

DRAWS, DRAWS_A_CALL, DRAWS_TARGET = 1 << 21, 1 << 14, 5e6

ARRAYS, ARRAY_BYTES = 10_496, 102_400
COLD_TARGET = 0.7
QUEUE_DEPTH = 64
# Direct reads must be a whole number of these.
DISK_BLOCK = 4096
# The share of the stored bytes that a cold epoch must fetch, to count as cold.
FROM_DISK = 0.95

EPOCHS, EPOCH_SAMPLES = 10, 512
# Buffer pools fill during the first epochs. After that, growth under this is flat.
SETTLING, FLAT_MEGABYTES = 2, 20

Io = Literal["mmap", "pread"]
WAYS: tuple[Io, ...] = ("mmap", "pread")
Result = TypeVar("Result")


@dataclass(frozen=True)
class Workload:
    title: str
    path: Path
    samples: int
    augmented: bool

    @property
    def shards(self) -> list[Path]:
        return sorted(self.path.glob("*.shard"))

    @property
    def sample_bytes(self) -> float:
        return sum(shard.stat().st_size for shard in self.shards) / self.samples

    def loader(self, io: Io, num_samples: int | None = None) -> Any:
        import shardlens as sl
        from shardlens import transforms as T

        steps = [T.RandomResizedCrop(image_loaders.SIDE), T.RandomHorizontalFlip()]
        return sl.Loader(
            sl.Dataset(self.path, io=io),
            image_loaders.BATCH_SIZE,
            sampler=sl.Shuffle(num_samples=num_samples),
            transform=steps if self.augmented else None,
            num_threads=THREADS,
        )


def in_fresh_process(function: Callable[..., Result], *arguments: object) -> Result:
    """Its maps end with it, so that their pages can be dropped."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def draw_rate(loader: Any) -> float:
    """Counts indices, so that a tuple of k is k draws."""
    began = time.perf_counter()
    starts = range(0, DRAWS, DRAWS_A_CALL)
    count: int = sum(loader.indices(start, DRAWS_A_CALL).size for start in starts)
    return count / (time.perf_counter() - began)


def time_samplers(path: Path) -> list[dict[str, str]]:
    import numpy as np
    import shardlens as sl

    dataset = sl.Dataset(path)
    samplers = {
        "Shuffle()": sl.Shuffle(),
        "Shuffle(window=65536)": sl.Shuffle(window=65536),
        'Balanced("mag")': sl.Balanced("mag"),
        'Balanced("mag", replacement=False)': sl.Balanced("mag", replacement=False),
        "Weighted(array)": sl.Weighted(np.random.default_rng(0).random(len(dataset))),
        'Tuples("mag", size=2)': sl.Tuples("mag", size=2),
    }
    rows = []
    for title, sampler in samplers.items():
        began = time.perf_counter()
        loader = sl.Loader(dataset, scale.BATCH_SIZE, sampler=sampler, fields=[])
        loader.indices(0, 1)
        setup = time.perf_counter() - began
        rate = statistics.median(draw_rate(loader) for _ in range(ROUNDS))
        met = report.verdict(rate >= DRAWS_TARGET)
        rows.append(
            {
                "Sampler": f"`{title}`",
                "Set-up": f"{1000 * setup:,.0f} ms",
                "Million draws/s": f"{rate / 1e6:,.1f}",
                "Target": f"{DRAWS_TARGET / 1e6:g}: {met}",
            }
        )
    return rows


def sampler_rows() -> list[dict[str, str]]:
    path = scale.FOLDER / "corpus.shards"
    if not (path / "manifest.json").exists():
        print(f"Writing {scale.SAMPLES:,} samples", file=sys.stderr)
        scale.FOLDER.mkdir(parents=True, exist_ok=True)
        in_fresh_process(scale.write_dataset, path)
    return in_fresh_process(time_samplers, path)


def write_photos(pictures: list[Path], path: Path) -> None:
    import shardlens as sl

    with sl.Writer(path, fields={"image": "image"}, overwrite=True) as writer:
        chosen = pictures[:: max(1, len(pictures) // imagenet.IMAGES)]
        for key in range(imagenet.IMAGES):
            writer.add(key, image=chosen[key % len(chosen)].read_bytes())


def write_arrays(path: Path) -> None:
    import numpy as np
    import shardlens as sl

    random = np.random.default_rng(0)
    with sl.Writer(path, overwrite=True) as writer:
        for key in range(ARRAYS):
            writer.add(key, values=np.frombuffer(random.bytes(ARRAY_BYTES), np.uint8))


def workloads(pictures: list[Path]) -> list[Workload]:
    def written(name: str, write: Callable[[Path], None]) -> Path:
        path = FOLDER / f"{name}.shards"
        if not (path / "manifest.json").exists():
            in_fresh_process(write, path)
        return path

    FOLDER.mkdir(parents=True, exist_ok=True)
    name = f"photos-{photos.fingerprint(pictures)[:12]}"
    photographs = written(name, partial(write_photos, pictures))
    return [
        Workload("Photographs", photographs, imagenet.IMAGES, augmented=True),
        Workload("Raw arrays", written("arrays", write_arrays), ARRAYS, False),
    ]


def evict(files: list[Path]) -> None:
    """The kernel keeps pages that are dirty or mapped, so none may be either."""
    for file in files:
        with file.open("rb") as stream:
            os.fsync(stream.fileno())
            os.posix_fadvise(stream.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def bytes_from_disk() -> int:
    counters = Path("/proc/self/io").read_text()
    return int(re.findall(r"^read_bytes: (\d+)", counters, re.MULTILINE)[0])


def cached_bytes(files: list[Path]) -> int:
    command = ["fincore", "--bytes", "--noheadings", "--output=RES", *map(str, files)]
    return sum(map(int, subprocess.check_output(command).split()))


def epoch_rate(loader: Any, expected: int) -> float:
    began = time.perf_counter()
    count = sum(len(batch["key"]) for batch in loader)
    if count != expected:
        raise BenchmarkError(f"an epoch had {count} samples instead of {expected}")
    return count / (time.perf_counter() - began)


def cold_then_warm(io: Io, workload: Workload) -> tuple[float, float]:
    evict(workload.shards)
    before = bytes_from_disk()
    loader = workload.loader(io)
    cold = epoch_rate(loader, workload.samples)
    # A crop needs only a part of its file, so the measure is what is in memory now.
    share = (bytes_from_disk() - before) / cached_bytes(workload.shards)
    if share < FROM_DISK:
        raise BenchmarkError(
            f"only {share:.0%} of {workload.path} came from the disk: close what has "
            "it open, and keep it on a local disk"
        )
    return cold, epoch_rate(loader, workload.samples)


def fio_rate(workload: Workload) -> float:
    """Samples a second, from random direct reads of a sample's size."""
    shard = max(workload.shards, key=lambda each: each.stat().st_size)
    size = DISK_BLOCK * max(1, round(workload.sample_bytes / DISK_BLOCK))
    command = ["fio", "--name=shard", f"--filename={shard.name}", "--readonly"]
    command += ["--rw=randread", f"--bs={size}", "--direct=1", "--ioengine=libaio"]
    command += [f"--iodepth={QUEUE_DEPTH}", "--time_based", "--runtime=1"]
    command += ["--output-format=json"]
    done = subprocess.run(command, cwd=shard.parent, capture_output=True, check=False)
    if done.returncode:
        raise BenchmarkError(f"fio failed: {done.stderr.decode(errors='replace')}")
    (job,) = json.loads(done.stdout)["jobs"]
    return float(job["read"]["bw_bytes"]) / workload.sample_bytes


def cold_rows(workload: Workload) -> list[dict[str, str]]:
    disk_rates = []
    rates: dict[Io, list[tuple[float, float]]] = {io: [] for io in WAYS}
    for number in range(ROUNDS):
        print(f"{workload.title}: round {number + 1} of {ROUNDS}", file=sys.stderr)
        disk_rates.append(fio_rate(workload))
        for io in WAYS:
            rates[io].append(in_fresh_process(cold_then_warm, io, workload))

    disk, rows = statistics.median(disk_rates), []
    kilobytes = workload.sample_bytes / 1000
    for io in WAYS:
        colds, warms = zip(*rates[io], strict=True)
        cold, warm = statistics.median(colds), statistics.median(warms)
        share = cold / min(warm, disk)
        rows.append(
            {
                "Shuffled samples/s": f"{workload.title} of {kilobytes:.0f} KB, `{io}`",
                "Cold": f"{cold:,.0f}",
                "Range": f"{min(colds):,.0f} to {max(colds):,.0f}",
                "Warm": f"{warm:,.0f}",
                "fio": f"{disk:,.0f}",
                "Cold ÷ the lesser": f"{share:.0%}",
                "Target": f"{COLD_TARGET:.0%}: {report.verdict(share >= COLD_TARGET)}",
            }
        )
    return rows


def megabytes_by_epoch(workload: Workload, io: Io) -> list[float]:
    """Augmented epochs are cut short, since they take long."""
    samples = EPOCH_SAMPLES if workload.augmented else workload.samples
    loader = workload.loader(io, samples)
    return [max(scale.private_bytes() for _ in loader) / 1e6 for _ in range(EPOCHS)]


def memory_row(workload: Workload, io: Io) -> dict[str, str]:
    peaks = in_fresh_process(megabytes_by_epoch, workload, io)
    first, last = max(peaks[:SETTLING]), max(peaks[-SETTLING:])
    met = report.verdict(last - first < FLAT_MEGABYTES)
    return {
        f"Peak private memory over {EPOCHS} epochs": f"{workload.title}, `{io}`",
        f"First {SETTLING}": f"{first:,.0f} MB",
        f"Last {SETTLING}": f"{last:,.0f} MB",
        "Target": f"growth under {FLAT_MEGABYTES} MB: {met}",
    }


def conditions() -> str:
    return (
        f"Measured by `python -m benches.sampling` on {THREADS} logical processors "
        f"of: {report.processor_name()}. Rates are medians of {ROUNDS}. Draws are on "
        f"one thread, over {scale.SAMPLES:,} samples; a pair counts as two. Reading is "
        f"on {THREADS} threads, over {imagenet.IMAGES:,} photographs with "
        f"RandomResizedCrop({image_loaders.SIDE}) and a flip, or {ARRAYS:,} arrays. A cold "
        "epoch is a fresh process's first, with its checksums, after the shards were "
        "dropped from the page cache; `/proc/self/io` confirms that. The warm epoch is "
        "its second. fio makes direct random reads of a sample's size in the largest "
        f"shard, {QUEUE_DEPTH} at a time. A virtual disk's host may cache for both. "
        f"Private memory is `RssAnon`, with epochs of {EPOCH_SAMPLES} photographs or "
        "of all arrays."
    )


def measure(arguments: argparse.Namespace) -> list[list[dict[str, str]]]:
    if not shutil.which("fio"):
        raise BenchmarkError("fio is missing: install it, to measure the disk")
    loads = workloads(photos.find(arguments.photos))
    return [
        sampler_rows(),
        [row for each in loads for row in cold_rows(each)],
        [memory_row(each, io) for each in loads for io in WAYS],
    ]


def main() -> None:
    parser = section.parser("sampling", __doc__, photos=True)
    section.publish("sampling", parser.parse_args(), measure, conditions)


if __name__ == "__main__":
    main()
