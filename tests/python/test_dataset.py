import pickle

import numpy as np
import pytest
import shardlens as sl
from pictures import open_rgb
from torch.utils.data import DataLoader


@pytest.mark.parametrize("name", ["encodings", "odd_sizes", "photos"])
def test_pixels_equal_pillows(request, name):
    packed = request.getfixturevalue(name)
    dataset = packed.dataset
    assert len(dataset) == len(list(packed.source.rglob("*.*")))
    for index, key in enumerate(dataset.keys()):
        expected = np.asarray(open_rgb(packed.source / key))
        np.testing.assert_array_equal(
            dataset[index]["image"], expected, key, strict=True
        )


def test_a_jpeg_keeps_its_original_bytes(small):
    assert small.dataset.raw(4, "image") == (small.source / "dog/1.jpg").read_bytes()


def test_indices_work_as_in_a_list(small):
    dataset = small.dataset
    last = dataset[-1]
    assert (last["key"], last["label"], last["index"]) == ("dog/2.jpg", 1, 5)
    for index in (6, -7):
        with pytest.raises(IndexError):
            dataset[index]


def test_labels_agree_across_shards(skewed):
    dataset = skewed.dataset
    assert dataset.counts("label") == {
        "common": 500,
        "empty": 0,
        "rare": 10,
        "some": 90,
    }
    expected = np.repeat(np.arange(4, dtype=np.int64), [500, 0, 10, 90])
    np.testing.assert_array_equal(dataset.column("label"), expected, strict=True)


def test_a_pickled_dataset_reads_the_same_samples(small):
    copy = pickle.loads(pickle.dumps(small.dataset))
    assert copy.fingerprint == small.dataset.fingerprint
    np.testing.assert_array_equal(copy[3]["image"], small.dataset[3]["image"])


def test_torch_workers_read_a_dataset_that_is_already_in_use(small):
    dataset = small.dataset
    expected = np.stack([dataset[index]["image"] for index in range(6)])
    batches = DataLoader(dataset, batch_size=2, num_workers=2, timeout=60)
    found = np.concatenate([batch["image"].numpy() for batch in batches])
    np.testing.assert_array_equal(found, expected)


def test_a_missing_dataset_is_named(tmp_path):
    with pytest.raises(FileNotFoundError, match="nowhere"):
        sl.Dataset(tmp_path / "nowhere")


def test_errors_can_be_caught_by_their_kind():
    assert {sl.Error, ValueError} <= set(sl.UsageError.__mro__)
    assert {sl.Error, RuntimeError} <= set(sl.DeviceError.__mro__)
    assert {sl.Error, sl.DataError} <= set(sl.DamagedError.__mro__)
