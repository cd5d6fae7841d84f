"""The arguments that name boxes, points and what follows them, as the library takes them."""

from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any

from ._arguments import Names, as_list, listed_pairs
from .errors import UsageError

Boxes = Mapping[str, Any]
Points = Names | Mapping[str, Sequence[int] | Sequence[Sequence[int]] | None]
Follow = Mapping[str, Names]


def describe_boxes(boxes: Boxes | None) -> list[tuple[str, str]]:
    """A format may be torchvision's `BoundingBoxFormat`."""
    if not isinstance(boxes, Mapping | None):
        name = next(iter(as_list(boxes)), "boxes")
        raise UsageError(
            f'boxes says how each field is written, as in {{{name!r}: "xyxy"}}; the others '
            'are "xywh" and "cxcywh"'
        )
    return [(name, str(getattr(it, "value", it))) for name, it in (boxes or {}).items()]


def describe_points(points: Points | None) -> list[tuple[str, list[Any]]]:
    if isinstance(points, Mapping):
        return [(name, _pairs(name, swaps)) for name, swaps in points.items()]
    return [] if points is None else [(name, []) for name in as_list(points)]


def _pairs(name: str, swaps: Any) -> list[Any]:
    """From pairs, or from each point's partner, as in YOLO's `flip_idx`."""
    swaps = [] if swaps is None else as_list(swaps)
    if not all(isinstance(it, Integral) for it in swaps):
        return [*map(as_list, swaps)]
    if any(not 0 <= it < len(swaps) or swaps[it] != at for at, it in enumerate(swaps)):
        raise UsageError(
            f"points: {swaps} does not give each point of {name!r} a partner whose partner it "
            "is; give such a list, or the pairs, as in [(1, 2), (3, 4)]"
        )
    return [[at, it] for at, it in enumerate(swaps) if at < it]


def describe_follow(follow: Follow | None) -> list[tuple[str, list[str]]]:
    return listed_pairs("follow", follow)
