"""WebDataset shards, written and read by the `webdataset` package."""

import json
import tarfile

import numpy as np
import pytest
import shardlens as sl
import webdataset as wds
from numbered import holds, keys, pixels, png
from test_labels import values


def write(path, samples):
    path.parent.mkdir(exist_ok=True)
    with wds.TarWriter(str(path)) as writer:
        for sample in samples:
            writer.write(sample)
    return path


def plain(numbers, key="{}"):
    return [{"__key__": key.format(n), "png": png(n), "cls": n} for n in numbers]


def test_samples_equal_those_of_the_webdataset_reader(tmp_path):
    for shard, numbers in enumerate([(11, 2, 7), (0, 5)]):
        samples = plain(numbers, "v1.0/s{}")
        for n, sample in zip(numbers, samples, strict=True):
            sample |= {"txt": f"é {n}", "json": {"n": n}, "seg.png": pixels(n + 50)}
            sample["npy"] = np.full(3, n, np.float32)
        write(tmp_path / f"train-{shard:03}.tar", samples)
    shards = str(tmp_path / "train-{000..001}.tar")
    sl.pack(shards, tmp_path / "out")
    dataset = sl.Dataset(tmp_path / "out")
    expected = list(wds.WebDataset(shards, shardshuffle=False).decode("rgb8"))
    assert keys(dataset) == [sample["__key__"] for sample in expected]
    assert dataset.column("label").tolist() == [sample["cls"] for sample in expected]
    assert values(dataset, "split") == ["train"] * 5
    for index, theirs in enumerate(expected):
        ours = dataset[index]
        assert np.array_equal(ours["image"], theirs["png"])
        assert np.array_equal(ours["seg"], theirs["seg.png"])
        assert np.array_equal(ours["array"], theirs["npy"])
        assert (ours["text"], json.loads(ours["json"])) == (
            theirs["txt"],
            theirs["json"],
        )


@pytest.mark.parametrize("form", ["tar", "tar.gz", "extracted"])
def test_keys_that_repeat_across_shards_start_with_the_shard(tmp_path, form):
    for name in ("val-000", "train-000"):
        path = tmp_path / "in" / f"{name}.{form.replace('extracted', 'tar')}"
        write(path, plain([0, 1]))
        if form == "extracted":
            with tarfile.open(path) as tar:
                tar.extractall(path.with_suffix(""), filter="data")
    sl.pack(tmp_path / "in", tmp_path / "out")
    dataset = sl.Dataset(tmp_path / "out")
    assert keys(dataset) == ["train-000/0", "train-000/1", "val-000/0", "val-000/1"]
    assert values(dataset, "split") == ["train", "train", "val", "val"]
    assert holds(dataset, [0, 1, 0, 1])


def test_a_missing_member_is_bad_unless_optional(tmp_path):
    samples = plain(range(3))
    del samples[1]["cls"]
    shard = write(tmp_path / "data.tar", [*samples, {"__key__": "README", "txt": "hi"}])
    with pytest.raises(sl.DataError, match=r"1\.png.*\.cls.*--optional label"):
        sl.pack(shard, tmp_path / "out")
    report = sl.pack(shard, tmp_path / "out", optional="label")
    assert sl.Dataset(tmp_path / "out").column("label").tolist() == [0, -1, 2]
    assert sum(report["ignored"].values()) == 1


def test_a_class_that_is_no_number_is_named(tmp_path):
    samples = [*plain([0]), {"__key__": "1", "png": png(1), "cls": b"cat"}]
    with pytest.raises(sl.DataError, match=r"1\.cls.*class number"):
        sl.pack(write(tmp_path / "data.tar", samples), tmp_path / "out")


def test_a_tar_of_class_folders_is_not_taken_for_shards(tmp_path):
    samples = [
        {"__key__": f"{c}/{c}", f"{n}.png": png(n)} for c in "ab" for n in (0, 1)
    ]
    report = sl.pack(write(tmp_path / "pets-2024.tar", samples), tmp_path / "out")
    assert "class folders" in report["layout"]
    assert values(sl.Dataset(tmp_path / "out"), "label") == ["a", "a", "b", "b"]


def test_only_a_few_of_a_samples_missing_members_are_named(tmp_path):
    write(tmp_path / "in/a-000.tar", plain([0]))
    odd = [{"__key__": f"s{n}", f"v{n}.png": png(n)} for n in range(100)]
    write(tmp_path / "in/a-001.tar", odd)
    with pytest.raises(sl.DataError, match=f"^{101 * 8} bad file"):
        sl.pack(tmp_path / "in", tmp_path / "out")


def test_the_options_of_mnist_are_refused_for_several_shards(tmp_path):
    shards = [write(tmp_path / f"a-00{n}.tar", plain([n])) for n in range(2)]
    with pytest.raises(sl.UsageError, match="--name"):
        sl.pack(shards, tmp_path / "out", name="mnist")


def test_keys_that_come_again_are_all_packed_as_webdataset_reads_them(tmp_path):
    samples = [{**it, "__key__": f"img{n % 3}"} for n, it in enumerate(plain(range(6)))]
    path = write(tmp_path / "a.tar", samples)
    report = sl.pack(path, tmp_path / "out")
    dataset = sl.Dataset(tmp_path / "out")
    expected = wds.WebDataset(str(path), shardshuffle=False).decode()
    assert dataset.column("label").tolist() == [it["cls"] for it in expected]
    assert holds(dataset, range(6)) and keys(dataset)[2:4] == ["img2", "img0~1"]
    assert "repeat a key" in report["warnings"][0] and not report["ignored"]


def test_a_member_that_is_appended_again_is_an_update(tmp_path):
    path = write(tmp_path / "a.tar", [*plain([1, 2]), {"__key__": "1", "cls": 7}])
    sl.pack(path, tmp_path / "out")
    assert sl.Dataset(tmp_path / "out").column("label").tolist() == [7, 2]


@pytest.mark.parametrize("key", ["photo 2.0 final", "img.v2", "1.5"])
def test_a_name_with_a_dot_is_one_more_sample(tmp_path, key):
    samples = [*plain([0, 1, 2]), *plain([3], key)]
    sl.pack(write(tmp_path / "a.tar", samples), tmp_path / "out")
    dataset = sl.Dataset(tmp_path / "out")
    assert holds(dataset, range(4)) and keys(dataset)[3] == key
    assert dataset.column("label").tolist() == [0, 1, 2, 3]


def test_further_integers_and_values_within_the_json_are_columns(tmp_path):
    samples = [
        {
            "__key__": str(n),
            "input.png": png(n),
            "output.cls": 10 - n,
            "json": {"site": "ab"[n], "scores": {"all": [0.5, n / 4]}},
        }
        for n in range(2)
    ]
    path = write(tmp_path / "a.tar", samples)
    sl.pack(path, tmp_path / "out", json_columns=["site", "scores.all.1"])
    dataset = sl.Dataset(tmp_path / "out")
    columns = {name: values(dataset, name) for name in dataset.columns}
    assert columns == {"output": [10, 9], "site": ["a", "b"], "scores_all_1": [0, 0.25]}
    assert sl.verify(tmp_path / "out", source=path)["ok"]
    with pytest.raises(sl.UsageError, match='Did you mean "site"'):
        sl.pack(path, tmp_path / "other", json_columns="sites")
