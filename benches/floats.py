"""What the recipes that deliver float32 images share."""

from collections.abc import Iterable
from typing import Any

from benches.recipe import THREADS, BenchmarkError


def count(images: Any, shape: tuple[int, ...]) -> int:
    """Count the images of an array or a tensor, and read from each."""
    import numpy as np

    images = np.asarray(images)
    if images.dtype != np.float32 or images.shape[1:] != shape:
        raise BenchmarkError(f"a batch is {images.dtype} of shape {images.shape}")
    # No 8-bit level is normalised to exactly 0, which is what fresh memory holds.
    if not images[..., -1, -1].all():
        raise BenchmarkError("an image is unfilled")
    return len(images)


def planes(pixels: Any) -> Any:
    """H x W x 3 levels as a float32 tensor of 3 x H x W, in a single copy."""
    import numpy as np
    import torch

    channels_first = np.asarray(pixels).transpose(2, 0, 1)
    return torch.from_numpy(channels_first.astype(np.float32, order="C"))


def torch_batches(dataset: Any, batch_size: int) -> Iterable[Any]:
    from torch.utils.data import DataLoader

    return DataLoader(
        dataset, batch_size, shuffle=True, num_workers=THREADS, persistent_workers=True
    )
