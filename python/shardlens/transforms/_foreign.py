"""The transforms of other libraries as our steps, and what has no equal as Python steps.

Classes are recognised by name, so no library is imported. Only the very class is:
a subclass may do anything.
"""

import copy
import enum
import inspect
import itertools
from collections.abc import Callable
from typing import Any

from .._arguments import as_list, dtype_name, filter_name
from .._calls import Call, Fallback, StepCall, name_of
from ..errors import UsageError
from . import _declared as ours
from . import _timm
from ._setting import Setting
from ._step import Compose, Step, described
from ._ways import NoEqual, Refused, nearest

_PACKAGES = {
    "torchvision.transforms.": "",
    "torch.nn.modules.": "nn.",
    "timm.data.": "timm.",
    "open_clip.transform": "clip.",
}

# Where torchvision has a class of the same name, ours has its arguments too.
_NAMESAKES: dict[str | None, Any] = {name: getattr(ours, name) for name in ours.__all__}
_RESIZES = (
    *(ours.RandomResize, ours.RandomResizedCrop, ours.Resize),
    *(ours.RandomShortestSize, ours.ScaleJitter),
)
# They are for batches, or hold steps that are looked at one by one.
_ON_ANYTHING = ("CutMix", "MixUp", "RandomChoice", "RandomApply")
_ON_FLOATS = (ours.Normalize, ours.RandomErasing, ours.CutMix, ours.MixUp)
# They leave every pixel in its place, so masks and boxes can pass them by where they run in Python.
_STILL = {
    *(
        "ColorJitter",
        "ConvertImageDtype",
        "GaussianBlur",
        "GaussianNoise",
        "Grayscale",
        "JPEG",
    ),
    *("Normalize", "PILToTensor", "RGB", "RandomAdjustSharpness", "RandomAutocontrast"),
    *("RandomChannelPermutation", "RandomEqualize", "RandomErasing", "RandomGrayscale"),
    *("RandomInvert", "RandomPhotometricDistort", "RandomPosterize", "RandomSolarize"),
    *("ToDtype", "ToImage", "ToPILImage", "ToTensor"),
}
# They move pixels and keep the size, so that nothing else would show a wrong masks=False.
_MOVING = {
    *("ElasticTransform", "RandomAffine", "RandomHorizontalFlip", "RandomPerspective"),
    *("RandomRotation", "RandomVerticalFlip"),
}


class _Image(enum.Enum):
    """What torchvision would hold between two steps, on which their meaning depends."""

    PILLOW = enum.auto()
    TENSOR = enum.auto()
    FLOATS = enum.auto()


