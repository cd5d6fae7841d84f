"""Random access to a packed dataset."""

import math
import operator
import os
from typing import Any, Literal, SupportsIndex

from numpy.typing import NDArray

from . import _native
from ._arguments import as_list
from .errors import DataError


class Dataset:
    """A packed dataset. It is also a picklable, fork-safe map-style dataset for torch.

    `verify` says when a sample's bytes are held against their checksums: on their first
    read in this process, on every read, or never.
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        verify: Literal["once", "always", "never"] = "once",
    ) -> None:
        self._native = _native.Dataset(path, verify)
        self._path = os.path.abspath(path)
        self._verify = verify
        # The calls that made this view, so that a pickle can make it again.
        self._calls: tuple[tuple[Any, ...], ...] = ()

    def __len__(self) -> int:
        return len(self._native)

    def __getitem__(self, index: SupportsIndex) -> dict[str, Any]:
        """The sample's fields and columns, its `key` and its `index`."""
        return self._native.get(self._position(index))

    def raw(self, index: SupportsIndex, field: str = "image") -> bytes | None:
        """A field's bytes, undecoded: for a JPEG, those of the original file."""
        return self._native.raw(self._position(index), field)

    @property
    def fingerprint(self) -> str:
        """A hash of every stored byte."""
        return self._native.fingerprint()

    @property
    def fields(self) -> dict[str, str]:
        """Each field's name and type."""
        return dict(self._native.fields())

    @property
    def columns(self) -> dict[str, str]:
        """Each column's name and type."""
        return dict(self._native.columns())

    @property
    def classes(self) -> list[str]:
        """The names of the labels, by id."""
        return self._native.classes()

    @property
    def magnifications(self) -> dict[str, float]:
        """The name and the number of each magnification, by id."""
        return dict(self._native.magnifications())

    def counts(self, column: str = "label") -> dict[str, int]:
        """Each category's number of samples, in the order of their ids."""
        return dict(self._native.counts(column))

    def column(self, name: str) -> NDArray[Any]:
        """A whole column, as batches hold it."""
        return self._native.column(name)

    def keys(self) -> list[str]:
        """Every sample's key. No payload is read."""
        return self._native.keys()

    def where(self, **conditions: Any) -> "Dataset":
        """The view of the samples that meet every condition on their columns.

        A condition is a value, None for missing, a collection of those, a `range`, or a
        `slice(low, high)` of numbers that leaves out `high`.
        """
        view = self
        for column, wanted in conditions.items():
            if isinstance(wanted, range | slice) and wanted.step in (None, 1):
                low = -math.inf if wanted.start is None else wanted.start
                high = math.inf if wanted.stop is None else wanted.stop
                view = view._derive("within", column, low, high)
            else:
                view = view._derive("one_of", column, as_list(wanted))
        return view

    def having(self, field: str) -> "Dataset":
        """The view of the samples that have a field."""
        return self._derive("having", field)

    def pivot(self, column: str, on: str, drop_incomplete: bool = False) -> "Dataset":
        """A view with one sample for each value of `on`, and fields like `features_20x`.

        A group that lacks a partner is an error, unless `drop_incomplete` is set.
        """
        return self._derive("pivot", column, on, drop_incomplete)

    def _derive(self, method: str, *arguments: Any) -> "Dataset":
        view = object.__new__(type(self))
        vars(view).update(vars(self))
        view._native = getattr(self._native, method)(*arguments)
        view._calls += ((method, *arguments),)
        return view

    def _position(self, index: SupportsIndex) -> int:
        position, count = operator.index(index), len(self)
        if not -count <= position < count:
            raise IndexError(
                f"index {position} is out of range: the dataset has {count} samples"
            )
        return position % count

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_native": self.fingerprint}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._native = _native.Dataset(self._path, self._verify)
        if self.fingerprint != state["_native"]:
            raise DataError(
                f"{self._path} has been replaced since it was pickled; open it again"
            )
        for method, *arguments in self._calls:
            self._native = getattr(self._native, method)(*arguments)

    def __repr__(self) -> str:
        return (
            f"<Dataset {self._path!r}: {len(self)} samples, "
            f"fields {list(self.fields)}, columns {list(self.columns)}>"
        )
