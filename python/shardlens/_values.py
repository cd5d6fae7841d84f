"""The values that a user's function takes and gives, to and from the library's."""

import copy
import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .errors import UsageError

# The library's kind of value ("image", "plain", "list", "returned" or a dtype), and it.
Item = tuple[str, Any]

_MOST_CHANNELS = 4
_LEVELS = ("uint8", "uint16")
# The others' numbers would be taken for grey or RGB levels.
_NATIVE_MODES = ("1", "L", "LA", "RGB", "RGBA", "I;16", "I", "F")


def is_tensor(value: object) -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(value, torch.Tensor)


def is_pillow(value: object) -> bool:
    pillow = sys.modules.get("PIL.Image")
    return pillow is not None and isinstance(value, pillow.Image)


def as_numbers(value: Any) -> tuple[str, NDArray[Any]] | None:
    """The dtype and the elements of an array or a tensor. Those of bfloat16 are bits."""
    if is_tensor(value) and value.layout == sys.modules["torch"].strided:
        if str(value.dtype) == "torch.bfloat16":
            return "bfloat16", value.view(sys.modules["torch"].int16).numpy(force=True)
        value = value.numpy(force=True)
    if type(value) not in (np.ndarray, np.memmap) or value.dtype.kind not in "biufc":
        return None
    return value.dtype.name, value.astype(value.dtype.name, copy=False)


def as_bytes(array: NDArray[Any]) -> NDArray[np.uint8]:
    return np.ascontiguousarray(array).reshape(-1).view(np.uint8)


def has_channels_last(array: NDArray[Any]) -> bool:
    """Whether it is ... x C x H x W, in memory that has the channels last."""
    is_strided = array.ndim >= 3 and not array.flags.c_contiguous
    return is_strided and np.moveaxis(array, -3, -1).flags.c_contiguous


def as_tensor(dtype: str, array: NDArray[Any]) -> Any:
    import torch

    tensor = torch.from_numpy(np.require(array, requirements="W"))
    return tensor.to(torch.bfloat16) if dtype == "bfloat16" else tensor


def as_pillow(pixels: NDArray[Any], is_mask: bool) -> Any:
    from PIL import Image

    if pixels.dtype != np.uint8 and pixels.shape[2] > 1:
        raise UsageError("Pillow has no 16-bit colour; use T.Python(step, numpy=True)")
    if pixels.shape[2] > 1:
        return Image.fromarray(pixels)
    # It would otherwise share the array, and could not be drawn on.
    image = Image.fromarray(pixels[..., 0]).copy()
    if is_mask and image.mode == "L":
        # Pillow interpolates between no palette's indices.
        image.putpalette([level for level in range(256) for _ in "RGB"])
    return image


class Returned:
    """What a function gave. The next one gets it as it is.

    `is_planar` says that an array has its channels first, and `is_pixels` that the
    function was given an array of H x W x C in place of a Pillow image.
    """

    def __init__(
        self,
        value: Any,
        *,
        is_planar: bool = False,
        is_pixels: bool = False,
        is_mask: bool = False,
    ) -> None:
        self.value, self.is_planar, self.is_pixels = value, is_planar, is_pixels
        self.is_mask = is_mask

    def is_plain_image(self) -> bool:
        return is_pillow(self.value) and self.value.mode in ("L", "RGB")

    def copy(self) -> "Returned":
        return copy.deepcopy(self)

    def __str__(self) -> str:
        return f"a {type(self.value).__name__}"

    def settle(self, as_image: bool) -> Any:
        """The value as the library takes it, or None. Some step may want it `as_image`."""
        value = self.value
        if isinstance(value, str | bytes):
            return value
        if isinstance(value, list | tuple):
            return (
                [Returned(it, is_planar=self.is_planar) for it in value]
                if as_image
                else None
            )
        modes = (*_NATIVE_MODES, "P") if self.is_mask else _NATIVE_MODES
        if as_image and is_pillow(value) and value.mode not in modes:
            raise UsageError(
                f"a function gave an image of mode {value.mode}, which the native steps after it "
                'would misread; return image.convert("RGB"), or np.array(image) for its numbers'
            )
        if (found := self.array(as_image)) is None:
            return None
        kind, array = found
        dtype = array.dtype.name if kind == "image" else kind
        return kind == "image", dtype, array.shape, as_bytes(array)

    def array(self, as_image: bool) -> Item | None:
        value, may_be_pixels = (
            self.value,
            (as_image or self.is_pixels) and not self.is_planar,
        )
        if is_pillow(value):
            value = np.asarray(value.convert("L") if value.mode == "1" else value)
            value, may_be_pixels = np.atleast_3d(value), True
        elif is_tensor(value):
            may_be_pixels = False
        if (found := as_numbers(value)) is None:
            return None
        dtype, array = found
        if may_be_pixels and array.ndim == 2 and (as_image or dtype in _LEVELS):
            array = array[..., None]
        if array.ndim != 3:
            return found
        if may_be_pixels and (as_image or array.shape[2] <= _MOST_CHANNELS):
            return (
                ("image", array)
                if dtype in _LEVELS
                else (dtype, np.moveaxis(array, 2, 0))
            )
        is_image = (
            dtype == "uint8" and 0 < array.shape[0] <= _MOST_CHANNELS and array.size > 0
        )
        if is_image and ((as_image and is_tensor(value)) or has_channels_last(array)):
            return "image", np.moveaxis(array, 0, 2)
        return found