class Converter:
    """Goes through a list of steps once, in its order. It adds those in Python to `calls`."""

    def __init__(
        self,
        calls: list[Call],
        setting: Setting,
        has_images: bool,
        *,
        is_alone: bool,
        is_aligned: bool,
    ) -> None:
        """`is_alone`: the list names one field. `is_aligned`: others must draw as it does."""
        self.image, self.setting = _Image.PILLOW, setting
        self._calls, self._has_images = calls, has_images
        self._is_alone, self._is_aligned = is_alone, is_aligned
        # Whether a function may have changed the image's type, and whether arrays are tensors.
        self._is_unknown = self._has_tensors = False
        # Whether the last function was given a Pillow image, and so may well give one.
        self._may_be_plain = self._is_normalized = False
        self.wrap: Any = None

    def convert(self, step: Any) -> list[Step]:
        """Our steps for one of any library, or for a list of them."""
        steps: list[Step] = []
        for one in _flattened(step):
            try:
                new = (
                    self._note([self._descend(one)])
                    if _is_ours(one)
                    else self._adopt(one)
                )
            except Refused as reason:
                raise UsageError(f"transform: {_show(one)} {reason}") from None
            if not (steps and new and self._merge(steps[-1], new[0])):
                steps += new
        return steps

    def _note(self, steps: list[Step]) -> list[Step]:
        for step in steps:
            if isinstance(step, ours.ToTensor | ours.Normalize):
                self.image, self._is_unknown = _Image.FLOATS, False
            self._is_normalized |= isinstance(step, ours.Normalize | ours.RandomErasing)
            self._has_tensors |= isinstance(step, (ours.ToTensor, *_ON_FLOATS))
        return steps

    def _merge(self, *steps: Step) -> bool:
        """Joins the second to the first if both have equals, which are then planned as one."""
        last, new = (getattr(step, "function", None) for step in steps)
        if not (isinstance(last, Fallback) and isinstance(new, Fallback)):
            return False
        last.extend(new)
        self._calls.remove(new)
        return True

    def aside(self, steps: Any, *, is_foreign: bool = True) -> list[Step]:
        """Converts steps that only some draws reach."""
        other = copy.copy(self)
        converted = other.convert(steps)
        if is_foreign and other.image is not self.image:
            raise NoEqual(
                "holds a step that changes the image's type; move that out of it"
            )
        if other._is_unknown:
            self._is_unknown, self._may_be_plain = True, other._may_be_plain
        return converted

    def _descend(self, step: Step) -> Step:
        """One of ours, with the steps that it holds converted as they stand here."""
        if isinstance(step, ours.Python):
            if step.masks is False and _name(type(step.function)) in _MOVING:
                raise Refused("moves pixels, though it has masks=False; give it bare")
            return self._in_python(step)
        if isinstance(step, ours.RandomApply):
            return ours.RandomApply(
                self.aside(step.transforms, is_foreign=False), step.p
            )
        if isinstance(step, ours.RandomChoice):
            options = [self.aside(it, is_foreign=False) for it in step.transforms]
            return ours.RandomChoice(options, step.p)
        if isinstance(step, ours.Views):
            return ours.Views(self.convert(step.transforms), step.count)
        if isinstance(step, ours.Branch):
            branches = {name: copy.copy(self) for name in step.outputs}
            outputs = {
                name: it.convert(step.outputs[name]) for name, it in branches.items()
            }
            self._is_unknown = any(it._is_unknown for it in branches.values())
            if any(it.image is _Image.FLOATS for it in branches.values()):
                self._has_tensors = True
            return ours.Branch(outputs)
        return self.setting.by_batch(step)

    def _in_python(
        self, step: ours.Python, reason: str = "", equals: list[Any] | None = None
    ) -> Step:
        _check_callable(step.function)
        name, taken = name_of(step.function), {call.name for call in self._calls}
        names = (name if nth == 1 else f"{name} {nth}" for nth in itertools.count(1))
        known = step.function, next(it for it in names if it not in taken), reason
        call = StepCall(*known) if equals is None else Fallback(*known, equals)
        call.pixels_as_tensor, call.arrays_as_tensor = (
            self.image is _Image.TENSOR,
            self._has_tensors,
        )
        call.wrap = self.wrap
        if not step.numpy:
            call.import_needs(has_images=self._has_images)
        self._calls.append(call)
        self._is_unknown, self._may_be_plain = True, self.image is _Image.PILLOW
        self._is_normalized = False
        masks = True if step.masks is None and self._is_alone else step.masks
        return ours.Python(call, numpy=step.numpy, masks=masks)

    def _adopt(self, step: Any) -> list[Step]:
        name, count = _name(type(step)), len(self._calls)
        is_in_doubt = (
            self._is_unknown and not self._is_aligned and name not in _ON_ANYTHING
        )
        try:
            return (
                self._either(step) if is_in_doubt else self._note(self._translate(step))
            )
        except NoEqual as reason:
            del self._calls[count:]
            masks = False if self._is_aligned and name in _STILL else None
            called = self._in_python(ours.Python(step, masks=masks), str(reason))
        if name == "ToPILImage":
            self.image, self._may_be_plain = _Image.PILLOW, True
        return [called]

    def _either(self, step: Any) -> list[Step]:
        """After a function: native if that gives a plain Pillow image, and else in Python."""
        sure = copy.copy(self)
        sure._is_unknown = False
        equals = sure._note(sure._translate(step))
        gives_crops = any(isinstance(it, ours.FiveCrop | ours.TenCrop) for it in equals)
        if not self._may_be_plain or sure._is_unknown or gives_crops:
            raise NoEqual("follows a Python step; take it from shardlens.transforms")
        reason = "and the steps after it, if the function before gives no L or RGB Pillow image"
        called = self._in_python(ours.Python(step), reason, described(equals))
        vars(self).update(vars(sure), _is_unknown=True)
        return [called]

    def _translate(self, step: Any) -> list[Step]:
        name = _name(step if inspect.isfunction(step) else type(step))
        if name in _RULES:
            return _RULES[name](self, step)
        if name in _NAMESAKES:
            return [self.make(_NAMESAKES[name], self.arguments(step))]
        raise NoEqual(nearest(name))

    def arguments(self, step: Any) -> dict[str, Any]:
        """Like `_arguments`, also for a step with a fill for each type."""
        if isinstance(fills := getattr(step, "fill", None), dict):
            step = copy.copy(step)
            step.fill = self._fill_of_image(fills)
        return _arguments(step)

    def _fill_of_image(self, fills: dict[Any, Any]) -> Any:
        def fill(package: str, name: str) -> Any:
            kinds = (it for it in fills if isinstance(it, type) and it.__name__ == name)
            own = (fills[it] for it in kinds if it.__module__.startswith(package))
            return next(own, fills.get("others"))

        of_masks = set(_fill(fill("torchvision", "Mask")))
        if any(of_masks != {stated} for stated in self.setting.mask_fills):
            raise Refused(
                f"fills masks with {min(of_masks)}, and the loader's masks say otherwise; "
                f'pass Loader(masks={{"mask": {min(of_masks)}}})'
            )
        if self.image is _Image.PILLOW:
            return fill("PIL", "Image")
        return fill("torchvision", "Image") if self.wrap else fill("torch", "Tensor")

    def on_boxes(self, steps: list[Step]) -> list[Step]:
        """Without boxes of the loader's, those of a function before may be meant."""
        if self._is_unknown and not self.setting.has_boxes:
            raise NoEqual("follows a Python step")
        return steps

    def make(self, kind: Any, arguments: dict[str, Any]) -> Step:
        if self.image is _Image.FLOATS and kind not in _ON_FLOATS:
            raise NoEqual(
                "follows the step that gives floats, and here it works on 8-bit pixels; "
                "move it before ToTensor, ToDtype and Normalize"
            )
        if kind is ours.Normalize and self._is_normalized:
            raise NoEqual(
                "follows Normalize or RandomErasing; keep one Normalize, before erasing"
            )
        if unknown := arguments.keys() - inspect.signature(kind).parameters.keys():
            raise NoEqual(f"has the argument {min(unknown)}, which ours lacks; drop it")
        if kind in _RESIZES:
            arguments["antialias"] = self._antialias(arguments)
        step: Step = kind(**arguments)
        return step

    def _antialias(self, arguments: dict[str, Any]) -> bool:
        antialias = arguments.get("antialias", True)
        modes = [getattr(it, "value", it) for it in as_list(arguments["interpolation"])]
        if self.image is _Image.TENSOR and modes in (["nearest"], [0]):
            raise NoEqual(
                "resizes a tensor, whose nearest neighbour is half a pixel from Pillow's; "
                "choose NEAREST_EXACT, which is ours"
            )
        if filter_name(modes[0]) == "nearest":
            return True
        if self.image is _Image.PILLOW and antialias is False:
            raise NoEqual(
                "has antialias=False, which torchvision heeds on tensors and ignores on "
                "Pillow images; drop it, or take the step from shardlens.transforms, "
                "which heeds it"
            )
        return self.image is _Image.PILLOW or bool(antialias)

    def hold(self, image: _Image) -> list[Step]:
        """For a step that changes the type of the image and none of its values."""
        was, self.image = (
            self.image,
            self.image if self.image is _Image.FLOATS else image,
        )
        if self._is_unknown:
            raise NoEqual("follows a Python step")
        if was is _Image.FLOATS and image is _Image.PILLOW:
            raise NoEqual("follows the step that gives floats")
        return []

    def to_floats(self) -> list[Step]:
        has_floats = self.image is _Image.FLOATS and not self._is_unknown
        return [] if has_floats else [ours.ToTensor()]


