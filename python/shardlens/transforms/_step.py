"""What all steps share."""

from collections.abc import Callable, Sequence
from typing import Any, NoReturn

from .._described import Described
from ..errors import UsageError

Size = int | Sequence[int]


class Step(Described):
    """The base of the steps."""

    def __call__(self, *_: object) -> NoReturn:
        raise UsageError(
            f"{type(self).__name__} only describes a step, and cannot be called; pass it "
            "to Loader(transform=...), or use torchvision's outside a loader"
        )


# What is callable is ours, or a transform of torchvision or timm.
Steps = Callable[..., Any] | Sequence["Steps"]


def describe_steps(steps: Steps) -> list[Any]:
    """A step or a list of them, in which lists are spliced, as the library takes them."""
    from ._foreign import Converter  # It needs every step, and some need this function.

    return [step._describe() for step in Converter().convert(steps)]
