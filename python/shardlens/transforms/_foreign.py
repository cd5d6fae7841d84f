"""The transforms of torchvision and timm, as our steps.

Classes are recognised by name, so neither library is imported. Only the very class is:
a subclass may do anything.
"""

import enum
import inspect
import math
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from .._arguments import as_list, dtype_name, filter_name
from ..errors import UsageError
from . import _declared as ours
from ._step import Compose, Step
from ._ways import ELSEWHERE, way_for

_PACKAGES = {
    "torchvision.transforms.": "",
    "torch.nn.modules.": "nn.",
    "timm.data.": "timm.",
}

# Where torchvision has a class of the same name, ours has its arguments too.
_NAMESAKES: dict[str | None, Any] = {name: getattr(ours, name) for name in ours.__all__}
_RESIZES = (ours.RandomResize, ours.RandomResizedCrop, ours.Resize)
_ON_FLOATS = (ours.Normalize, ours.RandomErasing, ours.CutMix, ours.MixUp)


class _Image(enum.Enum):
    """What torchvision would hold between two steps, on which their meaning depends."""

    PILLOW = enum.auto()
    TENSOR = enum.auto()
    FLOATS = enum.auto()


class _NoEqual(Exception):
    """Says why, and what to do instead."""


class Converter:
    """Goes through a list of steps once, in its order."""

    def __init__(self, image: _Image = _Image.PILLOW) -> None:
        self.image = image

    def convert(self, step: Any) -> list[Step]:
        """Our steps for one of any library, or for a list of them."""
        if isinstance(step, Compose):
            step = step.transforms
        if isinstance(step, list | tuple):
            return [it for one in step for it in self.convert(one)]
        try:
            steps = [self._descend(step)] if _is_ours(step) else self._translate(step)
        except _NoEqual as reason:
            raise UsageError(f"transform: {_show(step)} {reason}") from None
        if any(isinstance(it, ours.ToTensor | ours.Normalize) for it in steps):
            self.image = _Image.FLOATS
        return steps

    def aside(self, steps: Any) -> list[Step]:
        """Converts steps that only some draws reach."""
        return Converter(self.image).convert(steps)

    def _descend(self, step: Step) -> Step:
        """One of ours, with the steps that it holds converted as they stand here."""
        if isinstance(step, ours.RandomApply):
            return ours.RandomApply(self.aside(step.transforms), step.p)
        if isinstance(step, ours.RandomChoice):
            return ours.RandomChoice([*map(self.aside, step.transforms)], step.p)
        if isinstance(step, ours.Branch):
            outputs = step.outputs.items()
            return ours.Branch({name: self.aside(it) for name, it in outputs})
        return step

    def _translate(self, step: Any) -> list[Step]:
        name = _name(type(step))
        if name in _RULES:
            return _RULES[name](self, step)
        if name in _NAMESAKES:
            return [self.make(_NAMESAKES[name], _arguments(step))]
        raise _NoEqual(_why_not(step, name))

    def make(self, kind: Any, arguments: dict[str, Any]) -> Step:
        if self.image is _Image.FLOATS and kind not in _ON_FLOATS:
            raise _NoEqual(
                "follows the step that gives floats, and here it works on 8-bit pixels; "
                "move it before ToTensor, ToDtype and Normalize"
            )
        if unknown := arguments.keys() - inspect.signature(kind).parameters.keys():
            raise _NoEqual(
                f"has the argument {min(unknown)}, which ours lacks; drop it"
            )
        if kind in _RESIZES:
            arguments["antialias"] = self._antialias(arguments)
        step: Step = kind(**arguments)
        return step

    def _antialias(self, arguments: dict[str, Any]) -> bool:
        antialias = arguments.get("antialias", True)
        modes = [getattr(it, "value", it) for it in as_list(arguments["interpolation"])]
        if self.image is _Image.TENSOR and modes in (["nearest"], [0]):
            raise _NoEqual(
                "resizes a tensor, whose nearest neighbour is half a pixel from Pillow's; "
                "choose NEAREST_EXACT, which is ours"
            )
        if filter_name(modes[0]) == "nearest":
            return True
        if self.image is _Image.PILLOW and antialias is False:
            raise _NoEqual(
                "has antialias=False, which torchvision heeds on tensors and ignores on "
                "Pillow images; drop it, or take the step from shardlens.transforms, "
                "which heeds it"
            )
        return self.image is _Image.PILLOW or bool(antialias)

    def hold(self, image: _Image) -> list[Step]:
        """For a step that changes the type of the image and none of its values."""
        if self.image is not _Image.FLOATS:
            self.image = image
        elif image is _Image.PILLOW:
            raise _NoEqual("follows the step that gives floats; remove both")
        return []

    def to_floats(self) -> list[Step]:
        return [] if self.image is _Image.FLOATS else [ours.ToTensor()]


