"""MNIST, its kin and CIFAR, against torchvision's classes."""

import gzip
import os
import pickle
import shutil
import struct
from pathlib import Path

import numpy as np
import pytest
import shardlens as sl
from classic_files import (
    CIFAR10_BATCHES,
    IDX_TYPES,
    assert_equal_to_torchvision,
    assert_images,
    dump,
    idx,
    noise,
    pack,
    refusals_within_a_gibibyte,
    write_cifar10,
    write_mnist,
    write_pair,
)
from PIL import Image
from shardlens import _native
from torchvision import datasets

EMNIST = {
    "byclass": 62,
    "bymerge": 47,
    "balanced": 47,
    "letters": 27,
    "digits": 10,
    "mnist": 10,
}


@pytest.fixture(autouse=True)
def no_checksums(monkeypatch):
    monkeypatch.setattr(datasets.cifar, "check_integrity", lambda *_: True)


@pytest.fixture
def real():
    if not (corpus := os.environ.get("SHARDLENS_CORPUS")):
        pytest.skip("SHARDLENS_CORPUS is not set")
    return Path(corpus, "datasets")


def assert_splits_equal(dataset, kind, root, **options):
    for split in ("train", "test"):
        reference = kind(root, train=split == "train", **options)
        assert_equal_to_torchvision(dataset.where(split=split), reference)
    return reference


@pytest.mark.parametrize(
    ("kind", "name", "ending"),
    [
        (datasets.MNIST, "mnist", ".gz"),
        (datasets.FashionMNIST, "Fashion-MNIST", ""),
        (datasets.KMNIST, "kmnist", ".xz"),
    ],
)
def test_mnist_and_its_twins_equal_torchvision(tmp_path, kind, name, ending):
    write_mnist(tmp_path / kind.__name__ / "raw")
    files = sorted(write_mnist(tmp_path / "download", ending).iterdir())
    dataset, _ = pack(files, tmp_path, name=name)
    assert dataset.classes == assert_splits_equal(dataset, kind, tmp_path).classes
    assert list(dataset.columns) == ["split", "label"]
    assert dataset.keys()[11:] == ["train/11", "test/0"]


def test_without_a_name_the_labels_are_the_numbers_and_the_report_says_so(tmp_path):
    source = write_pair(tmp_path / "raw", "train", noise(2, 4, 4), np.uint8([11, 2]))
    dataset, report = pack(source, tmp_path)
    assert dataset.classes == [str(number) for number in range(12)]
    assert dataset.column("label").tolist() == [11, 2]
    assert "--name" in report["layout"]


def test_files_beside_their_archives_are_packed_once(tmp_path):
    for ending in ("", ".gz"):
        raw = write_mnist(tmp_path / "root/MNIST/raw", ending)
    shutil.make_archive(tmp_path / "root/all", "zip", raw)
    (tmp_path / "root/empty").mkdir()
    dataset, report = pack(tmp_path / "root", tmp_path)
    assert_splits_equal(dataset, datasets.MNIST, tmp_path / "root")
    assert sum(report["ignored"].values()) == 12


def test_two_sets_with_the_same_file_names_are_never_taken_for_one(tmp_path):
    both = [
        write_mnist(tmp_path / "root" / name, seed=len(name)) for name in ("a", "bb")
    ]
    with pytest.raises(sl.DataError, match="belong to different sets"):
        pack(tmp_path / "root", tmp_path)
    assert pack(both, tmp_path)[0].counts("source") == {"a": 13, "bb": 13}


def test_stray_files_do_not_turn_an_image_folder_into_a_classic_set(tmp_path):
    source = write_cifar10(write_mnist(tmp_path / "source"))
    Image.new("RGB", (4, 4)).save(source / "photo.png")
    assert pack(source, tmp_path)[0].keys() == ["photo.png"]


@pytest.mark.parametrize("code", list(IDX_TYPES)[1:])
def test_other_idx_types_are_packed_as_arrays(tmp_path, code):
    images = (noise(2, 3, 5).astype(int) - 128).astype(code)
    source = write_pair(tmp_path / "raw", "train", images, np.array([1, 0], code))
    dataset, report = pack(source, tmp_path)
    np.testing.assert_array_equal(dataset[1]["image"], images[1], strict=True)
    assert dataset.column("label").tolist() == [1, 0]
    assert "packed as arrays" in report["warnings"][0]


