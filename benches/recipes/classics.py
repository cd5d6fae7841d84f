"""CIFAR's recipe: RandomCrop(32, padding=4), a flip and Normalize, in batches of 512."""

import pickle
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from benches.recipe import THREADS, BenchmarkError, Contender, Contest, Pass, Recipe

IMAGES = 10_240
LONG_PASS = 40 * IMAGES
BATCH_SIZE = 512
FILES = "cifar-10-batches-py"
SHARDS = "classics.shards"


def lay_out(pictures: list[Path], folder: Path) -> str:
    """Five times `IMAGES` thumbnails in CIFAR-10's published files."""
    small = [
        Image.open(path).convert("RGB").resize((32, 32)) for path in pictures[:256]
    ]
    rows = (
        np.stack([np.asarray(picture) for picture in small])
        .transpose(0, 3, 1, 2)
        .reshape(len(small), -1)
    )
    data = np.resize(rows, (IMAGES, rows.shape[1]))
    (folder / FILES).mkdir(parents=True, exist_ok=True)
    for number in range(1, 6):
        batch = {"data": data, "labels": [row % 10 for row in range(IMAGES)]}
        (folder / FILES / f"data_batch_{number}").write_bytes(pickle.dumps(batch))
    names = {"label_names": list("abcdefghij")}
    (folder / FILES / "batches.meta").write_bytes(pickle.dumps(names))
    return f"{5 * IMAGES:,} thumbnails of 32×32 in CIFAR-10's files"


def consume(batches: Iterable[Any]) -> int:
    count = 0
    for images in batches:
        if images.shape[1:] != (3, 32, 32) or not images[-1, -1, 16].any():
            raise BenchmarkError(f"a batch of shape {images.shape} is wrong or empty")
        count += len(images)
    return count


def shardlens_loader(folder: Path) -> Pass:
    import shardlens
    from classics import cifar_loader

    shardlens.pack(folder / FILES, folder / SHARDS, overwrite=True)
    sampler = shardlens.Shuffle(num_samples=LONG_PASS)
    loader = cifar_loader(
        folder / SHARDS, sampler=sampler, num_threads=THREADS, device="cpu"
    )
    return lambda: consume(batch["image"] for batch in loader)


def torchvision_loader(folder: Path) -> Pass:
    from torch.utils.data import DataLoader, RandomSampler
    from torchvision import datasets, transforms

    # These files are not the published ones, whose checksums the class insists on.
    datasets.cifar.check_integrity = lambda *_: True
    steps = [
        transforms.RandomCrop(32, padding=4),
        transforms.RandomHorizontalFlip(),
        transforms.ToTensor(),
        transforms.Normalize((0.4914, 0.4822, 0.4465), (0.247, 0.243, 0.261)),
    ]
    dataset = datasets.CIFAR10(folder, transform=transforms.Compose(steps))
    sampler = RandomSampler(dataset, num_samples=IMAGES)
    loader = DataLoader(
        dataset,
        BATCH_SIZE,
        sampler=sampler,
        num_workers=THREADS,
        persistent_workers=True,
    )
    return lambda: consume(images for images, _ in loader)


CONTENDERS = (
    Contender(
        "shardlens",
        "shardlens",
        shardlens_loader,
        SHARDS,
        ("shardlens",),
        samples=LONG_PASS,
        over_release=1.4,
    ),
    Contender(
        "torchvision",
        "torchvision CIFAR10",
        torchvision_loader,
        FILES,
        ("torch", "torchvision", "pillow"),
        target=40,
    ),
)

RECIPE = Recipe(lay_out, (Contest("Tiny images", IMAGES, CONTENDERS),))
