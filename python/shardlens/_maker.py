"""Making one batch of a loader that has Python steps, in whichever process."""

import sys
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _native, _parcel
from ._calls import Call, noted
from ._delivery import Delivery
from ._joining import Joiner
from ._output import Output
from ._randomness import Randomness
from .errors import UsageError

_PHASES = ("planning", "reading", "decoding", "transforming")
_TRAFFIC = ("requests", "bytes", "retries", "cache_hits", "cache_bytes")


@dataclass
class Functions:
    """All the Python code of a loader."""

    steps: list[Call]
    map_sample: Call | None
    map_batch: Call | None

    def all(self) -> list[Call]:
        return [it for it in (*self.steps, self.map_sample, self.map_batch) if it]


@dataclass
class Made:
    rest: bytes
    arrays: list[NDArray[np.uint8]]
    replacements: list[dict[str, Any]]


@dataclass
class Maker:
    native: _native.Loader
    functions: Functions
    # Gives the arrays that `map_sample` and `map_batch` take.
    host: Delivery
    output: Output | None
    ways: Mapping[str, str]
    fields: set[str]
    tuple_size: int | None
    # What other processes have spent, and training has waited.
    _elsewhere: dict[str, float] = field(default_factory=lambda: defaultdict(int))

    def add(self, seconds: Mapping[str, float]) -> None:
        for name, it in seconds.items():
            self._elsewhere[name] += it

    def seconds(self) -> dict[str, float]:
        """Where this process has spent its time, and what it has fetched."""
        stats, calls = self.native.stats(), self.functions.all()
        return {
            **{phase: stats[phase] for phase in _PHASES},
            **{count: stats[count] for count in _TRAFFIC if count in stats},
            "python": sum(call.seconds for call in calls),
            **{f"python: {call.name}": call.seconds for call in calls},
        }

    def stats(self) -> dict[str, float]:
        return {
            name: it + self._elsewhere[name]
            for name, it in {"waiting": 0.0, **self.seconds()}.items()
        }

    def make_here(self, request: str) -> Made:
        """The global generators are left as they were."""
        with Randomness("steps").installed():
            return self.make(request)

    def costs(self, request: str) -> str:
        """Makes a batch twice, since a function may set itself up at its first call."""
        start, samples = self.seconds(), len(self.native.seeds(request)[0])
        self.make_here(request)
        before = self.seconds()
        self.make_here(request)
        each = {
            name: 1000 * (it - before[name]) / samples
            for name, it in self.seconds().items()
        }
        self.add({name: start[name] - it for name, it in self.seconds().items()})
        lines = [f"in Python, in milliseconds a sample over the first {samples}"]
        for call in self.functions.all():
            lines.append(
                f"  {call.name:<30} {each[f'python: {call.name}']:.2f}  {call.reason}".rstrip()
            )
        lines.append(
            f"  {'(all that is native)':<30} {sum(each[it] for it in _PHASES):.2f}"
        )
        return "\n".join(lines)

    def make(self, request: str) -> Made:
        had_torch, replacements = "torch" in sys.modules, list[dict[str, Any]]()
        batch = self._batch(request, replacements)
        if not had_torch and "torch" in sys.modules:
            # The function that imported it has drawn from a generator without a seed.
            return self.make(request)
        return Made(*_parcel.pack(batch), replacements)

    def _batch(self, request: str, replacements: list[dict[str, Any]]) -> Any:
        parts = self.native.load(request, replacements)
        keys, (seeds, batch_seed) = parts["key"], self.native.seeds(request)
        joiner = Joiner(self.native, self.host, self.ways, keys, self.tuple_size)
        batch: Any = {}
        if call := self.functions.map_sample:
            batch = self._map_samples(call, parts, seeds, joiner)
        else:
            for name, part in parts.items():
                batch |= joiner.finish(name, part)
        if call := self.functions.map_batch:
            place = f"the batch of the samples {keys[0]!r} to {keys[-1]!r}"
            batch = _run(call, batch, batch_seed, place)
        if not self.output:
            return batch
        if not isinstance(batch, Mapping):
            raise UsageError(
                f"output picks from a dict, and map_batch gave a {type(batch).__name__}; drop one"
            )
        self.output.check(list(batch), ())
        return self.output.arrange(batch)

    def _map_samples(
        self, call: Call, parts: dict[str, Any], seeds: list[int], joiner: Joiner
    ) -> dict[str, Any]:
        rows, samples = {name: joiner.rows(part) for name, part in parts.items()}, []
        for at, (key, seed) in enumerate(zip(parts["key"], seeds, strict=True)):
            sample = _run(
                call,
                {name: it[at] for name, it in rows.items()},
                seed,
                f"sample {key!r}",
            )
            if not isinstance(sample, Mapping):
                raise UsageError(
                    f"sample {key!r}: map_sample gave a {type(sample).__name__}; return a dict, "
                    "and choose the batch's form with output="
                )
            samples.append(sample)
        joiner.check_alike(
            "map_sample", samples, Mapping, lambda it: sorted(map(repr, it))
        )
        if unknown := self.ways.keys() - samples[0].keys() - parts.keys() - self.fields:
            raise UsageError(
                f"collate names {min(unknown)!r}, which map_sample does not give; drop it"
            )
        batch: dict[str, Any] = {}
        for name in samples[0]:
            values, part = [sample[name] for sample in samples], parts.get(name, ())
            is_kept = not isinstance(part, tuple) and all(
                a is b for a, b in zip(values, rows[name], strict=True)
            )
            batch |= (
                joiner.finish(name, part)
                if is_kept
                else joiner.join(name, values, getattr(part, "dtype", None))
            )
        return batch


def _run(call: Call, argument: Any, seed: int, place: str) -> Any:
    try:
        return call.run(lambda: argument, seed)
    except (Exception, SystemExit) as error:
        if (raised := noted(error, f"{place}: {call.name}")) is error:
            raise
        raise raised from error
