"""The several ways in which the argument of a step may be written, each as one."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._arguments import as_list, on_host
from ..errors import UsageError

Size = int | Sequence[int]


def maybe(plain: Callable[..., list[Any]], value: Any, *more: Any) -> list[Any] | None:
    return None if value is None else plain(value, *more)


def angles(degrees: Any) -> list[Any]:
    """A range, where one number reaches either way."""
    return [-degrees, degrees] if isinstance(degrees, Real) else as_list(degrees)


def shears(shear: Any) -> list[Any]:
    ranges = angles(0 if shear is None else shear)
    return [*ranges, 0, 0] if len(ranges) == 2 else ranges


def means(mean: Any) -> list[Any]:
    values = as_list(mean)
    if any(isinstance(value, float | int) and value > 1 for value in values):
        warnings.warn(
            f"Normalize scales levels to 0..1 first, and mean {values} lies above "
            "that; if mean and std are in levels, divide both by 255",
            stacklevel=3,
        )
    return values


def floats_or_noise(value: Any) -> list[Any] | None:
    return None if as_list(value) == ["random"] else as_list(value)


def pixels(image: Any) -> NDArray[Any]:
    is_pillow = hasattr(image, "convert")
    return np.array(image.convert("RGB") if is_pillow else on_host(image))


def named_steps(outputs: Any) -> Mapping[str, Any]:
    if not isinstance(outputs, Mapping):
        raise UsageError('Branch names its outputs, as in {"view": [steps]}')
    return outputs
