"""The order of all ranks together, from a sampler with `num_replicas` that gives one's."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._twins import twin_of

Read = Callable[[Any], NDArray[Any] | None]


def read_shares(sampler: Any, read: Read) -> list[NDArray[Any]] | None:
    """None if `read` finds a share endless, or the other ranks' are out of reach."""
    own, shares = getattr(sampler, "rank", None), {}
    # The sampler itself comes last, since reading may move it.
    for rank in sorted(range(sampler.num_replicas), key=lambda rank: rank == own):
        share = read(sampler) if rank == own else _read_as(sampler, rank, read)
        if share is None:
            return None
        shares[rank] = share
    in_order = [share for _, share in sorted(shares.items())]
    are_same = all(np.array_equal(share, in_order[0]) for share in in_order)
    if are_same and len(in_order) > 1 and not asks_for_rank(sampler, read):
        return None
    return in_order


def joined(shares: list[NDArray[Any]]) -> NDArray[Any]:
    """Each rank's first index, then each one's second, and so on."""
    if len(shares) == 1:
        return shares[0]
    turns = np.concatenate([np.arange(len(share)) for share in shares])
    return np.concatenate(shares)[np.argsort(turns, kind="stable")]


def doubt(sampler: Any, shares: list[NDArray[Any]]) -> str | None:
    """Why sharing these out again may not be what was meant."""
    if len(shares) < 2:
        return None
    if getattr(sampler, "batch_size", None):
        return "it has a batch_size, and the samples of its batches will be parted"
    first, second = (np.argsort(share, kind="stable") for share in shares[:2])
    is_shuffled = np.count_nonzero(np.diff(first) != 1) > 2
    are_disjoint = is_shuffled and not np.isin(shares[0], shares[1]).any()
    if are_disjoint and np.array_equal(first, second):
        return (
            "it shuffles each rank's share by itself, and if its seed differs by rank, "
            "samples will be lost"
        )
    return None


def _read_as(sampler: Any, rank: int, read: Read) -> NDArray[Any] | None:
    try:
        return read(_as_rank(sampler, rank))
    except Exception:  # noqa: BLE001 (what it worked out from its rank may not fit another)
        return None


def _as_rank(sampler: Any, rank: int) -> Any:
    twin: Any = twin_of(sampler)
    twin.rank = rank
    return twin


def asks_for_rank(sampler: Any, read: Callable[[Any], object]) -> bool:
    """False for one that took its share when it was made, or takes none."""
    try:
        twin = _as_rank(sampler, 0)
        del twin.rank
        read(twin)
    except AttributeError:
        return True
    return False


def without_padding(order: NDArray[Any], sampler: Any, samples: int) -> NDArray[Any]:
    """Leaves out the few repeats that even out the ranks, which would count as valid."""
    samples = len(getattr(sampler, "dataset", range(samples)))
    # Some pad to whole batches. More repeats than that are meant, as in oversampling.
    step = sampler.num_replicas * (getattr(sampler, "batch_size", None) or 1)
    if not samples < len(order) < samples + step:
        return order
    distinct, first = np.unique(order, return_index=True)
    return order[np.sort(first)] if len(distinct) == samples else order


def fingerprint(order: NDArray[Any], sampler: Any) -> NDArray[Any]:
    """The part of the order that states of version 1 and the random draws are keyed by."""
    return order[: len(getattr(sampler, "dataset", order))]