def _name(kind: type) -> str | None:
    for package, prefix in _PACKAGES.items():
        if kind.__module__.startswith(package):
            return prefix + kind.__name__
    return None


def _is_ours(step: Any) -> bool:
    return isinstance(step, Step) and type(step).__module__.startswith(__package__)


def _show(step: Any) -> str:
    if isinstance(step, type) or inspect.isroutine(step):
        return str(step.__name__)
    return type(step).__name__ if callable(step) else repr(step)


def _why_not(step: Any, name: str | None) -> str:
    if isinstance(step, type):
        return f"is a class; make a step of it, as in {step.__name__}(...)"
    if name is not None:
        return f"has no equal in shardlens; {way_for(name)}"
    if not callable(step):
        return "is not a step; pass a list of steps from shardlens.transforms"
    for base in type(step).__mro__:
        if _name(base) in _NAMESAKES or base in _NAMESAKES.values():
            return (
                f"is a subclass, and the loader runs no Python code; pass {base.__name__} "
                f"itself, or {ELSEWHERE}"
            )
    return (
        "is not a step, and the loader runs no Python code; take its equal from "
        f"shardlens.transforms, or {ELSEWHERE}"
    )


def _arguments(step: Any) -> dict[str, Any]:
    """Every argument that the step's class takes, as ours takes it."""
    names = inspect.signature(type(step)).parameters.keys() - {"args", "kwargs"}
    if "labels_getter" in names:
        if step._labels_getter.__name__ != "_find_labels_default_heuristic":
            raise _NoEqual("has a labels_getter; take ours, and name the column=")
        names.remove("labels_getter")
    if hidden := [name for name in names if not hasattr(step, name)]:
        raise _NoEqual(f"does not show its {min(hidden)}; take it from {__package__}")
    arguments = {name: getattr(step, name) for name in names}
    if "fill" in arguments:
        arguments["fill"] = _fill(step.fill)
    if arguments.get("size", 0) is None:
        raise _NoEqual("has size=None, and ours sizes the shorter side; give a size")
    if arguments.get("value", 0) is None:
        arguments["value"] = "random"
    if "pad_if_needed" in arguments and ".v2." in type(step).__module__:
        arguments["padding"] = _crop_padding(step)
    return arguments


def _fill(fill: Any) -> list[Any]:
    if isinstance(fill, dict):
        raise _NoEqual(
            "has a fill for each type; give the image's alone, and a mask's with "
            'Loader(masks={"mask": 255})'
        )
    return [int(it) if it == int(it) else it for it in as_list(fill or 0)]


def _crop_padding(crop: Any) -> list[int] | None:
    if crop.padding is None:
        return None
    if crop.pad_if_needed and crop.padding_mode in ("reflect", "symmetric"):
        raise _NoEqual(
            "mirrors once for padding and pad_if_needed together, and ours once for each, "
            "as in v1; take RandomCrop from shardlens.transforms"
        )
    left, right, top, bottom = crop.padding
    return [left, top, right, bottom]


def _to_dtype(converter: Converter, step: Any) -> list[Step]:
    is_floats = converter.image is _Image.FLOATS
    name = dtype_name(step.dtype)
    if name == "uint8" and not is_floats:
        return []
    if name == "float32" and (is_floats or getattr(step, "scale", True)):
        return converter.to_floats()
    raise _NoEqual(
        "converts only to torch.float32, with scale=True; for other floats use "
        "Normalize(mean, std, dtype=...) from shardlens.transforms, and for masks "
        "Loader(masks=...)"
    )


def _to_pillow(converter: Converter, step: Any) -> list[Step]:
    if step.mode is not None:
        raise _NoEqual("has a mode; remove the step, and pass Loader(mode=...)")
    return converter.hold(_Image.PILLOW)


