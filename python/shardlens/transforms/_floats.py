"""Steps that give floats, and those that follow them."""

import warnings
from collections.abc import Sequence

from .._arguments import as_list, dtype_name
from ._step import Step


class ToTensor(Step):
    """Gives float32 in 0..1. Just before `Normalize` it changes nothing."""


class Normalize(Step):
    """Gives (level / 255 - mean) / std: torchvision's `ToTensor`, then its `Normalize`.

    It follows the steps on 8-bit pixels. `dtype` rounds the float32 result to float16
    or bfloat16.
    """

    def __init__(
        self,
        mean: float | Sequence[float],
        std: float | Sequence[float],
        inplace: bool = False,
        *,
        dtype: object = "float32",
    ) -> None:
        self.mean = as_list(mean)
        self.std = as_list(std)
        self.dtype = dtype_name(dtype)
        if any(isinstance(value, float | int) and value > 1 for value in self.mean):
            warnings.warn(
                f"Normalize scales levels to 0..1 first, and mean {self.mean} lies above "
                "that; if mean and std are in levels, divide both by 255",
                stacklevel=2,
            )


class RandomErasing(Step):
    """Fills a random rectangle with `value`, or with normal noise for "random".

    After `Normalize` or `ToTensor` the value is a float, and before them a level.
    """

    def __init__(
        self,
        p: float = 0.5,
        scale: Sequence[float] = (0.02, 0.33),
        ratio: Sequence[float] = (0.3, 3.3),
        value: float | Sequence[float] | str = 0,
        inplace: bool = False,
    ) -> None:
        self.p = p
        self.scale = scale
        self.ratio = ratio
        self.value = None if as_list(value) == ["random"] else as_list(value)


class AppendCoordinates(Step):
    """Appends the row and column of each pixel's centre, and its height and width.

    They are measured in the image as it was when the enclosing `Branch` began, whose
    sides count as 1. The step follows `Normalize` or `ToTensor`.
    """


class _Mix(Step):
    def __init__(
        self,
        *,
        alpha: float = 1.0,
        num_classes: int | None = None,
        label_smoothing: float = 0.0,
        column: str = "label",
    ) -> None:
        self.alpha = alpha
        self.num_classes = num_classes
        self.label_smoothing = label_smoothing
        self.column = column


class MixUp(_Mix):
    """Blends each image with the one before it in the batch, and gives soft labels.

    It is the last step, alone or within a `RandomChoice` or `RandomApply`.
    """


class CutMix(_Mix):
    """Pastes a rectangle of the batch's previous image into each, and gives soft labels.

    It is the last step, alone or within a `RandomChoice` or `RandomApply`.
    """
