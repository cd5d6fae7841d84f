"""The several ways in which an argument may be written, each as one."""

import os
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .errors import UsageError

_PILLOW_FILTERS = {0: "nearest", 1: "lanczos", 2: "bilinear", 3: "bicubic", 4: "box"}


def as_list(value: Any) -> list[Any]:
    """One value, or a collection, array or tensor of them, as a list."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    is_single = isinstance(value, str | bytes | os.PathLike)
    return list(value) if isinstance(value, Iterable) and not is_single else [value]


def as_indices(indices: Any) -> NDArray[np.uint64]:
    """A collection, array or tensor of indices, as the library takes them."""
    array = np.asarray(indices if hasattr(indices, "shape") else list(indices))
    if array.ndim != 1 or (array.size and array.dtype.kind not in "iu"):
        found = f"{array.dtype} of shape {array.shape}"
        raise UsageError(f"indices must be a flat list of integers, not {found}")
    if array.size and array.min() < 0:
        raise IndexError(f"index {array.min()} is out of range: it is negative")
    return array.astype(np.uint64)


def pairs(mapping: Mapping[Any, Any] | None) -> list[tuple[Any, Any]]:
    return list((mapping or {}).items())


def spread(value: Any, count: int) -> list[Any]:
    """Repeats the values to fill `count` places. Other lengths stay, to be refused."""
    values = as_list(value)
    return values * (count // len(values)) if 0 < len(values) <= count else values


def filter_name(interpolation: Any) -> str:
    """A name, torchvision's `InterpolationMode` or one of Pillow's constants."""
    value = getattr(interpolation, "value", interpolation)
    # On Pillow images torchvision gives the same pixels for both kinds of nearest.
    return _PILLOW_FILTERS.get(value, str(value)).removesuffix("-exact")


def dtype_name(dtype: Any) -> str:
    """A name, or a type of NumPy or torch."""
    return str(getattr(dtype, "__name__", dtype)).removeprefix("torch.")
