"""Sequences of indices, and torch's samplers, as a loader's order."""

import contextlib
import copy
import hashlib
import itertools
import sys
from collections.abc import Iterable, Iterator, Sequence, Sized
from typing import Any

from numpy.typing import NDArray

from ._arguments import as_indices
from .errors import UsageError


class ForeignSampler:
    """A sampler that is asked for each epoch's indices, for all ranks together."""

    def __init__(self, sampler: Any, seed: int) -> None:
        if not (isinstance(sampler, Iterable) and isinstance(sampler, Sized)):
            raise UsageError(
                f"{sampler!r} is not a sampler; use one of shardlens, a sequence of "
                "indices, or a torch sampler that has a length"
            )
        self._sampler: Any = sampler
        self._seed = seed
        self._is_fixed = isinstance(sampler, Sequence) or hasattr(sampler, "shape")

    def _describe(self) -> tuple[str, dict[str, Any]]:
        if self._is_fixed:
            return "Indices", {"indices": as_indices(self._sampler)}
        # Each pass brings its own indices, so these give only the epoch's length.
        count = len(self._sampler) * getattr(self._sampler, "num_replicas", 1)
        name = type(self._sampler).__name__
        return "Indices", {"indices": as_indices([0]).repeat(count), "name": name}

    def indices(self, epoch: int) -> NDArray[Any] | None:
        if self._is_fixed:
            return None
        if hasattr(self._sampler, "set_epoch"):
            self._sampler.set_epoch(epoch)
        # A distributed sampler gives one rank's share, and the loader shares out itself.
        ranks = range(getattr(self._sampler, "num_replicas", 1))
        shares = [self._share(rank, epoch) for rank in ranks]
        return as_indices(itertools.chain.from_iterable(zip(*shares, strict=True)))

    def _share(self, rank: int, epoch: int) -> list[int]:
        sampler = self._sampler
        if hasattr(sampler, "num_replicas"):
            sampler = copy.copy(sampler)
            sampler.rank = rank
        with _seeded_torch(f"{self._seed} {epoch}"):
            return list(sampler)


@contextlib.contextmanager
def _seeded_torch(name: str) -> Iterator[None]:
    """Makes torch's samplers agree on every rank and after a restart."""
    torch = sys.modules.get("torch")
    if torch is None:
        yield
        return
    seed = int.from_bytes(hashlib.sha256(name.encode()).digest()[:8], "little")
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        yield
