"""Writing shards from memory."""

import multiprocessing

import numpy as np
import pytest
import shardlens as sl
import torch
from feature_trees import assert_same, noise, one_batch, written
from pictures import open_rgb, write_picture


def test_values_are_typed_by_their_python_types(tmp_path):
    full = {"blob": b"a\0", "label": "cat", "id": 7, "score": 0.5, "tags": {"a", "b"}}
    sparse = {"blob": None, "label": None, "id": 8, "score": None, "tags": ["b"]}
    dataset = written(tmp_path / "out", [full, sparse])
    assert list(dataset.fields) == ["blob"]
    assert (dataset[0]["blob"], dataset[1]["blob"]) == (b"a\0", None)
    assert dataset.column("label").tolist() == [0, -1]
    assert dataset.column("id").tolist() == [7, 8]
    np.testing.assert_array_equal(dataset.column("score"), [0.5, np.nan])
    assert dataset.column("tags").tolist() == [[1, 1], [0, 1]]


@pytest.mark.parametrize("dtype", ["bool", "uint8", "int16", "int64", "f2", "f4", "f8"])
def test_arrays_and_tensors_keep_their_values_in_any_layout(tmp_path, dtype):
    array = np.arange(24).reshape(4, 6).astype(dtype)
    values = [array, array.T, array[::-1, ::2], torch.from_numpy(array).T]
    dataset = written(tmp_path / "out", [{"x": value} for value in values])
    for index, value in enumerate(values):
        assert_same(dataset[index]["x"], np.asarray(value))


def test_a_bfloat16_tensor_with_a_gradient_reads_back_as_float32(tmp_path):
    tensor = torch.tensor(noise(9)).bfloat16().requires_grad_()
    dataset = written(tmp_path / "out", [{"x": tensor}])
    assert_same(dataset[0]["x"], tensor.detach().float().numpy())


def test_images_text_and_column_kinds_can_be_declared(tmp_path):
    write_picture(tmp_path / "picture.jpg")
    pixels = np.asarray(open_rgb(tmp_path / "picture.jpg"))
    images = [(tmp_path / "picture.jpg").read_bytes(), pixels]
    samples = [{"img": image, "caption": "été", "score": 1} for image in images]
    kinds = {"fields": {"img": "image", "caption": "text"}}
    dataset = written(tmp_path / "out", samples, columns={"score": "float"}, **kinds)
    for index in range(2):
        assert_same(dataset[index]["img"], pixels)
        assert dataset[index]["caption"] == "été"
    assert dataset.column("score").dtype.kind == "f"


def test_samples_are_copied_when_added_and_keep_their_order(tmp_path):
    arrays, mags = noise((60, 1024), dtype="float32"), ["2_5x", "20x", "10X"] * 20
    writer = sl.Writer(tmp_path / "out", cast="f16", shard_size=32 * 1024)
    reused = np.empty(1024, "float32")
    for number, mag in enumerate(mags):
        reused[:] = arrays[number]
        writer.add(str(number), x=reused, mag=mag)
    assert writer.close()["samples"] == 60

    dataset = sl.Dataset(tmp_path / "out")
    assert len(list((tmp_path / "out").glob("*.shard"))) > 1
    assert sl.verify(tmp_path / "out")["ok"]
    assert list(dataset.magnifications) == ["20x", "10x", "2.5x"]
    assert dataset.column("mag").tolist() == [2, 0, 1] * 20
    assert_same(one_batch(dataset)["x"], arrays.astype("float16"))


@pytest.mark.parametrize(
    ("key", "values", "named"),
    [
        ("first", {}, "first"),
        ("second", {"count": "many"}, "count"),
        ("second", {"vae": b"bytes"}, "vae"),
        ("second", {"vae": noise(5)}, "vae"),
        ("second", {"vae": np.full(4, 70_000, "float32")}, "vae"),
    ],
    ids=["duplicate", "column type", "field type", "shape", "overflow"],
)
def test_a_refused_sample_leaves_no_trace(tmp_path, key, values, named):
    good = {"vae": noise(4), "label": "kept", "count": 1}
    with sl.Writer(tmp_path / "out", shape={"vae": (4,)}, cast="f16") as writer:
        writer.add("first", **good)
        with pytest.raises(sl.Error, match=named):
            writer.add(key, **good | {"label": "refused"} | values)
        writer.add("second", **good)
    dataset = sl.Dataset(tmp_path / "out")
    assert (dataset.keys(), dataset.counts()) == (["first", "second"], {"kept": 2})


def test_an_exception_publishes_nothing_and_spares_what_was_there(tmp_path):
    before = written(tmp_path / "old", [{"x": noise(4)}]).fingerprint
    with pytest.raises(sl.UsageError, match="overwrite"):
        sl.Writer(tmp_path / "old")
    for path in (tmp_path / "old", tmp_path / "new"):
        with pytest.raises(KeyboardInterrupt), sl.Writer(path, overwrite=True) as out:
            out.add("other", x=noise(5))
            raise KeyboardInterrupt
    assert not (tmp_path / "new/manifest.json").exists()
    assert sl.Dataset(tmp_path / "old").fingerprint == before
    assert sl.verify(tmp_path / "old")["ok"]


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_forked_child_cannot_disturb_the_writer(tmp_path):
    def child():
        with pytest.raises(sl.UsageError, match="process"), writer:
            writer.add("child", values=np.zeros(2))

    with sl.Writer(tmp_path / "out") as writer:
        writer.add("parent", values=np.ones(2))
        process = multiprocessing.get_context("fork").Process(target=child)
        process.start()
        process.join()
    assert process.exitcode == 0
    assert sl.verify(tmp_path / "out")["ok"]
    assert sl.Dataset(tmp_path / "out").keys() == ["parent"]


def test_a_float_just_past_the_integers_is_refused(tmp_path):
    assert written(tmp_path / "low", [{"id": 1}, {"id": -(2.0**62)}])[1]["id"] == -(
        2**62
    )
    with pytest.raises(sl.DataError, match="cannot hold"):
        written(tmp_path / "high", [{"id": 1}, {"id": 2.0**63}])


def test_a_set_too_large_for_multi_hot_rows_is_refused(tmp_path):
    dataset = written(tmp_path / "out", [{"tags": set(map(str, range(50_000)))}])
    with pytest.raises(sl.UsageError, match="tags.*16 GiB"):
        dataset.subset([0] * 100_000).column("tags")
