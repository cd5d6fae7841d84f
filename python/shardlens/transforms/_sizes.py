"""Sizes that change from batch to batch. Any step that takes an output size takes these."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from .._arguments import as_list
from ..errors import UsageError


class Varying:
    """The base of such sizes."""

    def _map(self, change: Callable[[Any], Any]) -> "Varying":
        return self


class _Bucket(Varying):
    def __repr__(self) -> str:
        return "BUCKET"

    def __reduce__(self) -> str:
        return "BUCKET"


BUCKET: Varying = _Bucket()
"""The (height, width) of the batch's bucket, under the sampler `Buckets`."""


class Schedule(Varying):
    """A size from each epoch on, as in `Schedule({0: 128, 20: 224})`."""

    def __init__(self, sizes: Mapping[int, Any]) -> None:
        if not isinstance(sizes, Mapping):
            raise UsageError(
                "Schedule takes a dict from epochs to sizes, as in {0: 128, 20: 224}"
            )
        self.sizes = dict(sizes)

    def _map(self, change: Callable[[Any], Any]) -> "Schedule":
        return Schedule({epoch: sized(it, change) for epoch, it in self.sizes.items()})

    def __repr__(self) -> str:
        return f"Schedule({self.sizes})"


class PerBatch(Varying):
    """One of these sizes, drawn once a step and the same on all ranks.

    A step makes one draw, so all of a loader's lists have one length, and their entries go together.
    """

    def __init__(self, sizes: Iterable[Any]) -> None:
        self.sizes = as_list(sizes)

    def _map(self, change: Callable[[Any], Any]) -> "PerBatch":
        return PerBatch([sized(it, change) for it in self.sizes])

    def __repr__(self) -> str:
        return f"PerBatch({self.sizes})"


def sized(size: Any, change: Callable[[Any], Any]) -> Any:
    """Changes a size, or each that it can be."""
    return size._map(change) if isinstance(size, Varying) else change(size)
