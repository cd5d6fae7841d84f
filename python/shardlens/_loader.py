"""Batches for training."""

import json
import sys
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, Literal, NoReturn

import numpy as np
from numpy.typing import NDArray

from . import _delivery, _native
from ._arguments import Names, Path, as_list
from ._collation import Pad
from ._dataset import Dataset, Modes
from ._foreign import ForeignSampler
from ._hints import with_hints
from ._preview import Preview
from ._samplers import Sampler, Shuffle, Tuples
from .errors import UsageError
from .transforms._step import Steps, describe_steps

if TYPE_CHECKING:
    import torch

Masks = str | Sequence[str] | Mapping[str, int]
Transform = Steps | Mapping[Any, Steps]

_NO_WORKERS = "drop it: the loader runs threads, and no worker processes"
_PINNED = 'drop it: device="cuda" pins the memory, and delivers on the GPU'
_KEYWORDS = {
    "batch_sampler": "pass batch_size and sampler",
    "collate_fn": 'join varying shapes with collate={"image": "list"} (or "pad", '
    '"concat"), and change anything else in the batch that you receive',
    "generator": "seed= decides the order and every augmentation",
    "in_order": "drop it: batches always come in order",
    "multiprocessing_context": _NO_WORKERS,
    "num_workers": "use num_threads, which is one a core by default",
    "persistent_workers": _NO_WORKERS,
    "pin_memory": _PINNED,
    "pin_memory_device": _PINNED,
    "prefetch_factor": "use prefetch, which counts the batches of all threads together",
    "timeout": _NO_WORKERS,
    "worker_init_fn": _NO_WORKERS,
}


