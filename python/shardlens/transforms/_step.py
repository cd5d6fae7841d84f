"""What all steps share."""

from collections.abc import Sequence
from typing import Any

from .._described import Described
from ..errors import UsageError

Size = int | Sequence[int]


class Step(Described):
    """The base of the steps."""


Steps = Step | Sequence["Steps"]


def describe_steps(steps: Steps) -> list[Any]:
    """A step or a list of them, in which lists are spliced, as the library takes them."""
    if isinstance(steps, Step):
        return [steps._describe()]
    if not isinstance(steps, list | tuple):
        raise UsageError(
            f"{steps!r} is not a step; take its equal from shardlens.transforms, or "
            "run Python transforms with torch's DataLoader over the Dataset"
        )
    return [described for step in steps for described in describe_steps(step)]
