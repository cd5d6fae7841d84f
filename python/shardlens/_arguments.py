"""The several ways in which an argument may be written, each as one."""

import enum
import os
import reprlib
import sys
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .errors import UsageError

Path = str | os.PathLike[str]
Names = str | Iterable[str]
Words = str | float | Iterable[str | float]
# A name, torchvision's `InterpolationMode` or one of Pillow's constants.
Filter = str | int | enum.Enum

_PILLOW_FILTERS = {0: "nearest", 1: "lanczos", 2: "bilinear", 3: "bicubic", 4: "box"}


def as_path(path: object) -> str:
    """A path with `~` expanded, as torchvision's datasets take one."""
    if not isinstance(path, str | bytes | os.PathLike):
        raise UsageError(f"{reprlib.repr(path)} is not a path; give a str or a Path")
    return os.path.expanduser(os.fsdecode(path))


def as_absolute(path: object) -> str:
    """Unlike `abspath`, this keeps the meaning of `..` after a link."""
    text = as_path(path)
    return text if os.path.isabs(text) else os.path.join(os.getcwd(), text)


def as_paths(paths: object) -> list[str]:
    return [as_path(path) for path in as_list(paths)]


def as_list(value: Any) -> list[Any]:
    """One value, or a collection, array or tensor of them, as a list."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    is_single = isinstance(value, str | bytes | os.PathLike)
    return list(value) if isinstance(value, Iterable) and not is_single else [value]


def on_host(values: Any) -> Any:
    """A tensor, or a list of them, as NumPy can take it: off its device and its graph."""
    torch = sys.modules.get("torch")
    if torch is None:
        return values
    if isinstance(values, torch.Tensor):
        wide = values.float() if values.dtype == torch.bfloat16 else values
        return wide.numpy(force=True)
    if isinstance(values, list | tuple) and values and torch.is_tensor(values[0]):
        return [on_host(value) for value in values]
    return values


def as_array(values: Any) -> NDArray[Any]:
    if hasattr(values, "shape") or not isinstance(values, Iterable):
        return np.asarray(on_host(values))
    items = list(values)
    if items and isinstance(items[0], list | tuple):
        raise UsageError(
            "indices must be a flat list of integers, not lists; the lists of a batch "
            "sampler go in Loader(batch_sampler=)"
        )
    return np.asarray(on_host(items))


def as_indices(indices: Any) -> NDArray[np.uint64]:
    """A collection, array or tensor of indices, as the library takes them."""
    array = as_array(indices)
    if array.ndim != 1 or (array.size and array.dtype.kind not in "iu"):
        found = (
            f"{array.dtype} of shape {array.shape}"
            if array.ndim
            else repr(array.item())
        )
        raise UsageError(f"indices must be a flat list of integers, not {found}")
    if array.size and array.min() < 0:
        raise IndexError(f"index {array.min()} is out of range: it is negative")
    return array.astype(np.uint64)


def pairs(name: str, mapping: Mapping[Any, Any] | None) -> list[tuple[Any, Any]]:
    if not isinstance(mapping, Mapping | None):
        found = reprlib.repr(mapping)
        raise UsageError(f"{name} cannot be {found}; give a dict from names to values")
    return list((mapping or {}).items())


def listed_pairs(name: str, mapping: Any) -> list[tuple[Any, list[Any]]]:
    return [(key, as_list(value)) for key, value in pairs(name, mapping)]


def each_pair(name: str, mapping: Any) -> list[tuple[Any, Any]]:
    """A key with several values gives a pair for each."""
    return [(key, it) for key, values in listed_pairs(name, mapping) for it in values]


def by_field(option: Any) -> list[Any]:
    """One value for all fields, or a dict from each to its own."""
    return list(option.items()) if isinstance(option, Mapping) else [(None, option)]


def texts(values: Any) -> list[str]:
    return [str(value) for value in as_list(values)]


def words(values: Any) -> list[Any]:
    """Names, where a number stands for its digits."""
    listed = [] if isinstance(values, str) and not values else as_list(values)
    return [str(it) if type(it) in (int, float) else it for it in listed]


def spread(value: Any, count: int) -> list[Any]:
    """Repeats the values to fill `count` places. Other lengths stay, to be refused."""
    values = as_list(value)
    return values * (count // len(values)) if 0 < len(values) <= count else values


def filter_name(interpolation: Filter) -> str:
    value: Any = getattr(interpolation, "value", interpolation)
    # On Pillow images torchvision gives the same pixels for both kinds of nearest.
    return _PILLOW_FILTERS.get(value, str(value)).removesuffix("-exact")


def dtype_name(dtype: object) -> str:
    """A name, or a type of NumPy or torch."""
    return str(getattr(dtype, "__name__", dtype)).removeprefix("torch.")
