"""Unpacking, as the command does it."""

import json
from typing import Any

from . import _native
from ._arguments import as_list
from .dataset import Dataset
from .errors import DamagedError
from .packing import Names, Path


def unpack(
    dataset: Dataset | Path,
    out: Path,
    *,
    fields: Names = (),
    num_threads: int | None = None,
) -> dict[str, Any]:
    """Writes a dataset or a view as files and a CSV table, and returns the report.

    `out` must be new or empty. If samples are damaged, the rest is written, and then
    `DamagedError` names them all.
    """
    if not isinstance(dataset, Dataset):
        dataset = Dataset(dataset)
    options = {"out": out, "fields": as_list(fields or []), "num_threads": num_threads}
    report: dict[str, Any] = json.loads(
        _native.unpack(dataset._native, ("unpack", options))
    )
    if damaged := report["damaged"]:
        summary = f"{len(damaged)} value(s) are damaged, and the rest was written:"
        raise DamagedError("\n  ".join([summary, *damaged]))
    return report
