"""Batches for training."""

import contextlib
import functools
import inspect
import json
import sys
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, Literal, NoReturn

import numpy as np
from numpy.typing import NDArray

from . import _dataloader, _delivery, _lightning, _native
from ._annotations import (
    Boxes,
    Follow,
    Points,
    describe_boxes,
    describe_follow,
    describe_points,
)
from ._arguments import Names, Path, as_list
from ._calls import Call
from ._collation import Pad
from ._dataset import Dataset, Modes
from ._epoch_watch import EpochWatch
from ._foreign import ForeignSampler
from ._hints import with_hints
from ._loader_options import (
    Masks,
    Transform,
    check_dataset,
    choose_order,
    describe_collate,
    describe_masks,
    describe_transform,
    find_functions,
    needed_fields,
)
from ._maker import Functions, Maker
from ._output import Output, OutputNames, explaining, is_paired
from ._preview import Preview
from ._python_pass import PythonPass
from ._randomness import Randomness
from ._ranks import find_ranks
from ._samplers import Buckets, Sampler, Tuples
from .errors import UsageError
from .transforms._setting import Setting

if TYPE_CHECKING:
    import torch

# The positions that `explain` plans.
_EXPLAINED = 256
# The samples that it times Python steps on.
_TIMED = 16
_PREFETCH = 3
_Pass = _native.Pass | PythonPass


