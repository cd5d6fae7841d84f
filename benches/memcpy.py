"""How fast the benchmark's threads copy memory that is far larger than any cache."""

import ctypes
import statistics
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

from benches import ROOT
from benches.recipe import THREADS

BYTES = 512 << 20
PASSES = 9


def rate() -> float:
    """Bytes a second, from another process: workers would inherit its peak memory."""
    command = [sys.executable, "-m", "benches.memcpy"]
    return float(subprocess.check_output(command, cwd=ROOT))


def main() -> None:
    sources = [b"\1" * BYTES for _ in range(THREADS)]
    targets = [ctypes.create_string_buffer(source) for source in sources]
    rates = []
    with ThreadPoolExecutor(THREADS) as pool:
        for _ in range(PASSES):
            start = time.perf_counter()
            # ctypes releases the interpreter's lock for the call.
            list(pool.map(ctypes.memmove, targets, sources, [BYTES] * THREADS))
            rates.append(THREADS * BYTES / (time.perf_counter() - start))
    print(statistics.median(rates))


if __name__ == "__main__":
    main()
