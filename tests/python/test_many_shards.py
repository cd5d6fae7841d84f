"""Very many shards need no raised limit on open files or on maps."""

import os
import subprocess
import sys
import tempfile

import numpy as np
import pytest
import shardlens as sl

SHARDS = 20_000

READ = """
import resource, sys
import shardlens as sl

path, io, shards = sys.argv[1], sys.argv[2], int(sys.argv[3])
resource.setrlimit(resource.RLIMIT_NOFILE, (1024, 1024))
dataset, seen = sl.Dataset(path, io=io), []
assert [dataset[index]["value"][0] for index in range(shards)] == list(range(shards))
for batch in sl.Loader(dataset, 500, shuffle=True, num_threads=2):
    assert batch["value"][:, 0].tolist() == batch["index"].tolist()
    seen += batch["index"].tolist()
assert seen != sorted(seen) == list(range(shards))
# The kernel's default, which this machine may have raised.
assert len(open("/proc/self/maps").readlines()) < 65_530
"""


@pytest.fixture(scope="module")
def many():
    # Syncing costs nothing in memory. Each shard takes a page, and containers have few.
    memory = os.statvfs("/dev/shm")
    has_room = memory.f_bavail > 2 * SHARDS
    with tempfile.TemporaryDirectory(dir="/dev/shm" if has_room else None) as path:
        with sl.Writer(path, shard_size=1) as writer:
            for number in range(SHARDS):
                writer.add(number, value=np.array([number]))
        assert writer.close()["shards"] == SHARDS
        yield path


@pytest.mark.parametrize("io", ["mmap", "pread"])
def test_20000_shards_are_read_under_the_default_limits(many, io):
    command = [sys.executable, "-c", READ, many, io, str(SHARDS)]
    run = subprocess.run(command, capture_output=True, text=True, check=False)
    assert run.returncode == 0, run.stderr
