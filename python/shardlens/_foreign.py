"""Sequences of indices, and torch's samplers, as a loader's order."""

import contextlib
import copy
import hashlib
import random
import sys
from collections.abc import Iterable, Iterator, Sequence, Sized
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._arguments import as_indices
from .errors import UsageError


class ForeignSampler:
    """A sampler that is asked for each epoch's indices, for all ranks together."""

    def __init__(self, sampler: Any, seed: int) -> None:
        is_collection = isinstance(sampler, Iterable) and isinstance(sampler, Sized)
        if not is_collection or isinstance(sampler, str):
            raise UsageError(
                f'{sampler!r} is not a sampler; use one such as Balanced("label"), a '
                "sequence of indices, or a torch sampler that has a length"
            )
        self._sampler: Any = sampler
        self._seed = seed
        self._is_fixed = isinstance(sampler, Sequence) or hasattr(sampler, "shape")
        self._first = as_indices(sampler) if self._is_fixed else self._draw(0)

    def _describe(self) -> tuple[str, dict[str, Any]]:
        # Checkpoints recognise the sampler by the order of its first epoch.
        return "Indices", {"indices": self._first}

    def indices(self, epoch: int) -> NDArray[Any] | None:
        """An epoch's indices, or None if they are those of the first."""
        return None if self._is_fixed or epoch == 0 else self._draw(epoch)

    def _draw(self, epoch: int) -> NDArray[Any]:
        sampler, name = self._sampler, f"{self._seed} {epoch}"
        if hasattr(sampler, "set_epoch"):
            sampler.set_epoch(epoch)
        if not hasattr(sampler, "num_replicas"):
            with _seeded(sampler, name):
                return as_indices(sampler)
        # A distributed sampler gives one rank's share, and the loader shares out itself.
        shares = []
        for rank in range(sampler.num_replicas):
            share = copy.copy(sampler)
            share.rank = rank
            with _seeded(share, name):
                shares.append(as_indices(share))
        joined = np.stack(shares, axis=1).ravel()
        # Its padding would count as valid samples.
        return joined[: len(getattr(sampler, "dataset", joined))]


@contextlib.contextmanager
def _seeded(sampler: Any, name: str) -> Iterator[None]:
    """Makes a sampler agree on every rank and after a restart, and then restores all."""
    seed = int.from_bytes(hashlib.sha256(name.encode()).digest()[:4], "little")
    with contextlib.ExitStack() as restore:
        restore.callback(random.setstate, random.getstate())
        random.seed(seed)
        restore.callback(np.random.set_state, np.random.get_state())
        np.random.seed(seed)
        if torch := sys.modules.get("torch"):
            own = getattr(sampler, "generator", None)
            generator = (
                own if isinstance(own, torch.Generator) else torch.default_generator
            )
            restore.callback(generator.set_state, generator.get_state())
            generator.manual_seed(seed)
        yield
