"""Packing and merging, as the command does them."""

import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypedDict

from typing_extensions import Unpack

from . import _native
from ._arguments import Names, Path, as_list, as_path, as_paths, dtype_name, pairs
from ._hints import check_keywords
from ._tables import Table, TableOptions, describe_table
from .errors import UsageError

_KEYWORDS = {
    "num_workers": "it is called num_threads",
    "field": "it is called fields",
    "threads": "it is called num_threads",
    "transform": "steps run in the Loader; max_side shrinks what is stored",
}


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
    cast: object
    shape: Mapping[str, Sequence[int]] | None
    squeeze: Names | None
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


def check_options(options: Storage, kind: type) -> None:
    check_keywords(options, kind.__annotations__, _KEYWORDS)


def describe_storage(storage: Storage) -> dict[str, Any]:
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
        "shape": [
            (name, as_list(it)) for name, it in pairs("shape", storage.get("shape"))
        ],
        "squeeze": as_list(storage.get("squeeze") or []),
        "compress": as_list(storage.get("compress") or []),
        "pool": pairs("pool", storage.get("pool")),
        "pool_only": storage.get("pool_only", False),
        "token_first": as_list(storage.get("token_first") or []),
        "ids": [
            (column, [str(name) for name in as_list(names)])
            for column, names in ids.items()
            if names is not None
        ],
    }


class Source(Storage, TableOptions, total=False):
    """The options that say how a source is read, and those of `Storage` and of a table.

    `fields` maps each field's name to the pattern of its files, or to several.
    """

    pattern: Names
    fields: Mapping[str, Names] | None
    layout: str | None
    json_columns: Names | None
    optional: Names
    name: str | None
    subset: str | None
    upright: bool
    root: Path | None
    labels: Table | None
    on: str | None


def describe_source(
    source: Path | Iterable[Path], options: Source, num_threads: int | None
) -> dict[str, Any]:
    check_options(options, Source)
    given: dict[str, Any] = {name: options.get(name) for name in Source.__annotations__}
    table = (
        None
        if isinstance(given["labels"], str) and not given["labels"]
        else given["labels"]
    )
    if table is None and given["on"]:
        raise UsageError("on describes a table; pass labels too")
    has_table = table is not None or any(
        given[name] not in (None, {}) for name in TableOptions.__annotations__
    )
    return {
        **given,
        **describe_storage(options),
        "root": given["root"] and as_path(given["root"]),
        "labels": describe_table(table, given["on"], options) if has_table else None,
        "fields": [
            (name, pattern)
            for name, patterns in pairs("fields", given["fields"])
            for pattern in as_list(patterns)
        ],
        "json_columns": as_list(given["json_columns"] or []),
        "source": as_paths(source),
        "pattern": as_list(given["pattern"] or []),
        "optional": as_list(given["optional"] or []),
        "num_threads": num_threads,
    }


def pack(
    source: Path | Iterable[Path],
    out: Path,
    *,
    skip_bad: bool = False,
    append: bool = False,
    part: tuple[int, int] | None = None,
    dry_run: bool = False,
    num_threads: int | None = None,
    **options: Unpack[Source],
) -> dict[str, Any]:
    """Packs folders, archives or lists into the dataset `out`, and returns the report.

    The options are those of `shardlens pack`; `part` is (index, count). Bad files raise
    `BadFilesError`, which names them all, and nothing is published unless `skip_bad` is set.
    Running a pack again continues from its finished shards.
    """
    described = describe_source(source, options, num_threads)
    described.update(
        out=as_path(out), skip_bad=skip_bad, append=append, part=part, dry_run=dry_run
    )
    report: dict[str, Any] = json.loads(_native.pack(("pack", described)))
    return report


def merge(
    datasets: Iterable[Path], out: Path, *, overwrite: bool = False
) -> dict[str, Any]:
    """Joins datasets, or the parts of one pack, without rewriting their samples."""
    options = {
        "datasets": as_paths(datasets),
        "out": as_path(out),
        "overwrite": overwrite,
    }
    report: dict[str, Any] = json.loads(_native.merge(("merge", options)))
    return report
