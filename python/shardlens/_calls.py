"""Calling a user's function: with seeded generators, timed, and named in its errors."""

import functools
import importlib
import random
import sys
import threading
import time
from collections.abc import Callable
from typing import Any

import numpy as np

from ._values import Item, Returned, as_pillow, as_tensor, is_pillow, is_tensor
from .errors import UsageError

_LOW_BITS = 2**32 - 1
_current = threading.local()


def current_seed() -> int:
    """A 32-bit seed for this call of a Python step, `map_sample` or `map_batch`.

    It is for a library with a generator of its own. The global ones of `random`, NumPy,
    torch and OpenCV are seeded already.
    """
    if (seed := getattr(_current, "seed", None)) is None:
        raise UsageError(
            "current_seed() belongs to one call of a function; use it inside a Python step, "
            "map_sample or map_batch"
        )
    return int(seed >> 32 ^ seed & _LOW_BITS)


def _seed(seed: int) -> None:
    # NumPy and torch have one algorithm, so equal seeds would give them equal words.
    random.seed(seed)
    np.random.seed(seed >> 32)
    if generator := getattr(sys.modules.get("torch"), "default_generator", None):
        generator.manual_seed(seed & _LOW_BITS)
    if opencv := sys.modules.get("cv2"):
        opencv.setRNGSeed(seed >> 16 & _LOW_BITS >> 1)
    _current.seed = seed


def noted(error: BaseException, place: str) -> BaseException:
    """The error, with a note of where it was raised."""
    if isinstance(error, StopIteration | SystemExit):
        # They would end the epoch or the job, as if nothing were wrong.
        cause, error = error, RuntimeError(f"the function raised {error!r}")
        error.__cause__ = cause
    notes = [*getattr(error, "__notes__", []), f"while loading {place}"]
    if "CUDA in forked subprocess" in str(error):
        notes.append(
            "Python steps run in forked processes, which cannot use CUDA; do that work in "
            "the training loop, or pass num_threads=0 to run them in this process"
        )
    vars(error)["__notes__"] = notes
    return error


def name_of(function: Any) -> str:
    if isinstance(function, functools.partial):
        return name_of(function.func)
    return str(getattr(function, "__name__", type(function).__name__))


class Call:
    """A function, and the seconds that it has taken in this process."""

    def __init__(
        self, function: Callable[..., Any], name: str, reason: str = ""
    ) -> None:
        self.function, self.name, self.seconds = function, name, 0.0
        # Why a step that shardlens knows is not native here.
        self.reason = reason

    def run(self, make_argument: Callable[[], Any], seed: int) -> Any:
        start = time.perf_counter()
        try:
            argument = make_argument()
            _seed(seed)
            result = self.function(argument)
        finally:
            _current.seed = None
            self.seconds += time.perf_counter() - start
        if result is None:
            raise UsageError(f"{self.name} returned None; return its result")
        return result


class StepCall(Call):
    """A step. It gets what it would get in torchvision, after the steps before it."""

    # Whether pixels are a tensor by now, and whether other arrays are.
    pixels_as_tensor = arrays_as_tensor = False
    # torchvision's `ToImage`, if that has given the tensor its class.
    wrap: Callable[[Any], Any] | None = None
    # The descriptions of native steps that equal it on a plain image.
    equals: list[Any] | None = None

    def import_needs(self, *, has_images: bool) -> None:
        """Once for all workers, and so that a missing package is named at the start."""
        needs = (
            {"PIL.Image": "pillow"} if has_images and not self.arrays_as_tensor else {}
        )
        if self.pixels_as_tensor or self.arrays_as_tensor:
            needs = {"torch": "torch"}
        for module, package in needs.items():
            try:
                importlib.import_module(module)
            except ImportError as error:
                raise UsageError(
                    f"transform: {self.name} takes its input from {package} ({error}); "
                    "install that, or use T.Python(step, numpy=True)"
                ) from error

    def __call__(self, item: Item, seed: int, is_mask: bool, numpy: bool) -> Returned:
        kind, value = item
        if kind == "returned" and (numpy or value.is_pixels):
            kind, value = item = self._converted(value, numpy) or item
        result = self.run(lambda: self._argument(item, is_mask, numpy), seed)
        if kind == "returned":
            is_planar, is_pixels = value.is_planar, value.is_pixels
        else:
            is_planar, is_pixels = (
                kind not in ("image", "plain", "list"),
                kind == "image",
            )
        return Returned(
            result,
            is_planar=numpy and is_planar,
            is_pixels=numpy and is_pixels,
            is_mask=is_mask,
        )

    @staticmethod
    def _converted(returned: Returned, numpy: bool) -> Item | None:
        """The result of a step on arrays for one on images, or the other way round."""
        value = returned.value
        if numpy and (is_pillow(value) or is_tensor(value)):
            found = returned.array(as_image=True)
            return found and (found[0], np.require(found[1], requirements=("C", "W")))
        found = None if numpy else returned.array(as_image=False)
        return found if found and found[0] == "image" else None

    def _argument(self, item: Item, is_mask: bool, numpy: bool) -> Any:
        kind, value = item
        if kind == "list":
            return tuple(self._argument(it, is_mask, numpy) for it in value)
        if kind == "returned":
            is_array = self.arrays_as_tensor and isinstance(value.value, np.ndarray)
            return (
                as_tensor("", value.value)
                if is_array and value.is_planar and not numpy
                else value.value
            )
        if kind == "plain" or numpy:
            return value
        if kind == "image" and not self.pixels_as_tensor:
            return as_pillow(value, is_mask)
        if kind != "image" and not self.arrays_as_tensor:
            return value
        tensor = as_tensor(kind, np.moveaxis(value, 2, 0) if kind == "image" else value)
        return self.wrap(tensor) if self.wrap and not is_mask else tensor


class Fallback(StepCall):
    """Steps of other libraries, for what a function gives that their equals cannot take."""

    equals: list[Any]

    def __init__(self, step: Any, name: str, reason: str, equals: list[Any]) -> None:
        super().__init__(self._in_turn, name, reason)
        self._steps, self.equals = [step], equals

    def extend(self, other: "Fallback") -> None:
        self._steps += other._steps
        self.equals += other.equals

    def _in_turn(self, value: Any) -> Any:
        for step in self._steps:
            value = step(value)
        return value
