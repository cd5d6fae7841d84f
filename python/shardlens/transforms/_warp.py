"""Steps that rotate, shear and turn."""

from collections.abc import Sequence
from numbers import Real
from typing import Any

from .._arguments import Filter, as_list, filter_name, spread
from ._step import Step

Fill = int | Sequence[int] | None


def fill_colour(fill: Fill) -> list[Any]:
    return spread(0 if fill is None else fill, 3)


def _angles(degrees: Any) -> list[Any]:
    """A range, where one number reaches either way."""
    return [-degrees, degrees] if isinstance(degrees, Real) else as_list(degrees)


class RandomRotation(Step):
    """Rotates counter-clockwise by an angle within `degrees`.

    With `expand` the output holds the whole image, so its size depends on the angle.
    """

    def __init__(
        self,
        degrees: float | Sequence[float],
        interpolation: Filter = "nearest",
        expand: bool = False,
        center: Sequence[float] | None = None,
        fill: Fill = 0,
    ) -> None:
        self.degrees = _angles(degrees)
        self.interpolation = filter_name(interpolation)
        self.expand = expand
        self.center = center
        self.fill = fill_colour(fill)


class RandomAffine(Step):
    """Shears, scales, rotates and shifts at random, keeping the size."""

    def __init__(
        self,
        degrees: float | Sequence[float],
        translate: Sequence[float] | None = None,
        scale: Sequence[float] | None = None,
        shear: float | Sequence[float] | None = None,
        interpolation: Filter = "nearest",
        fill: Fill = 0,
        center: Sequence[float] | None = None,
    ) -> None:
        shears = _angles(0 if shear is None else shear)
        self.degrees = _angles(degrees)
        self.translate = (0, 0) if translate is None else translate
        self.scale = (1, 1) if scale is None else scale
        self.shear = [*shears, 0, 0] if len(shears) == 2 else shears
        self.interpolation = filter_name(interpolation)
        self.fill = fill_colour(fill)
        self.center = center


class RandomQuarterTurn(Step):
    """Turns counter-clockwise by one of `turns` quarters, as `np.rot90` does."""

    def __init__(self, turns: int | Sequence[int] = (0, 1, 2, 3)) -> None:
        self.turns = as_list(turns)
