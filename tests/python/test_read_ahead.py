"""A loader asks a cold disk for the bytes that its plans need, and not for whole values."""

import os
import time
from pathlib import Path

import pytest
import shardlens as sl
from conftest import packed
from pictures import write_picture
from shardlens import transforms as T


def bytes_read():
    lines = Path("/proc/self/io").read_text().splitlines()
    return int(dict(line.split(": ") for line in lines)["read_bytes"])


def cold_share(shards, transform):
    (shard,) = shards.path.glob("*.shard")
    dataset = sl.Dataset(shards.path, io="pread")
    loader = sl.Loader(dataset, 4, transform=transform)
    dataset.keys()
    with shard.open("rb") as file:
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
    before = bytes_read()
    assert sum(len(batch["key"]) for batch in loader) == 4
    # Pages that are still on their way could not be dropped again.
    time.sleep(0.1)
    return (bytes_read() - before) / shard.stat().st_size


@pytest.mark.skipif(not Path("/proc/self/io").exists(), reason="needs Linux's counts")
@pytest.mark.parametrize(
    ("suffix", "codec"), [("jpg", None), ("bmp", None), ("bmp", "raw")]
)
def test_a_small_crop_reads_a_small_share(tmp_path, suffix, codec):
    for number in range(4):
        write_picture(
            tmp_path / f"source/{number}.{suffix}", (1024, 2048), number, quality=95
        )
    shards = packed(tmp_path / "source", codec=codec)
    cropped = cold_share(shards, T.CenterCrop(64))
    if cold_share(shards, []) < 0.9:
        pytest.skip("this file system keeps its files in memory")
    assert 0 < cropped < 0.25
