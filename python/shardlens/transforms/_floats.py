"""Steps that give floats, and those that follow them."""

from collections.abc import Sequence
from typing import Any

from .._arguments import as_list, dtype_name
from ._step import Step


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
