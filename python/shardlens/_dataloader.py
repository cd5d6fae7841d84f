"""What a `Loader` has in place of the attributes of torch's `DataLoader`."""

import functools
import itertools
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from ._tickets import Ticket, redeem

if TYPE_CHECKING:
    from ._loader import Loader

_NO_WORKERS = "drop it: the loader runs threads, and for Python steps forks and seeds workers of its own"
_PINNED = 'drop it: device="cuda" pins the memory, and delivers on the GPU'

# For each option of DataLoader that a Loader lacks: its value here, and what to do.
OPTIONS: dict[str, tuple[Any, str]] = {
    "collate_fn": (
        redeem,
        (
            'join varying shapes with collate={"image": "list"} (or "pad", "concat"), '
            "choose the batch's form with output=, and change anything else with "
            "map_batch="
        ),
    ),
    "generator": (None, "seed= decides the order and every augmentation"),
    "in_order": (True, "drop it: batches always come in order"),
    "multiprocessing_context": (None, _NO_WORKERS),
    "num_workers": (0, "use num_threads, which is this rank's cores by default"),
    "persistent_workers": (False, _NO_WORKERS),
    "pin_memory": (False, _PINNED),
    "pin_memory_device": ("", _PINNED),
    "prefetch_factor": (
        None,
        "use prefetch, which counts the batches of all threads together",
    ),
    "timeout": (0, _NO_WORKERS),
    "worker_init_fn": (None, _NO_WORKERS),
}
REMEDIES = {name: remedy for name, (_, remedy) in OPTIONS.items()} | {
    "target_transform": 'change sample["label"] in a function, and pass that as map_sample='
}


class _View:
    """Sets the loader's epoch, and otherwise stands for the sampler that it was given."""

    _loader: "Loader"
    _given: Any

    def __init__(self, loader: "Loader", given: Any) -> None:
        vars(self).update(_loader=loader, _given=given)

    def set_epoch(self, epoch: int) -> None:
        self._loader.set_epoch(epoch)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self._given, name)

    def __setattr__(self, name: str, value: object) -> None:
        if self._given is None:
            raise AttributeError(f"setting {name!r} would have no effect on the order")
        setattr(self._given, name, value)

    def __eq__(self, other: object) -> bool:
        return self._given is (other._given if isinstance(other, _View) else other)

    def __hash__(self) -> int:
        return id(self._given)


class BatchSamplerView(_View):
    """The indices of this rank's batches, in the whole of the next pass's epoch."""

    def __len__(self) -> int:
        return len(self._loader)

    def __iter__(self) -> Iterator[list[int]]:
        native, batches = self._loader._begin_whole()
        has_loaded = False
        while (indices := native.upcoming()) is not None:
            ticket = Ticket(indices.tolist(), batches.__next__)
            try:
                yield ticket
            finally:
                was_loaded, ticket.load = ticket.load is None, None
            has_loaded |= was_loaded
            if not was_loaded:
                native.skip_batch()
        if has_loaded:
            next(batches, None)


class ForeignSamplerView(_View):
    def __len__(self) -> int:
        return len(self._given)

    def __iter__(self) -> Iterator[Any]:
        yield from self._given


class SamplerView(_View):
    """This rank's samples, as a `DistributedSampler` would give them."""

    def __len__(self) -> int:
        return self._loader._share_of_positions()

    def __iter__(self) -> Iterator[int]:
        return itertools.chain.from_iterable(BatchSamplerView(self._loader, None))


def in_order(loader: "Loader") -> SamplerView:
    """Lightning's `overfit_batches` leaves a loader alone only if it has torch's type."""
    data = sys.modules.get("torch.utils.data")
    return (_also(data.SequentialSampler) if data else SamplerView)(loader, None)


@functools.cache
def _also(base: type) -> type[SamplerView]:
    return type(SamplerView.__name__, (SamplerView, base), {})
