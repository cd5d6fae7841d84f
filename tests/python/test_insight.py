"""Duplicates and statistics, against the files, NumPy and Pillow."""

import json
import shutil
from collections import Counter, defaultdict

import numpy as np
import pytest
import shardlens as sl
from pictures import open_rgb, write_picture, write_tree
from PIL import Image
from shardlens import _native

FLAGS = ["crosses_datasets", "crosses_splits", "labels_disagree"]


def command(*arguments):
    return _native.command(["shardlens", *map(str, arguments)])


def write(path, samples, **options):
    with sl.Writer(path, **options) as writer:
        for key, values in enumerate(samples):
            writer.add(key, **values)
    return path


def groups(found):
    return [[sample["key"] for sample in it["samples"]] for it in found["groups"]]


def flags(found):
    return [[flag for flag in FLAGS if group[flag]] for group in found["groups"]]


def assert_channels(channels, pictures, white=255):
    arrays = [np.atleast_3d(picture) for picture in pictures]
    pixels = np.concatenate([it.reshape(-1, it.shape[2]) for it in arrays]) / white
    assert (channels["images"], channels["pixels"]) == (len(arrays), len(pixels))
    rows = np.ascontiguousarray(pixels.T)
    np.testing.assert_allclose(channels["mean"], rows.mean(1), rtol=0, atol=1e-12)
    np.testing.assert_allclose(channels["std"], rows.std(1), rtol=0, atol=1e-12)


def test_groups_are_the_files_with_equal_bytes(tmp_path):
    source, random = tmp_path / "source", np.random.default_rng(0)
    for number, seed in enumerate(random.integers(0, 25, 60).tolist()):
        name = f"{number % 3}/{number:02}.{'jpg' if seed % 3 else 'png'}"
        write_picture(source / name, (260, 200), seed)
    sl.pack(source, tmp_path / "packed", shard_size=1 << 20)
    keys, by_bytes = sl.Dataset(tmp_path / "packed").keys(), defaultdict(list)
    for key in keys:
        by_bytes[(source / key).read_bytes()].append(key)
    found = sl.duplicates(tmp_path / "packed")
    assert groups(found) == [same for same in by_bytes.values() if len(same) > 1]
    assert (found["compared"], found["redundant"]) == (60, 60 - len(by_bytes))


def test_any_byte_the_shape_and_the_type_tell_arrays_apart(tmp_path):
    zeros = np.zeros(20_000, np.int32)
    changed = [np.where(np.arange(20_000) == at, 1, zeros) for at in (0, 9_000, 19_999)]
    arrays = [zeros, *changed, zeros.reshape(2, -1), zeros]
    integers = write(tmp_path / "integers", [{"x": array} for array in arrays])
    floats = write(tmp_path / "floats", [{"x": zeros.view(np.float32)}])
    assert groups(sl.duplicates(integers, floats)) == [["0", "5"]]


def test_groups_are_flagged_by_names_and_not_by_ids(tmp_path):
    def rows(*samples):
        return [dict(zip(["x", "label", "split"], it, strict=True)) for it in samples]

    first = rows(
        (b"leak", "dog", "train"),
        (b"leak", "dog", "test"),
        (b"clash", "cat", "train"),
        (b"clash", "dog", "train"),
        (b"plain", "cat", "train"),
        (b"plain", None, None),
        (b"shared", "dog", "train"),
    )
    second = rows((b"shared", "dog", "train"))
    found = sl.duplicates(write(tmp_path / "a", first), write(tmp_path / "b", second))
    expected = [["crosses_splits"], ["labels_disagree"], [], ["crosses_datasets"]]
    assert flags(found) == expected
    last = {"dataset": 1, "index": 0, "key": "0", "label": "dog", "split": "train"}
    assert found["groups"][3]["samples"][1] == last


def test_fields_count_together_unless_one_is_named(tmp_path):
    both = [{"x": b"a", "y": b"b"}, {"x": b"a", "y": b"c"}, {"x": b"a", "y": b"b"}]
    path = write(tmp_path / "both", [*both, {"x": b"d"}, {"y": b"d"}, {"x": b"e"}])
    assert groups(sl.duplicates(path)) == [["0", "2"]]
    assert groups(sl.duplicates(path, field="x")) == [["0", "1", "2"]]
    assert groups(sl.duplicates(path, field="y")) == [["0", "2"]]
    other = write(tmp_path / "other", [{"x": b"e"}])
    assert groups(sl.duplicates(path, other, field="x"))[1] == ["5", "0"]
    with pytest.raises(sl.UsageError, match="--field"):
        sl.duplicates(path, other)
    with pytest.raises(sl.UsageError, match="field"):
        sl.duplicates(path, field="z")
    with pytest.raises(sl.UsageError, match="at least one"):
        sl.duplicates()


def test_duplicates_read_no_payload_and_stats_name_the_damage(small, tmp_path):
    copy = shutil.copytree(small.path, tmp_path / "copy")
    small.damage("cat/1.jpg")
    assert len(sl.duplicates(small.path, copy)["groups"]) == 6
    with pytest.raises(sl.DamagedError, match=r"cat/1\.jpg"):
        sl.stats(small.path)


