"""Time Python steps and DINO's recipe beside DataLoader, and write docs/performance.md."""

import argparse
import importlib
import statistics
import tempfile
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import psutil
import shardlens as sl
import torch
from PIL import Image, ImageOps
from torchvision import transforms as tv
from torchvision.datasets import ImageFolder

from benches import ROOT, photos, report, section
from benches.recipe import THREADS

dino = importlib.import_module("examples.dino")

FOLDER = ROOT / "build/bench"
IMAGES, FEW_IMAGES, BATCH_SIZE = 2048, 512, 32
PASSES, EPOCHS = 3, 10
LEVEL = 1.05


def posterize(image: Image.Image) -> Image.Image:
    return ImageOps.posterize(image, 4)


def count_in_python(image: Image.Image) -> Image.Image:
    sum(number % 7 for number in range(100_000))
    return image


LIGHT = [
    tv.RandomResizedCrop(224),
    posterize,
    tv.ToTensor(),
    tv.Normalize(dino.MEAN, dino.STD),
]
HEAVY = [tv.RandomResizedCrop(224), count_in_python]


def ours(path: Path, steps: Any, workers: int = THREADS) -> sl.Loader:
    return sl.Loader(
        sl.Dataset(path),
        BATCH_SIZE,
        shuffle=True,
        transform=steps,
        num_threads=workers,
        device="cpu",
    )


def theirs(folder: Path, steps: Any) -> Iterable[Any]:
    return torch.utils.data.DataLoader(
        ImageFolder(folder, steps),
        BATCH_SIZE,
        shuffle=True,
        num_workers=THREADS,
        persistent_workers=True,
    )


def seconds(loader: Iterable[Any]) -> float:
    began = time.perf_counter()
    for _ in loader:
        pass
    return time.perf_counter() - began


def row(
    title: str,
    count: int,
    own: Iterable[Any],
    other: Iterable[Any],
    beside: str,
    target: float | None,
) -> dict[str, str]:
    passes = [(seconds(own), seconds(other)) for _ in range(1 + PASSES)][1:]
    rate, others = (
        count / statistics.median(each) for each in zip(*passes, strict=True)
    )
    return {
        "Steps": title,
        "Images/s": f"{rate:,.0f}",
        "Beside": beside,
        "Its images/s": f"{others:,.0f}",
        "Ratio": f"{rate / others:.2f}×",
        "Target": f"{target}×: {report.verdict(rate >= target * others)}"
        if target
        else "",
    }


def memory_row(loader: sl.Loader) -> dict[str, str]:
    """What the process and its workers hold in the middle of each epoch."""
    own, held = psutil.Process(), []
    for _ in range(EPOCHS):
        for number, _ in enumerate(loader):
            if number == len(loader) // 2:
                sizes = (it.memory_full_info().pss for it in [own, *own.children()])
                held.append(sum(sizes) / report.MEBIBYTE)
    early, late = max(held[:3]), max(held[3:])
    return {
        "Memory with the light function": "Process and workers",
        "Epochs 1 to 3": f"{early:,.0f} MiB",
        f"Epochs 4 to {EPOCHS}": f"{late:,.0f} MiB",
        "Target": f"{LEVEL}× at most: {report.verdict(late <= LEVEL * early)}",
    }


def measure(arguments: argparse.Namespace) -> list[list[dict[str, str]]]:
    FOLDER.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=FOLDER) as name:
        many, few = Path(name, "many"), Path(name, "few")
        for folder, count in ((many, IMAGES), (few, FEW_IMAGES)):
            photos.repeat(photos.find(arguments.photos), folder, count)
            sl.pack(folder, folder.with_suffix(".shards"))
        packed, small = many.with_suffix(".shards"), few.with_suffix(".shards")
        memory = memory_row(ours(packed, LIGHT))
        native = dino.native_loader(
            small, batch_size=BATCH_SIZE, num_threads=THREADS, device="cpu"
        )
        peer = "`DataLoader`"
        rows = [
            row(
                "RandomResizedCrop, a light Pillow function, Normalize",
                IMAGES,
                ours(packed, LIGHT),
                theirs(many, tv.Compose(LIGHT)),
                peer,
                3,
            ),
            row(
                "DINO's ten crops, in native steps",
                FEW_IMAGES,
                native,
                theirs(few, dino.MultiCrop()),
                peer,
                6,
            ),
            row(
                "DINO's ten crops, as one Python step",
                FEW_IMAGES,
                ours(small, dino.MultiCrop()),
                theirs(few, dino.MultiCrop()),
                peer,
                None,
            ),
            row(
                "A function in pure Python",
                IMAGES,
                ours(packed, HEAVY),
                ours(packed, HEAVY, 1),
                "One worker",
                1.7,
            ),
        ]
    return [rows, [memory]]


def conditions() -> str:
    return (
        f"Measured by `make bench-functions` with a warm cache, on {THREADS} logical processors "
        f"of: {report.processor_name()}. Each loader has {THREADS} workers or threads, and gives "
        f"shuffled CPU tensors in batches of {BATCH_SIZE}. `DataLoader` reads an `ImageFolder` with "
        f"torch {torch.__version__} and keeps its workers; ours start anew for each pass, which is "
        f"counted. A pass has {IMAGES:,} photographs, or {FEW_IMAGES} for DINO. Rates are medians "
        f"of {PASSES} interleaved passes after a warm-up. Memory is the proportional set size."
    )


def main() -> None:
    parser = section.parser("functions", __doc__, photos=True)
    section.publish("functions", parser.parse_args(), measure, conditions)


if __name__ == "__main__":
    main()
