"""Reading ahead goes on where the kernel does not count the reads."""

import os
import shutil
import subprocess
import sys

import pytest

EPOCHS = """
import sys, shardlens as sl
loader = sl.Loader(sl.Dataset(sys.argv[1], io="pread"), 10)
for _ in range(2):
    list(loader)
"""


def hints(folder, log):
    trace = ["strace", "-f", "-o", log, "-e", "trace=fadvise64"]
    subprocess.run([*trace, sys.executable, "-c", EPOCHS, folder], check=True)
    return log.read_text().count("WILLNEED")


@pytest.mark.skipif(
    not (shutil.which("bindfs") and shutil.which("strace"))
    or not os.access("/dev/fuse", os.W_OK),
    reason="it needs bindfs, strace and /dev/fuse",
)
def test_every_sample_of_a_fuse_mount_is_asked_for_ahead(skewed, tmp_path):
    (mount := tmp_path / "mount").mkdir()
    subprocess.run(["bindfs", "--no-allow-other", skewed.path, mount], check=True)
    try:
        assert hints(mount, tmp_path / "log") == 2 * len(skewed.dataset)
    finally:
        subprocess.run(["fusermount", "-u", mount], check=True)
    assert hints(skewed.path, tmp_path / "log") < 2 * len(skewed.dataset)
