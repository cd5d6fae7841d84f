"""Steps that resize, crop, pad and flip."""

from collections.abc import Sequence

from .._arguments import Filter, as_list, filter_name, spread
from ._step import Size, Step

Filters = Filter | Sequence[Filter]


def _filter_names(interpolation: Filters) -> list[str]:
    return [filter_name(one) for one in as_list(interpolation)]


class Resize(Step):
    """Resizes the shorter side to `size`, or to exactly (height, width).

    Of several filters in `interpolation`, one is drawn for each image.
    `antialias=False` gives OpenCV's bilinear and bicubic, within one level.
    `upscale=False` makes no side longer than it was.
    `horizontal_first=True` gives the pixels of Pillow 12.0 and before.
    """

    def __init__(
        self,
        size: Size,
        interpolation: Filters = "bilinear",
        max_size: int | None = None,
        antialias: bool | None = True,
        *,
        upscale: bool = True,
        horizontal_first: bool = False,
    ) -> None:
        self.size = as_list(size)
        self.interpolation = _filter_names(interpolation)
        self.antialias = antialias
        self.max_size = max_size
        self.upscale = upscale
        self.horizontal_first = horizontal_first


class RandomResize(Step):
    """Resizes the shorter side to a length drawn from `min_size` to `max_size - 1`.

    `cap_at_source=True` draws nothing past the image's own shorter side, unless that is
    below `min_size`. The other arguments are those of `Resize`.
    """

    def __init__(
        self,
        min_size: int,
        max_size: int,
        interpolation: Filters = "bilinear",
        antialias: bool | None = True,
        *,
        cap_at_source: bool = False,
        horizontal_first: bool = False,
    ) -> None:
        self.min_size = min_size
        self.max_size = max_size
        self.interpolation = _filter_names(interpolation)
        self.antialias = antialias
        self.cap_at_source = cap_at_source
        self.horizontal_first = horizontal_first


class RandomResizedCrop(Step):
    """Crops a random share of the area at a random aspect ratio, and resizes it."""

    def __init__(
        self,
        size: Size,
        scale: Sequence[float] = (0.08, 1.0),
        ratio: Sequence[float] = (3 / 4, 4 / 3),
        interpolation: Filters = "bilinear",
        antialias: bool | None = True,
        *,
        horizontal_first: bool = False,
    ) -> None:
        self.size = spread(size, 2)
        self.scale = scale
        self.ratio = ratio
        self.interpolation = _filter_names(interpolation)
        self.antialias = antialias
        self.horizontal_first = horizontal_first


class Pad(Step):
    """Adds a border: one width, (across, down), or (left, top, right, bottom)."""

    def __init__(
        self,
        padding: Size,
        fill: int | Sequence[int] = 0,
        padding_mode: str = "constant",
    ) -> None:
        self.padding = spread(padding, 4)
        self.fill = spread(fill, 3)
        self.padding_mode = padding_mode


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
