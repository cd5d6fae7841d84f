"""Loaders for unpaired translation between domains, with OpenCV's resizing.

    shardlens pack domains train.shards
    shardlens pack held-out test.shards --pattern '{split}/{label}/**/*'

`domains` holds a folder for each domain, and so do `held-out/src` and `held-out/ref`.
Images come out as float32 in -1..1. `options` go to both `shardlens.Loader`s.
"""

from pathlib import Path
from typing import Any

import shardlens as sl
from shardlens import transforms as T


def train_loaders(
    path: str | Path,
    *,
    size: int = 256,
    crop_p: float = 0.9,
    samples: int | None = None,
    **options: Any,
) -> tuple[sl.Loader, sl.Loader]:
    """Independent streams to `zip`: sources, and pairs of references from one domain.

    Both are balanced by domain, and endless unless an epoch is given its `samples`.
    References are N x 2 x 3 x `size` x `size`, and their labels and keys N x 2.
    """
    crop = T.RandomResizedCrop(size, (0.8, 1.0), (0.9, 1.1), antialias=False)
    options["transform"] = [
        T.RandomApply([crop], crop_p),
        T.Resize((size, size), antialias=False),
        T.RandomHorizontalFlip(),
        T.Normalize(0.5, 0.5),
    ]
    options.setdefault("batch_size", 8)
    length: dict[str, Any] = {"num_samples": samples, "endless": samples is None}
    dataset = sl.Dataset(path)
    return (
        sl.Loader(dataset, sampler=sl.Balanced("label", **length), **options),
        sl.Loader(dataset, sampler=sl.Tuples("label", size=2, **length), **options),
    )


def evaluation_loaders(
    path: str | Path, count: int, *, size: int = 256, **options: Any
) -> tuple[sl.Loader, sl.Loader]:
    """The first `count` of `src` and of `ref` in order; with no splits, of the whole."""
    options["transform"] = [
        T.Resize((size, size), "bicubic", antialias=False),
        T.Normalize(0.5, 0.5),
    ]
    options.setdefault("batch_size", 8)
    dataset = sl.Dataset(path)

    def first_of(split: str) -> sl.Loader:
        part = dataset.where(split=split) if "split" in dataset.columns else dataset
        return sl.Loader(part.subset(range(min(count, len(part)))), **options)

    return first_of("src"), first_of("ref")
