import os
import pickle
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
import shardlens as sl
from shardlens import transforms as T

SECONDS = {"waiting", "planning", "reading", "decoding", "transforming"}


def augmented(dataset):
    return sl.Loader(dataset, 16, shuffle=True, transform=T.RandomResizedCrop(8))


@pytest.fixture(params=[None, "x"], ids=["raw", "compressed"])
def arrays(request, tmp_path):
    random = np.random.default_rng(0)
    with sl.Writer(tmp_path / "arrays", compress=request.param) as writer:
        for key in range(8):
            writer.add(key, x=random.integers(99, size=(300, 100)), label="ab"[key % 2])
    return tmp_path / "arrays"


@pytest.mark.parametrize("io", ["auto", "pread"])
def test_every_way_of_reading_gives_the_same_images(encodings, io):
    ours, mapped = (sl.Dataset(encodings.path, io=way) for way in (io, "mmap"))
    np.testing.assert_equal(list(ours), list(mapped))
    np.testing.assert_equal(list(augmented(ours)), list(augmented(mapped)))


def test_every_way_of_reading_gives_the_same_arrays(arrays):
    ours, mapped = (sl.Dataset(arrays, io=way) for way in ("pread", "mmap"))
    np.testing.assert_equal(list(ours), list(mapped))
    np.testing.assert_equal(list(sl.Loader(ours, 3)), list(sl.Loader(mapped, 3)))


@pytest.mark.skipif(sys.platform != "linux", reason="needs /proc")
@pytest.mark.parametrize("io", ["mmap", "pread"])
def test_pread_maps_no_shard_even_in_a_pickled_view(skewed, tmp_path, io):
    path = shutil.copytree(skewed.path, tmp_path / "copy")
    view = pickle.loads(pickle.dumps(sl.Dataset([path], io=io).where(label="some")))
    assert len(list(augmented(view))) == 6
    maps = Path("/proc/self/maps").read_text()
    assert any(str(shard) in maps for shard in path.glob("*.shard")) == (io == "mmap")


def test_with_pread_a_shard_cut_short_while_open_is_an_error(arrays):
    dataset = sl.Dataset(arrays, io="pread")
    first, loader = dataset[0]["x"], sl.Loader(dataset, 4)
    expected = first.copy()
    (shard,) = arrays.glob("*.shard")
    shard.chmod(0o644)
    os.truncate(shard, 4096)
    for read in (lambda: dataset[7], lambda: list(loader)):
        with pytest.raises(sl.DamagedError, match=shard.name):
            read()
    np.testing.assert_array_equal(first, expected)


def test_an_unknown_way_of_reading_is_refused_with_the_choices(skewed):
    with pytest.raises(sl.UsageError, match="pread"):
        sl.Dataset(skewed.path, io="direct")


def test_stats_accumulate_over_epochs(skewed):
    loader = augmented(skewed.dataset)
    before = loader.stats()
    assert before == dict.fromkeys({"batches", "samples"} | SECONDS, 0)
    for epochs in (1, 2):
        list(loader)
        now = loader.stats()
        assert (now["batches"], now["samples"]) == (38 * epochs, 600 * epochs)
        assert all(now[name] > before[name] for name in SECONDS)
        before = now


def test_indices_read_no_sample(small):
    small.damage("cat/0.jpg")
    loader = sl.Loader(small.dataset, 2, shuffle=True)
    assert sorted(loader.indices(0, 6)) == list(range(6))
    assert loader.epoch == loader.stats()["samples"] == 0
