"""The orders in which a loader can visit samples.

Each sampler but `Buckets` takes `num_samples`, the length of an epoch, which is by default the
dataset's; or `endless=True`.
"""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from . import _native
from ._arguments import as_list, on_host
from ._dataset import Dataset, open_dataset
from ._described import Described
from .errors import UsageError


@dataclass(frozen=True, kw_only=True)
class Sampler(Described):
    """The base of the samplers.

    Args:
        num_samples: The length of an epoch, for all ranks together. By default the dataset's.
        endless: Makes one epoch that never ends.
    """

    num_samples: int | None = None
    endless: bool = False


@dataclass(frozen=True, kw_only=True)
class Shuffle(Sampler):
    """Each sample once an epoch, in a fresh order.

    Args:
        repeats: Gives each sample this many times in a row, for repeated augmentation.
        window: For slow disks: mixes about this many samples at a time, which are read
            in blocks of `block` neighbours.
    """

    repeats: int = 1
    window: int | None = None
    block: int = 64

    def __post_init__(self) -> None:
        if self.window is None and self.block != Shuffle.block:
            warnings.warn("block has no effect without window; give both", stacklevel=3)


@dataclass(frozen=True)
class _ByClass(Sampler):
    column: str | Sequence[str] = "label"
    _: KW_ONLY
    power: float = 1.0
    weights: Mapping[Any, float] | None = None
    within: str | None = None

    def _describe(self) -> tuple[str, dict[str, Any]]:
        if not isinstance(self.weights, Mapping | None):
            raise UsageError("weights is a dict from a class's name to its weight")
        weights = [
            ([str(name) for name in as_list(names)], weight)
            for names, weight in (self.weights or {}).items()
        ]
        options = {**vars(self), "column": as_list(self.column), "weights": weights}
        return type(self).__name__, options


@dataclass(frozen=True)
class Balanced(_ByClass):
    """Draws a class of one or several columns, and then one of its samples.

    Args:
        power: From 0, the natural frequencies, to 1, uniform ones.
        weights: Multiplies the chance of classes by name. Others weigh 1.
        within: A column whose groups are equally likely within each class.
        replacement: If false, each class is gone through in shuffled cycles.
    """

    _: KW_ONLY
    replacement: bool = True


@dataclass(frozen=True)
class Tuples(_ByClass):
    """Draws a class as `Balanced` does, and then `size` different samples of it.

    Arrays in the batch are B x size x ..., and its lists are nested likewise.
    """

    _: KW_ONLY
    size: int = 2


@dataclass(frozen=True, eq=False)
class Weighted(Sampler):
    """Draws samples in proportion to `weights`: an array, or the name of a column.

    The weights are read when the loader is made.
    """

    weights: ArrayLike

    def _describe(self) -> tuple[str, dict[str, Any]]:
        if isinstance(self.weights, str):
            return "Weighted", {**vars(self), "column": self.weights, "weights": None}
        if isinstance(self.weights, Mapping):
            raise UsageError(
                "Weighted takes a weight for each sample; for a weight for each class, "
                "use Balanced(power=0, weights=...)"
            )
        weights = np.asarray(on_host(self.weights), dtype=np.float64)
        return "Weighted", {**vars(self), "weights": weights}


@dataclass(frozen=True)
class Buckets(Sampler):
    """Aspect-ratio bucketing: each batch holds images of about one shape.

    Each sample belongs to the size whose aspect ratio is nearest, and comes once an epoch. In
    one step all ranks have the same bucket, whose size `transforms.BUCKET` stands for. A
    bucket's last step is filled with samples that are not `valid`, or dropped by `drop_last`.

    Args:
        sizes: Each bucket's (height, width).
        area: In place of `sizes`: the largest sizes of at most so many pixels, whose sides are
            multiples of `multiple` (64) and differ by a factor of at most `max_ratio` (4).
        field: The image field whose sizes count: by default `image`, or the only one.
        shuffle: If false, the buckets come in turn, and their samples in the dataset's order.
    """

    sizes: Sequence[Sequence[int]] | None = None
    _: KW_ONLY
    area: int | None = None
    multiple: int | None = None
    max_ratio: float | None = None
    field: str | None = None
    shuffle: bool = True

    def __post_init__(self) -> None:
        if (self.sizes is None) == (self.area is None):
            raise UsageError(
                "Buckets takes a list of (height, width), or else an area, as in area=1024 * 1024"
            )
        if self.num_samples is not None or self.endless:
            raise UsageError(
                "Buckets gives each sample once an epoch; drop num_samples and endless"
            )
        if self.sizes is not None:
            object.__setattr__(self, "sizes", [*map(as_list, as_list(self.sizes))])
        self._sizes()

    def _describe(self) -> tuple[str, dict[str, Any]]:
        usual = {"multiple": 64, "max_ratio": 4.0} if self.sizes is None else {}
        given = {name: it for name, it in vars(self).items() if it is not None}
        return "Buckets", {**usual, **given, "endless": None}

    def _sizes(self) -> list[tuple[int, int]]:
        return _native.bucket_sizes(self._describe())

    def count(self, dataset: Dataset) -> list[dict[str, Any]]:
        """Each bucket's `size`, its `count` of samples, and the mean share that is `cropped` away.

        No pixel is read. `Loader.explain` prints the same.
        """
        buckets = open_dataset(dataset).buckets(self._describe())
        return [
            {"size": (height, width), "count": count, "cropped": cropped}
            for height, width, count, cropped in buckets
        ]
