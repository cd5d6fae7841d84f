"""Batches for training."""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from . import _delivery, _native
from .collation import Pad
from .dataset import Dataset
from .errors import UsageError
from .samplers import Sampler, Shuffle
from .transforms import Step

Steps = Step | Sequence[Step]
Transform = Steps | Mapping[Any, Steps]


class Loader:
    """Feeds a dataset to training. Each pass over it is the next epoch.

    A batch is a dict of the fields, every column, `key`, `index` and `valid`. It is
    never overwritten while anything refers to it.

    Args:
        shuffle: Short for `sampler=Shuffle()`.
        seed: Decides the order and every augmentation.
        num_threads: By default one a core. It changes no result.
        device: "cpu" or "cuda[:n]" for torch tensors; None for NumPy arrays.
        transform: Steps for the one image field, or a dict from a field to its steps.
            A tuple of fields shares its draws.
        fields: Reads only these.
        collate: For each field whose shape varies, "list", "pad", "concat" or a `Pad`.
        channels_last: The memory format of images, whose shape stays N x C x H x W.
        record: Adds `draws`, which holds what each sample's steps drew.
        prefetch: How many batches are prepared ahead.
    """

    def __init__(
        self,
        dataset: Dataset,
        batch_size: int = 1,
        *,
        shuffle: bool = False,
        sampler: Sampler | None = None,
        seed: int = 0,
        num_threads: int | None = None,
        device: Any = None,
        transform: Transform | None = None,
        fields: Sequence[str] | None = None,
        collate: Mapping[str, str | Pad] | None = None,
        drop_last: bool = False,
        channels_last: bool = False,
        record: bool = False,
        prefetch: int | None = None,
    ) -> None:
        if not isinstance(dataset, Dataset):
            raise UsageError(f"Loader needs a shardlens.Dataset, not {dataset!r}")
        self.dataset = dataset
        self.batch_size = batch_size
        self._deliver = _delivery.for_device(device)
        options = {
            "batch_size": batch_size,
            "sampler": _describe_sampler(sampler, shuffle),
            "seed": seed,
            "num_threads": num_threads,
            "transform": _describe_transform(transform),
            "fields": fields,
            "collate": _describe_collate(collate),
            "drop_last": drop_last,
            "channels_last": channels_last,
            "record": record,
            "prefetch": prefetch,
            "defer_normalize": self._deliver.defers_normalize,
        }
        self._native = _native.Loader(dataset._native, ("Loader", options))
        if device is None and "bfloat16" in self._native.dtypes():
            raise UsageError('NumPy has no bfloat16; pass device="cpu" to get tensors')

    def __len__(self) -> int:
        """The number of batches in an epoch."""
        return len(self._native)

    def __iter__(self) -> Iterator[dict[str, Any]]:
        return map(self._deliver, self._native)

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
        self._native.load_state(json.dumps(dict(state)))


def _describe_sampler(sampler: Sampler | None, shuffle: bool) -> Any:
    if sampler is None:
        return Shuffle()._describe() if shuffle else None
    if shuffle:
        raise UsageError("a sampler decides the order; drop shuffle=True")
    if not isinstance(sampler, Sampler):
        raise UsageError(f"{sampler!r} is not a sampler; use Shuffle or Balanced")
    return sampler._describe()


def _describe_transform(transform: Transform | None) -> list[Any]:
    if transform is None:
        return []
    by_field = transform if isinstance(transform, Mapping) else {(): transform}
    return [
        ([names] if isinstance(names, str) else names, _describe_steps(steps))
        for names, steps in by_field.items()
    ]


def _describe_steps(steps: Steps) -> list[Any]:
    listed = steps if isinstance(steps, Sequence) else [steps]
    for step in listed:
        if not isinstance(step, Step):
            raise UsageError(
                f"{step!r} is not a step; take its equal from shardlens.transforms, or "
                "run Python transforms with torch's DataLoader over the Dataset"
            )
    return [step._describe() for step in listed]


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
