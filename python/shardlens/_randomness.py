"""Keeping a user's sampler from depending on the global generators, or moving them."""

import contextlib
import hashlib
import os
import pickle
import random
import sys
import threading
from collections.abc import Iterator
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
