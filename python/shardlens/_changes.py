"""Removing samples, as the command does it."""

import json
from collections.abc import Iterable, Mapping
from typing import Any

from . import _native
from ._arguments import Path, as_list, as_path, pairs
from ._conditions import describe_conditions
from ._dataset import Dataset


def remove(
    path: Path,
    *,
    where: Mapping[str, Any] | None = None,
    keys: str | Iterable[str | int] | None = None,
    dry_run: bool = False,
) -> dict[str, Any]:
    """Removes for good the samples that meet `where`, and have one of `keys`.

    The conditions are those of `Dataset.where`. The report has the `removed` keys, the
    `erased` names, the `purged` files, and `warnings` about checkpoints and copies.
    """
    options = {
        "path": as_path(path),
        "keys": None if keys is None else [str(key) for key in as_list(keys)],
        "dry_run": dry_run,
    }
    _native.refuse_url(as_path(path))
    conditions = describe_conditions(dict(pairs("where", where)), Dataset(path).columns)
    report: dict[str, Any] = json.loads(_native.remove(conditions, ("remove", options)))
    return report
