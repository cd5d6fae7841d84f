"""Measure the work that more threads do not shorten, and write the ceilings that follow."""

import argparse
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import shardlens as sl

from benches import ROOT, image_loaders, photos, recipes, report, section
from benches.recipe import THREADS
from benches.recipes import classics, forensics, magnifications, patches

PASSES = 5
PREFETCH = 3
AIM = 64
PHASES = ("planning", "reading", "decoding", "transforming")


def jobs() -> list[tuple[str, str, str, int, Callable[..., sl.Loader]]]:
    """Each with its recipe, the contender that packs for it, and the samples in a pass."""
    sys.path.insert(0, str(ROOT / "examples"))
    from classics import cifar_loader
    from forensics import frames
    from forensics import train_loader as frame_loader
    from imagenet import train_loader
    from magnifications import patch_loader as feature_loader

    from patches import patch_loader

    def photographs(at: Path, **options: Any) -> sl.Loader:
        return train_loader(at / image_loaders.SHARDS, **options)

    def blurred(at: Path, **options: Any) -> sl.Loader:
        dataset = frames(at / forensics.SHARDS, "train")
        return frame_loader(dataset, batch_size=forensics.BATCH_SIZE, **options)

    def resized(at: Path, **options: Any) -> sl.Loader:
        return patch_loader(at / patches.SHARDS, **options)

    def tiny(at: Path, **options: Any) -> sl.Loader:
        return cifar_loader(at / classics.SHARDS, device="cpu", **options)

    def features(at: Path, **options: Any) -> sl.Loader:
        return feature_loader(at / magnifications.PLAIN, "20x", **options)

    return [
        ("Photographs", "imagenet", "shardlens", 4096, photographs),
        ("Forensics", "forensics", "shardlens", 1600, blurred),
        ("Patches", "patches", "shardlens", 800, resized),
        ("Tiny images", "classics", "shardlens", 409_600, tiny),
        ("Features at 20x", "magnifications", "shardlens-20x", 252_000, features),
    ]


def totals(loader: sl.Loader) -> list[float]:
    stats = loader.stats()
    work = sum(stats[phase] for phase in PHASES)
    return [work, time.thread_time(), *loader._native.serial_seconds()]


def seconds_a_batch(loader: sl.Loader) -> list[float]:
    before = totals(loader)
    batches = sum(1 for _ in loader)
    after = totals(loader)
    return [(end - start) / batches for start, end in zip(before, after, strict=True)]


def row(title: str, loader: sl.Loader) -> dict[str, str]:
    passes = [seconds_a_batch(loader) for _ in range(1 + PASSES)][1:]
    work, taking, joining, locked = map(statistics.median, zip(*passes, strict=True))
    limits = {"taking": taking, "joining": joining / PREFETCH, "the lock": locked}
    bound = max(limits, key=limits.__getitem__)
    ceiling = work / limits[bound]
    return {
        "Recipe": title,
        "Work in a batch": f"{work * 1e3:,.1f} ms",
        "Taking": f"{taking / work:.2%}",
        "Joining": f"{joining / work:.2%}",
        "Under the lock": f"{locked / work:.3%}",
        "Ceiling": f"{ceiling:,.0f} threads, by {bound}",
        "Aim": f"{AIM}: {report.verdict(ceiling > AIM)}",
    }


def measure(arguments: argparse.Namespace) -> list[list[dict[str, str]]]:
    pictures, rows = photos.find(arguments.photos), []
    for title, name, contender, samples, make in jobs():
        recipe, folder = recipes.load(name), recipes.folder(name, pictures)
        recipe.lay_out(pictures, folder)
        recipe.contenders()[contender].prepare(folder)
        sampler = sl.Shuffle(num_samples=samples)
        loader = make(folder, sampler=sampler, num_threads=THREADS, prefetch=PREFETCH)
        rows.append(row(title, loader))
    return [rows]


def conditions() -> str:
    return (
        f"Measured by `make bench-ceilings` with a warm cache, {THREADS} threads and "
        f"`prefetch={PREFETCH}`, on {THREADS} logical processors of: "
        f"{report.processor_name()}. Medians of {PASSES} passes after a warm-up."
    )


if __name__ == "__main__":
    arguments = section.parser("ceilings", __doc__, photos=True).parse_args()
    section.publish("ceilings", arguments, measure, conditions)