def _name(kind: Any) -> str | None:
    for package, prefix in _PACKAGES.items():
        if (kind.__module__ or "").startswith(package):
            return f"{prefix}{kind.__name__}"
    return None


def _flattened(step: Any) -> list[Any]:
    name = _name(type(step))
    if isinstance(step, Compose) or name == "Compose":
        step = step.transforms
    elif not (isinstance(step, list | tuple) or name == "nn.Sequential"):
        return [step]
    return [it for one in step for it in _flattened(one)]


def _is_ours(step: Any) -> bool:
    return isinstance(step, Step) and type(step).__module__.startswith(__package__)


def _show(step: Any) -> str:
    if isinstance(step, type) or inspect.isroutine(step):
        return str(step.__name__)
    return type(step).__name__ if callable(step) else repr(step)


def _check_callable(step: Any) -> None:
    if isinstance(step, type):
        raise Refused(f"is a class; make a step of it, as in {step.__name__}(...)")
    if not callable(step):
        raise Refused(
            "is not a step; pass a list of functions and steps from shardlens.transforms"
        )
    if type(step).__call__ is Step.__call__:
        base = next(
            it for it in type(step).__mro__ if it.__module__.startswith(__package__)
        )
        raise Refused(
            f"has no code to run in Python; pass {base.__name__} itself, or define __call__"
        )


def _arguments(step: Any) -> dict[str, Any]:
    """Every argument that the step's class takes, as ours takes it."""
    names = inspect.signature(type(step)).parameters.keys() - {"args", "kwargs"}
    if "labels_getter" in names:
        if step._labels_getter.__name__ != "_find_labels_default_heuristic":
            raise Refused("has a labels_getter; take ours, and name the column=")
        names.remove("labels_getter")
    if hidden := [name for name in names if not hasattr(step, name)]:
        raise NoEqual(f"does not show its {min(hidden)}; take it from {__package__}")
    arguments = {name: getattr(step, name) for name in names}
    if "fill" in arguments:
        arguments["fill"] = _fill(step.fill)
    if arguments.get("size", 0) is None:
        raise NoEqual("has size=None, and ours sizes the shorter side; give a size")
    if arguments.get("value", 0) is None:
        arguments["value"] = "random"
    if "pad_if_needed" in arguments and ".v2." in type(step).__module__:
        arguments["padding"] = _crop_padding(step)
    return arguments


