"""The usual CIFAR loader, over what `shardlens pack cifar-10-python.tar.gz` wrote.

Images come out as N x 3 x 32 x 32 float32. `options` go to `shardlens.Loader`.
"""

from pathlib import Path
from typing import Any

import shardlens as sl
from shardlens import transforms as T

MEAN = (0.4914, 0.4822, 0.4465)
STD = (0.247, 0.243, 0.261)


def cifar_loader(path: str | Path, **options: Any) -> sl.Loader:
    """Padded crops and flips of the training split, shuffled unless a `sampler` is given."""
    options.setdefault("batch_size", 512)
    options.setdefault("shuffle", options.get("sampler") is None)
    steps = [
        T.RandomCrop(32, padding=4),
        T.RandomHorizontalFlip(),
        T.Normalize(MEAN, STD),
    ]
    return sl.Loader(sl.Dataset(path).where(split="train"), transform=steps, **options)
