"""Steps that hold other steps, and checks."""

from collections.abc import Mapping, Sequence
from typing import Any

from .._arguments import as_list
from ..errors import UsageError
from ._step import Step, Steps, describe_steps


class Compose(Step):
    """The same as a list of its steps, for code that was written for torchvision."""

    def __init__(self, transforms: Sequence[Steps]) -> None:
        self.transforms = as_list(transforms)


class RandomApply(Step):
    """Runs all of its steps with probability `p`, and else none."""

    def __init__(self, transforms: Steps, p: float = 0.5) -> None:
        self.transforms = transforms
        self.p = p

    def _describe(self) -> tuple[str, dict[str, Any]]:
        steps = describe_steps(self.transforms)
        return "RandomApply", {"transforms": steps, "p": self.p}


class RandomChoice(Step):
    """Runs one step or list of steps, each as likely as its share of the weights `p`."""

    def __init__(
        self, transforms: Sequence[Steps], p: Sequence[float] | None = None
    ) -> None:
        self.transforms = as_list(transforms)
        self.p = None if p is None else as_list(p)

    def _describe(self) -> tuple[str, dict[str, Any]]:
        options = [describe_steps(steps) for steps in self.transforms]
        return "RandomChoice", {"transforms": options, "p": self.p}


class Branch(Step):
    """Gives several outputs from one decoded image, each under its name in the batch.

    The steps before it run once. Each branch makes its own draws, and the steps after
    it are added to every branch.
    """

    def __init__(self, outputs: Mapping[str, Steps]) -> None:
        if not isinstance(outputs, Mapping):
            raise UsageError('Branch names its outputs, as in {"view": [steps]}')
        self.outputs = outputs

    def _describe(self) -> tuple[str, dict[str, Any]]:
        named = [(name, describe_steps(steps)) for name, steps in self.outputs.items()]
        return "Branch", {"outputs": named}


class CheckSize(Step):
    """Changes nothing, but the loader refuses an image that reaches it in another size."""

    def __init__(self, *, square: bool = False, min_size: int | None = None) -> None:
        self.square = square
        self.min_size = min_size