def _fill(fill: Any) -> list[Any]:
    return [int(it) if it == int(it) else it for it in as_list(fill or 0)]


def _crop_padding(crop: Any) -> list[int] | None:
    if crop.padding is None:
        return None
    if crop.pad_if_needed and crop.padding_mode in ("reflect", "symmetric"):
        raise NoEqual(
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
    if isinstance(step.dtype, dict):
        raise Refused(
            "has a dtype for each type; give the image's alone, and use Loader(masks=...)"
        )
    raise NoEqual(
        "is native only for torch.float32 with scale=True; for other floats there is "
        "Normalize(mean, std, dtype=...) in shardlens.transforms"
    )


def _to_pillow(converter: Converter, step: Any) -> list[Step]:
    if step.mode is not None:
        raise NoEqual("has a mode; remove the step, and pass Loader(mode=...)")
    converter.wrap = None
    return converter.hold(_Image.PILLOW)


def _to_image(converter: Converter, step: Any) -> list[Step]:
    converter.wrap = step
    return converter.hold(_Image.TENSOR)


def _to_pure_tensor(converter: Converter, _: Any) -> list[Step]:
    converter.wrap = None
    return []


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


def _policy(converter: Converter, step: Any) -> list[Step]:
    kind = _NAMESAKES[type(step).__name__]
    arguments = {**converter.arguments(step), "v2": ".v2." in type(step).__module__}
    if step.fill is None:
        # To AugMix no fill is not the same as a black one.
        arguments["fill"] = None
    return [converter.make(kind, arguments)]


def _iou_crop(converter: Converter, step: Any) -> list[Step]:
    step = copy.copy(step)
    step.sampler_options = step.options
    return converter.on_boxes([converter.make(ours.RandomIoUCrop, _arguments(step))])


def _without_equal(way: str) -> Callable[[Converter, Any], list[Step]]:
    """For a step on annotations, which in Python would meet the image alone."""

    def rule(converter: Converter, _: Any) -> list[Step]:
        raise (
            Refused(f"has no equal here; {way}")
            if converter.setting.is_tracked
            else NoEqual("")
        )

    return rule


def _holds(image: _Image) -> Callable[[Converter, Any], list[Step]]:
    return lambda converter, _: converter.hold(image)


_RULES: dict[str | None, Callable[[Converter, Any], list[Step]]] = {
    "RandomApply": _random_apply,
    "RandomChoice": _random_choice,
    "ImageClassification": _preset,
    "ObjectDetection": lambda converter, _: converter.to_floats(),
    "RandomIoUCrop": _iou_crop,
    "SanitizeBoundingBoxes": lambda converter, step: converter.on_boxes(
        [ours.SanitizeBoundingBoxes(step.min_size, step.min_area)]
    ),
    "ClampBoundingBoxes": lambda converter, step: converter.on_boxes(
        [ours.ClampBoundingBoxes()] if step.clamping_mode else []
    ),
    "ConvertBoundingBoxFormat": lambda converter, step: converter.on_boxes(
        [ours.ConvertBoundingBoxFormat(step.format)]
    ),
    "SetClampingMode": _without_equal("crops, padding and warps always clip the boxes"),
    **dict.fromkeys(
        ["ClampKeyPoints", "SanitizeKeyPoints"],
        _without_equal("points that leave the image are marked in <field>_visible"),
    ),
    "Identity": lambda *_: [],
    "nn.Identity": lambda *_: [],
    "ToPureTensor": _to_pure_tensor,
    "ToPILImage": _to_pillow,
    "PILToTensor": _holds(_Image.TENSOR),
    "ToImage": _to_image,
    "ToTensor": lambda converter, _: converter.to_floats(),
    "ToDtype": _to_dtype,
    "ConvertImageDtype": _to_dtype,
    "timm.MaybePILToTensor": _holds(_Image.TENSOR),
    "timm.ToNumpy": _holds(_Image.TENSOR),
    "timm.MaybeToTensor": lambda converter, _: converter.to_floats(),
    "timm.RandomResizedCropAndInterpolation": lambda converter, step: [
        converter.make(ours.RandomResizedCrop, _arguments(step))
    ],
    **dict.fromkeys(
        ["AugMix", "AutoAugment", "RandAugment", "TrivialAugmentWide"], _policy
    ),
    "clip.MaybeToTensor": lambda converter, _: converter.to_floats(),
    **_timm.RULES,
}
