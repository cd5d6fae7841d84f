"""Going through one epoch of a user's sampler."""

import itertools
from collections.abc import Iterator
from typing import Any

from numpy.typing import NDArray

from ._arguments import as_indices
from ._epoch_watch import unwatched
from ._randomness import Randomness


def length_of(sampler: Any) -> int | None:
    try:
        return len(sampler)
    except (TypeError, NotImplementedError, OverflowError):
        return None


def layers(sampler: Any, is_batched: bool) -> list[Any]:
    """The sampler, and then the one that it batches."""
    inner = getattr(sampler, "sampler", None) if is_batched else None
    return [sampler] if inner is None else [sampler, inner]


def epoch_takers(sampler: Any, is_batched: bool) -> list[Any]:
    return [it for it in layers(sampler, is_batched) if hasattr(it, "set_epoch")]


def set_epoch(takers: list[Any], epoch: int, randomness: Randomness) -> None:
    with unwatched(takers), randomness.installed():
        for sampler in takers:
            sampler.set_epoch(epoch)


class Reading:
    """A sampler's items: indices, or from a batch sampler an array for each batch."""

    def __init__(self, sampler: Any, is_batched: bool, randomness: Randomness) -> None:
        self.randomness = randomness
        self._is_batched = is_batched
        self._takers = epoch_takers(sampler, is_batched)
        with unwatched(self._takers), randomness.installed():
            # It is kept: closing a generator also closes one that it yields from.
            self._iterator: Iterator[Any] = iter(sampler)
        # At once, since a batch sampler may fill the same list again.
        self._items = map(as_indices, self._iterator) if is_batched else self._iterator

    def take(self, count: int) -> list[Any]:
        with unwatched(self._takers), self.randomness.installed():
            return list(itertools.islice(self._items, count))

    def put_back(self, items: list[Any]) -> None:
        self._items = itertools.chain(items, self._items)

    def pieces(self, size: int) -> Iterator[NDArray[Any]]:
        """Each batch of a batch sampler, or else `size` indices at a time."""
        while items := self.take(1 if self._is_batched else size):
            yield items[0] if self._is_batched else as_indices(items)
