"""Holds one contender, and times a pass for each line on standard input.

Usage: python -m benches.worker RECIPE CONTENDER FOLDER. Replies are lines of JSON: the
packages' versions once it is ready, then a `Timing` for each pass.
"""

import json
import os
import resource
import sys
import time
from dataclasses import asdict, dataclass
from importlib.metadata import version
from pathlib import Path

from benches import recipes
from benches.recipe import BenchmarkError, Pass

POLL_SECONDS = 0.01
PATIENCE_SECONDS = 30


@dataclass(frozen=True)
class Timing:
    samples: int
    seconds: float
    peak_memory: int
    """Resident bytes of the largest process so far: this one or a finished child."""

    @property
    def rate(self) -> float:
        return self.samples / self.seconds


def wait_until_idle() -> float:
    """Return the time at which this process's threads stopped working.

    A loader that prefetches into the next epoch would otherwise get that work for
    free, and take the processors from the contender that is timed next.
    """
    deadline = time.perf_counter() + PATIENCE_SECONDS
    while (now := time.perf_counter()) < deadline:
        used = time.process_time()
        time.sleep(POLL_SECONDS)
        if time.process_time() - used < POLL_SECONDS / 4:
            return now
    raise BenchmarkError(f"still busy {PATIENCE_SECONDS} s after its pass")


def peak_memory() -> int:
    # getrusage would count this process from its parent's peak.
    status = Path("/proc/self/status").read_text()
    own = int(status.partition("VmHWM:")[2].split()[0])
    return 1024 * max(own, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)


def time_pass(run: Pass) -> Timing:
    start = time.perf_counter()
    samples = run()
    return Timing(samples, wait_until_idle() - start, peak_memory())


def main() -> None:
    recipe, name, folder = sys.argv[1:]
    # Libraries print what they like, so replies get a descriptor of their own.
    replies = os.fdopen(os.dup(sys.stdout.fileno()), "w", buffering=1)
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())

    contender = recipes.load(recipe).contenders()[name]
    run = contender.prepare(Path(folder))
    wait_until_idle()
    versions = {package: version(package) for package in contender.packages}
    print(json.dumps(versions), file=replies)
    for _ in sys.stdin:
        print(json.dumps(asdict(time_pass(run))), file=replies)


if __name__ == "__main__":
    main()
