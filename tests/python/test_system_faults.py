"""Too few descriptors, a full disk and a bad sector."""

import json
import os
import subprocess
import sys
import textwrap

import pytest
import shardlens as sl
from changing import files, slide, write_slides
from feature_trees import noise, written
from pictures import write_tree

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="it needs LD_PRELOAD")

# Reads fail on the file $BAD_FILE: whole, or where they touch the byte $BAD_BYTE.
SHIM = r"""
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static int fails(int file, off_t start, size_t count) {
    struct stat own, bad;
    off_t byte = atol(getenv("BAD_BYTE"));
    if (fstat(file, &own) || stat(getenv("BAD_FILE"), &bad)) return 0;
    if (own.st_ino != bad.st_ino || own.st_dev != bad.st_dev) return 0;
    return start <= byte && byte < start + (off_t)count && (errno = EIO);
}

ssize_t pread64(int file, void *into, size_t count, off_t start) {
    ssize_t (*real)(int, void *, size_t, off_t) = dlsym(RTLD_NEXT, "pread64");
    return fails(file, start, count) ? -1 : real(file, into, count, start);
}

ssize_t read(int file, void *into, size_t count) {
    ssize_t (*real)(int, void *, size_t) = dlsym(RTLD_NEXT, "read");
    return fails(file, 0, count) ? -1 : real(file, into, count);
}
"""


def run(folder, script, **variables):
    """What the script prints, as JSON."""
    start = "import json, os, resource, shardlens as sl\n"
    done = subprocess.run(
        [sys.executable, "-c", start + textwrap.dedent(script)],
        cwd=folder,
        env=os.environ | {name: str(value) for name, value in variables.items()},
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@pytest.fixture(scope="module")
def shim(tmp_path_factory):
    path = tmp_path_factory.mktemp("shim") / "shim.so"
    build = ["cc", "-shared", "-fPIC", "-x", "c", "-", "-o", path, "-ldl"]
    subprocess.run(build, input=SHIM, text=True, check=True)
    return path


def test_a_bad_sector_is_damage_of_its_sample(tmp_path, shim):
    write_slides(tmp_path / "d", shard_size=None)
    (shard,) = (tmp_path / "d").glob("*.shard")
    byte = shard.read_bytes().index(slide(3)["features"].tobytes()) + 9
    script = """
        problems = sl.verify("d")["problems"]
        dataset = sl.Dataset("d", io="pread")
        loader = sl.Loader(dataset, 4, on_error="replace", collate={"features": "list"})
        count = sum(int(batch["valid"].sum()) for batch in loader)
        print(json.dumps([problems, count, sl.repair("d", drop=True)]))
    """
    found = run(tmp_path, script, LD_PRELOAD=shim, BAD_FILE=shard, BAD_BYTE=byte)
    (problem,), count, repair = found
    assert problem["key"] == "key-03" and "the disk cannot read it" in problem["cause"]
    assert count == 15 and repair["ok"] and repair["dropped"] == ["key-03"]


def test_a_failing_disk_makes_no_bad_file(tmp_path, shim):
    bad = write_tree(tmp_path / "s", ["a/0.jpg", "a/1.jpg"]) / "a/1.jpg"
    script = """
        try:
            sl.pack("s", "d", skip_bad=True)
        except OSError as error:
            print(json.dumps(str(error)))
    """
    assert "1.jpg" in run(tmp_path, script, LD_PRELOAD=shim, BAD_FILE=bad, BAD_BYTE=0)


def test_too_few_descriptors_make_no_bad_file(tmp_path):
    write_tree(tmp_path / "s", [f"{n % 3}/{n}.jpg" for n in range(200)])
    script = """
        used, outcomes = len(os.listdir("/proc/self/fd")), []
        _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
        for spare in [*range(8), 64]:
            resource.setrlimit(resource.RLIMIT_NOFILE, (used + spare, most))
            try:
                report = sl.pack("s", f"d{spare}", skip_bad=True, num_threads=16)
                outcomes.append(report["samples"])
            except OSError as error:
                outcomes.append(error.errno)
        print(json.dumps(outcomes))
    """
    assert set(run(tmp_path, script)) == {24, 200}


def test_pread_needs_no_descriptor_for_each_shard(tmp_path):
    written(tmp_path / "d", [{"x": noise(2)}] * 100, shard_size=1)
    script = """
        resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64))
        print(sum(len(it["x"]) for it in sl.Loader(sl.Dataset("d", io="pread"), 8)))
    """
    assert run(tmp_path, script) == 100


def test_a_split_that_cannot_be_saved_spares_the_earlier_one(tmp_path):
    dataset = written(tmp_path / "d", [{"id": n} for n in range(200)])
    dataset.kfold(2, save=tmp_path / "folds.csv")
    before = files(tmp_path)
    script = """
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))
        try:
            sl.Dataset("d").kfold(3, save="folds.csv")
        except OSError as error:
            print(json.dumps(str(error)))
    """
    assert "folds.csv" in run(tmp_path, script)
    assert files(tmp_path) == before and sl.verify(tmp_path / "d")["ok"]
