"""Packing and verifying, as the command does them."""

import json
import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypedDict

from typing_extensions import Unpack

from . import _native
from ._arguments import as_list, dtype_name, pairs
from .errors import UsageError

Path = str | os.PathLike[str]
Names = str | Iterable[str]


class Storage(TypedDict, total=False):
    """The options that `pack` and `Writer` share. They are those of `shardlens pack`.

    `max_side` and `jpeg_quality` are LOSSY. They and `codec` take one value, or a dict
    from field to value.
    """

    overwrite: bool
    shard_size: int | None
    codec: str | Mapping[str, str] | None
    max_side: int | Mapping[str, int] | None
    jpeg_quality: int | Mapping[str, int] | None
    allow_truncated: bool
    apply_exif: bool
    cast: Any
    shape: Mapping[str, Sequence[int]] | None
    compress: Names | None
    pool: Mapping[str, int] | None
    pool_only: bool
    token_first: Names | None
    mags: Iterable[str | float] | None
    classes: Iterable[str] | None


def _by_field(option: Any) -> list[Any]:
    if isinstance(option, Mapping):
        return list(option.items())
    return [] if option is None else [(None, option)]


def describe_storage(storage: Storage) -> dict[str, Any]:
    if unknown := storage.keys() - Storage.__annotations__.keys():
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
    ids = {"mag": storage.get("mags"), "label": storage.get("classes")}
    cast = storage.get("cast")
    return {
        "overwrite": storage.get("overwrite", False),
        "shard_size": storage.get("shard_size"),
        "codec": _by_field(storage.get("codec")),
        "max_side": _by_field(storage.get("max_side")),
        "jpeg_quality": _by_field(storage.get("jpeg_quality")),
        "allow_truncated": storage.get("allow_truncated", False),
        "apply_exif": storage.get("apply_exif", False),
        "cast": None if cast is None else dtype_name(cast),
        "shape": [(name, as_list(it)) for name, it in pairs(storage.get("shape"))],
        "compress": as_list(storage.get("compress") or []),
        "pool": pairs(storage.get("pool")),
        "pool_only": storage.get("pool_only", False),
        "token_first": as_list(storage.get("token_first") or []),
        "ids": [
            (column, [str(name) for name in as_list(names)])
            for column, names in ids.items()
            if names is not None
        ],
    }


def pack(
    source: Path | Iterable[Path],
    out: Path,
    *,
    pattern: Names = (),
    optional: Names = (),
    name: str | None = None,
    subset: str | None = None,
    upright: bool = False,
    root: Path | None = None,
    labels: Path | None = None,
    on: str | None = None,
    rename: Mapping[str, str] | None = None,
    types: Mapping[str, str] | None = None,
    sets: Mapping[str, Sequence[str]] | None = None,
    skip_bad: bool = False,
    dry_run: bool = False,
    num_threads: int | None = None,
    **storage: Unpack[Storage],
) -> dict[str, Any]:
    """Packs one or more folders into the dataset `out`, and returns the report.

    The options are those of `shardlens pack`. Bad files raise `DataError`, which names
    them all, and nothing is published unless `skip_bad` is set.
    """
    if labels is None and on:
        raise UsageError("on describes a table; pass labels too")
    if labels is None and (rename or types or sets):
        labels = ""  # They describe the source, which is a list of paths.
    options = {
        "source": as_list(source),
        "out": out,
        "pattern": as_list(pattern or []),
        "optional": as_list(optional or []),
        "name": name,
        "subset": subset,
        "upright": upright,
        "root": root,
        "labels": labels,
        "on": on,
        "rename": pairs(rename),
        "types": pairs(types),
        "sets": pairs(sets),
        "skip_bad": skip_bad,
        "dry_run": dry_run,
        "num_threads": num_threads,
        **describe_storage(storage),
    }
    report: dict[str, Any] = json.loads(_native.pack(("pack", options)))
    return report


def verify(path: Path, *, num_threads: int | None = None) -> dict[str, Any]:
    """Checks every byte. The result has `ok`, `samples` and the list of `problems`."""
    options = {"path": path, "num_threads": num_threads}
    result: dict[str, Any] = json.loads(_native.verify(("verify", options)))
    return result
