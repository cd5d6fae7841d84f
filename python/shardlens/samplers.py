"""The orders in which a loader can visit samples."""

from dataclasses import KW_ONLY, dataclass

from ._described import Described


class Sampler(Described):
    """The base of the samplers."""


@dataclass(frozen=True)
class Shuffle(Sampler):
    """Each sample once an epoch, in a fresh order."""


@dataclass(frozen=True)
class Balanced(Sampler):
    """Each category of `column` equally likely, then each of its samples.

    It draws with replacement, and an epoch has `num_samples`, or the dataset's length.
    """

    column: str = "label"
    _: KW_ONLY
    num_samples: int | None = None
