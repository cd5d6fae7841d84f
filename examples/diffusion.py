"""The loader of a diffusion fine-tune: aspect-ratio buckets, captions, and SDXL's conditioning.

The dataset has the fields `image` and `text`, as a folder of `a.jpg` beside `a.txt` gives them.
`options` go to `shardlens.Loader`.
"""

from pathlib import Path
from typing import Any

import shardlens as sl
import torch
from shardlens import transforms as T


def train_loader(
    path: str | Path, side: int = 1024, multiple: int = 64, **options: Any
) -> sl.Loader:
    """`image` is N x 3 x H x W floats from -1 to 1, with H x W at most `side` squared."""
    steps = [
        T.ResizeToCover(T.BUCKET, "lanczos"),
        T.RandomCrop(T.BUCKET),
        T.RandomHorizontalFlip(),
        T.Normalize(0.5, 0.5),
    ]
    return sl.Loader(
        sl.Dataset(path),
        sampler=sl.Buckets(area=side * side, multiple=multiple),
        transform=steps,
        geometry=True,
        **{"batch_size": 4, "device": "cpu", **options},
    )


def time_ids(batch: dict[str, Any]) -> torch.Tensor:
    """SDXL's six numbers for each image: its original size, the crop's corner, and the crop's size."""
    return torch.cat([batch["image_original_size"], batch["image_crop"]], dim=1)


def mean_loss(errors: torch.Tensor, batch: dict[str, Any]) -> torch.Tensor:
    """The mean of N x ... errors, in which the filler of a bucket's last batch counts as 0.

    So each image weighs the same, and a rank that has only filler stays in step with the others.
    """
    loss: torch.Tensor = (errors.flatten(1).mean(1) * batch["valid"]).mean()
    return loss
