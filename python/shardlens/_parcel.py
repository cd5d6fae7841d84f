"""A finished batch on its way to the loop: its arrays as bytes, and the rest pickled."""

import io
import pickle
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._delivery import Delivery
from ._native import Buffer
from ._values import as_bytes, as_numbers, has_channels_last, is_tensor
from .errors import UsageError


class _Packer(pickle.Pickler):
    arrays: list[NDArray[np.uint8]]

    def persistent_id(self, value: Any) -> Any:
        if not hasattr(type(value), "dtype") or not (found := as_numbers(value)):
            return None
        dtype, array = found
        channels_last = has_channels_last(array)
        array = np.moveaxis(array, -3, -1) if channels_last else array
        self.arrays.append(as_bytes(array))
        is_special = is_tensor(value) and type(value).__module__ != "torch"
        subclass = (type(value), vars(value)) if is_special else None
        return len(self.arrays) - 1, subclass, dtype, array.shape, channels_last


def pack(batch: Any) -> tuple[bytes, list[NDArray[np.uint8]]]:
    """Finds the arrays and tensors wherever they lie, as within a tokeniser's result."""
    stream = io.BytesIO()
    packer = _Packer(stream, pickle.HIGHEST_PROTOCOL)
    packer.arrays = []
    try:
        packer.dump(batch)
    except (pickle.PicklingError, TypeError, AttributeError) as error:
        raise UsageError(
            f"the batch holds something that cannot be sent to the training process ({error}); "
            "return arrays, numbers, text, and lists and dicts of them"
        ) from error
    return stream.getvalue(), packer.arrays


def unpack(rest: bytes, buffers: Sequence[Buffer], deliver: Delivery) -> Any:
    unpacker = _Unpacker(io.BytesIO(rest))
    unpacker.deliver = deliver
    unpacker.arrays = deliver({str(at): it for at, it in enumerate(buffers)})
    return unpacker.load()


class _Unpacker(pickle.Unpickler):
    deliver: Delivery
    arrays: dict[str, Any]

    def persistent_load(self, place: Any) -> Any:
        at, subclass, *layout = place
        array = self.deliver.shaped(self.arrays[str(at)], *layout)
        if subclass and self.deliver.gives_tensors:
            # Such as torchvision's boxes, which know their format.
            array = array.as_subclass(subclass[0])
            vars(array).update(subclass[1])
        return array
