"""The order of all ranks together, from a sampler with `num_replicas` that gives one's."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._randomness import twin_of

Read = Callable[[Any], NDArray[Any] | None]


def joined_shares(sampler: Any, read: Read) -> NDArray[Any] | None:
    """Each rank's first index, then each one's second, and so on.

    It is None if `read` finds a share endless, or the other ranks' are out of reach.
    """
    own, shares = getattr(sampler, "rank", None), {}
    # The sampler itself comes last, since reading may move it.
    for rank in sorted(range(sampler.num_replicas), key=lambda rank: rank == own):
        source = sampler if rank == own else _as_rank(sampler, rank)
        if source is None or (share := read(source)) is None:
            return None
        shares[rank] = share
    in_order = [share for _, share in sorted(shares.items())]
    are_same = all(np.array_equal(share, in_order[0]) for share in in_order)
    if are_same and len(in_order) > 1 and not _asks_for_rank(sampler, read):
        return None
    turns = np.concatenate([np.arange(len(share)) for share in in_order])
    return np.concatenate(in_order)[np.argsort(turns, kind="stable")]


def _as_rank(sampler: Any, rank: int) -> Any | None:
    twin = twin_of(sampler)
    if twin is None:
        return None
    try:
        twin.rank = rank
    except AttributeError:
        return None
    return twin


def _asks_for_rank(sampler: Any, read: Read) -> bool:
    """False for one that took its share when it was made. Repeats make shares equal too."""
    twin = _as_rank(sampler, 0)
    try:
        delattr(twin, "rank")
        read(twin)
    except AttributeError:
        return True
    return False


def without_padding(joined: NDArray[Any], sampler: Any, samples: int) -> NDArray[Any]:
    """Leaves out the few repeats that even out the ranks, which would count as valid."""
    samples = len(getattr(sampler, "dataset", range(samples)))
    # Some pad to whole batches. More repeats than that are meant, as in oversampling.
    step = sampler.num_replicas * (getattr(sampler, "batch_size", None) or 1)
    if not samples < len(joined) < samples + step:
        return joined
    distinct, first = np.unique(joined, return_index=True)
    return joined[np.sort(first)] if len(distinct) == samples else joined


def fingerprint(joined: NDArray[Any], sampler: Any) -> NDArray[Any]:
    """The part of the order that states of version 1 and the random draws are keyed by."""
    return joined[: len(getattr(sampler, "dataset", joined))]
