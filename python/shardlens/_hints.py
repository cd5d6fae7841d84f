"""Errors for names that are misspelt, or that belong to torch's way of loading."""

import difflib
import functools
import inspect
from collections.abc import Callable, Collection, Iterable, Mapping
from typing import ParamSpec, TypeVar

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")


def hint(name: str, known: Iterable[str], ways: Mapping[str, str]) -> str:
    """What to append to the message about an unknown name."""
    if name in ways:
        return f"; {ways[name]}"
    close = difflib.get_close_matches(name, list(known), n=1)
    return f"; did you mean {close[0]!r}?" if close else ""


def check_keywords(
    given: Iterable[str], known: Collection[str], ways: Mapping[str, str]
) -> None:
    for name in given:
        if name not in known:
            way = hint(name, known, ways) or f"; choose from {', '.join(known)}"
            raise TypeError(f"unexpected keyword argument {name!r}{way}")


def with_hints(
    ways: Mapping[str, str],
) -> Callable[[Callable[_Arguments, _Result]], Callable[_Arguments, _Result]]:
    """Explains a method's unknown keywords, and leaves its signature to type checkers."""

    def decorate(
        method: Callable[_Arguments, _Result],
    ) -> Callable[_Arguments, _Result]:
        known = list(inspect.signature(method).parameters)[1:]

        @functools.wraps(method)
        def checked(*values: _Arguments.args, **named: _Arguments.kwargs) -> _Result:
            check_keywords(named, known, ways)
            return method(*values, **named)

        return checked

    return decorate
