"""A loader's arguments, checked against each other and put as the library takes them."""

import re
import reprlib
from collections.abc import Mapping, Sequence
from typing import Any

from ._arguments import as_list
from ._calls import Call
from ._collation import Pad
from ._dataloader import REMEDIES
from ._dataset import Dataset
from ._foreign import ForeignSampler
from ._maker import Functions
from ._samplers import Sampler, Shuffle
from .errors import UsageError
from .transforms._foreign import Converter
from .transforms._setting import Setting
from .transforms._step import Steps, described

Masks = str | Sequence[str] | Mapping[str, int]
Transform = Steps | Mapping[Any, Steps]
# What a field's name is followed by in those of the parts that come with it.
_COMPANION = re.compile(
    "(_visible)?(_mask|_offsets)?$|_(crop|original_size|resized_size)$"
)


def check_dataset(dataset: object) -> None:
    if not isinstance(dataset, Dataset):
        raise UsageError(
            f"Loader needs a shardlens.Dataset, not a {type(dataset).__name__}; open "
            "one with Dataset(path), and narrow it with its where, subset or split"
        )
    for method in ("__getitem__", "__getitems__"):
        if getattr(type(dataset), method) is not getattr(Dataset, method):
            raise UsageError(
                f"{type(dataset).__name__} has its own {method}, which the loader does not "
                "call; pass a plain Dataset, and that code as map_sample="
            )


def choose_order(
    dataset: Dataset,
    *,
    sampler: Any,
    batch_sampler: Any,
    shuffle: bool,
    per_rank: bool | None,
    seed: int,
) -> Sampler | ForeignSampler | None:
    if shuffle not in (True, False, None):
        raise UsageError(
            f"shuffle cannot be {shuffle!r}; give True or False, or sampler="
        )
    if per_rank not in (True, False, None):
        raise UsageError(f"per_rank cannot be {per_rank!r}; give True or False")
    is_batched = batch_sampler is not None
    if is_batched and sampler is not None:
        raise UsageError("a batch sampler decides the order; drop sampler=")
    given = batch_sampler if is_batched else sampler
    if shuffle and given is not None:
        raise UsageError("a sampler decides the order; drop shuffle=True")
    if is_batched and isinstance(given, Sampler):
        raise UsageError(
            f"{type(given).__name__} gives no batches; pass it as sampler="
        )
    if given is not None and not isinstance(given, Sampler):
        per_rank = None if per_rank is None else bool(per_rank)
        return ForeignSampler(
            given, seed, len(dataset), per_rank=per_rank, is_batched=is_batched
        )
    if per_rank:
        raise UsageError(
            "per_rank is for a sampler of your own that yields one rank's share, and "
            "shardlens shares out its own orders; drop it. If the dataset is this "
            "rank's alone, pass world_size=1 and a seed for each rank"
        )
    return Shuffle() if shuffle else given


def needed_fields(
    dataset: Dataset, wanted: list[str], options: dict[str, Any]
) -> list[str]:
    """The fields that some parts of a batch come from, and those that options name."""
    fields = dataset.fields
    options_of_fields = ("masks", "collate", "boxes", "points")
    named = {name for option in options_of_fields for name, _ in options[option]}
    named.update(name for _, names in options["follow"] for name in names)
    named.update(name for names, _ in options["transform"] for name in as_list(names))
    for name in {*wanted} - {*dataset.columns, "key", "index", "valid", "draws"}:
        field = _COMPANION.sub("", name)
        named.add(field if name not in fields and field in fields else name)
    needed = named & fields.keys()
    has_plain_steps = any(steps and not names for names, steps in options["transform"])
    needs_image = options["boxes"] or options["points"]
    if needs_image or (has_plain_steps and (needed != named or not needed)):
        # They are for the one image, or else for the one field, and may give a branch.
        images = {name for name, kind in fields.items() if kind == "image"}
        needed |= set() if needed & images else images or set(fields)
    return [name for name in fields if name in needed]


def describe_transform(
    transform: Transform | None, calls: list[Call], dataset: Dataset, setting: Setting
) -> list[Any]:
    """Adds the steps that run in Python to `calls`."""
    if transform is None:
        return []
    by_field = transform if isinstance(transform, Mapping) else {(): transform}
    entries = [
        ([names] if isinstance(names, str) else names, steps)
        for names, steps in by_field.items()
    ]
    kinds, lists = dataset.fields, []
    image_counts = [
        sum(kinds.get(str(name)) == "image" for name in as_list(names) or kinds)
        for names, _ in entries
    ]
    is_aligned = bool(setting.mask_fills) or setting.is_tracked or sum(image_counts) > 1
    for (names, steps), images in zip(entries, image_counts, strict=True):
        is_alone = len(as_list(names)) == 1 and not (images and setting.is_tracked)
        converter = Converter(
            calls, setting, images > 0, is_alone=is_alone, is_aligned=is_aligned
        )
        lists.append((names, described(converter.convert(steps))))
    return lists


def find_functions(steps: list[Call], **maps: Any) -> Functions | None:
    for name, function in maps.items():
        if function is not None and not callable(function):
            raise UsageError(
                f"{name} cannot be {reprlib.repr(function)}; give a function of a dict"
            )
    calls = {name: None if it is None else Call(it, name) for name, it in maps.items()}
    return Functions(steps, **calls) if steps or any(calls.values()) else None


def describe_masks(masks: Masks | None) -> list[tuple[str, int]]:
    if isinstance(masks, Mapping | None):
        return list((masks or {}).items())
    return [(name, 0) for name in as_list(masks)]


def describe_collate(collate: Mapping[str, str | Pad] | None) -> list[Any]:
    if callable(collate):
        raise UsageError(f"collate takes no function; {REMEDIES['collate_fn']}")
    if not isinstance(collate, Mapping | None):
        raise UsageError(f'collate names its fields, as in {{"image": {collate!r}}}')
    ways = {
        name: Pad() if way == "pad" else way for name, way in (collate or {}).items()
    }
    return [
        (name, way._describe() if isinstance(way, Pad) else (str(way), {}))
        for name, way in ways.items()
    ]
