"""Unpacking, as the command does it."""

import json
from typing import Any

from . import _native
from ._arguments import Names, Path, as_list, as_path
from ._dataset import Dataset, open_dataset
from .errors import DamagedError


def unpack(
    dataset: Dataset | Path,
    out: Path,
    *,
    fields: Names | None = None,
    num_threads: int | None = None,
) -> dict[str, Any]:
    """Writes a dataset or a view as files and a CSV table, and returns the report.

    `out` must be new or empty. If samples are damaged, the rest is written, and then
    `DamagedError` names them all.
    """
    options = {
        "out": as_path(out),
        "fields": as_list(fields or []),
        "num_threads": num_threads,
    }
    report: dict[str, Any] = json.loads(
        _native.unpack(open_dataset(dataset), ("unpack", options))
    )
    if damaged := report["damaged"]:
        summary = f"{len(damaged)} value(s) are damaged, and the rest was written:"
        raise DamagedError("\n  ".join([summary, *damaged]))
    return report
