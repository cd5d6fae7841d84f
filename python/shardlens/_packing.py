"""Packing and merging, as the command does them."""

import json
import warnings
from collections.abc import Iterable
from typing import Any

from typing_extensions import Unpack

from . import _native
from ._arguments import Path, as_path, as_paths
from ._declared import ReadingOptions, StorageOptions, TableOptions
from ._pack_options import check_options, describe_options
from ._tables import Table, describe_table
from .errors import PackWarning, UsageError


class Source(ReadingOptions, StorageOptions, TableOptions, total=False):
    """The options of `shardlens pack`.

    One that the command takes for each field is a dict, and one that it repeats a list.
    """

    labels: Table | None
    on: str | None


def describe_source(
    source: Path | Iterable[Path], options: Source, num_threads: int | None
) -> dict[str, Any]:
    check_options(options, Source)
    table, on = options.get("labels"), options.get("on")
    table = None if isinstance(table, str) and not table else table
    if table is None and on:
        raise UsageError("on describes a table; pass labels too")
    how = describe_options(options, TableOptions).values()
    has_table = table is not None or any(value != [] for value in how)
    return {
        **describe_options(options, ReadingOptions),
        **describe_options(options, StorageOptions),
        "labels": describe_table(table, on, options) if has_table else None,
        "source": as_paths(source),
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

    Running a pack again continues from its finished shards.

    Args:
        source: One path, or several.
        out: A new or empty folder.
        skip_bad: Leaves bad files out. Otherwise they raise `BadFilesError`, which names
            them all, and no dataset is made.
        append: Adds the samples that the dataset at `out` lacks.
        part: (index, count): packs one of so many stretches of the samples, for `merge`.
        dry_run: Reports what would be packed, and writes nothing.
        num_threads: By default one a core. It does not change the bytes.
        **options: The other options of `shardlens pack`, such as `pattern`, `labels`,
            `max_side` and `overwrite`.

    Returns:
        The report, with the number of `samples`, the files `left_out`, and the
            `warnings`, each of which is also given as a `PackWarning`.
    """
    check_options(options, Source, "skip_bad", "append", "part", "dry_run")
    described = describe_source(source, options, num_threads)
    described.update(
        out=as_path(out), skip_bad=skip_bad, append=append, part=part, dry_run=dry_run
    )
    return announced(json.loads(_native.pack(("pack", described))))


def announced(report: dict[str, Any]) -> dict[str, Any]:
    """Gives a report's warnings to the caller's caller."""
    for note in report["warnings"]:
        warnings.warn(note, PackWarning, stacklevel=3)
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
