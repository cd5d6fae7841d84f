"""What all steps share."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NoReturn

from .._arguments import Filter, as_list
from .._described import Described
from ..errors import UsageError


class Step(Described):
    """The base of the steps."""

    def __call__(self, *_: object) -> NoReturn:
        raise UsageError(
            f"{type(self).__name__} only describes a step, and cannot be called; pass it "
            "to Loader(transform=...), or use torchvision's outside a loader"
        )

    def _describe(self) -> tuple[str, dict[str, Any]]:
        name, arguments = super()._describe()
        return name, {name: described(value) for name, value in arguments.items()}


Steps = Callable[..., Any] | Sequence["Steps"]


def described(value: Any) -> Any:
    """A value as the library takes it, with the steps in it, which have been converted."""
    if isinstance(value, Mapping):
        return [(name, described(it)) for name, it in value.items()]
    if isinstance(value, list):
        return [*map(described, value)]
    return value._describe() if isinstance(value, Step) else value


class Compose(Step):
    """The same as a list of its steps, for code that was written for torchvision."""

    def __init__(self, transforms: Sequence[Steps]) -> None:
        self.transforms = as_list(transforms)


class WithTimm(Step):
    @staticmethod
    def timm(
        config: str,
        interpolation: Filter = "random",
        fill: int | Sequence[int] | None = 128,
    ) -> Step:
        """timm's form, from a string such as "rand-m7-mstd0.5-inc1".

        The keys are m, n, p, mstd, mmax and inc. "random" draws bilinear or bicubic for
        each change. timm's `create_transform` fills with the dataset's mean, which for
        ImageNet is (124, 116, 104).
        """
        from ._declared import TimmRandAugment  # That module needs this one.

        return TimmRandAugment(config, interpolation, fill)
