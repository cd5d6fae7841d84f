"""What all steps share."""

from collections.abc import Sequence

from .._described import Described

Size = int | Sequence[int]


class Step(Described):
    """The base of the steps."""
