"""The photographs and the loader that are checked and timed."""

import shutil
from itertools import cycle, islice
from pathlib import Path
from typing import Any

import shardlens as sl
from shardlens import transforms as T

MEAN = (0.485, 0.456, 0.406)
DEVIATION = (0.229, 0.224, 0.225)
DTYPES = ("uint8", "float32", "float16", "bfloat16")
SIDE = 224
CLASSES = 7


def repeat(photos: list[Path], folder: Path, count: int) -> Path:
    """Copy the photos to `count` files in class folders."""
    for index, photo in enumerate(islice(cycle(photos), count)):
        copy = folder / f"{index % CLASSES}" / f"{index:06}.jpg"
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(photo, copy)
    return folder


def pack(folder: Path) -> Path:
    shards = folder.with_suffix(".shards")
    sl.pack(folder, shards)
    return shards


def train_loader(shards: Path, dtype: str, **options: Any) -> sl.Loader:
    steps: list[Any] = [T.RandomResizedCrop(SIDE), T.RandomHorizontalFlip()]
    if dtype != "uint8":
        steps.append(T.Normalize(MEAN, DEVIATION, dtype=dtype))
    return sl.Loader(sl.Dataset(shards), shuffle=True, transform=steps, **options)
