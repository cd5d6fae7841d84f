"""Collating what functions return, as torch's `DataLoader` does. Arrays are the library's."""

from collections.abc import Mapping, Sequence
from numbers import Number
from typing import Any

import numpy as np

from . import _native
from ._delivery import Delivery
from ._values import Item, Returned, as_numbers, as_tensor
from .errors import UsageError


def _is_number(value: object) -> bool:
    return isinstance(value, Number | np.bool_)


class Joiner:
    """Joins the values of one batch, whose samples have these `keys`."""

    def __init__(
        self,
        native: _native.Loader,
        host: Delivery,
        ways: Mapping[str, str],
        keys: list[str],
        tuple_size: int | None,
    ) -> None:
        self._native, self._host, self._ways = native, host, ways
        self._keys, self._tuple_size = keys, tuple_size

    def value(self, item: Item) -> Any:
        """One sample's value, as a batch would hold it."""
        kind, value = item
        if kind == "list":
            return [*map(self.value, value)]
        if kind in ("plain", "returned"):
            return value.value if kind == "returned" else value
        array = (
            np.ascontiguousarray(np.moveaxis(value, 2, 0)) if kind == "image" else value
        )
        return as_tensor(kind, array) if self._host.gives_tensors else array

    def rows(self, part: Any) -> Sequence[Any]:
        """A part that the library gave, as one value for each sample."""
        if not isinstance(part, _native.Buffer):
            return [*map(self.value, part)] if isinstance(part, tuple) else part
        array = self._host.convert(part)
        array = array.reshape(
            len(self._keys), *array.shape[2 if self._tuple_size else 1 :]
        )
        return array.tolist() if array.ndim == 1 else list(array)

    def finish(self, name: str, part: Any) -> dict[str, Any]:
        """A part that the library gave, as the loop gets it, with its mask or offsets."""
        if isinstance(part, tuple):
            return self._join_others(name, [*map(self.value, part)])
        part = self._host.convert(part) if isinstance(part, _native.Buffer) else part
        return {name: self._nested(part) if isinstance(part, list) else part}

    def join(
        self, name: str, values: list[Any], dtype: str | None = None
    ) -> dict[str, Any]:
        """Numbers keep the `dtype` that they came with, if they are still of its kind."""
        if all(map(_is_number, values)):
            return {name: self._numbers(values, dtype)}
        parts = self._native.collate(name, [*map(Returned, values)], self._keys)
        return {
            own: it
            for name, part in parts.items()
            for own, it in self.finish(name, part).items()
        }

    def _numbers(self, values: list[Any], dtype: str | None = None) -> Any:
        array = np.asarray(values)
        if dtype and np.dtype(dtype).kind == array.dtype.kind:
            array = array.astype(dtype)
        return self._stacked(array)

    def _stacked(self, array: Any) -> Any:
        if self._tuple_size:
            array = array.reshape(-1, self._tuple_size, *array.shape[1:])
        found = self._host.gives_tensors and as_numbers(array)
        return as_tensor("", array.view(found[0])) if found else array

    def _nested(self, values: list[Any]) -> list[Any]:
        size = self._tuple_size
        return (
            [values[at : at + size] for at in range(0, len(values), size)]
            if size
            else values
        )

    def _join_others(self, name: str, values: list[Any]) -> dict[str, Any]:
        first, way = (
            values[0],
            self._ways.get(name, "list" if name == "draws" else "stack"),
        )
        if way == "list":
            return {name: self._nested(values)}
        if all(map(_is_number, values)):
            return {name: self._numbers(values)}
        if isinstance(first, Mapping):
            self.check_alike(name, values, Mapping, lambda it: sorted(map(repr, it)))
            joined = {key: self.join(name, [it[key] for it in values]) for key in first}
            return {
                own: {key: it[own] for key, it in joined.items() if own in it}
                for own in _names(joined.values(), name)
            }
        if isinstance(first, list | tuple):
            if way != "stack" and all(_is_number(one) for it in values for one in it):
                dtype = np.asarray([one for it in values for one in it] or [0]).dtype
                return self.join(name, [np.asarray(it, dtype) for it in values])
            self.check_alike(name, values, list | tuple, len)
            places = [self.join(name, list(it)) for it in zip(*values, strict=True)]
            make = getattr(type(first), "_make", list)  # A named tuple stays one.
            return {
                own: make(it.get(own) for it in places) for own in _names(places, name)
            }
        if all(arrays := [*map(as_numbers, values)]):
            self.check_alike(name, values, object, lambda it: tuple(it.shape))
            return {name: self._stacked(np.stack([it[1] for it in arrays if it]))}
        return {name: self._nested(values)}

    def check_alike(self, name: str, values: list[Any], kind: Any, form: Any) -> None:
        def shown(value: Any) -> str:
            return f"a {type(value).__name__}" + (
                f" of {form(value)}" if isinstance(value, kind) else ""
            )

        first = form(values[0])
        for key, value in zip(self._keys, values, strict=True):
            if not isinstance(value, kind) or form(value) != first:
                raise UsageError(
                    f"sample {key!r}: {name} came out as {shown(value)}, and for sample "
                    f"{self._keys[0]!r} as {shown(values[0])}, so they do not join; return "
                    "the same form for every sample"
                )


def _names(joined: Any, name: str) -> list[str]:
    return list({name: None} | {own: None for parts in joined for own in parts})