class Loader:
    """Feeds a dataset to training. Each pass over it is the next epoch.

    A batch is a dict of the fields, every column, `key`, `index` and `valid`. It is
    never overwritten while anything refers to it.

    Args:
        batch_size: The samples in one batch of one rank.
        shuffle: Short for `sampler=Shuffle()`.
        sampler: One of shardlens, a sequence of indices, or a torch sampler.
        seed: Decides the order and every augmentation.
        num_threads: By default one a core. It changes no result.
        device: "cpu" or "cuda[:n]" for torch tensors; None for NumPy arrays.
        transform: Steps for the one image field, or a dict from a field to its steps.
            A tuple of fields shares its draws.
        mode: Short for `dataset.with_mode(mode)`.
        masks: The image fields that are masks, or a dict from each to the value of what
            lies outside it (0). They move by nearest neighbour and keep their values.
        fields: Reads only these.
        collate: For each field whose shape varies, "list", "pad", "concat" or a `Pad`.
        channels_last: The memory format of images, whose shape stays N x C x H x W.
        inexact_jpeg_scaling: Decodes a JPEG at 1/2, 1/4 or 1/8 of its size where the
            first steps shrink it that much. The pixels are then not exactly Pillow's.
        record: Adds `draws`, which holds what each sample's steps drew.
        on_error: "replace" delivers a sound sample of the same stratum in place of a
            damaged one, not `valid`. It warns, and adds the case to the list `errors`.
        prefetch: How many batches are prepared ahead.
        rank, world_size: By default those of torch.distributed, or else torchrun's
            variables, at the first batch. `world_size=1` reads everything here.
    """

    # Lightning looks for this on whatever has a `sampler`.
    batch_sampler = None

    @with_hints(_KEYWORDS)
    def __init__(
        self,
        dataset: Dataset,
        batch_size: int = 1,
        *,
        shuffle: bool = False,
        sampler: Sampler | Iterable[int] | None = None,
        seed: int = 0,
        num_threads: int | None = None,
        device: "str | int | torch.device | None" = None,
        transform: Transform | None = None,
        mode: Modes | None = None,
        masks: Masks | None = None,
        fields: Names | None = None,
        collate: Mapping[str, str | Pad] | None = None,
        drop_last: bool = False,
        channels_last: bool = False,
        inexact_jpeg_scaling: bool = False,
        record: bool = False,
        on_error: Literal["raise", "replace"] = "raise",
        prefetch: int | None = None,
        rank: int | None = None,
        world_size: int | None = None,
    ) -> None:
        if not isinstance(dataset, Dataset):
            raise UsageError(
                f"Loader needs a shardlens.Dataset, not a {type(dataset).__name__}; open "
                "one with Dataset(path), and narrow it with its where, subset or split"
            )
        if type(dataset).__getitem__ is not Dataset.__getitem__:
            raise UsageError(
                f"{type(dataset).__name__} has its own __getitem__, and the loader runs no "
                "Python code; give it to torch's DataLoader, or pass a plain Dataset"
            )
        if _native.SLOW_BUILD:
            warnings.warn(_native.SLOW_BUILD, stacklevel=3)
        self._dataset = dataset if mode is None else dataset.with_mode(mode)
        self._device = device
        self.errors: list[dict[str, Any]] = []
        self._order = _choose_order(sampler, shuffle, seed)
        self._ranks = {"rank": rank, "world_size": world_size}
        self._options: dict[str, Any] = {
            **self._ranks,
            "batch_size": batch_size,
            "sampler": self._order and self._order._describe(),
            "seed": seed,
            "num_threads": num_threads,
            "transform": _describe_transform(transform),
            "masks": _describe_masks(masks),
            "fields": None if fields is None else as_list(fields),
            "collate": _describe_collate(collate),
            "drop_last": drop_last,
            "channels_last": channels_last,
            "inexact_jpeg_scaling": inexact_jpeg_scaling,
            "record": record,
            "on_error": on_error,
            "prefetch": prefetch,
        }
        self._build()

    def _build(self) -> None:
        self._deliver = _delivery.for_device(self._device)
        options = {**self._options, "defer_normalize": self._deliver.defers_normalize}
        self._native = _native.Loader(self._dataset._native, ("Loader", options))
        if self._device is None and "bfloat16" in self._native.dtypes():
            raise UsageError('NumPy has no bfloat16; pass device="cpu" to get tensors')

    @property
    def dataset(self) -> Dataset:
        """The dataset, in the loader's `mode`."""
        return self._dataset

    @property
    def batch_size(self) -> int:
        """The samples in one batch of one rank. Another size needs another loader."""
        return int(self._options["batch_size"])

    def __len__(self) -> int:
        """The number of this rank's batches in an epoch."""
        self._find_ranks()
        batches = self._native.batches()
        if batches is None:
            raise TypeError("an endless loader has no length")
        return batches

    def __iter__(self) -> Iterator[dict[str, Any]]:
        # A generator, so that nothing is decided before the first batch is asked for.
        self._find_ranks()
        order, indices = self._order, None
        if isinstance(order, ForeignSampler):
            indices = order.indices(self._native.next_epoch())
        elif self._options["drop_last"] and self._native.batches() == 0:
            warnings.warn(
                "the epoch is empty: it has too few samples for one full batch on every "
                "rank; lower batch_size, or leave out drop_last",
                stacklevel=2,
            )
        met: list[dict[str, Any]] = []
        batches: Iterator[Any] = map(self._deliver, self._native.start(indices, met))
        if isinstance(order, Tuples):
            batches = (_nest_lists(batch, order.size) for batch in batches)
        try:
            for batch in batches:
                self._report(met)
                yield batch
                # The next batch may then have this one's memory.
                del batch
        finally:
            # A traceback that is kept would otherwise keep the threads.
            del batches

    def __getitem__(self, _: object) -> NoReturn:
        raise TypeError(
            "a Loader has no items: iterate over it. It takes the place of torch's "
            "DataLoader, so do not wrap it in one"
        )

    def _report(self, met: list[dict[str, Any]]) -> None:
        self.errors.extend(met)
        for error in met:
            warnings.warn(f"a stand-in was delivered: {error['cause']}", stacklevel=3)
        met.clear()

    def _find_ranks(self) -> None:
        ranks, distributed = dict(self._ranks), sys.modules.get("torch.distributed")
        if distributed and distributed.is_available() and distributed.is_initialized():
            if ranks["world_size"] is None:
                ranks["world_size"] = distributed.get_world_size()
            if ranks["rank"] is None and ranks["world_size"] != 1:
                ranks["rank"] = distributed.get_rank()
        self._native.set_ranks(("Loader", ranks))

    @property
    def sampler(self) -> SimpleNamespace:
        """Has `set_epoch`, which is where Lightning and torch's examples look for it."""
        return SimpleNamespace(set_epoch=self.set_epoch)

    def indices(self, start: int, count: int) -> NDArray[np.int64]:
        """Up to `count` positions of the current epoch's order, on all ranks together."""
        if start < 0 or count < 0:
            raise UsageError(
                f"start and count must be 0 or more, not {start} and {count}"
            )
        order = self._order
        listed = (
            order.indices(self.epoch) if isinstance(order, ForeignSampler) else None
        )
        if listed is not None:
            return listed[start : start + count].view(np.int64)
        indices = self._native.indices(start, count).view(np.int64)
        return indices.reshape(-1, order.size) if isinstance(order, Tuples) else indices

    def explain(self) -> dict[str, float]:
        """Prints the plan of the epoch's first sample. Nothing is read.

        Returns, for each image field, the share of the stored pixels that is decoded.
        """
        text, shares = self._native.explain()
        print(text)
        return dict(shares)

    def preview(self, path: Path | None = None, *, count: int = 24) -> Preview:
        """A contact sheet of the current epoch's first samples, saved if `path` is given.

        It shows every image output as it is before `Normalize`, and masks in colour.
        The loader's epoch and state stay as they are.
        """
        order, indices = self._order, None
        if isinstance(order, ForeignSampler):
            indices = order.indices(self.epoch)
        preview = Preview(self._native.preview(("preview", {"count": count}), indices))
        if path is not None:
            preview.save(path)
        return preview

    def stats(self) -> dict[str, float]:
        """The batches and samples so far, and where the seconds went.

        `waiting` is training's. `planning`, `reading`, `decoding` and `transforming` are
        summed over the threads.
        """
        return self._native.stats()

    @property
    def epoch(self) -> int:
        """The epoch of the pass that is under way, or else of the next one."""
        return self._native.epoch()

    def set_epoch(self, epoch: int) -> None:
        """Makes the next pass this epoch. Setting the current epoch changes nothing."""
        self._native.set_epoch(("set_epoch", {"epoch": epoch}))

    def state_dict(self) -> dict[str, Any]:
        """What has been consumed, as a few numbers and names."""
        state: dict[str, Any] = json.loads(self._native.state())
        return state

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Makes the next pass continue from `state`."""
        if not isinstance(state, Mapping):
            raise UsageError(
                f"a {type(state).__name__} is not a loader's state; pass what "
                "state_dict() gave"
            )
        # Whatever else a checkpoint holds is refused for what it lacks.
        self._native.load_state(json.dumps(dict(state), skipkeys=True, default=repr))

    def __getstate__(self) -> dict[str, Any]:
        places = self.state_dict(), self._native.next_epoch()
        return {**vars(self), "_native": places, "_deliver": None}

    def __setstate__(self, pickled: dict[str, Any]) -> None:
        vars(self).update(pickled)
        self._build()
        state, next_epoch = pickled["_native"]
        self.load_state_dict(state)
        self.set_epoch(next_epoch)

    def __repr__(self) -> str:
        return f"<Loader: batches of {self.batch_size} from {self.dataset!r}>"


def _choose_order(
    sampler: Any, shuffle: bool, seed: int
) -> Sampler | ForeignSampler | None:
    if shuffle not in (True, False, None):
        raise UsageError(
            f"shuffle cannot be {shuffle!r}; give True or False, or sampler="
        )
    if sampler is None:
        return Shuffle() if shuffle else None
    if shuffle:
        raise UsageError("a sampler decides the order; drop shuffle=True")
    return sampler if isinstance(sampler, Sampler) else ForeignSampler(sampler, seed)


def _nest_lists(batch: dict[str, Any], size: int) -> dict[str, Any]:
    for name, part in batch.items():
        if isinstance(part, list):
            batch[name] = [part[at : at + size] for at in range(0, len(part), size)]
    return batch


def _describe_transform(transform: Transform | None) -> list[Any]:
    if transform is None:
        return []
    by_field = transform if isinstance(transform, Mapping) else {(): transform}
    return [
        ([names] if isinstance(names, str) else names, describe_steps(steps))
        for names, steps in by_field.items()
    ]


def _describe_masks(masks: Masks | None) -> list[tuple[str, int]]:
    if isinstance(masks, Mapping | None):
        return list((masks or {}).items())
    return [(name, 0) for name in as_list(masks)]


def _describe_collate(collate: Mapping[str, str | Pad] | None) -> list[Any]:
    if not isinstance(collate, Mapping | None):
        raise UsageError(f'collate names its fields, as in {{"image": {collate!r}}}')
    ways = {
        name: Pad() if way == "pad" else way for name, way in (collate or {}).items()
    }
    return [
        (name, way._describe() if isinstance(way, Pad) else (str(way), {}))
        for name, way in ways.items()
    ]