class Loader:
    """Feeds a dataset to training. Each pass over it is the next epoch.

    A batch is a dict of the fields, every column, `key`, `index` and `valid`, unless
    `output` gives it another form. It is never overwritten while anything refers to it.

    Args:
        dataset: A dataset or a view.
        batch_size: The samples in one batch of one rank.
        shuffle: Short for `sampler=Shuffle()`.
        sampler: One of shardlens, a sequence of indices, or a torch sampler. Calling
            `set_epoch` on it chooses the loader's epoch.
        batch_sampler: Yields the indices of each batch, in place of `sampler` and
            `batch_size`.
        per_rank: Whether the sampler yields this rank's share alone. By default it does
            if it has the attributes `rank` and `world_size`.
        output: The parts of a batch to give: one name, a tuple of names, or a dict from
            new names to them. Fields that it does not need are not read.
        seed: Decides the order and every augmentation.
        num_threads: By default the job's cores, divided among the node's ranks. It
            changes no result. With Python steps it counts worker processes, and 0 runs
            them in this process.
        device: "cpu" or "cuda[:n]" for torch tensors; None for NumPy arrays.
        transform: Steps for the one image field, or a dict from a field to its steps.
            To crop and flip an image and its mask alike, name both in one entry:
            `{("image", "mask"): steps}`. Any callable is a step.
        map_sample: A function from one sample's dict to a dict, after `transform`. Images
            are C x H x W, in arrays or, with a `device`, in tensors on the CPU.
        map_batch: A function of the collated dict, before `device` and `output`.
        mode: Short for `dataset.with_mode(mode)`.
        masks: The image fields that are masks, or a dict from each to the value of what
            lies outside it (0). They move by nearest neighbour and keep their values.
        boxes: A dict from each field of boxes, N x 4 in pixels, to its format: "xyxy", "xywh"
            or "cxcywh". They move with the image.
        points: The fields of points, which move with it too, or a dict from each to the pairs
            that a flip swaps. `<field>_visible` is false for those that have left the image.
        follow: A dict from a field of boxes to those with a row for each box, which
            `SanitizeBoundingBoxes` drops with it. All three kinds collate as lists by default.
        geometry: Adds `<image>_original_size` and `<image>_resized_size`, and `<image>_crop`:
            the (top, left, height, width) of the output within the resized image.
        fields: Reads only these.
        collate: For each field whose shape varies, "list", "pad", "concat" or a `Pad`.
        drop_last: Leaves out a last batch that is not full.
        channels_last: The memory format of images, whose shape stays N x C x H x W.
        inexact_jpeg_scaling: Decodes a JPEG at 1/2, 1/4 or 1/8 of its size where the
            first steps shrink it that much. The pixels are then not exactly Pillow's.
        record: Adds `draws`, which holds the random values that each sample's steps used.
        on_error: "replace" delivers a sound sample of the same class in place of a
            damaged one, not `valid`. It warns, and adds the case to the list `errors`.
        prefetch: How many batches are prepared ahead, beyond one for each worker process.
            By default 3, or more if that would leave threads without a sample.
        rank: This process's number in a distributed job. By default the sampler's, else
            that of torch.distributed, else torchrun's variable, at the first batch.
        world_size: The job's number of processes, found likewise. 1 reads everything.
    """

    _output: Output | None = None
    _functions: Functions | None = None
    _is_in_process = False

    @with_hints(_dataloader.REMEDIES)
    def __init__(
        self,
        dataset: Dataset,
        batch_size: int | None = 1,
        *,
        shuffle: bool = False,
        sampler: Sampler | Iterable[int] | None = None,
        batch_sampler: Iterable[Iterable[int]] | None = None,
        per_rank: bool | None = None,
        output: OutputNames | None = None,
        seed: int = 0,
        num_threads: int | None = None,
        device: "str | int | torch.device | None" = None,
        transform: Transform | None = None,
        map_sample: Callable[[dict[str, Any]], Mapping[str, Any]] | None = None,
        map_batch: Callable[[dict[str, Any]], Any] | None = None,
        mode: Modes | None = None,
        masks: Masks | None = None,
        boxes: Boxes | None = None,
        points: Points | None = None,
        follow: Follow | None = None,
        geometry: bool = False,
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
        check_dataset(dataset)
        if batch_sampler is not None and batch_size not in (1, None):
            raise UsageError(
                "a batch sampler decides each batch's size; drop batch_size"
            )
        if _native.SLOW_BUILD:
            warnings.warn(_native.SLOW_BUILD, stacklevel=3)
        self._dataset = dataset if mode is None else dataset.with_mode(mode)
        self._device = device
        self.errors: list[dict[str, Any]] = []
        self._output = None if output is None else Output(output)
        self._order = choose_order(
            dataset,
            sampler=sampler,
            batch_sampler=batch_sampler,
            shuffle=shuffle,
            per_rank=per_rank,
            seed=seed,
        )
        self._ranks = {"rank": rank, "world_size": world_size}
        calls: list[Call] = []
        annotations: dict[str, Any] = {
            "boxes": describe_boxes(boxes),
            "points": describe_points(points),
            "follow": describe_follow(follow),
            "geometry": geometry,
        }
        setting = Setting(
            self._order._sizes() if isinstance(self._order, Buckets) else [],
            [fill for _, fill in describe_masks(masks)],
            has_boxes=bool(boxes),
            is_tracked=any(annotations.values()),
        )
        steps = describe_transform(transform, calls, dataset, setting)
        self._functions = find_functions(
            calls, map_sample=map_sample, map_batch=map_batch
        )
        self._is_in_process = num_threads == 0
        if self._is_in_process and self._functions is None:
            raise UsageError(
                "num_threads=0 runs Python steps in this process, and this loader has none; "
                "pass at least 1, or leave it out"
            )
        self._options: dict[str, Any] = {
            **self._ranks,
            **annotations,
            "batch_size": batch_size if batch_sampler is None else 1,
            "sampler": self._order and self._order._describe(),
            "seed": seed,
            "num_threads": None if self._is_in_process else num_threads,
            "transform": steps,
            "collate_later": map_sample is not None,
            "masks": describe_masks(masks),
            "fields": None if fields is None else as_list(fields),
            "collate": describe_collate(collate),
            "drop_last": drop_last,
            "channels_last": channels_last,
            "inexact_jpeg_scaling": inexact_jpeg_scaling,
            "record": record,
            "on_error": on_error,
            "prefetch": prefetch,
        }
        if self._output and fields is None and not self._has_maps:
            needed = needed_fields(self._dataset, self._output.names, self._options)
            self._options["fields"] = needed
        self._build()
        self._warn_of_options()

    def _build(self) -> None:
        self._deliver = _delivery.for_device(self._device)
        defers = self._deliver.defers_normalize and not self._functions
        options = {**self._options, "defer_normalize": defers}
        self._native = _native.Loader(self._dataset._native, ("Loader", options))
        if self._device is None and "bfloat16" in self._native.dtypes():
            raise UsageError(_delivery.NO_BFLOAT16)
        self._maker = (
            None
            if self._functions is None
            else Maker(
                self._native,
                self._functions,
                _delivery.for_device(None if self._device is None else "cpu"),
                self._output,
                {name: way for name, (way, _) in self._options["collate"]},
                set(self._dataset.fields),
                self._order.size if isinstance(self._order, Tuples) else None,
            )
        )
        if self._output and not self._has_maps:
            drawn = ["draws"] if self._options["record"] else []
            self._output.check(
                [*self._native.names(), "key", *drawn], self._dataset.fields
            )
        takers = self._foreign.epoch_takers if self._foreign else []
        self._watch = EpochWatch(
            takers, functools.partial(_hear, self._native, self._foreign)
        )

    def _warn_of_options(self) -> None:
        for message in self._native.warnings():
            warnings.warn(message, stacklevel=4)
        if (
            self._options["record"]
            and self._output
            and not self._has_maps
            and "draws" not in self._output.names
        ):
            warnings.warn(
                'record has no effect unless output has "draws"', stacklevel=4
            )
        # The ranks may become known only later.
        with contextlib.suppress(UsageError):
            self._find_ranks(stacklevel=5)

    @property
    def _has_maps(self) -> bool:
        """Whether functions may need any part of a batch, and give it any others."""
        functions = self._functions
        return bool(functions and (functions.map_sample or functions.map_batch))

    @property
    def _foreign(self) -> ForeignSampler | None:
        return self._order if isinstance(self._order, ForeignSampler) else None

    @property
    def dataset(self) -> Dataset:
        """The dataset, in the loader's `mode`."""
        return self._dataset

    @property
    def batch_size(self) -> int | None:
        """The samples in one batch of one rank, or None with a batch sampler."""
        is_batched = self._foreign and self._foreign.is_batched
        return None if is_batched else int(self._options["batch_size"])

    def __len__(self) -> int:
        """The number of this rank's batches in an epoch."""
        if (length := self._length()) is None:
            raise TypeError("the loader has no length, since its sampler has none")
        return length

    def _length(self) -> int | None:
        self._find_ranks()
        foreign = self._foreign
        length = foreign.length(self.epoch) if foreign else self._native.positions()
        return None if length is None else self._native.batches_of(length)

    def __bool__(self) -> bool:
        return self._length() != 0

    def __iter__(self) -> Iterator[Any]:
        may_be_unpacked = (
            not (self._output or self._has_maps) and self.stats()["batches"] == 0
        )
        return self._iterate(is_paired(sys._getframe(1)) if may_be_unpacked else None)

    def _iterate(self, was_paired: bool | None) -> Iterator[Any]:
        # A generator, so that nothing is decided before the first batch is asked for.
        met: list[dict[str, Any]] = []
        batches = self._batches(self._begin(met, is_aside=False), met)
        try:
            if was_paired is not None:
                for batch in batches:
                    yield explaining(batch, sys._getframe().f_back, was_paired)
                    del batch
                    break
            yield from batches
        finally:
            # A traceback that is kept would otherwise keep the threads.
            del batches

    def _begin(self, met: list[dict[str, Any]], *, is_aside: bool) -> _Pass:
        ranks, foreign = self._find_ranks(), self._foreign
        if doubt := self._native.rank_warning():
            warnings.warn(doubt, stacklevel=3)
        self._watch.look()
        native = self._native.start(met)
        try:
            if foreign:
                epoch = native.epoch()
                is_copied = native.overlaps() or (is_aside and foreign.can_look())
                if foreign.is_listed:
                    native.visit(foreign.listed(epoch, is_aside=is_copied))
                else:
                    size = self._options["batch_size"]
                    native.follow(
                        foreign.streamed(epoch, ranks, size, is_aside=is_copied)
                    )
                if not is_aside and native.has_strayed():
                    foreign.warn_of_straying(epoch)
            if self._options["drop_last"] and not self:
                warnings.warn(
                    "the epoch is empty: it has too few samples for one full batch on "
                    "every rank; lower batch_size, or leave out drop_last",
                    stacklevel=3,
                )
            if self._maker is None:
                return native
            workers = 0 if self._is_in_process else self._native.threads()
            prefetch = self._options["prefetch"] or _PREFETCH
            return PythonPass(
                native, self._maker, self._deliver, met, workers, prefetch
            )
        finally:
            del native

    def _begin_whole(self) -> tuple[_Pass, Iterator[Any]]:
        """A pass from the epoch's start that moves nothing until a batch is taken."""
        met: list[dict[str, Any]] = []
        native = self._begin(met, is_aside=True)
        native.rewind()
        return native, self._batches(native, met)

    def _batches(self, native: _Pass, met: list[dict[str, Any]]) -> Iterator[Any]:
        try:
            # No name holds a batch, so that the next may have its memory.
            yield from map(functools.partial(self._finish, met), native)
        finally:
            del native

    def _finish(self, met: list[dict[str, Any]], batch: dict[str, Any]) -> Any:
        self.errors.extend(met)
        for error in met:
            warnings.warn(f"a stand-in was delivered: {error['cause']}", stacklevel=4)
        met.clear()
        if self._maker:
            return batch
        if self._output:
            batch = {name: batch[name] for name in self._output.names}
        batch = self._deliver(batch)
        if isinstance(self._order, Tuples):
            batch = _nest_lists(batch, self._order.size)
        return self._output.arrange(batch) if self._output else batch

    def __getitem__(self, _: object) -> NoReturn:
        raise TypeError(
            "a Loader has no items: iterate over it. It takes the place of torch's "
            "DataLoader, so do not wrap it in one"
        )

    def _find_ranks(self, stacklevel: int = 4) -> tuple[int, int]:
        foreign = self._foreign
        found = find_ranks(self._ranks, foreign.ranks if foreign else None)
        self._native.set_ranks(("Loader", found))
        rank, world_size = self._native.ranks()
        if foreign and foreign.doubt and world_size > 1:
            doubt, foreign.doubt = foreign.doubt, None
            warnings.warn(
                f"the indices of {type(foreign.sampler).__name__} are shared out among "
                f"{world_size} ranks, but {doubt}. Pass per_rank=True to give each rank "
                "what its own sampler yields, or per_rank=False to keep this",
                stacklevel=stacklevel,
            )
        return rank, world_size

    def _share_of_positions(self) -> int:
        if (positions := self._native.positions()) is None:
            raise TypeError("an endless sampler has no length")
        members = self._order.size if isinstance(self._order, Tuples) else 1
        return members * -(-positions // self._find_ranks()[1])

    @property
    def sampler(self) -> Any:
        """The sampler, or a view of it that adds `set_epoch`, `len` and iteration."""
        foreign = self._foreign
        if foreign is None:
            if self._order is None:
                return _dataloader.in_order(self)
            return _dataloader.SamplerView(self, self._order)
        given = foreign.sampler
        if foreign.is_batched:
            given = getattr(given, "sampler", range(len(self._dataset)))
        if inspect.isfunction(getattr(type(given), "set_epoch", None)):
            return given
        return _dataloader.ForeignSamplerView(self, given)

    def _first_indices(self, count: int) -> NDArray[Any] | None:
        """Those of the current epoch, if the library does not know them."""
        if self._foreign is None:
            return None
        return self._foreign.look(self.epoch, self._find_ranks()[0], max(count, 0))

    def indices(self, start: int, count: int) -> NDArray[np.int64]:
        """Up to `count` positions of the current epoch's order.

        They are those of all ranks together, or with `per_rank` this rank's.
        """
        if start < 0 or count < 0:
            raise UsageError(
                f"start and count must be 0 or more, not {start} and {count}"
            )
        if (listed := self._first_indices(start + count)) is not None:
            return listed[start:].view(np.int64)
        order = self._order
        indices = self._native.indices(start, count).view(np.int64)
        return indices.reshape(-1, order.size) if isinstance(order, Tuples) else indices

    def explain(self) -> dict[str, float]:
        """Prints the plan of the epoch's first sample, and what Python steps cost.

        Only for that are a few samples read, in this process. Returns, for each image
        field, the share of the stored pixels that is decoded.
        """
        text, shares = self._native.explain(self._first_indices(_EXPLAINED))
        print(text)
        request = self._maker and self._native.first_request(
            _TIMED, self._first_indices(_TIMED)
        )
        if self._maker and request:
            print(self._maker.costs(request))
        return dict(shares)

    def preview(self, path: Path | None = None, *, count: int = 24) -> Preview:
        """A contact sheet of the current epoch's first samples, saved if `path` is given.

        It shows every image output as it is before `Normalize`, with its boxes and
        points, and masks in colour.
        The loader's epoch and state stay as they are.
        """
        indices = self._first_indices(count)
        if self._has_maps:
            warnings.warn(
                "the preview shows the images before map_sample and map_batch",
                stacklevel=2,
            )
        with Randomness("steps").installed():
            preview = Preview(
                self._native.preview(("preview", {"count": count}), indices)
            )
        if path is not None:
            preview.save(path)
        return preview

    def stats(self) -> dict[str, float]:
        """The batches and samples so far, and where the seconds went.

        `waiting` is training's. `planning`, `reading`, `decoding` and `transforming` are
        summed over the threads. With Python steps so are `python`, and its share
        `python: <name>` for each. A dataset at a URL adds `requests`, `bytes`, `retries`,
        `cache_hits` and `cache_bytes`.
        """
        stats = self._native.stats()
        return {**stats, **self._maker.stats()} if self._maker else stats

    @property
    def epoch(self) -> int:
        """The epoch of the pass that is under way, or else of the next one."""
        self._watch.look()
        return self._native.epoch()

    def set_epoch(self, epoch: int) -> None:
        """Makes the next pass this epoch. Setting the current epoch changes nothing."""
        _set_epoch(self._native, epoch)
        if self._foreign:
            self._foreign.history.tell(epoch)

    def state_dict(self) -> dict[str, Any]:
        """What has been consumed, as a few numbers and names."""
        state = self._state()
        if self._native.is_state_in_doubt():
            warnings.warn(
                "several passes over the loader have been open at once, and the state is "
                f"that of epoch {state['epoch']}; delete any iterator that is no longer "
                "used, and evaluate with a loader of its own",
                stacklevel=2,
            )
        _lightning.check_saving(self._length)
        return state

    def _state(self) -> dict[str, Any]:
        self._watch.look()
        if self._foreign and self._foreign.per_rank:
            self._find_ranks()
        state: dict[str, Any] = json.loads(self._native.state())
        return state

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Makes the next pass continue from `state`."""
        if not isinstance(state, Mapping):
            raise UsageError(
                f"a {type(state).__name__} is not a loader's state; pass what "
                "state_dict() gave"
            )
        if self._foreign and self._foreign.per_rank:
            self._find_ranks()
        # Whatever else a checkpoint holds is refused for what it lacks.
        self._native.load_state(json.dumps(dict(state), skipkeys=True, default=repr))
        _lightning.check_loading()
        if self._foreign:
            self._foreign.history.tell(self._native.epoch())

    def __getstate__(self) -> dict[str, Any]:
        places = self._state(), self._native.next_epoch()
        return {
            **vars(self),
            "_native": places,
            "_deliver": None,
            "_watch": None,
            "_maker": None,
        }

    def __setstate__(self, pickled: dict[str, Any]) -> None:
        vars(self).update(pickled)
        self._build()
        state, next_epoch = pickled["_native"]
        self.load_state_dict(state)
        self.set_epoch(next_epoch)

    if TYPE_CHECKING:
        batch_sampler: Any
    else:  # These would make every name a valid attribute.

        def __getattr__(self, name: str) -> object:
            # Not properties, which would keep a subclass from having such attributes.
            if name in _dataloader.OPTIONS:
                return _dataloader.OPTIONS[name][0]
            if name == "batch_sampler":
                foreign = self._foreign
                given = foreign.sampler if foreign and foreign.is_batched else None
                return _dataloader.BatchSamplerView(self, given)
            if name == "drop_last":
                return self._options[name]
            if name == "num_threads":
                self._find_ranks()
                return 0 if self._is_in_process else self._native.threads()
            raise AttributeError(f"{type(self).__name__} has no attribute {name!r}")

        def __setattr__(self, name: str, value: object) -> None:
            # A subclass may well have a use of its own for an option's name.
            is_fixed = name in _FIXED or name in _dataloader.OPTIONS
            replaces_method = callable(value) and name in vars(Loader)
            if is_fixed and type(self) is Loader and not replaces_method:
                way = _dataloader.REMEDIES.get(name, "make another Loader")
                way = "call set_epoch" if name == "epoch" else way
                raise AttributeError(f"setting {name} would have no effect; {way}")
            super().__setattr__(name, value)

    def __repr__(self) -> str:
        size = f" of {self.batch_size}" if self.batch_size else ""
        return f"<Loader: batches{size} from {self.dataset!r}>"


def _nest_lists(batch: dict[str, Any], size: int) -> dict[str, Any]:
    for name, part in batch.items():
        if isinstance(part, list):
            batch[name] = [part[at : at + size] for at in range(0, len(part), size)]
    return batch


def _set_epoch(native: _native.Loader, epoch: int) -> None:
    native.set_epoch(("set_epoch", {"epoch": epoch}))


def _hear(native: _native.Loader, foreign: Any, epoch: int | None) -> None:
    """Follows a call of `set_epoch` on the user's sampler, which then needs no other."""
    if epoch is not None:
        _set_epoch(native, epoch)
    foreign.history.told = native.next_epoch()


_FIXED = {
    *inspect.signature(Loader).parameters,
    *(name for name in vars(Loader) if not name.startswith("_")),
}
