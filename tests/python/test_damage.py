import os
import random

import numpy as np
import pytest
import shardlens as sl
from conftest import packed
from pictures import write_picture


def passes_verification(path):
    try:
        return sl.verify(path)["ok"]
    except sl.DataError:
        return False


def test_an_intact_dataset_verifies(encodings):
    report = sl.verify(encodings.path)
    assert (report["ok"], report["samples"], report["problems"]) == (True, 34, [])


def test_verify_names_each_damaged_sample(small):
    keys = ["cat/1.jpg", "dog/2.jpg"]
    expected = [(small.damage(key).name, key, "image") for key in keys]
    report = sl.verify(small.path)
    assert not report["ok"]
    assert expected == [
        (os.path.basename(problem["file"]), problem["key"], problem["field"])
        for problem in report["problems"]
    ]


@pytest.mark.parametrize("pattern", ["*.shard", "*.catalogue", "manifest.json"])
def test_a_flipped_bit_anywhere_fails_verification(small, pattern):
    (file,) = small.path.glob(pattern)
    size = file.stat().st_size
    for offset in [0, size - 1, *random.Random(0).choices(range(size), k=200)]:
        small.flip_byte(file, offset)
        assert not passes_verification(small.path), f"byte {offset} of {size}"
        small.flip_byte(file, offset)
    assert passes_verification(small.path)


def test_a_shard_cut_short_is_reported_and_refused(small):
    (shard,) = small.path.glob("*.shard")
    shard.chmod(0o644)
    os.truncate(shard, shard.stat().st_size // 2)
    assert shard.name in sl.verify(small.path)["problems"][0]["file"]
    with pytest.raises(sl.DataError, match=shard.name):
        small.dataset[0]


def test_only_the_damaged_sample_raises_and_it_does_so_every_time(small):
    small.damage("cat/1.jpg")
    dataset = small.dataset
    for _ in range(2):
        with pytest.raises(sl.DamagedError, match="cat/1.jpg"):
            dataset[1]
    assert [dataset[index]["label"] for index in (0, 2, 3)] == [0, 0, 1]


def test_a_loader_raises_at_the_batch_that_holds_the_damage(small):
    small.damage("dog/1.jpg")
    batches = iter(sl.Loader(small.dataset, batch_size=2))
    assert [next(batches)["index"].tolist() for _ in range(2)] == [[0, 1], [2, 3]]
    with pytest.raises(sl.DamagedError, match="dog/1.jpg"):
        next(batches)


def test_the_verify_option_chooses_which_reads_are_checked(small):
    once, always = small.dataset, sl.Dataset(small.path, verify="always")
    original = once.raw(0, "image")
    assert always.raw(0, "image") == original

    small.damage("cat/0.jpg")
    assert once.raw(0, "image") != original
    assert sl.Dataset(small.path, verify="never").raw(0, "image") != original
    with pytest.raises(sl.DamagedError, match="cat/0.jpg"):
        always.raw(0, "image")
    with pytest.raises(sl.UsageError, match="sometimes"):
        sl.Dataset(small.path, verify="sometimes")


@pytest.mark.parametrize("way", ["list", sl.Pad(), sl.Pad(centered=True)])
@pytest.mark.parametrize("damaged", [0, 3])
def test_a_stand_in_of_another_shape_leaves_the_others_as_they_were(
    tmp_path, way, damaged
):
    for number in range(4):
        write_picture(
            tmp_path / f"source/{number}.jpg",
            (20 + 7 * number, 40 - 3 * number),
            number,
        )
    files, options = packed(tmp_path / "source"), {"collate": {"image": way}}
    files.damage(f"{damaged}.jpg")
    with pytest.warns(UserWarning, match="stand-in"):
        (found,) = sl.Loader(files.dataset, 4, on_error="replace", **options)
    (expected,) = sl.Loader(files.dataset, 4, sampler=found["index"], **options)
    assert found.pop("valid").tolist() == [number != damaged for number in range(4)]
    np.testing.assert_equal(found, {name: expected[name] for name in found})