@pytest.fixture
def emnist(tmp_path):
    for seed, (subset, count) in enumerate(EMNIST.items()):
        for split, rows in (("train", 4), ("test", 2)):
            arrays = (
                noise(rows, 28, 28, seed=seed),
                np.uint8(count - 1 - np.arange(rows)),
            )
            write_pair(tmp_path / "EMNIST/raw", f"emnist-{subset}-{split}", *arrays)
            write_pair(tmp_path / "gzip", f"emnist-{subset}-{split}", *arrays, ".gz")
        (tmp_path / f"gzip/emnist-{subset}-mapping.txt").write_text("0 48\n")
    return shutil.make_archive(tmp_path / "gzip", "zip", tmp_path, "gzip")


def test_emnist_has_a_column_for_its_six_sets(tmp_path, emnist):
    dataset, report = pack(emnist, tmp_path)
    assert "transposed" in report["layout"]
    for subset in EMNIST:
        view = dataset.where(subset=subset)
        for split in ("train", "test"):
            reference = datasets.EMNIST(tmp_path, subset, train=split == "train")
            assert_equal_to_torchvision(view.where(split=split), reference)
    assert dataset.where(character="z").counts("subset")["letters"] == 2


@pytest.mark.parametrize("subset", EMNIST)
def test_one_set_of_emnist_has_named_classes_and_can_be_turned(
    tmp_path, emnist, subset
):
    out = tmp_path / "packed"
    assert not _native.command(
        ["shardlens", "pack", emnist, str(out), "--subset", subset, "--upright"]
    )
    dataset, reference = sl.Dataset(out), datasets.EMNIST(tmp_path, subset)
    train = dataset.where(split="train")
    assert (len(dataset), dataset.classes) == (6, reference.classes)
    assert_images(train, reference.data.numpy().transpose(0, 2, 1))
    assert train.column("label").tolist() == reference.targets.tolist()


def test_options_that_do_not_apply_are_refused(tmp_path, emnist, small):
    mnist = write_mnist(tmp_path / "raw")
    for source, options, cause in [
        (emnist, {"subset": "greek"}, "choose one of byclass"),
        (emnist, {"name": "kmnist"}, "does not fit"),
        (mnist, {"name": "digits"}, "does not fit"),
        (mnist, {"upright": True}, "are for EMNIST"),
        (small.source, {"name": "mnist"}, "leave them out"),
        (small.source, {"subset": "digits", "pattern": "*/*"}, "leave them out"),
    ]:
        with pytest.raises(sl.UsageError, match=cause):
            pack(source, tmp_path, **options)


QMNIST = "label hsf_series writer digit_index nist_class global_index duplicate unused"


def test_qmnist_keeps_its_columns(tmp_path):
    files = {"qmnist-train": ".gz", "qmnist-test": ".gz", "xnist": ".xz"}
    for seed, (prefix, ending) in enumerate(files.items()):
        labels = noise(3, 8, high=10, seed=seed) * np.int32([1, *[70001] * 7])
        arrays = noise(3, 28, 28, seed=seed), labels
        write_pair(tmp_path / "QMNIST/raw", prefix, *arrays)
        write_pair(tmp_path / "download", prefix, *arrays, ending)
    dataset, _ = pack(tmp_path / "download", tmp_path)
    for split in ("train", "test", "nist"):
        view, reference = dataset.where(split=split), datasets.QMNIST(tmp_path, split)
        assert_equal_to_torchvision(view, reference)
        columns = np.stack([view.column(name) for name in QMNIST.split()], 1)
        assert columns.tolist() == reference.targets.tolist()
    assert dataset.classes == reference.classes


@pytest.mark.parametrize("protocol", ["python2", 2, 3, 4, 5])
def test_cifar10_equals_torchvision(tmp_path, protocol):
    root = write_cifar10(tmp_path / "root/cifar-10-batches-py", protocol).parent
    archive = shutil.make_archive(tmp_path / "cifar-10-python", "gztar", root)
    shutil.copy(archive, root)
    for source in (archive, root):
        dataset, _ = pack(source, tmp_path)
        assert (
            dataset.classes
            == assert_splits_equal(dataset, datasets.CIFAR10, root).classes
        )


