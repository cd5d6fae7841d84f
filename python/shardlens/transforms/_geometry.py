"""Steps that resize, crop, pad and flip."""

from collections.abc import Sequence
from typing import Any

from .._arguments import as_list, filter_name, require_antialias, spread
from ._step import Size, Step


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
