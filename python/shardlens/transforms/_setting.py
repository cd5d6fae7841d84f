"""What a loader's other arguments mean for its steps."""

import copy
from dataclasses import dataclass
from typing import Any

from . import _declared as ours
from ._sizes import PerBatch, Schedule, Varying
from ._step import Step

_SIZES = ("size", "target_size")


@dataclass(frozen=True)
class Setting:
    buckets: list[tuple[int, int]]
    # What lies outside each mask.
    mask_fills: list[int]
    has_boxes: bool
    # Whether boxes, points or `geometry` need to know where the pixels go.
    is_tracked: bool

    def by_batch(self, step: Step) -> Step:
        """A step whose size varies, as a choice among steps with one size each."""
        name = next(
            (it for it in _SIZES if isinstance(getattr(step, it, 0), Varying)), None
        )
        if name is None:
            return step

        def of_size(size: Any) -> Step:
            own = copy.copy(step)
            setattr(own, name, size)
            return self.by_batch(own)

        size = getattr(step, name)
        if isinstance(size, Schedule):
            return ours._ByEpoch(list(size.sizes), [*map(of_size, size.sizes.values())])
        if isinstance(size, PerBatch):
            return ours._ByDraw([*map(of_size, size.sizes)])
        # That one is (width, height).
        order = -1 if name == "target_size" else 1
        return ours._ByBucket(
            self.buckets, [of_size(it[::order]) for it in self.buckets]
        )
