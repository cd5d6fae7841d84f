"""Bringing a sampler to any epoch, also one that moves on with each pass.

A sampler with a generator of its own gives epoch n only after it has given those before.
"""

import warnings
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._reading import ENDLESS, Reader, Reading, epoch_takers, length_of
from ._twins import twin_of

_MAX_REPLAYED_EPOCHS = 10_000


class History:
    def __init__(self, sampler: Any, reader: Reader) -> None:
        self.sampler, self._reader = sampler, reader
        # The epoch that it has been told of and not yet given: `set_epoch` may shuffle.
        self.told: int | None = None
        # The epoch that it would give next, and the reading of the one before.
        self._reached = 0
        self.running: Reading | None = None
        # Twins from before its first epoch, and from the start of its last.
        self._origin: Any = None
        self._last: Any = None

    def tell(self, epoch: int) -> None:
        if self.told != epoch:
            self._reader.set_epoch(self.sampler, epoch)
            self.told = epoch

    def ready(self, epoch: int, rank: int) -> Any:
        """What gives an epoch for training: the sampler itself, unless it is past that."""
        self._finish_running()
        if epoch < self._reached and self._moves(self._last, rank):
            self.told = None
            return self.twin(epoch, rank)
        if self._reached == 0:
            self._origin = twin_of(self.sampler)
        if self._replay(self.sampler, range(self._reached, epoch), rank):
            self.told = None
        self.tell(epoch)
        self._reached, self.told, self._last = epoch + 1, None, twin_of(self.sampler)
        return self.sampler

    def twin(self, epoch: int, rank: int) -> Any | None:
        """A twin that is ready to give an epoch, if the sampler can be copied."""
        start, first, is_told = self.sampler, self._reached, self.told == epoch
        if epoch + 1 == first and not is_told and self._last is not None:
            return twin_of(self._last)
        if epoch < first and self._moves(self._last, rank):
            if epoch + 1 == first:
                return twin_of(self._last)
            start, first, is_told = self._origin, 0, False
        if (twin := twin_of(start)) is None:
            return None
        if self._replay(twin, range(first, epoch), rank) or not is_told:
            self._reader.set_epoch(twin, epoch)
        return twin

    def _finish_running(self) -> None:
        """Leaves a sampler where a whole pass would have, as a resumed run finds it."""
        length = length_of(self.sampler) or ENDLESS
        takers = epoch_takers(self.sampler, self._reader.is_batched)
        if self.running and not takers and length < ENDLESS:
            self.running.take(length + 1)

    def _read(self, sampler: Any, epoch: int, rank: int) -> tuple[NDArray[Any], bool]:
        self._reader.set_epoch(sampler, epoch)
        return self._reader.whole(sampler, epoch, rank)

    def _moves(self, sampler: Any, rank: int) -> bool:
        if sampler is None or (twin := twin_of(sampler)) is None:
            return False
        once, twice = (self._read(twin, 0, rank)[0] for _ in range(2))
        return not np.array_equal(once, twice)

    def _can_replay(self, sampler: Any, rank: int) -> bool:
        """Its epochs must end, and a call of `set_epoch` must leave no trace."""
        plain, told = twin_of(sampler), twin_of(sampler)
        if plain is None:
            return False
        self._reader.set_epoch(told, 1)
        (indices, has_ended), (others, _) = (
            self._read(it, 0, rank) for it in (plain, told)
        )
        return has_ended and np.array_equal(indices, others)

    def _replay(self, sampler: Any, epochs: range, rank: int) -> bool:
        """Reads the epochs that were jumped over, if that is needed, and says if it did."""
        if not epochs or (
            twin_of(sampler) is not None and not self._moves(sampler, rank)
        ):
            return False
        if epochs.stop - epochs.start <= _MAX_REPLAYED_EPOCHS and self._can_replay(
            sampler, rank
        ):
            for epoch in epochs:
                self._read(sampler, epoch, rank)
            return True
        warnings.warn(
            f"{type(sampler).__name__} goes on from where its last pass ended, and cannot "
            f"be brought to epoch {epochs.stop}, so its order is not that of an unbroken "
            "run; let its __iter__ start afresh from the epoch that set_epoch gives it",
            stacklevel=5,
        )
        return False

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "running": None}
