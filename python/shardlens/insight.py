"""Duplicates and statistics, as the command reports them."""

import json
from typing import Any

from . import _native
from .dataset import Dataset
from .packing import Path


def duplicates(*datasets: Dataset | Path, field: str | None = None) -> dict[str, Any]:
    """Groups the samples that have the same stored bytes, within and across datasets.

    All fields are compared together, unless `field` names one. No payload is read.
    """
    natives = [_open(dataset) for dataset in datasets]
    found: dict[str, Any] = json.loads(
        _native.duplicates(natives, ("duplicates", {"field": field}))
    )
    return found


def stats(
    dataset: Dataset | Path,
    *,
    samples: int | None = None,
    num_threads: int | None = None,
) -> dict[str, Any]:
    """Counts classes and shapes, and finds each image channel's mean and deviation.

    With `samples`, the pixels of only so many evenly spread samples are read.
    """
    options = {"samples": samples, "num_threads": num_threads}
    report: dict[str, Any] = json.loads(
        _native.stats(_open(dataset), ("stats", options))
    )
    return report


def _open(dataset: Dataset | Path) -> _native.Dataset:
    return (dataset if isinstance(dataset, Dataset) else Dataset(dataset))._native
