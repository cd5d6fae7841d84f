"""Runs a contest: one long-lived worker for each contender, timed in turns."""

import json
import os
import shutil
import signal
import statistics
import subprocess
import sys
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from typing import Any

from benches import ROOT, earlier
from benches.recipe import THREADS, BenchmarkError, Contender, Contest
from benches.worker import Timing

# As after `pip install`, a timed command does not compile its imports anew.
BYTECODE = {
    "PYTHONDONTWRITEBYTECODE": "",
    "PYTHONPYCACHEPREFIX": str(ROOT / "build/bytecode"),
}
PEER_PYTHON = ROOT / ".venv-peers/bin/python"


@dataclass
class Result:
    contender: Contender
    versions: dict[str, str]
    warm_up: Timing | None = None
    timings: list[Timing] = field(default_factory=list)
    stored_bytes: int = 0
    commit: str | None = None
    """That of its package, unless that is the working tree's."""
    twin: "Result | None" = None
    """The same contender with an earlier package."""

    @property
    def rate(self) -> float:
        return statistics.median(timing.rate for timing in self.timings)

    @property
    def peak_memory(self) -> int:
        return max(timing.peak_memory for timing in self.timings)


class Worker:
    """The other end of worker.py."""

    def __init__(
        self, recipe: str, contender: Contender, folder: Path, package: Path | None
    ) -> None:
        paths = [ROOT / "examples"]
        if package:
            paths.append(package)
            folder = earlier.mirror(folder, contender.stored)
        self.commit = package.name if package else None
        python = PEER_PYTHON if contender.is_peer else Path(sys.executable)
        if not python.exists():
            raise BenchmarkError(f"{python} is missing: `make bench` installs it")
        self.contender = contender
        self.stored = folder / contender.stored
        self.log = folder / f"{contender.name}.log"
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                [python, "-m", "benches.worker", recipe, contender.name, folder],
                cwd=ROOT,
                env=os.environ
                | BYTECODE
                | {"PYTHONPATH": os.pathsep.join(map(str, paths))},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                bufsize=0,
                start_new_session=True,
            )

    def reply(self) -> Any:
        assert self.process.stdout
        if line := self.process.stdout.readline():
            return json.loads(line)
        ending = "\n".join(self.log.read_text(errors="replace").splitlines()[-15:])
        raise BenchmarkError(f"{self.contender.name} failed; {self.log}:\n{ending}")

    def time_pass(self, contest: Contest) -> Timing:
        assert self.process.stdin
        if contest.writes:
            remove(self.stored)
        # What an earlier pass left unwritten must not slow this one.
        os.sync()
        with suppress(BrokenPipeError):  # `reply` says why the worker died.
            self.process.stdin.write(b"\n")
        timing = Timing(**self.reply())
        expected = self.contender.samples or contest.samples
        if timing.samples != expected:
            raise BenchmarkError(
                f"{self.contender.name} counted {timing.samples} samples "
                f"instead of {expected}"
            )
        name = self.contender.name + (f" at {self.commit}" if self.commit else "")
        print(f"  {name}: {timing.rate:,.0f}/s", file=sys.stderr)
        return timing

    def close(self) -> None:
        """End the worker together with the processes that it started."""
        # One that ends by itself removes its shared memory.
        with suppress(subprocess.TimeoutExpired):
            self.process.communicate(timeout=10)
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()


def hold_to_processors() -> None:
    """Workers inherit this, so a peer's extra threads get no extra processors."""
    available = sorted(os.sched_getaffinity(0))
    if len(available) < THREADS:
        raise BenchmarkError(f"needs {THREADS} processors, found {len(available)}")
    os.sched_setaffinity(0, available[:THREADS])


def remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def stored_bytes(path: Path) -> int:
    files = path.rglob("*") if path.is_dir() else [path]
    return sum(file.stat().st_size for file in files if file.is_file())


def take_turns(contest: Contest, workers: list[Worker], rounds: int) -> list[Result]:
    entries = [
        (each, Result(each.contender, each.reply(), commit=each.commit))
        for each in workers
    ]
    if not contest.writes:
        print(f"{contest.title}: warm-up", file=sys.stderr)
        for worker, result in entries:
            result.warm_up = worker.time_pass(contest)

    for number in range(rounds):
        print(f"{contest.title}: round {number + 1} of {rounds}", file=sys.stderr)
        # Alternating the direction keeps a drifting machine from favouring one end.
        for worker, result in entries[:: -1 if number % 2 else 1]:
            result.timings.append(worker.time_pass(contest))

    for worker, result in entries:
        result.stored_bytes = stored_bytes(worker.stored)
    return [result for _, result in entries]


def run(
    recipe: str, contest: Contest, folder: Path, rounds: int, package: Path | None
) -> list[Result]:
    """With an earlier `package`, each of our contenders is timed beside its twin."""
    with ExitStack() as stack:
        workers = []
        for contender in contest.contenders:
            has_twin = package and not contender.is_peer and not contender.is_new
            for own in [None, package] if has_twin else [None]:
                worker = Worker(recipe, contender, folder, own)
                workers.append(stack.enter_context(closing(worker)))
        results = take_turns(contest, workers, rounds)
    for result, following in pairwise(results):
        if following.commit:
            result.twin = following
    return [result for result in results if not result.commit]
