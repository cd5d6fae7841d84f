"""Parquet files in the layout of the Hugging Face Hub, written by pyarrow."""

import json

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import shardlens as sl
from numbered import holds, keys, png
from test_labels import values

CLASSES = {"names": ["zebra", "crane", "ant", "crane"], "_type": "ClassLabel"}


def images(numbers):
    return [
        None if n is None else {"bytes": png(n), "path": f"{n}.png"} for n in numbers
    ]


def write(path, columns, features=None, **options):
    path.parent.mkdir(exist_ok=True, parents=True)
    metadata = {"huggingface": json.dumps({"info": {"features": features or {}}})}
    pq.write_table(pa.table(columns, metadata=metadata), path, **options)
    return path


@pytest.mark.parametrize("compression", ["snappy", "zstd", "gzip", "none"])
def test_splits_and_class_ids_are_the_published_ones(tmp_path, compression):
    for split, numbers, labels in [
        ("train", [1, 2, 3], [3, 0, 2]),
        ("extra", [0], [-1]),
    ]:
        path = tmp_path / f"in/data/{split}-00000-of-00001.parquet"
        columns = {"image": images(numbers), "label": labels}
        write(
            path, columns, {"label": CLASSES}, compression=compression, row_group_size=2
        )
    sl.pack(tmp_path / "in", tmp_path / "out")
    dataset = sl.Dataset(tmp_path / "out")
    assert holds(dataset, range(4))
    assert dataset.column("label").tolist() == [-1, 3, 0, 2]
    assert list(dataset.counts("label")) == ["zebra", "crane", "ant", "crane (3)"]
    assert values(dataset, "split") == ["extra", "train", "train", "train"]
    assert keys(dataset)[3] == "data/train-00000-of-00001/2"


def test_every_column_is_kept_or_named(tmp_path):
    columns = {
        "image": images([0, 1]),
        "mask": images([2, 3]),
        "label": [10, 2],
        "age": pa.array([7, None], pa.uint8()),
        "score": pa.array([0.5, -1], pa.float32()),
        "fake": [True, False],
        "site": ["b", None],
        "tags": [[2, 0], []],
        "words": [["x"], ["y", "x"]],
        "story": ["short", "long " * 50],
        "box": [[1.0, 2.0], [3.0, 4.0]],
        "when": pa.array([1, 2], pa.timestamp("ns")),
    }
    path = write(tmp_path / "a.parquet", columns, {"tags": {"feature": CLASSES}})
    report = sl.pack(path, tmp_path / "out")
    dataset = sl.Dataset(tmp_path / "out")
    assert holds(dataset, [0, 1]) and holds(dataset, [2, 3], "mask")
    assert {name: values(dataset, name) for name in dataset.columns} == {
        "label": ["10", "2"],
        "age": [7, None],
        "score": [0.5, -1],
        "fake": [1, 0],
        "site": ["b", None],
        "tags": [{"zebra", "ant"}, set()],
        "words": [{"x"}, {"x", "y"}],
    }
    assert dataset.column("label").tolist() == [10, 2]
    assert [dataset[n]["story"] for n in (0, 1)] == columns["story"]
    assert '["box", "when"]' in "".join(report["warnings"])


@pytest.mark.parametrize("group", [7, 1000])
def test_many_threads_keep_the_order_of_the_rows(tmp_path, group):
    path = write(
        tmp_path / "a.parquet", {"image": images(range(600))}, row_group_size=group
    )
    assert sl.pack(path, tmp_path / "out", dry_run=True)["samples"] == 600
    sl.pack(path, tmp_path / "out", num_threads=8)
    assert holds(sl.Dataset(tmp_path / "out"), range(600))


def test_configs_are_a_column_if_alike_and_an_error_otherwise(tmp_path):
    for config in ("big", "small"):
        write(tmp_path / f"in/{config}/train/0000.parquet", {"image": images([0])})
    sl.pack(tmp_path / "in", tmp_path / "out")
    assert values(sl.Dataset(tmp_path / "out"), "config") == ["big", "small"]
    write(tmp_path / "in/other/train/0000.parquet", {"image": images([0]), "n": [1]})
    with pytest.raises(sl.DataError, match="big.*other.*configs"):
        sl.pack(tmp_path / "in", tmp_path / "again")


def test_a_row_without_its_image_is_bad_unless_optional(tmp_path):
    path = write(
        tmp_path / "a.parquet", {"image": images([0, 1]), "mask": images([2, None])}
    )
    with pytest.raises(sl.DataError, match="row 1.*--optional mask"):
        sl.pack(path, tmp_path / "out")
    assert sl.pack(path, tmp_path / "out", optional="mask")["samples"] == 2


def test_a_stray_table_does_not_hide_a_folder_of_images(tmp_path):
    write(tmp_path / "in/notes.parquet", {"n": [1]})
    (tmp_path / "in/0.png").write_bytes(png(0))
    sl.pack(tmp_path / "in", tmp_path / "out")
    assert holds(sl.Dataset(tmp_path / "out"), [0])


def test_damage_is_an_error_that_names_the_file(tmp_path):
    columns = {"image": images([0, 1, 2]), "tags": [["a"], [], ["b", "c"]]}
    path, random = write(tmp_path / "a.parquet", columns), np.random.default_rng(0)
    original, refused = path.read_bytes(), 0
    for position in random.integers(len(original), size=100):
        damaged = bytearray(original)
        damaged[position] ^= int(random.integers(1, 256))
        path.write_bytes(damaged)
        try:
            sl.pack(path, tmp_path / "out", overwrite=True, num_threads=1)
        except sl.DataError as error:
            assert "a.parquet" in str(error)
            refused += 1
    assert refused > 10


def test_a_reserved_name_never_takes_the_place_of_another_column(tmp_path):
    columns = {"image": images([0]), "key": [1], "key_": [2]}
    sl.pack(write(tmp_path / "a.parquet", columns), tmp_path / "out")
    dataset = sl.Dataset(tmp_path / "out")
    assert (values(dataset, "key__"), values(dataset, "key_")) == ([1], [2])


def test_lists_of_images_and_a_split_whose_labels_have_no_type(tmp_path):
    write(tmp_path / "in/test-0.parquet", {"images": [images([0])], "label": [None]})
    columns = {"images": [images([1, 2])], "label": [2]}
    write(tmp_path / "in/train-0.parquet", columns, {"label": CLASSES})
    sl.pack(tmp_path / "in", tmp_path / "out")
    dataset = sl.Dataset(tmp_path / "out")
    assert holds(dataset, [0, 1], "images_0")
    assert holds(dataset.having("images_1"), [2], "images_1")
    assert values(dataset, "label") == [None, "ant"]
