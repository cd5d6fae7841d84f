"""The usual ImageNet loaders, over a folder of classes packed by `shardlens pack`.

Images come out as N x 3 x 224 x 224 uint8. `options` go to `shardlens.Loader`.
"""

from pathlib import Path
from typing import Any

import shardlens as sl
from shardlens import transforms as T


def train_loader(path: str | Path, **options: Any) -> sl.Loader:
    """Random crops and flips, shuffled unless a `sampler` is given."""
    options.setdefault("batch_size", 128)
    options.setdefault("shuffle", options.get("sampler") is None)
    return sl.Loader(
        sl.Dataset(path),
        transform=[T.RandomResizedCrop(224), T.RandomHorizontalFlip()],
        **options,
    )


def validation_loader(path: str | Path, **options: Any) -> sl.Loader:
    """The centre of each image, in order."""
    options.setdefault("batch_size", 128)
    return sl.Loader(
        sl.Dataset(path),
        transform=[T.Resize(256), T.CenterCrop(224)],
        **options,
    )
