"""Hearing of it when a training loop sets the epoch on a sampler of its own.

Nothing in a sampler has to show that `set_epoch` was called, so the method of its class
is wrapped. Unlike a wrapper on the object, that leaves copies and pickles as they were.
"""

import contextlib
import functools
import inspect
import numbers
import threading
import weakref
from collections.abc import Callable, Iterator, Sequence
from typing import Any, SupportsInt

_WATCHES: "list[weakref.ref[EpochWatch]]" = []
# By each sampler's id: its `epoch` when it was last seen, and whether a loader set that.
_SEEN: dict[int, tuple[int | None, bool]] = {}
_THREAD = threading.local()


class EpochWatch:
    """Calls `choose` with each epoch that anything but a loader gives the samplers.

    It is None for a value that numbers no epoch, such as -1.
    """

    def __init__(
        self, samplers: Sequence[Any], choose: Callable[[int | None], None]
    ) -> None:
        self.samplers, self.choose = samplers, choose
        _WATCHES.append(weakref.ref(self, _WATCHES.remove))
        for sampler in samplers:
            _wrap_set_epoch(sampler)
            if id(sampler) not in _SEEN:
                with contextlib.suppress(TypeError):
                    weakref.finalize(sampler, _SEEN.pop, id(sampler), None)
            epoch = _epoch_of(sampler)
            if _SEEN.get(id(sampler)) != (epoch, True):
                _SEEN[id(sampler)] = epoch, False
                if epoch:
                    choose(epoch)

    def look(self) -> None:
        """Notices an `epoch` that was assigned."""
        for sampler in self.samplers:
            epoch = _epoch_of(sampler)
            if epoch is not None and epoch != _SEEN[id(sampler)][0]:
                _report(sampler, epoch)


def _epoch_of(sampler: Any) -> int | None:
    epoch = getattr(sampler, "epoch", getattr(sampler, "_epoch", None))
    return max(int(epoch), 0) if isinstance(epoch, numbers.Integral) else None


@contextlib.contextmanager
def _silenced() -> Iterator[bool]:
    """Gives whether the calls were silenced already."""
    was_silent, _THREAD.is_silent = getattr(_THREAD, "is_silent", False), True
    try:
        yield was_silent
    finally:
        _THREAD.is_silent = was_silent


@contextlib.contextmanager
def unwatched(samplers: Sequence[Any]) -> Iterator[None]:
    """For a loader's own use of samplers, which must not come back to it."""
    try:
        with _silenced():
            yield
    finally:
        for sampler in samplers:
            if id(sampler) in _SEEN:
                _SEEN[id(sampler)] = _epoch_of(sampler), True


def _report(sampler: Any, epoch: Any) -> None:
    for watch in [reference() for reference in _WATCHES.copy()]:
        if watch and any(it is sampler for it in watch.samplers):
            _SEEN.update({id(it): (_epoch_of(it), False) for it in watch.samplers})
            is_whole = isinstance(epoch, SupportsInt) and 0 <= int(epoch) == epoch
            watch.choose(int(epoch) if is_whole else None)


def _call(method: Any, sampler: Any, values: Any, named: dict[str, Any]) -> Any:
    # An override may pass another number on to its base, or to an inner sampler.
    with _silenced() as was_silent:
        result = method(*values, **named)
    if not was_silent:
        given = inspect.signature(method).bind(*values, **named).arguments
        _report(sampler, values[0] if values else next(iter(given.values()), None))
    return result


def _wrap_set_epoch(sampler: Any) -> None:
    method = inspect.getattr_static(type(sampler), "set_epoch", None)
    if not inspect.isfunction(method) or hasattr(method, "_shardlens_watch"):
        return

    @functools.wraps(method)
    def set_epoch(self: Any, *values: Any, **named: Any) -> Any:
        return _call(method.__get__(self), self, values, named)

    vars(set_epoch)["_shardlens_watch"] = True
    type(sampler).set_epoch = set_epoch
