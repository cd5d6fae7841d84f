"""The orders in which a loader can visit samples."""

from dataclasses import dataclass

from ._described import Described


class Sampler(Described):
    """The base of the samplers."""


@dataclass(frozen=True)
class Shuffle(Sampler):
    """Each sample once an epoch, in a fresh order."""


@dataclass(frozen=True)
class Balanced(Sampler):
    """Each category of `column` equally likely, then each of its samples.

    It draws with replacement, and an epoch is as long as the dataset.
    """

    column: str = "label"
