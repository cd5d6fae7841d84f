"""Steps on arrays."""

from .._arguments import dtype_name
from ._step import Step


class Grid(Step):
    """Gives channels x h x h from (channels, h*h), or from (h*h, channels)."""

    def __init__(self, *, token_first: bool = False) -> None:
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

    def __init__(self, dtype: object) -> None:
        self.dtype = dtype_name(dtype)


class SampleRows(Step):
    """Reads `count` random rows, with replacement only if there are too few.

    It is the first step. Fields that share their steps get the same rows.
    `squeeze` says whether a bag of 1 x N x D has N rows, or one. A field in which every
    bag has such a shape is refused without it.
    """

    def __init__(self, count: int, *, squeeze: bool | None = None) -> None:
        self.count = count
        self.squeeze = squeeze
