"""Duplicates and statistics, as the command reports them."""

import json
from typing import Any

from . import _native
from ._arguments import Path
from ._dataset import Dataset, open_dataset


def duplicates(*datasets: Dataset | Path, field: str | None = None) -> dict[str, Any]:
    """Groups the samples that have the same stored bytes, within and across datasets.

    All fields are compared together, unless `field` names one. No payload is read.
    """
    natives = [open_dataset(dataset) for dataset in datasets]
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
        _native.stats(open_dataset(dataset), ("stats", options))
    )
    return report
