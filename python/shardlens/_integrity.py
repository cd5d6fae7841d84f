"""Verifying and repairing, as the command does them."""

import json
from collections.abc import Iterable
from typing import Any

from typing_extensions import Unpack

from . import _native
from ._arguments import Path, as_path
from ._pack_options import check_options
from ._packing import Source, describe_source
from ._remote import Storage, describe_storage
from .errors import UsageError


def verify(
    path: Path,
    *,
    quick: bool = False,
    decode: bool = False,
    source: Path | Iterable[Path] | None = None,
    expect: str | None = None,
    storage: Storage | None = None,
    num_threads: int | None = None,
    **options: Unpack[Source],
) -> dict[str, Any]:
    """Checks every byte. The result has `ok`, `samples` and the list of `problems`.

    `quick` reads only the tables, and `decode` decodes too. `source` also finds its
    missing, new and changed samples, by the options that the dataset has recorded.
    `expect` is the fingerprint that the dataset must have. `storage` has the options of
    a URL.
    """
    described = _describe(path, source, options, num_threads)
    described.update(
        quick=quick, decode=decode, expect=expect, storage=describe_storage(storage)
    )
    result: dict[str, Any] = json.loads(_native.verify(("verify", described)))
    return result


def repair(
    path: Path,
    *,
    source: Path | Iterable[Path] | None = None,
    drop: bool = False,
    num_threads: int | None = None,
    **options: Unpack[Source],
) -> dict[str, Any]:
    """Rebuilds a lost manifest, and restores damaged samples from `source`.

    `drop` removes what cannot be restored. The result is that of `verify` afterwards,
    with `restored`, `rebuilt` and `dropped`.
    """
    described = {**_describe(path, source, options, num_threads), "drop": drop}
    result: dict[str, Any] = json.loads(_native.repair(("repair", described)))
    return result


def _describe(
    path: Path, source: Any, options: Source, num_threads: int | None
) -> dict[str, Any]:
    check_options(options, Source)
    if source is None and options:
        raise UsageError(
            f"{min(options)} describes a source; pass source too, or drop it"
        )
    pack = (
        None
        if source is None
        else ("source", describe_source(source, options, num_threads))
    )
    return {"path": as_path(path), "source": pack, "num_threads": num_threads}
