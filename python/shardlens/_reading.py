"""Going through one epoch of a user's sampler."""

import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._arguments import as_indices
from ._epoch_watch import unwatched
from ._randomness import Randomness

# Samplers state such a length in place of "endless".
ENDLESS = 2**31 - 1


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


class Reader:
    """Reads epochs of one sampler or its twins, each under its own seeds."""

    def __init__(self, seed: int, samples: int, is_batched: bool) -> None:
        self._seed, self._samples, self.is_batched = seed, samples, is_batched
        # Whether a sampler's `generator` is seeded too, and whether each rank's differs.
        self.seeds_own, self.seeds_by_rank = False, False

    def set_epoch(self, sampler: Any, epoch: int) -> None:
        if takers := epoch_takers(sampler, self.is_batched):
            randomness = Randomness(f"{self._seed} {epoch} set_epoch")
            with unwatched(takers), randomness.installed():
                for taker in takers:
                    taker.set_epoch(epoch)

    def open(self, sampler: Any, epoch: int, rank: int) -> Reading:
        """The sampler's epoch has been set."""
        name = f"{self._seed} {epoch}" + (f" {rank}" if self.seeds_by_rank else "")
        own = getattr(sampler, "generator", None) if self.seeds_own else None
        return Reading(sampler, self.is_batched, Randomness(name, own))

    def limit(self, sampler: Any) -> int:
        """So many items show that a sampler is endless, whatever length it states."""
        stated = length_of(sampler) or 0
        return 4 * max(stated if stated < ENDLESS else 0, self._samples) + 1024

    def whole(self, sampler: Any, epoch: int, rank: int) -> tuple[NDArray[Any], bool]:
        """An epoch's indices, and whether they have ended."""
        limit = self.limit(sampler)
        items = self.open(sampler, epoch, rank).take(limit)
        indices = (
            np.concatenate(items) if self.is_batched and items else as_indices(items)
        )
        return indices, len(items) < limit