def _random_apply(converter: Converter, step: Any) -> list[Step]:
    return [ours.RandomApply(converter.aside(list(step.transforms)), step.p)]


def _random_choice(converter: Converter, step: Any) -> list[Step]:
    options = [converter.aside(option) for option in step.transforms]
    return [ours.RandomChoice(options, step.p)]


def _preset(converter: Converter, step: Any) -> list[Step]:
    """What `weights.transforms()` gives for a classifier."""
    resize = {name: getattr(step, name) for name in ("interpolation", "antialias")}
    return [
        converter.make(ours.Resize, {"size": step.resize_size, **resize}),
        ours.CenterCrop(step.crop_size),
        ours.Normalize(step.mean, step.std),
    ]


def _timm_erasing(_: Converter, step: Any) -> list[Step]:
    if step.rand_color or (step.min_count, step.max_count) != (1, 1):
        raise _NoEqual('converts with one rectangle, in the mode "const" or "pixel"')
    ratio = [math.exp(it) for it in step.log_aspect_ratio]
    scale, value = (step.min_area, step.max_area), "random" if step.per_pixel else 0
    return [ours.RandomErasing(step.probability, scale, ratio, value)]


def _timm_settings(change: Any) -> tuple[Any, ...]:
    deviation = min(change.magnitude_std, 101)  # Any above 100 stands for infinity.
    numbers = change.magnitude, change.prob, deviation, change.magnitude_max or 0
    return *numbers, change.kwargs, change.hparams.get("translate_pct", 0.45)


def _timm_augment(converter: Converter, step: Any) -> list[Step]:
    timm, names = sys.modules[type(step).__module__], [it.name for it in step.ops]
    lists = [timm.rand_augment_choices("", increasing) for increasing in (False, True)]
    *numbers, options, shift = first = _timm_settings(step.ops[0])
    filters = [filter_name(it) for it in as_list(options["resample"])]
    if (
        names not in lists
        or step.choice_weights is not None
        or any(_timm_settings(change) != first for change in step.ops)
        or shift != 0.45
        or (len(filters) > 1 and filters != ["bilinear", "bicubic"])
    ):
        raise _NoEqual(
            "has its own changes, weights or settings; it converts as made from a string "
            'such as "rand-m7-mstd0.5-inc1", with the keys m, n, p, mstd, mmax and inc'
        )
    values = [*numbers, step.num_layers, lists.index(names)]
    config = "rand" + "".join(
        f"-{key}{np.format_float_positional(value, trim='-')}"
        for key, value in zip(
            ("m", "p", "mstd", "mmax", "n", "inc"), values, strict=True
        )
    )
    interpolation = filters[0] if len(filters) == 1 else "random"
    arguments = {"interpolation": interpolation, "fill": options["fillcolor"]}
    return [converter.make(ours.TimmRandAugment, {"config": config, **arguments})]


def _holds(image: _Image) -> Callable[[Converter, Any], list[Step]]:
    return lambda converter, _: converter.hold(image)


_RULES: dict[str | None, Callable[[Converter, Any], list[Step]]] = {
    "Compose": lambda converter, step: converter.convert(list(step.transforms)),
    "nn.Sequential": lambda converter, step: converter.convert(list(step)),
    "RandomApply": _random_apply,
    "RandomChoice": _random_choice,
    "ImageClassification": _preset,
    "Identity": lambda *_: [],
    "nn.Identity": lambda *_: [],
    "ToPureTensor": lambda *_: [],
    "ToPILImage": _to_pillow,
    "PILToTensor": _holds(_Image.TENSOR),
    "ToImage": _holds(_Image.TENSOR),
    "ToTensor": lambda converter, _: converter.to_floats(),
    "ToDtype": _to_dtype,
    "ConvertImageDtype": _to_dtype,
    "timm.MaybePILToTensor": _holds(_Image.TENSOR),
    "timm.ToNumpy": _holds(_Image.TENSOR),
    "timm.MaybeToTensor": lambda converter, _: converter.to_floats(),
    "timm.RandAugment": _timm_augment,
    "timm.RandomErasing": _timm_erasing,
    "timm.RandomResizedCropAndInterpolation": lambda converter, step: [
        converter.make(ours.RandomResizedCrop, _arguments(step))
    ],
}
