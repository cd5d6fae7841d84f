"""Writing samples from memory."""

import functools
import io
import json
import sys
import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
from typing_extensions import Self, Unpack

from . import _native
from ._arguments import Path, as_path, pairs
from ._declared import StorageOptions
from ._pack_options import check_options, describe_options
from .errors import UsageError

_FIELD_TYPES: dict[str, Any] = {
    "image": bytes | tuple,
    "array": tuple,
    "text": str,
    "bytes": bytes,
}
_WANTED = {
    "image": "a PIL image, an array of pixels, or a file's bytes, as in "
    "Path(name).read_bytes()",
    "array": "a NumPy array or a tensor, as in np.asarray(value)",
    "text": "a str",
    "bytes": "bytes, as in text.encode()",
}


class Writer:
    """Writes samples as they are made, so that they never exist as files.

    Nothing is published before `close()`, which the end of a `with` block calls unless
    an exception ends it. Full shards, and all that was committed, stay for a writer that
    resumes. One that does not sets them aside.

    Args:
        resume: Continues what the folder holds: nothing, unfinished work or a dataset.
        append: The same, except that unfinished work of `overwrite` is set aside.
        part: (index, count), so that `merge` can order the parts and notice a missing
            one. It selects no samples.
        fields: States fields as "image" (a file's bytes, or H x W x C pixels), "text",
            "array" or "bytes". Arrays, tensors, bytes and PIL images need no statement.
        columns: States columns as "category", "set", "integer" or "float". Otherwise a
            column has the type of its first str, list of str, int or float.
    """

    def __init__(
        self,
        out: Path,
        *,
        resume: bool = False,
        append: bool = False,
        part: tuple[int, int] | None = None,
        fields: Mapping[str, str] | None = None,
        columns: Mapping[str, str] | None = None,
        **storage: Unpack[StorageOptions],
    ) -> None:
        check_options(storage, StorageOptions)
        self._fields = dict(pairs("fields", fields))
        for name, kind in self._fields.items():
            if kind not in _FIELD_TYPES:
                choices = ", ".join(_FIELD_TYPES)
                raise UsageError(f"{name!r} cannot be {kind!r}; choose from {choices}")
        options = {
            "out": as_path(out),
            "resume": resume,
            "append": append,
            "part": part,
            "columns": pairs("columns", columns),
            **describe_options(storage, StorageOptions),
        }
        self._native = _native.Writer(("Writer", options))
        self._report: dict[str, Any] | None = None
        self._warned, self._is_first = 0, True
        self._warn()

    def __contains__(self, key: str | int) -> bool:
        """Whether this writer or an earlier one has added the key, or it was removed."""
        return self._native.contains(str(key))

    def add(self, key: str | int, /, **values: Any) -> None:
        """Adds a sample. One that is refused leaves the writer as it was."""
        if isinstance(key, Mapping):
            raise UsageError("a sample starts with its key, as in add(key, **sample)")
        fields, columns = [], []
        for name, value in values.items():
            kind = self._fields.get(name)
            if _is_picture(value):
                kind, value = kind or "image", _pixels(value, kind)
            given = _convert(value)
            if given is None:
                continue
            if kind is not None and not isinstance(given, _FIELD_TYPES[kind]):
                found = type(values[name]).__name__
                raise UsageError(
                    f"sample {key!r}: fields= declares {name!r} as {kind!r}, and its "
                    f"value has the type {found}; give {_WANTED[kind]}"
                )
            if kind is not None or isinstance(given, bytes | tuple):
                fields.append((name, kind == "image", given))
            else:
                columns.append((name, given))
        self._native.add(str(key), fields, columns)
        if self._is_first:
            self._is_first = False
            _check_scalars(fields)
            self._warn()

    def commit(self) -> None:
        """Makes every sample so far survive a crash. It starts no new shard."""
        self._native.commit()

    def _warn(self) -> None:
        for note in self._native.warnings()[self._warned :]:
            self._warned += 1
            warnings.warn(note, stacklevel=3)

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


def _check_scalars(fields: list[tuple[str, bool, Any]]) -> None:
    """Going through a tensor of labels gives arrays without axes, which are fields."""
    for name, _, given in fields:
        if name == "label" and isinstance(given, tuple) and given[1] == ():
            warnings.warn(
                "label is an array or a tensor, and is stored as a field, by which nothing "
                "can select or balance; for a column, give the class's name or label.item()",
                stacklevel=3,
            )


def _is_picture(value: Any) -> bool:
    pillow = sys.modules.get("PIL.Image")
    return pillow is not None and isinstance(value, pillow.Image)


def _pixels(picture: Any, kind: str | None) -> Any:
    """A PIL image as an array, or as a PNG file where that keeps its palette."""
    if kind == "array" or picture.mode in ("L", "LA", "RGB", "RGBA"):
        return np.asarray(picture)
    if picture.mode in ("1", "P"):
        picture.save(file := io.BytesIO(), "PNG", compress_level=0)
        return file.getvalue()
    # Converting wide values would clip them. Those that no image holds are refused.
    is_wide = picture.mode.startswith(("I", "F"))
    return np.asarray(picture if is_wide else picture.convert("RGB"))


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
