"""Copies of a user's sampler that can be read without moving it."""

import copy
import pickle
import random
import sys
import types
from collections import deque
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np


def twin_of(sampler: Any) -> Any | None:
    """None if there can be no such copy, as of a generator.

    It has its own counters, generators, lists and inner samplers, and shares what a deep
    copy must not reach, such as a dataset or a model.
    """
    try:
        return _copy_object(sampler, {})
    except (TypeError, copy.Error, pickle.PicklingError):
        return None


def _attributes(value: Any) -> dict[str, Any]:
    """Those of its dict and of its slots. `__getattr__` is not asked."""
    found = dict(vars(value)) if type(value).__dictoffset__ else {}
    for base in type(value).__mro__:
        for name in vars(base) if "__slots__" in vars(base) else ():
            slot = vars(base)[name]
            if isinstance(slot, types.MemberDescriptorType) and hasattr(value, name):
                found[name] = slot.__get__(value)
    return found


def _copy_object(original: Any, copies: dict[int, Any]) -> Any:
    attributes = _attributes(original)
    if isinstance(original, Iterator) and not attributes:
        return copy.deepcopy(original)
    # An empty copy of one that forwards its attributes would ask itself for them forever.
    forwards = hasattr(type(original), "__getattr__")
    twin = object.__new__(type(original)) if forwards else copy.copy(original)
    if twin is original:
        raise TypeError("it is its own copy")
    copies[id(original)] = twin
    for name, value in attributes.items():
        object.__setattr__(twin, name, _copy(value, copies))
    return twin


def _copy(value: Any, copies: dict[int, Any]) -> Any:
    if id(value) in copies or not _may_move(value):
        return copies.get(id(value), value)
    twin: Any
    if _is_generator(value) or hasattr(value, "dtype"):
        twin = copy.deepcopy(value)
    elif isinstance(value, tuple):
        twin = tuple(_copy(item, copies) for item in value)
    elif not isinstance(value, list | dict | set | deque):
        twin = _copy_object(value, copies)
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
    if isinstance(value, int | float | str | type | types.ModuleType | None):
        return False
    if isinstance(value, list | dict | set | deque | Iterator) or _is_generator(value):
        return True
    if isinstance(value, tuple):
        return type(value) is tuple and bool(value) and _may_move(value[0])
    torch = sys.modules.get("torch")
    if isinstance(value, (np.ndarray, torch.Tensor) if torch else np.ndarray):
        # Indices, or a row of them for each batch.
        are_indices = str(value.dtype).endswith(("int32", "int64")) and value.ndim <= 2
        return are_indices and not isinstance(value, np.memmap)
    attributes = _attributes(value)
    if hasattr(type(value), "__getitem__"):
        # Lightning's and Catalyst's wrappers make a dataset of the sampler.
        return not attributes.keys().isdisjoint({"sampler", "_sampler"})
    return isinstance(value, Iterable) and bool(attributes)
