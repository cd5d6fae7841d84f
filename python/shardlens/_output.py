"""The form in which a loop receives each batch."""

import dis
import functools
import inspect
import reprlib
import sys
from collections.abc import Collection, Iterator, Mapping, Sequence
from types import CodeType, FrameType
from typing import Any

from ._hints import hint
from .errors import UsageError

OutputNames = str | Sequence[str] | Mapping[str, str]
_UNPACKS = "UNPACK_SEQUENCE"


class Output:
    """Picks some parts of a batch, as one value, a tuple or a dict."""

    def __init__(self, form: OutputNames) -> None:
        names: Any = form.values() if isinstance(form, Mapping) else form
        names = [form] if isinstance(form, str) else names
        are_names = isinstance(form, Sequence | Mapping) and all(
            isinstance(name, str) for name in names
        )
        if not are_names or not names:
            raise UsageError(
                f'output cannot be {reprlib.repr(form)}; give names, as in ("image", '
                '"label"), or a dict from new names to them'
            )
        self.names: list[str] = list(names)
        self._keys = list(form) if isinstance(form, Mapping) else None
        self._is_single = isinstance(form, str)

    def check(self, known: Collection[str], fields: Collection[str]) -> None:
        for name in self.names:
            if name not in known:
                ways = dict.fromkeys(fields, "add it to fields, or name its branches")
                way = hint(
                    name, [*known, *fields], ways | {"draws": "pass record=True"}
                )
                raise UsageError(
                    f"output: a batch has no {name!r}, but {', '.join(known)}{way}"
                )

    def arrange(self, batch: Mapping[str, Any]) -> Any:
        parts = tuple(batch[name] for name in self.names)
        if self._keys is not None:
            return dict(zip(self._keys, parts, strict=True))
        return parts[0] if self._is_single else parts


class _Explaining(dict[str, Any]):
    """A batch that names the remedy when it is unpacked."""

    def __iter__(self) -> Iterator[str]:
        caller = sys._getframe(1)
        if dis.opname[caller.f_code.co_code[caller.f_lasti]] == _UNPACKS:
            raise UsageError(
                f"too many values to unpack: a batch is a dict of {', '.join(self)}; "
                'to get a tuple, name its parts, as in Loader(..., output=("image", "label"))'
            )
        return super().__iter__()

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self.items()),)


def is_paired(caller: FrameType) -> bool:
    """Whether the line that a frame is at puts batches into tuples of its own."""
    return _context(caller.f_code, caller.f_lasti)[1]


def explaining(batch: dict[str, Any], taker: Any, was_paired: bool) -> dict[str, Any]:
    """The batch, made to explain itself if the frame that takes it is about to unpack.

    Others get a plain dict, since JAX and torch's pytrees take a subclass for a leaf.
    """
    unpacks = 0
    while taker is not None:
        unpacks, pairs = _context(taker.f_code, taker.f_lasti)
        was_paired |= pairs
        # A progress bar is a generator that only passes the batch on.
        if unpacks or not taker.f_code.co_flags & inspect.CO_GENERATOR:
            break
        taker = taker.f_back
    return _Explaining(batch) if unpacks > was_paired else batch


@functools.lru_cache(maxsize=64)
def _context(code: CodeType, offset: int) -> tuple[int, bool]:
    """How many tuples are unpacked right after an offset, and whether its line pairs."""
    instructions = list(dis.get_instructions(code))
    unpacks = 0
    for following in (it for it in instructions if it.offset > offset):
        unpacks += following.opname == _UNPACKS
        if not following.opname.startswith((_UNPACKS, "STORE_", "EXTENDED_ARG")):
            break
    lines = {
        at: line for start, end, line in code.co_lines() for at in range(start, end)
    }
    words = {
        it.argval
        for it in instructions
        if lines.get(it.offset) == lines.get(offset) and isinstance(it.argval, str)
    }
    return unpacks, not words.isdisjoint({"enumerate", "zip", "zip_longest"})
