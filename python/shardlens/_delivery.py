"""A batch's buffers as NumPy arrays or torch tensors."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ._native import Buffer
from .errors import DeviceError, UsageError

Batch = dict[str, Any]


class Delivery:
    """Gives NumPy arrays that share the loader's memory."""

    defers_normalize = gives_tensors = False

    def __call__(self, batch: Batch) -> Batch:
        return {
            name: self.convert(part) if isinstance(part, Buffer) else part
            for name, part in batch.items()
        }

    def convert(self, buffer: Buffer) -> Any:
        return arrange(buffer, _viewed(buffer.bytes(), buffer.dtype), np.moveaxis)

    def shaped(
        self, data: Any, dtype: str, shape: Sequence[int], channels_last: bool
    ) -> Any:
        """Views bytes that it has delivered as an array."""
        array = _viewed(data, dtype).reshape(shape)
        return np.moveaxis(array, -1, -3) if channels_last else array


NO_BFLOAT16 = 'NumPy has no bfloat16; pass device="cpu" to get tensors'


def _viewed(data: Any, dtype: str) -> Any:
    if dtype == "bfloat16":
        raise UsageError(NO_BFLOAT16)
    return data.view(dtype)


def arrange(buffer: Buffer, elements: Any, move_axis: Callable[..., Any]) -> Any:
    """Views a buffer's flat elements as one array, or as a list of them."""

    def shaped(flat: Any, shape: Sequence[int]) -> Any:
        array = flat.reshape(shape)
        return move_axis(array, -1, -3) if buffer.channels_last else array

    shapes = buffer.item_shapes
    if shapes is None:
        return shaped(elements, buffer.shape)
    items, end = [], 0
    for shape in shapes:
        start, end = end, end + math.prod(shape)
        items.append(shaped(elements[start:end], shape))
    return items


def for_device(device: Any) -> Delivery:
    if device is None:
        return Delivery()
    try:
        from . import _tensors
    except ImportError as error:
        raise DeviceError(
            f"device={device!r} needs torch ({error}); "
            "install it, or leave device out to get NumPy arrays"
        ) from error
    return _tensors.for_device(device)