def test_the_terminal_is_short_and_plain_and_json_is_whole(tmp_path, capfd):
    samples = [{"x": bytes([n % 30]), "label": f"{n % 30}"} for n in range(300)]
    samples += [{"x": bytes([29]), "label": "red\x1b[31m"}]
    path = write(tmp_path / "many", samples)
    assert command("duplicates", path) == 0
    text = capfd.readouterr().out
    assert text.startswith("11 identical samples, with different labels\n")
    assert "red\\u001b[31m" in text
    assert "and 20 more group(s)" in text
    assert command("stats", path) == 0
    text = capfd.readouterr().out
    assert "red\\u001b[31m" in text
    assert "6 more" in text
    assert text.count("█" * 30) == 24
    for name, function in [("duplicates", sl.duplicates), ("stats", sl.stats)]:
        assert command(name, path, "--json") == 0
        assert json.loads(capfd.readouterr().out) == function(path)
    assert [len(keys) for keys in groups(sl.duplicates(path))] == [10] * 29 + [11]


@pytest.mark.parametrize("mode", ["RGB", "L", "RGBA", "LA"])
def test_channels_are_those_of_pillows_pixels(odd_sizes, mode):
    dataset = odd_sizes.dataset.with_mode(mode)
    report, keys = sl.stats(dataset, num_threads=3), dataset.keys()
    pictures = [open_rgb(odd_sizes.source / key).convert(mode) for key in keys]
    assert_channels(report["fields"]["image"]["channels"], pictures)
    assert report == sl.stats(dataset, num_threads=1)


def test_sixteen_bit_levels_are_scaled_to_one(tmp_path):
    levels = np.random.default_rng(0).integers(65530, 65536, (300, 300), np.uint16)
    (tmp_path / "source").mkdir()
    Image.fromarray(levels).save(tmp_path / "source/bright.png")
    sl.pack(tmp_path / "source", tmp_path / "packed")
    report = sl.stats(sl.Dataset(tmp_path / "packed").with_mode("I;16"))
    assert_channels(report["fields"]["image"]["channels"], [levels], 65535)


@pytest.mark.parametrize("step", [1, 3])
def test_sizes_are_those_of_the_files_in_datasets_and_views(encodings, step):
    dataset = encodings.dataset
    if step > 1:
        dataset = dataset.subset(range(0, len(dataset), step))
    keys = dataset.keys()
    sizes = [open_rgb(encodings.source / key).size[::-1] for key in keys]
    field = sl.stats(dataset, samples=0)["fields"]["image"]
    assert field["channels"] is None
    shapes = [(tuple(it["shape"]), it["count"]) for it in field["shapes"]]
    assert dict(shapes) == Counter(sizes)
    assert shapes[0] == Counter(sizes).most_common()[0]
    for axis, lengths in zip(["height", "width"], np.transpose(sizes), strict=True):
        expected = {
            str(percent): np.percentile(lengths, percent, method="inverted_cdf")
            for percent in (0, 5, 25, 50, 75, 95, 100)
        }
        assert field["percentiles"][axis] == expected


@pytest.mark.parametrize(("samples", "step"), [(4, 150), (200, 3), (10**6, 1)])
def test_a_subset_is_evenly_spread(skewed, samples, step):
    keys = skewed.dataset.keys()[step // 2 :: step]
    report = sl.stats(skewed.path, samples=samples, num_threads=2)
    assert (report["samples"], report["measured"]) == (600, len(keys))
    pictures = [open_rgb(skewed.source / key) for key in keys]
    assert_channels(report["fields"]["image"]["channels"], pictures)


def test_counts_cover_labels_magnifications_and_splits(tmp_path):
    samples = [
        {"x": np.zeros((2, 3)), "label": 7, "mag": "5x", "split": ["a", "b"]},
        {"x": np.zeros(4), "label": -1, "mag": "20x", "split": []},
        {"x": np.zeros(4), "label": 7},
    ]
    report = sl.stats(write(tmp_path / "mixed", samples))
    counts = {
        name: ([(it["name"], it["count"]) for it in own["categories"]], own["missing"])
        for name, own in report["columns"].items()
    }
    assert counts == {
        "label": ([("-1", 1), ("7", 2)], 0),
        "mag": ([("20x", 1), ("5x", 1)], 1),
        "split": ([("a", 1), ("b", 1)], 1),
    }
    assert report["fields"]["x"]["shapes"][0] == {"shape": [4], "count": 2}
    assert report["fields"]["x"]["percentiles"] == {}


def test_the_command_measures_a_selection_and_owns_up_to_a_subset(tmp_path, capfd):
    keys = [f"{split}/cat/{n}.png" for split in ("train", "val") for n in range(3)]
    source, path = write_tree(tmp_path / "source", keys), tmp_path / "packed"
    sl.pack(source, path)
    assert command("stats", path, "--where", "split=val", "--mode", "L") == 0
    grey = np.array([open_rgb(source / key).convert("L") for key in keys[3:]]) / 255
    text = capfd.readouterr().out
    assert "L, over all 3 images" in text
    assert f"mean      [{grey.mean():.4f}]\n  std       [{grey.std():.4f}]" in text
    assert command("stats", path, "--samples", 2) == 0
    assert "estimated from 2 evenly spread images" in capfd.readouterr().out
    nothing = sl.stats(sl.Dataset(path).subset([]))
    assert (nothing["samples"], nothing["fields"]["image"]["channels"]) == (0, None)
