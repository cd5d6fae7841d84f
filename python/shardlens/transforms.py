"""Steps for `Loader(transform=...)`, with torchvision's names, arguments and defaults.

A step only describes what is to be done. The loader checks and runs it.
"""

from collections.abc import Sequence
from typing import Any

from ._arguments import as_list, dtype_name, filter_name, require_antialias, spread
from ._described import Described

Size = int | Sequence[int]


class Step(Described):
    """The base of the steps."""


class Resize(Step):
    """Resizes the shorter side to `size`, or to exactly (height, width).

    `horizontal_first=True` gives the pixels of Pillow 12.0 and before.
    """

    def __init__(
        self,
        size: Size,
        interpolation: Any = "bilinear",
        max_size: int | None = None,
        antialias: bool | None = True,
        *,
        horizontal_first: bool = False,
    ) -> None:
        require_antialias("Resize", antialias)
        self.size = as_list(size)
        self.interpolation = filter_name(interpolation)
        self.max_size = max_size
        self.horizontal_first = horizontal_first


class RandomResizedCrop(Step):
    """Crops a random share of the area at a random aspect ratio, and resizes it."""

    def __init__(
        self,
        size: Size,
        scale: Sequence[float] = (0.08, 1.0),
        ratio: Sequence[float] = (3 / 4, 4 / 3),
        interpolation: Any = "bilinear",
        antialias: bool | None = True,
        *,
        horizontal_first: bool = False,
    ) -> None:
        require_antialias("RandomResizedCrop", antialias)
        self.size = spread(size, 2)
        self.scale = scale
        self.ratio = ratio
        self.interpolation = filter_name(interpolation)
        self.horizontal_first = horizontal_first


class CenterCrop(Step):
    """Keeps the middle of an image, padding with black one that is too small."""

    def __init__(self, size: Size) -> None:
        self.size = spread(size, 2)


class RandomCrop(Step):
    """Keeps a part at a uniform offset, perhaps after padding."""

    def __init__(
        self,
        size: Size,
        padding: Size | None = None,
        pad_if_needed: bool = False,
        fill: int | Sequence[int] = 0,
        padding_mode: str = "constant",
    ) -> None:
        self.size = spread(size, 2)
        self.padding = spread(0 if padding is None else padding, 4)
        self.pad_if_needed = pad_if_needed
        self.fill = spread(fill, 3)
        self.padding_mode = padding_mode


class RandomHorizontalFlip(Step):
    """Swaps left and right with probability `p`."""

    def __init__(self, p: float = 0.5) -> None:
        self.p = p


class RandomVerticalFlip(Step):
    """Swaps top and bottom with probability `p`."""

    def __init__(self, p: float = 0.5) -> None:
        self.p = p


class ToTensor(Step):
    """Gives float32 in 0..1. Just before `Normalize` it changes nothing."""


class Normalize(Step):
    """Gives (level / 255 - mean) / std: torchvision's `ToTensor`, then its `Normalize`.

    It is the last step. `dtype` rounds the float32 result to float16 or bfloat16.
    """

    def __init__(
        self,
        mean: float | Sequence[float],
        std: float | Sequence[float],
        inplace: bool = False,
        *,
        dtype: Any = "float32",
    ) -> None:
        self.mean = as_list(mean)
        self.std = as_list(std)
        self.dtype = dtype_name(dtype)


class Grid(Step):
    """Gives channels x h x h from (channels, h*h), or from (h*h, channels)."""

    def __init__(self, token_first: bool = False) -> None:
        self.token_first = token_first


class AdaptiveAvgPool(Step):
    """Averages the last two axes down to `size` x `size`. It never enlarges."""

    def __init__(self, size: int) -> None:
        self.size = size


class Standardize(Step):
    """Gives each feature vector zero mean and unit deviation; a constant one gives 0.

    Vectors run across the channels after `Grid`, and else along the last axis.
    """

    def __init__(self, eps: float = 1e-8) -> None:
        self.eps = eps


class Cast(Step):
    """Converts an array to a floating-point type."""

    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype_name(dtype)


class SampleRows(Step):
    """Reads `count` random rows, with replacement only if there are too few.

    It is the first step. Fields that share their steps get the same rows.
    """

    def __init__(self, count: int) -> None:
        self.count = count
