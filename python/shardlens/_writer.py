"""Writing samples from memory."""

import functools
import json
import sys
from collections.abc import Mapping
from typing import Any

import numpy as np
from typing_extensions import Self, Unpack

from . import _native
from ._arguments import Path, as_path, pairs
from ._packing import Storage, check_options, describe_storage
from .errors import UsageError

_FIELD_TYPES: dict[str, Any] = {
    "image": bytes | tuple,
    "array": tuple,
    "text": str,
    "bytes": bytes,
}


class Writer:
    """Writes samples as they are made, so that they never exist as files.

    Nothing is published before `close()`, which the end of a `with` block calls unless
    an exception ends it.

    Args:
        fields: States fields as "image" (a file's bytes, or H x W x C pixels), "text",
            "array" or "bytes". Arrays, tensors and bytes need no statement.
        columns: States columns as "category", "set", "integer" or "float". Otherwise a
            column has the type of its first str, list of str, int or float.
    """

    def __init__(
        self,
        out: Path,
        *,
        fields: Mapping[str, str] | None = None,
        columns: Mapping[str, str] | None = None,
        **storage: Unpack[Storage],
    ) -> None:
        check_options(storage, Storage)
        self._fields = dict(pairs("fields", fields))
        for name, kind in self._fields.items():
            if kind not in _FIELD_TYPES:
                choices = ", ".join(_FIELD_TYPES)
                raise UsageError(f"{name!r} cannot be {kind!r}; choose from {choices}")
        options = {
            "out": as_path(out),
            "columns": pairs("columns", columns),
            **describe_storage(storage),
        }
        self._native = _native.Writer(("Writer", options))
        self._report: dict[str, Any] | None = None

    def add(self, key: str | int, /, **values: Any) -> None:
        """Adds a sample. One that is refused leaves the writer as it was."""
        if isinstance(key, Mapping):
            raise UsageError("a sample starts with its key, as in add(key, **sample)")
        fields, columns = [], []
        for name, value in values.items():
            kind = self._fields.get(name)
            given = _convert(value)
            if given is None:
                continue
            if kind is not None and not isinstance(given, _FIELD_TYPES[kind]):
                found = type(value).__name__
                raise UsageError(
                    f"sample {key!r}: {name!r} is {kind}, and got a {found}"
                )
            if kind is not None or isinstance(given, bytes | tuple):
                fields.append((name, kind == "image", given))
            else:
                columns.append((name, given))
        self._native.add(str(key), fields, columns)

    def close(self) -> dict[str, Any]:
        """Publishes the dataset, and returns the report that `pack` would."""
        if self._report is None:
            self._report = json.loads(self._native.finish())
        return self._report

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error: type[BaseException] | None, *_: object) -> None:
        if error is None:
            self.close()
        else:
            self._native.discard()


@functools.cache
def _little_endian(dtype: np.dtype[Any]) -> tuple[np.dtype[Any], str]:
    return dtype.newbyteorder("<"), dtype.name


def _convert(value: Any) -> Any:
    """An array or a tensor as (dtype, shape, bytes), and a collection as a list."""
    if isinstance(value, np.ndarray):
        dtype, name = _little_endian(value.dtype)
        return name, value.shape, value.astype(dtype, copy=False).tobytes()
    if isinstance(value, tuple | set | frozenset):
        return list(value)
    torch = sys.modules.get("torch")
    if torch is None or not isinstance(value, torch.Tensor):
        return value
    if value.dtype == torch.bfloat16:
        return ("bfloat16", *_convert(value.detach().view(torch.int16))[1:])
    return _convert(value.numpy(force=True))
