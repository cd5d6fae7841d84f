import numpy as np
import pytest
import shardlens as sl
from pictures import write_picture, write_tree
from PIL import Image
from torchvision.datasets import ImageFolder


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


def assert_ordered_like_image_folder(dataset, source):
    reference = ImageFolder(source)
    paths = [str(source / key) for key in dataset.keys()]  # noqa: SIM118
    assert dataset.classes == reference.classes
    assert list(zip(paths, dataset.column("label"), strict=True)) == reference.samples


def test_order_and_labels_equal_image_folders(tmp_path):
    keys = ["a/z.jpg", "a/10.jpg", "a/9.jpg", "a/B.png", "a/x/y/1.jpg", "a/x-y/1.jpg"]
    keys += ["a/x/2.jpg", "a b/[1].jpg", "a-b/1.JPEG", "Z/1.jpg", "10/1.jpg", "9/1.jpg"]
    source = write_tree(tmp_path / "source", [*keys, "猫/ねこ.jpg"])
    sl.pack(source, tmp_path / "out")
    assert_ordered_like_image_folder(sl.Dataset(tmp_path / "out"), source)


def test_photographs_are_ordered_like_image_folder(photos):
    assert_ordered_like_image_folder(photos.dataset, photos.source)


@pytest.mark.parametrize("threads", [2, 7])
def test_thread_count_does_not_change_a_stored_byte(encodings, tmp_path, threads):
    options = {"shard_size": 100_000}
    report = sl.pack(encodings.source, tmp_path / "one", num_threads=1, **options)
    sl.pack(encodings.source, tmp_path / "many", num_threads=threads, **options)
    assert contents(tmp_path / "one") == contents(tmp_path / "many")
    assert report["shards"] == len(list(tmp_path.glob("one/*.shard"))) > 1
    assert report["fingerprint"] == sl.Dataset(tmp_path / "many").fingerprint


def test_an_empty_class_keeps_its_id_with_a_warning(tmp_path):
    source = write_tree(tmp_path / "source", ["ant/1.jpg", "cat/1.jpg"])
    (source / "bee").mkdir()
    report = sl.pack(source, tmp_path / "out")
    assert sl.Dataset(tmp_path / "out").column("label").tolist() == [0, 2]
    assert any("bee" in warning for warning in report["warnings"])


def test_split_folders_become_a_column(tmp_path):
    keys = ["train/cat/1.jpg", "train/dog/1.jpg", "val/dog/1.jpg"]
    sl.pack(write_tree(tmp_path / "source", keys), tmp_path / "out")
    dataset = sl.Dataset(tmp_path / "out")
    assert dataset.keys() == keys
    assert dataset.counts("split") == {"train": 2, "val": 1}
    assert dataset.counts("label") == {"cat": 1, "dog": 2}


def test_a_flat_folder_is_packed_unlabelled(tmp_path):
    sl.pack(write_tree(tmp_path / "source", ["b.jpg", "a.jpg"]), tmp_path / "out")
    dataset = sl.Dataset(tmp_path / "out")
    assert dataset.keys() == ["a.jpg", "b.jpg"]
    assert dataset.classes == []


def test_labels_of_several_sources_agree_by_name(tmp_path):
    first = write_tree(tmp_path / "first", ["dog/1.jpg"])
    second = write_tree(tmp_path / "second", ["cat/2.jpg", "dog/3.jpg"])
    sl.pack([first, second], tmp_path / "out")
    dataset = sl.Dataset(tmp_path / "out")
    names = [dataset.classes[label] for label in dataset.column("label")]
    assert names == ["dog", "cat", "dog"]


def test_junk_is_counted_and_changes_nothing(small, tmp_path):
    for name in [".DS_Store", "README.md", "cat/._0.jpg", "dog/Thumbs.db"]:
        (small.source / name).write_text("junk")
    write_tree(small.source, [".ipynb_checkpoints/1.jpg", "__MACOSX/1.jpg"])
    report = sl.pack(small.source, tmp_path / "out")
    assert sum(report["ignored"].values()) == 6
    assert sl.Dataset(tmp_path / "out").counts("label") == {"cat": 3, "dog": 3}


@pytest.fixture
def bad_names(small):
    for name in ["cut.jpg", "cut.png"]:
        path = small.source / "cat" / name
        write_picture(path, (64, 64))
        path.write_bytes(path.read_bytes()[:-500])
    (small.source / "dog/empty.jpg").touch()
    (small.source / "dog/page.jpg").write_text("<html>Not found</html>")
    return ["cat/cut.jpg", "cat/cut.png", "dog/empty.jpg", "dog/page.jpg"]


def test_one_error_names_every_bad_file_and_nothing_is_published(small, bad_names):
    before = set(small.path.parent.iterdir())
    with pytest.raises(sl.DataError) as error:
        sl.pack(small.source, small.path.with_name("out"))
    assert [name for name in bad_names if name not in str(error.value)] == []
    assert set(small.path.parent.iterdir()) == before


def test_skipped_files_are_reported_with_their_cause(small, bad_names, tmp_path):
    report = sl.pack(small.source, tmp_path / "out", skip_bad=True)
    assert sl.Dataset(tmp_path / "out").keys() == small.dataset.keys()
    for entry, name in zip(report["left_out"], bad_names, strict=True):
        assert entry["path"].endswith(name)
        assert entry["cause"]


def test_an_existing_dataset_is_replaced_only_on_request(small):
    before = contents(small.path)
    write_picture(small.source / "dog/new.jpg")
    with pytest.raises(sl.UsageError, match="overwrite"):
        sl.pack(small.source, small.path)
    assert contents(small.path) == before

    sl.pack(small.source, small.path, overwrite=True)
    assert len(small.dataset) == 7
    assert set(before) & set(contents(small.path)) == {"manifest.json"}


@pytest.mark.parametrize("big_tiff", [False, True])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_tiff_is_turned_by_its_tag_as_in_pillow(tmp_path, orientation, big_tiff):
    (path := tmp_path / "source" / "turned.tif").parent.mkdir()
    pixels = np.random.default_rng(0).integers(0, 256, (5, 7, 3), dtype=np.uint8)
    Image.fromarray(pixels).save(path, tiffinfo={274: orientation}, big_tiff=big_tiff)
    sl.pack(path.parent, tmp_path / "out")
    expected = np.asarray(Image.open(path).convert("RGB"))
    assert np.array_equal(sl.Dataset(tmp_path / "out")[0]["image"], expected)
