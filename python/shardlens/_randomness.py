"""Keeping a user's sampler from depending on, or disturbing, anything around it."""

import contextlib
import copy
import hashlib
import os
import pickle
import random
import sys
import threading
from collections import deque
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

# One thread at a time reads samplers. A forked child must not wait for its parent's.
_LOCK = threading.RLock()
os.register_at_fork(after_in_child=lambda: globals().update(_LOCK=threading.RLock()))


def exclusively() -> contextlib.AbstractContextManager[Any]:
    return _LOCK


class Randomness:
    """While it is installed, the global generators go on from where it last left them.

    They start from a seed that `name` decides, as does `own`, a sampler's generator.
    """

    def __init__(self, name: str, own: Any = None) -> None:
        self._generators = []
        if torch := sys.modules.get("torch"):
            own = [own] if isinstance(own, torch.Generator) else []
            self._generators = [torch.default_generator, *own]

        seed = int.from_bytes(hashlib.sha256(name.encode()).digest()[:4], "little")
        with _LOCK:
            self._aside = self._states()
            random.seed(seed)
            np.random.seed(seed)
            for generator in self._generators:
                generator.manual_seed(seed)
            self._swap()
        self._start = self._aside

    def _states(self) -> tuple[Any, ...]:
        of_torch = [generator.get_state() for generator in self._generators]
        return random.getstate(), np.random.get_state(), of_torch

    def _swap(self) -> None:
        (of_python, of_numpy, of_torch), self._aside = self._aside, self._states()
        random.setstate(of_python)
        np.random.set_state(of_numpy)
        for generator, state in zip(self._generators, of_torch, strict=True):
            generator.set_state(state)

    @contextlib.contextmanager
    def installed(self) -> Iterator[None]:
        with _LOCK:
            self._swap()
            try:
                yield
            finally:
                self._swap()

    def was_used(self) -> bool:
        start, now = (
            pickle.dumps((*others, [state.tolist() for state in of_torch]))
            for *others, of_torch in (self._start, self._aside)
        )
        return start != now


def twin_of(sampler: Any) -> Any | None:
    """A copy that can be iterated without moving the sampler, if one can be made.

    It has its own counters, generators, lists and inner samplers, and shares what a deep
    copy must not reach, such as a dataset or a model.
    """
    try:
        return _copy_attributes(sampler, {})
    except (TypeError, copy.Error, pickle.PicklingError):
        return None


def _copy_attributes(original: Any, copies: dict[int, Any]) -> Any:
    twin = copies[id(original)] = copy.copy(original)
    if twin is original:
        raise TypeError("it is its own copy")
    for name, value in getattr(original, "__dict__", {}).items():
        vars(twin)[name] = _copy(value, copies)
    return twin


def _copy(value: Any, copies: dict[int, Any]) -> Any:
    if id(value) in copies or not _may_move(value):
        return copies.get(id(value), value)
    twin: Any
    if _is_generator(value) or isinstance(value, np.ndarray):
        twin = copy.deepcopy(value)
    elif not isinstance(value, list | dict | set | deque):
        return _copy_attributes(value, copies)
    else:
        twin = copies[id(value)] = copy.copy(value)
        if isinstance(value, dict):
            twin.update({key: _copy(item, copies) for key, item in value.items()})
        elif isinstance(value, list) and value and _may_move(value[0]):
            twin[:] = [_copy(item, copies) for item in value]
    copies[id(value)] = twin
    return twin


def _is_generator(value: Any) -> bool:
    torch = sys.modules.get("torch")
    kinds = random.Random, np.random.Generator, np.random.RandomState
    return isinstance(value, (*kinds, torch.Generator) if torch else kinds)


def _may_move(value: Any) -> bool:
    """Whether iterating over a sampler commonly changes such an attribute."""
    if isinstance(value, np.ndarray):
        return value.ndim == 1 and value.dtype.kind in "iu" and value.flags.writeable
    is_sampler = isinstance(value, Iterable) and not hasattr(value, "__getitem__")
    return (
        isinstance(value, list | dict | set | deque | Iterator)
        or (is_sampler and hasattr(value, "__dict__"))
        or _is_generator(value)
    )
