"""Datasets at URLs: their options, and copying to and from them."""

import json
import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from . import _native
from ._arguments import Path, as_absolute, as_path
from .errors import UsageError

Storage = Mapping[str, str | float | Path | None]


def describe_storage(storage: Storage | None) -> list[tuple[str, str]] | None:
    """No message shows a value, which may be a secret."""
    if storage is None:
        return None
    if not isinstance(storage, Mapping):
        raise UsageError('storage is no dict; write it as in {"anonymous": True}')
    given = {str(name): it for name, it in storage.items() if it is not None}
    for name, value in given.items():
        if not isinstance(value, str | int | float | os.PathLike):
            raise UsageError(
                f"the storage option {name} is a {type(value).__name__}; give text, a "
                "number or a bool"
            )
    return [(name, as_path(str(value))) for name, value in given.items()]


def is_url(path: object) -> bool:
    return isinstance(path, str | bytes) and _native.is_url(as_path(path))


@dataclass(repr=False)
class Place:
    """What opens a dataset at a URL. Its repr has no secret."""

    path: str
    verify: str
    io: str
    options: dict[str, Any]

    @classmethod
    def of(
        cls,
        path: Path,
        verify: str,
        io: str,
        cache: Path | None,
        cache_size: int | str | None,
        storage: Storage | None,
    ) -> "Place":
        options = {
            "cache": None if cache is None else as_absolute(cache),
            "cache_size": None if cache_size is None else str(cache_size),
            "storage": describe_storage(storage),
        }
        return cls(
            as_path(path) if is_url(path) else as_absolute(path), verify, io, options
        )

    def open(self) -> _native.Dataset:
        options = "Dataset", self.options
        return _native.Dataset(self.path, self.verify, self.io, options)

    def __repr__(self) -> str:
        return repr(_native.without_secrets(self.path))


def copy(
    source: Path,
    out: Path,
    *,
    storage: Storage | None = None,
    to_storage: Storage | None = None,
    overwrite: bool = False,
    recheck: bool = False,
    num_threads: int | None = None,
) -> dict[str, Any]:
    """Copies a dataset between folders and URLs, checking every byte.

    Shards that `out` has already are left out, so running it again continues a copy.
    `storage` has the options of the URLs, and `to_storage` those of `out` if they differ.
    `recheck` downloads and checks the shards that a URL has already. The report has the
    numbers of shards `copied` and `skipped`, `bytes`, `fingerprint` and `warnings`.
    """
    options = {
        "source": as_path(source),
        "out": as_path(out),
        "storage": describe_storage(storage),
        "to_storage": describe_storage(to_storage),
        "overwrite": overwrite,
        "recheck": recheck,
        "num_threads": num_threads,
    }
    report: dict[str, Any] = json.loads(_native.copy(("copy", options)))
    return report