def test_cifar100_has_fine_and_coarse_labels(tmp_path):
    folder = tmp_path / "root/cifar-100-python"
    for name, rows in (("train", 5), ("test", 2)):
        fine = noise(rows, high=100).tolist()
        labels = {"fine_labels": fine, "coarse_labels": [label // 5 for label in fine]}
        dump(folder / name, {"data": np.asfortranarray(noise(rows, 3072)), **labels})
    names = [f"name {number}" for number in range(100, 0, -1)]
    dump(folder / "meta", {"fine_label_names": names, "coarse_label_names": names[::5]})
    dataset, _ = pack(
        shutil.make_archive(tmp_path / "a", "gztar", folder.parent), tmp_path
    )
    assert (
        dataset.classes
        == assert_splits_equal(dataset, datasets.CIFAR100, folder.parent).classes
    )
    assert list(dataset.counts("coarse_label")) == names[::5]
    assert (dataset.column("coarse_label") == dataset.column("label") // 5).all()


@pytest.mark.parametrize("labels", [[7], (7,), np.array([7]), [np.int64(7)]])
@pytest.mark.parametrize("protocol", [2, 5])
def test_a_stand_in_of_one_row_needs_no_meta_file(tmp_path, labels, protocol):
    data = noise(1, 3072)
    dump(tmp_path / "a/b/test_batch", {b"data": data, b"labels": labels}, protocol)
    dataset, report = pack(tmp_path / "a", tmp_path)
    assert_images(dataset, data.reshape(1, 3, 32, 32).transpose(0, 2, 3, 1))
    assert dataset[0]["label"] == 7
    assert "numbers" in report["layout"]
    assert "lacks data_batch_1" in report["warnings"][0]


def test_one_pass_names_every_bad_batch_and_runs_none(tmp_path):
    class Call:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    source, data = write_cifar10(tmp_path / "source"), noise(2, 3072)
    batches = {
        "is not a NumPy array": {"data": Call(), "labels": [0]},
        "1 labels for 2 images": {"data": data, "labels": [0]},
        "row 1 has the label 10": {"data": data, "labels": [0, 10]},
        "not uint8 rows of 3072": {"data": data[:, :9], "labels": [0, 0]},
        "with the key": [data],
    }
    for name, batch in zip(CIFAR10_BATCHES, batches.values(), strict=False):
        dump(source / name, batch, 4)
    with pytest.raises(sl.DataError, match="(?s)" + ".*".join(batches)):
        pack(source, tmp_path)
    dataset, report = pack(source, tmp_path, skip_bad=True)
    assert (len(dataset), len(report["left_out"])) == (3, 5)
    assert not (tmp_path / "ran").exists()


IMAGES, LABELS = "train-images-idx3-ubyte", "train-labels-idx1-ubyte"


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        (IMAGES, b"", "cut short"),
        (IMAGES, b"<html>", "not an IDX file"),
        (IMAGES, b"\0\0\x0a\x03", "its type is 10"),
        (IMAGES, idx(noise(12, 2, 2))[:-1], "cut short"),
        (IMAGES, idx(noise(12, 2, 2)) + b"x", "1 bytes follow"),
        (
            IMAGES,
            gzip.compress(idx(noise(12, 9, 9)), mtime=0)[:-9],
            "download it again",
        ),
        (IMAGES, idx(noise(12, 4)), "not images x height x width"),
        (IMAGES, idx(noise(12, 0, 4)), "no samples"),
        (LABELS, idx(noise(11, high=10)), "11 labels for 12 images"),
        (LABELS, idx(np.full(12, 10, np.uint8)), "has the label 10"),
        (LABELS, idx(np.full(12, 0.5)), "has the label 0.5"),
        (LABELS, idx(noise(12, 2, high=10)), "2 numbers an image"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_idx_file_is_named_with_its_cause(tmp_path, name, content, cause):
    source = write_mnist(tmp_path / "raw")
    (source / name).write_bytes(content)
    with pytest.raises(sl.DataError, match=f"{name}.*{cause}"):
        pack(source, tmp_path, name="mnist")


def test_images_without_their_labels_are_a_bad_file(tmp_path):
    (write_mnist(tmp_path / "raw") / LABELS).unlink()
    with pytest.raises(sl.DataError, match=f"{IMAGES}.*labels is missing"):
        pack(tmp_path / "raw", tmp_path)


def test_impossible_claims_are_refused_without_allocating_them(tmp_path):
    cases = [
        (IMAGES, struct.pack(">4I", 0x803, 2**32 - 1, 28, 28), "cut short"),
        (IMAGES, struct.pack(">4I", 0x803, *[2**32 - 1] * 3), "exceeds the limit"),
        (LABELS, idx(np.full(12, 2**31 - 1, np.int32)), "whole number below 131072"),
        ("test_batch", b"\x80\x04\x8e" + struct.pack("<Q", 2**40), "damaged"),
        ("test_batch", b"\x80\x02" + b"]" * 2**21 + b".", "limit of 2^20"),
        ("test_batch", b"", "limit of 256 MiB"),
    ]
    sources = [tmp_path / str(number) for number in range(len(cases))]
    for source, (name, content, _) in zip(sources, cases, strict=True):
        (write_cifar10 if name == "test_batch" else write_mnist)(source)
        (source / name).write_bytes(content)
    os.truncate(sources[-1] / "test_batch", 2**31)
    for line, (*_, cause) in zip(
        refusals_within_a_gibibyte(sources), cases, strict=True
    ):
        assert cause in line


@pytest.mark.parametrize("kind", ["mnist", "cifar"])
def test_a_tiny_sample_costs_under_64_bytes_beyond_its_pixels_and_key(tmp_path, kind):
    if kind == "mnist":
        arrays = noise(3000, 28, 28), noise(3000, high=10)
        source = write_pair(tmp_path / "source", "train", *arrays)
    else:
        source = write_cifar10(tmp_path / "source", rows=200)
    dataset, _ = pack(source, tmp_path)
    stored = sum(file.stat().st_size for file in (tmp_path / "packed").iterdir())
    content = len(dataset) * dataset[0]["image"].size + len("".join(dataset.keys()))
    assert 0 <= (stored - content) / len(dataset) < 64


def test_the_real_mnist_digits_equal_torchvision(tmp_path, real):
    for file in (real / "mnist").iterdir():
        (tmp_path / file.stem).write_bytes(gzip.decompress(file.read_bytes()))
    images = datasets.mnist.read_image_file(tmp_path / "t10k-images-idx3-ubyte")
    labels = datasets.mnist.read_label_file(tmp_path / "t10k-labels-idx1-ubyte")
    dataset, _ = pack(real / "mnist", tmp_path, name="mnist")
    pixels = np.stack([dataset[index]["image"] for index in range(10_000)])
    np.testing.assert_array_equal(pixels, images[..., None].numpy(), strict=True)
    assert dataset.column("label").tolist() == labels.tolist()


def test_the_real_qmnist_columns_and_its_two_test_views(tmp_path, real):
    (source := tmp_path / "source").mkdir()
    file = Path(shutil.copy(real / "qmnist/qmnist-test-labels-idx2-int.gz", source))
    (source / "qmnist-test-images-idx3-ubyte").write_bytes(idx(noise(60_000, 1, 1)))
    labels = np.frombuffer(gzip.decompress(file.read_bytes()), ">i4", offset=12)
    dataset, _ = pack(source, tmp_path)
    parts = np.split(labels.reshape(-1, 8), [10_000])
    for subset, part in zip(("test10k", "test50k"), parts, strict=True):
        view = dataset.where(subset=subset)
        columns = np.stack([view.column(name) for name in QMNIST.split()], 1)
        np.testing.assert_array_equal(columns, part)


def test_the_real_python_2_meta_file_names_the_classes(tmp_path, real):
    source = write_cifar10(tmp_path / "source")
    meta = Path(shutil.copyfile(real / "cifar10/batches.meta", source / "batches.meta"))
    expected = pickle.loads(meta.read_bytes(), encoding="latin1")["label_names"]
    assert pack(source, tmp_path)[0].classes == expected


def test_cifar100_with_fine_labels_alone(tmp_path):
    folder = tmp_path / "in"
    for name in ("train", "test"):
        dump(folder / name, {"data": noise(2, 3072), "fine_labels": [1, 0]})
    dump(folder / "meta", {"fine_label_names": ["b", "a"]})
    dataset, report = pack(folder, tmp_path)
    assert dataset.classes == ["b", "a"] and "coarse_label" not in dataset.columns
    assert 'no "coarse_labels"' in report["warnings"][0]


def test_emnist_labels_beyond_the_known_names_keep_their_numbers(tmp_path):
    labels = np.array([3, 11], np.uint8)
    write_pair(tmp_path / "in", "emnist-digits-train", noise(2, 28, 28), labels)
    dataset, report = pack(tmp_path / "in", tmp_path)
    assert dataset.column("label").tolist() == [3, 11]
    assert "beyond the set's known classes" in report["warnings"][0]
