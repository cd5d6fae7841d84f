"""A user's own sampler, batch sampler or sequence of indices as a loader's order.

One with a length that speaks for all ranks is *listed*: each epoch is read whole, and
then shared out. Every other is *streamed*, and read a few batches ahead.
"""

import itertools
import numbers
import warnings
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _shares
from ._arguments import as_indices
from ._randomness import Randomness, exclusively, twin_of
from ._reading import Reading, epoch_takers, layers, length_of, set_epoch
from .errors import UsageError

# Samplers state such a length in place of "endless".
_ENDLESS = 2**31 - 1
_MAX_REPLAYED_EPOCHS = 10_000


class ForeignSampler:
    """Decides how a sampler is read, and reads its epochs."""

    def __init__(
        self,
        sampler: Any,
        seed: int,
        samples: int,
        *,
        per_rank: bool | None,
        is_batched: bool,
    ) -> None:
        if not isinstance(sampler, Iterable) or isinstance(sampler, str):
            raise UsageError(
                f'{sampler!r} is not a sampler; use one such as Balanced("label"), a '
                "sequence of indices, or a torch sampler"
            )
        self.sampler: Any = sampler
        self.is_batched, self.is_listed = is_batched, False
        self._seed, self._samples = seed, samples
        self._is_fixed = isinstance(sampler, Sequence) or hasattr(sampler, "shape")
        # The epoch that the sampler has come to, if it moves with each that it gives.
        self._reached = 0
        self._running: Reading | None = None
        self._unused: Reading | None = None
        self._before: tuple[int, Any] | None = None

        parts = layers(sampler, is_batched)
        self.ranks = next(filter(None, map(_ranks_of, parts)), None)
        has_replicas = any(hasattr(part, "num_replicas") for part in parts)
        is_shared = has_replicas or self.ranks is not None
        # Alone, a rank's share is the whole.
        is_whole = has_replicas or self.ranks is None or self.ranks[1] == 1
        self.per_rank = bool(per_rank)
        self._description: tuple[str, dict[str, Any]] | None = None
        if not is_batched and (per_rank is False or (per_rank is None and is_whole)):
            self._list_first_epoch()
        if per_rank is None and not self.is_listed:
            self.per_rank = is_shared
        self.may_be_a_share = (
            per_rank is None and not is_shared and length_of(parts[-1]) != samples
        )
        if per_rank is False and not (has_replicas and self.is_listed):
            self.ranks = None

    def _list_first_epoch(self) -> None:
        stated = length_of(self.sampler)
        if stated is None or stated >= _ENDLESS:
            return
        self.is_listed = True
        twin = self._twin()
        first = self._joined(self.sampler if twin is None else twin, 0)
        if first is None:
            self.is_listed = False
            return
        options = {"indices": self._trimmed(first)}
        if hasattr(self.sampler, "num_replicas"):
            options["known_as"] = _shares.fingerprint(first, self.sampler)
        # Checkpoints recognise the sampler by the order of its first epoch.
        self._description = "Indices", options
        self._lengths = stated, len(options["indices"])

    def _describe(self) -> tuple[str, dict[str, Any]]:
        name = "sequence" if self._is_fixed else type(self.sampler).__name__
        options = {"name": name, "per_rank": self.per_rank, "batched": self.is_batched}
        return self._description or ("Streamed", options)

    @property
    def epoch_takers(self) -> list[Any]:
        return epoch_takers(self.sampler, self.is_batched)

    def set_epoch(self, epoch: int) -> None:
        if takers := self.epoch_takers:
            set_epoch(takers, epoch, Randomness(f"{self._seed} {epoch} set_epoch"))

    def length(self, epoch: int) -> int | None:
        """The indices of an epoch, or a batch sampler's batches, as of now."""
        stated = length_of(self.sampler)
        if not self.is_listed or stated is None:
            return stated
        if stated != self._lengths[0]:
            found = len(self.look(epoch, 0)) if self.can_look() else stated
            self._lengths = stated, found
        return self._lengths[1]

    def listed(self, epoch: int, *, is_aside: bool) -> NDArray[Any]:
        """An epoch of a listed sampler. A pass that `is_aside` does not move it."""
        with exclusively():
            return self._list(self._source(epoch, 0, is_aside), epoch)

    def streamed(
        self, epoch: int, ranks: tuple[int, int], size: int, *, is_aside: bool
    ) -> Iterator[NDArray[Any]]:
        """An epoch of a streamed sampler, in batches or in pieces of `size` indices."""
        with exclusively():
            source = self._source(epoch, ranks[0], is_aside)
            reading = self._open(source, epoch, ranks[0])
            if source is self.sampler:
                self._running = reading
            pieces = reading.pieces(size)
            first = list(itertools.islice(pieces, 1))
        if not first and isinstance(self.sampler, Iterator):
            warnings.warn(
                "the epoch is empty: the sampler is an iterator, and is used up; pass an "
                "object whose __iter__ starts afresh",
                stacklevel=3,
            )
        is_blind = self.per_rank and ranks[1] > 1 and self.ranks is None
        if is_blind and not self._is_torchs() and reading.randomness.was_used():
            warnings.warn(
                f"{type(self.sampler).__name__} draws from global random generators, "
                "which the loader seeds alike on every rank. If it then takes its rank's "
                "share, give it the attributes rank and world_size; if not, the ranks get "
                "the same indices, so pass per_rank=False",
                stacklevel=3,
            )
        return itertools.chain(first, pieces)

    def can_look(self) -> bool:
        return self._twin() is not None

    def look(self, epoch: int, rank: int, count: int | None = None) -> NDArray[Any]:
        """Up to `count` of an epoch's first indices, without moving the sampler."""
        if self._before is not None and self._before[0] == epoch:
            twin = twin_of(self._before[1])
        elif (twin := self._twin()) is not None:
            self._replay(twin, epoch, rank)
        elif self.is_listed:
            twin = self.sampler
        if twin is None:
            raise self._cannot_be_read_twice()
        if self.is_listed:
            return self._list(twin, epoch)[:count]
        found, pieces = 0, [np.empty(0, np.uint64)]
        for piece in self._open(twin, epoch, rank).pieces(1024):
            pieces.append(piece)
            found += len(piece)
            if count is not None and found >= count:
                break
        return np.concatenate(pieces)[:count]

    def _twin(self) -> Any | None:
        return self.sampler if self._is_fixed else twin_of(self.sampler)

    def _source(self, epoch: int, rank: int, is_aside: bool) -> Any:
        """The sampler, or for a pass beside another its twin, ready to give an epoch."""
        if self._is_fixed:
            return self.sampler
        if is_aside and (twin := self._twin()) is not None:
            self._replay(twin, epoch, rank)
            return twin
        if is_aside and not self.is_listed:
            raise self._cannot_be_read_twice()
        self._finish_running()
        self._replay(self.sampler, epoch, rank)
        twin = self._twin()
        self._reached, self._before = epoch + 1, None if twin is None else (epoch, twin)
        return self.sampler

    def _finish_running(self) -> None:
        """Leaves a sampler where a whole pass would have, as a resumed run finds it."""
        length = length_of(self.sampler)
        if self._running and not self.epoch_takers and (length or _ENDLESS) < _ENDLESS:
            self._running.take((length or 0) + 1)

    def _replay(self, sampler: Any, epoch: int, rank: int) -> None:
        """Brings a sampler that moves with each epoch to one that was jumped to."""
        if self._is_fixed or epoch <= self._reached:
            return
        twin, gap = twin_of(sampler), epoch - self._reached
        if twin is not None:
            once, twice = (self._whole(twin, self._reached, rank) for _ in range(2))
            if np.array_equal(once[0], twice[0]):
                return
        if twin is not None and once[1] and gap <= _MAX_REPLAYED_EPOCHS:
            for earlier in range(self._reached, epoch):
                self._whole(sampler, earlier, rank)
            return
        warnings.warn(
            f"{type(sampler).__name__} goes on from where its last pass ended, and cannot "
            f"be brought to epoch {epoch}, so its order is not that of an unbroken run; "
            "let its __iter__ start afresh from the epoch that set_epoch gives it",
            stacklevel=4,
        )

    def _open(self, sampler: Any, epoch: int, rank: int) -> Reading:
        if sampler is self.sampler and self._unused is not None:
            reading, self._unused = self._unused, None
            if epoch == 0 or not self.is_listed:
                return reading
        name, takers = f"{self._seed} {epoch}", epoch_takers(sampler, self.is_batched)
        if self.is_listed:
            set_epoch(takers, epoch, Randomness(f"{name} set_epoch"))
            randomness = Randomness(name, getattr(sampler, "generator", None))
        else:
            # torch's own random samplers know no rank, so only the seed can part them.
            is_own = self.per_rank and self.ranks is None and self._is_torchs()
            randomness = Randomness(f"{name} {rank}" if is_own else name)
            set_epoch(takers, epoch, randomness)
        return Reading(sampler, self.is_batched, randomness)

    def _is_torchs(self) -> bool:
        parts = layers(self.sampler, self.is_batched)
        return all(type(it).__module__.startswith("torch.utils.data") for it in parts)

    def _whole(self, sampler: Any, epoch: int, rank: int) -> tuple[NDArray[Any], bool]:
        """An epoch's indices, and whether they ended. A stated length may be untrue."""
        stated = length_of(sampler) or 0
        limit = 4 * max(stated if stated < _ENDLESS else 0, self._samples) + 1024
        reading = self._open(sampler, epoch, rank)
        items = reading.take(limit)
        if sampler is self.sampler and self._description is None and self.is_listed:
            # It could not be copied, so the first pass has to get what was taken here.
            reading.put_back(items)
            self._unused = reading
        are_batches = self.is_batched and items
        indices = np.concatenate(items) if are_batches else as_indices(items)
        return indices, len(items) < limit

    def _joined(self, sampler: Any, epoch: int) -> NDArray[Any] | None:
        def read(share: Any) -> NDArray[Any] | None:
            indices, has_ended = self._whole(share, epoch, 0)
            return indices if has_ended else None

        if self._is_fixed:
            return as_indices(sampler)
        if hasattr(sampler, "num_replicas"):
            return _shares.joined_shares(sampler, read)
        return read(sampler)

    def _trimmed(self, joined: NDArray[Any]) -> NDArray[Any]:
        if not hasattr(self.sampler, "num_replicas"):
            return joined
        return _shares.without_padding(joined, self.sampler, self._samples)

    def _list(self, sampler: Any, epoch: int) -> NDArray[Any]:
        if (joined := self._joined(sampler, epoch)) is None:
            raise UsageError(
                f"epoch {epoch} of {type(sampler).__name__} is far longer than its "
                "length says; correct or remove its __len__, or pass per_rank=True"
            )
        return self._trimmed(joined)

    def _cannot_be_read_twice(self) -> UsageError:
        return UsageError(
            f"{type(self.sampler).__name__} is, or holds, an iterator, so a look at it "
            "would take indices from training; let its __iter__ start afresh, and delete "
            "any iterator of the loader that is no longer used"
        )

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_running": None, "_unused": None, "_before": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "_first" in state:  # Version 0.1.0 had only listed samplers.
            sampler, seed, first = state["_sampler"], state["_seed"], state["_first"]
            made = ForeignSampler(
                sampler, seed, len(first), per_rank=False, is_batched=False
            )
            state = vars(made)
        vars(self).update(state)


def _ranks_of(sampler: Any) -> tuple[int, int] | None:
    rank = getattr(sampler, "rank", None)
    world_size = getattr(sampler, "num_replicas", getattr(sampler, "world_size", None))
    if isinstance(rank, numbers.Integral) and isinstance(world_size, numbers.Integral):
        return int(rank), int(world_size)
    return None
