"""Packing and verifying, as the command does them."""

import json
import os
from collections.abc import Iterable
from typing import Any

from . import _native

Path = str | os.PathLike[str]


def pack(
    source: Path | Iterable[Path],
    out: Path,
    *,
    overwrite: bool = False,
    skip_bad: bool = False,
    shard_size: int | None = None,
    num_threads: int | None = None,
) -> dict[str, Any]:
    """Packs one or more folders into the dataset `out`, and returns the report.

    The options are those of `shardlens pack`. Bad files raise `DataError`, which names
    them all, and nothing is published unless `skip_bad` is set.
    """
    options = dict(locals())
    options["source"] = (
        [source] if isinstance(source, str | os.PathLike) else list(source)
    )
    report: dict[str, Any] = json.loads(_native.pack(("pack", options)))
    return report


def verify(path: Path, *, num_threads: int | None = None) -> dict[str, Any]:
    """Checks every byte. The result has `ok`, `samples` and the list of `problems`."""
    options = {"path": path, "num_threads": num_threads}
    result: dict[str, Any] = json.loads(_native.verify(("verify", options)))
    return result
