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
from ._history import History
from ._randomness import exclusively
from ._reading import ENDLESS, Reader, Reading, epoch_takers, layers, length_of
from ._twins import twin_of
from .errors import UsageError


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
        self._samples = samples
        self._is_fixed = isinstance(sampler, Sequence) or hasattr(sampler, "shape")
        self._reader = Reader(seed, samples, is_batched)
        self.history = History(sampler, self._reader)
        # The first epoch of a sampler that cannot be copied, once it has been looked at.
        self._unused: Reading | None = None
        # What to warn of, if the sampler turns out to be read for several ranks.
        self.doubt: str | None = None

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
        if per_rank is not None:
            self.doubt = None
        elif not is_shared and length_of(parts[-1]) != samples:
            self.doubt = (
                "its length is not the dataset's, and if it yields this rank's share "
                "alone, most samples will never be seen"
            )
        if per_rank is False and not (has_replicas and self.is_listed):
            self.ranks = None
        self._reader.seeds_own = self.is_listed
        # torch's own random samplers know no rank, so only the seed can part them.
        are_torchs = all(
            type(it).__module__.startswith("torch.utils.data") for it in parts
        )
        self._reader.seeds_by_rank = self.per_rank and not self.ranks and are_torchs

    def _list_first_epoch(self) -> None:
        stated = length_of(self.sampler)
        if stated is None or stated >= ENDLESS:
            return
        self._reader.seeds_own = True
        has_replicas = hasattr(self.sampler, "num_replicas")
        if self._is_fixed:
            shares: list[NDArray[Any]] | None = [as_indices(self.sampler)]
        elif (twin := self.history.twin(0, 0)) is not None:
            shares = self._shares(twin, 0)
        else:
            shares = None if has_replicas else self._look_at_original()
        if shares is None:
            return
        first = _shares.joined(shares)
        options = {"indices": self._trimmed(first)}
        if has_replicas:
            options["known_as"] = _shares.fingerprint(first, self.sampler)
        # Checkpoints recognise the sampler by the order of its first epoch.
        self._description = "Indices", options
        self._lengths = stated, len(options["indices"])
        self.is_listed, self.doubt = True, _shares.doubt(self.sampler, shares)

    def _look_at_original(self) -> list[NDArray[Any]] | None:
        """What is taken here is kept for the first pass."""
        self.history.tell(0)
        self._unused, limit = (
            self._reader.open(self.sampler, 0, 0),
            self._reader.limit(self.sampler),
        )
        items = self._unused.take(limit)
        self._unused.put_back(items)
        return [as_indices(items)] if len(items) < limit else None

    def _describe(self) -> tuple[str, dict[str, Any]]:
        name = "sequence" if self._is_fixed else type(self.sampler).__name__
        options = {"name": name, "per_rank": self.per_rank, "batched": self.is_batched}
        return self._description or ("Streamed", options)

    @property
    def epoch_takers(self) -> list[Any]:
        return epoch_takers(self.sampler, self.is_batched)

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
            source, (unused, self._unused) = (
                self._source(epoch, 0, is_aside),
                (self._unused, None),
            )
            if unused and epoch == 0:
                return as_indices(unused.take(ENDLESS))
            return self._list(source, epoch)

    def streamed(
        self, epoch: int, ranks: tuple[int, int], size: int, *, is_aside: bool
    ) -> Iterator[NDArray[Any]]:
        """An epoch of a streamed sampler, in batches or in pieces of `size` indices."""
        with exclusively():
            source = self._source(epoch, ranks[0], is_aside)
            reading, self._unused = (
                self._unused or self._reader.open(source, epoch, ranks[0]),
                None,
            )
            if source is self.sampler:
                self.history.running = reading
            pieces = reading.pieces(size)
            first = list(itertools.islice(pieces, 1))
        if not first and isinstance(self.sampler, Iterator):
            warnings.warn(
                "the epoch is empty: the sampler is an iterator, and is used up; pass an "
                "object whose __iter__ starts afresh",
                stacklevel=3,
            )
        is_seeded_alike = (
            self.per_rank and ranks[1] > 1 and not self._reader.seeds_by_rank
        )
        if is_seeded_alike and reading.randomness.was_used() and not self._uses_rank():
            warnings.warn(
                f"{type(self.sampler).__name__} draws from global random generators, "
                "which the loader seeds alike on every rank, and its __iter__ reads no "
                "attribute rank, so the ranks may get the same indices; let it take its "
                "share by self.rank, give it a generator of its own, or pass per_rank=False",
                stacklevel=3,
            )
        return itertools.chain(first, pieces)

    def warn_of_straying(self, epoch: int) -> None:
        warnings.warn(
            f"{type(self.sampler).__name__} gives other indices for epoch {epoch} than it "
            "did when the state was saved, so the rest of the epoch may repeat some "
            "samples and miss others; fix any seed of its own, and restore it to what it "
            "was when that epoch began, or start the next epoch with set_epoch",
            stacklevel=4,
        )

    def _uses_rank(self) -> bool:
        def read(twin: Any) -> object:
            return Reader(0, 0, is_batched=False).open(twin, 0, 0).take(1)

        ranked = filter(_ranks_of, layers(self.sampler, self.is_batched))
        return any(_shares.asks_for_rank(part, read) for part in ranked)

    def can_look(self) -> bool:
        return self._is_fixed or twin_of(self.sampler) is not None

    def look(self, epoch: int, rank: int, count: int | None = None) -> NDArray[Any]:
        """Up to `count` of an epoch's first indices, without moving the sampler."""
        source = self._source(epoch, rank, is_aside=True)
        if self.is_listed:
            return self._list(source, epoch)[:count]
        found, pieces = 0, [np.empty(0, np.uint64)]
        for piece in self._reader.open(source, epoch, rank).pieces(1024):
            pieces.append(piece)
            found += len(piece)
            if count is not None and found >= count:
                break
        return np.concatenate(pieces)[:count]

    def _source(self, epoch: int, rank: int, is_aside: bool) -> Any:
        """The sampler, or for a pass beside another its twin, ready to give an epoch."""
        if self._is_fixed:
            return self.sampler
        if is_aside and (twin := self.history.twin(epoch, rank)) is not None:
            return twin
        if is_aside and not self.is_listed:
            raise self._cannot_be_read_twice()
        return self.history.ready(epoch, rank)

    def _shares(self, sampler: Any, epoch: int) -> list[NDArray[Any]] | None:
        def read(share: Any) -> NDArray[Any] | None:
            indices, has_ended = self._reader.whole(share, epoch, 0)
            return indices if has_ended else None

        if hasattr(sampler, "num_replicas"):
            return _shares.read_shares(sampler, read)
        return None if (indices := read(sampler)) is None else [indices]

    def _trimmed(self, joined: NDArray[Any]) -> NDArray[Any]:
        if not hasattr(self.sampler, "num_replicas"):
            return joined
        return _shares.without_padding(joined, self.sampler, self._samples)

    def _list(self, sampler: Any, epoch: int) -> NDArray[Any]:
        if self._is_fixed:
            return as_indices(sampler)
        if (shares := self._shares(sampler, epoch)) is None:
            raise UsageError(
                f"epoch {epoch} of {type(sampler).__name__} is far longer than its "
                "length says, or cannot be read for the other ranks; correct its __len__, "
                "or pass per_rank=True"
            )
        return self._trimmed(_shares.joined(shares))

    def _cannot_be_read_twice(self) -> UsageError:
        return UsageError(
            f"{type(self.sampler).__name__} is, or holds, an iterator, so a look at it "
            "would take indices from training; let its __iter__ start afresh, and delete "
            "any iterator of the loader that is no longer used"
        )

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_unused": None}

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
