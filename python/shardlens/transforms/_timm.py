"""The transforms of timm and open_clip, as our steps."""

import math
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from .._arguments import as_list, filter_name
from . import _declared as ours
from ._step import Step
from ._ways import NoEqual

if TYPE_CHECKING:
    from ._foreign import Converter

_USUAL_SHIFT = 0.45
# Any deviation above 100 stands for infinity.
_UNIFORM = 101


def _erasing(converter: "Converter", step: Any) -> list[Step]:
    arguments = {
        "p": step.probability,
        "scale": (step.min_area, step.max_area),
        "ratio": [math.exp(it) for it in step.log_aspect_ratio],
        "value": "random" if step.per_pixel or step.rand_color else 0,
        "count": (step.min_count, step.max_count),
        "flat_noise": step.rand_color,
    }
    return [converter.make(ours.RandomErasing, arguments)]


def _settings(change: Any) -> dict[str, Any]:
    """Those of an `AugmentOp`, but for its name."""
    timm = sys.modules[type(change).__module__]
    if type(change).__name__ != "AugmentOp" or change.aug_fn is not timm.NAME_TO_OP.get(
        change.name
    ):
        raise NoEqual("holds a change of your own")
    if (
        change.name in ("TranslateX", "TranslateY")
        or _UNIFORM - 1 < change.magnitude_std < math.inf
    ):
        raise NoEqual("holds a change that no policy of timm's has")
    return {
        "p": min(change.prob, 1),
        "magnitude": change.magnitude,
        "deviation": min(change.magnitude_std, _UNIFORM),
        "ceiling": change.magnitude_max or 0,
        "shift": change.hparams.get("translate_pct", _USUAL_SHIFT),
        "interpolation": [*map(filter_name, as_list(change.kwargs["resample"]))],
        "fill": change.kwargs["fillcolor"],
    }


def _changes(converter: "Converter", changes: Any) -> list[Step]:
    return [
        converter.make(ours.TimmChange, {**_settings(it), "name": it.name})
        for it in changes
    ]


def _rand_augment(converter: "Converter", step: Any) -> list[Step]:
    timm, first = sys.modules[type(step).__module__], _settings(step.ops[0])
    lists = [timm.rand_augment_choices("", increasing) for increasing in (False, True)]
    names, filters = (
        [getattr(it, "name", None) for it in step.ops],
        first["interpolation"],
    )
    if (
        names not in lists
        or step.choice_weights is not None
        or any(_settings(change) != first for change in step.ops)
        or first["shift"] != _USUAL_SHIFT
        or (len(filters) > 1 and filters != ["bilinear", "bicubic"])
        or first["magnitude"] % 1
        or first["ceiling"] % 1
    ):
        return [
            ours.TimmChoice(
                _changes(converter, step.ops), step.num_layers, step.choice_weights
            )
        ]
    values = {
        "m": first["magnitude"],
        "p": first["p"],
        "mstd": first["deviation"],
        "mmax": first["ceiling"],
        "n": step.num_layers,
        "inc": lists.index(names),
    }
    config = "rand" + "".join(
        f"-{key}{np.format_float_positional(it, trim='-')}"
        for key, it in values.items()
    )
    interpolation = filters[0] if len(filters) == 1 else "random"
    arguments = {
        "config": config,
        "interpolation": interpolation,
        "fill": first["fill"],
    }
    return [converter.make(ours.TimmRandAugment, arguments)]


def _auto_augment(converter: "Converter", step: Any) -> list[Step]:
    return [ours.RandomChoice([_changes(converter, it) for it in step.policy])]


def _aug_mix(converter: "Converter", step: Any) -> list[Step]:
    return [
        ours.TimmAugMix(
            _changes(converter, step.ops),
            step.alpha,
            step.width,
            step.depth,
            step.blended,
        )
    ]


def _same(kind: Any) -> Callable[["Converter", Any], list[Step]]:
    """For a class whose attributes are our arguments."""

    def convert(converter: "Converter", step: Any) -> list[Step]:
        attributes = vars(step).items()
        return [
            converter.make(
                kind,
                {
                    name: it
                    for name, it in attributes
                    if name != "training" and name[0] != "_"
                },
            )
        ]

    return convert


def _keep_ratio(converter: "Converter", step: Any) -> list[Step]:
    if step.random_aspect_prob:
        raise NoEqual(
            "draws its aspect ratio otherwise than timm's class, which is native"
        )
    return _same(ours.ResizeKeepRatio)(converter, step)


def _to_rgb(converter: "Converter", step: Any) -> list[Step]:
    if getattr(step, "mode", "RGB") != "RGB":
        raise NoEqual("is native only for RGB")
    return [converter.make(ours.RGB, {})]


def _sometimes(converter: "Converter", step: Any) -> list[Step]:
    return [ours.RandomApply(converter.aside(step.transf), step.p)]


RULES: dict[str | None, Callable[["Converter", Any], list[Step]]] = {
    "timm.AugMixAugment": _aug_mix,
    "timm.AugmentOp": lambda converter, step: _changes(converter, [step]),
    "timm.AutoAugment": _auto_augment,
    "timm.CenterCropOrPad": _same(ours.CenterCropOrPad),
    "timm.RandAugment": _rand_augment,
    "timm.RandomCropOrPad": _same(ours.RandomCropOrPad),
    "timm.RandomErasing": _erasing,
    "timm.ResizeKeepRatio": _same(ours.ResizeKeepRatio),
    "timm.TrimBorder": lambda converter, step: [
        converter.make(ours.Pad, {"padding": -step.border_size})
    ],
    "clip.CenterCropOrPad": _same(ours.CenterCropOrPad),
    "clip.MaybeConvertMode": _to_rgb,
    "clip.ResizeKeepRatio": _keep_ratio,
    "clip._convert_to_rgb": _to_rgb,
    "clip.color_jitter": _sometimes,
    "clip.gray_scale": _sometimes,
}
