"""An array of images with an array of labels, in .npy and .npz files."""

import io
import shutil

import numpy as np
import pytest
import shardlens as sl
from classic_files import assert_images, noise, pack, refusals_within_a_gibibyte


def save(folder, **arrays):
    folder.mkdir(parents=True, exist_ok=True)
    for name, array in arrays.items():
        np.save(folder / name, array)
    return folder


@pytest.mark.parametrize(
    ("images", "labels"),
    [("x_{}", "y_{}"), ("{}_images", "{}_labels")],
    ids=["Keras", "MedMNIST"],
)
@pytest.mark.parametrize("form", ["savez", "savez_compressed", "npy", "zip"])
def test_the_names_give_the_splits(tmp_path, images, labels, form):
    counts, arrays = {"train": 5, "val": 1, "test": 2}, {}
    for split, count in counts.items():
        arrays[images.format(split)] = noise(count, 6, 7)
        arrays[labels.format(split)] = noise(count, 1, high=12)
    source = save(tmp_path / "source", **arrays)
    if form == "zip":
        source = shutil.make_archive(source, "zip", source)
    elif form != "npy":
        getattr(np, form)(source := tmp_path / "set.npz", **arrays)
    dataset, _ = pack(source, tmp_path)
    assert dataset.counts("split") == counts
    for split in counts:
        view = dataset.where(split=split)
        assert_images(view, arrays[images.format(split)])
        assert (
            view.column("label").tolist() == arrays[labels.format(split)][:, 0].tolist()
        )


@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize("axes", [(0, 1, 2, 3), (0, 3, 1, 2)])
@pytest.mark.parametrize("order", "CF")
def test_channels_may_come_first_or_last(tmp_path, channels, axes, order):
    images = noise(2, 5, 6, channels)
    stored = np.array(images.transpose(axes), order=order)
    source = save(tmp_path / "source", images=stored, labels=np.array([3, 1], ">i2"))
    dataset, _ = pack(sorted(source.iterdir()), tmp_path)
    assert_images(dataset, images)
    assert (dataset.keys(), dataset.column("label").tolist()) == (["0", "1"], [3, 1])


@pytest.mark.parametrize(
    ("labels", "kind"),
    [
        (np.float32([0.5, -2]), "float"),
        (np.float16([[0.25], [3]]), "float"),
        (np.int64([-1, 2**60 + 1]), "integer"),
        (np.array([True, False]), "category"),
        (np.eye(2, 12, 9, np.uint8) | np.eye(2, 12, 2, np.uint8), "set"),
    ],
)
def test_labels_become_the_column_that_holds_them(tmp_path, labels, kind):
    dataset, _ = pack(save(tmp_path / "source", x=noise(2, 5, 5), y=labels), tmp_path)
    assert dataset.columns == {"label": kind}
    assert dataset.column("label").tolist() == labels.squeeze().tolist()


@pytest.mark.parametrize("labels", [np.float32([[0.5, 1], [2, 3]]), noise(2, 5, 5)])
def test_labels_that_fit_no_column_become_a_field(tmp_path, labels):
    dataset, _ = pack(save(tmp_path / "source", x=noise(2, 5, 5), y=labels), tmp_path)
    np.testing.assert_array_equal(dataset[1]["target"], labels[1], strict=True)


def test_what_is_left_out_or_unlabelled_is_reported(tmp_path):
    images = noise(2, 5, 5)
    np.savez(tmp_path / "a.npz", x_train=images, y_train=[0, 1], x_test=images, mean=3)
    dataset, report = pack(tmp_path / "a.npz", tmp_path)
    assert len(dataset.where(label=None)) == 2
    unlabelled, left_out = report["warnings"]
    assert "x_test" in unlabelled and "mean" in left_out


def test_folders_of_features_are_left_to_their_paths(tmp_path):
    (slides := tmp_path / "slides").mkdir()
    for name in "ab":
        np.savez(slides / name, x=noise(2, 5, 5), y=[0, 1])
    assert len(pack(slides, tmp_path)[0]) == 2
    for arrays in (
        {"x": noise(7, 5), "y": noise(7)},
        {"x": noise(7, 5, 5), "y": noise(7), "z": noise(7)},
    ):
        assert len(pack(save(tmp_path / "source", **arrays), tmp_path)[0]) == len(
            arrays
        )


@pytest.mark.parametrize(
    ("shape", "labels", "cause"),
    [
        ((2, 3, 8, 3), [0, 1], "x.npy.*where the channels are"),
        ((2, 8, 8, 8), [0, 1], "x.npy.*where the channels are"),
        ((2, 8, 8), [0], "y.npy.*1 labels for 2 images"),
        ((2, 8, 8), ["cat", "dog"], "y.npy.*strings"),
        ((2, 8, 8), np.uint64([0, 2**63]), "y.npy.*save smaller ones"),
    ],
)
def test_a_bad_array_is_named_with_its_cause(tmp_path, shape, labels, cause):
    with pytest.raises(sl.DataError, match=cause):
        pack(save(tmp_path / "source", x=noise(*shape), y=labels), tmp_path)


def test_a_changed_byte_in_an_npz_is_found(tmp_path):
    np.savez(file := tmp_path / "a.npz", images=np.ones((2, 9, 9), "u1"), labels=[0, 1])
    file.write_bytes(file.read_bytes().replace(b"\1" * 100, b"\1" * 99 + b"\2"))
    with pytest.raises(sl.DataError, match="images.npy.*checksum"):
        pack(file, tmp_path)


def test_a_huge_claim_is_refused_without_allocating_it(tmp_path):
    source, header = save(tmp_path / "source", y=[0]), io.BytesIO()
    claim = {"descr": "|u1", "fortran_order": True, "shape": (2**22, 32, 32)}
    np.lib.format.write_array_header_1_0(header, claim)
    (source / "x.npy").write_bytes(header.getvalue())
    (refusal,) = refusals_within_a_gibibyte([source])
    assert "cut short" in refusal
