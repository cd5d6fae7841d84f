import io
import os
from pathlib import Path

import numpy as np
import pytest
import scipy.io
import shardlens as sl
from archives import jpeg, jpegs, tar, within, write_files, zipped
from torchvision import datasets

TRUTH = "ILSVRC2012_validation_ground_truth.txt"
WNIDS = ["n03000000", "n01000000", "n02000000"]
VAL = jpegs([f"ILSVRC2012_val_{n:08}.JPEG" for n in range(1, 6)])


def mat(variables, **options):
    file = io.BytesIO()
    scipy.io.savemat(file, variables, **options)
    return file.getvalue()


def pack(tmp_path, source, **options):
    sl.pack(source, tmp_path / "out", overwrite=True, **options)
    return sl.Dataset(tmp_path / "out")


def assert_same(dataset, reference):
    assert dataset.column("label").tolist() == [label for _, label in reference]
    for index, (picture, _) in enumerate(reference):
        assert np.array_equal(dataset[index]["image"], np.asarray(picture))


def test_caltech_101_equals_torchvision(tmp_path):
    folders = {"ant": "ant", "Faces": "Faces_2", "airplanes": "Airplanes_Side_2"}
    names = [f"{name}/image_000{n}.jpg" for name in folders for n in (2, 1)]
    images = within(
        "101_ObjectCategories", jpegs([*names, "BACKGROUND_Google/image_0001.jpg"])
    )
    random, notes = np.random.default_rng(0), {}
    for folder in folders.values():
        for n in (1, 2):
            content = {
                "box_coord": np.uint16([[1, 300, 3, 4]]),
                "obj_contour": random.random((2, n + 2)),
            }
            notes[f"Annotations/{folder}/annotation_000{n}.mat"] = mat(
                content, do_compression=n == 1
            )
    inner = {
        "101_ObjectCategories.tar.gz": tar(images, "gz"),
        "Annotations.tar": tar(notes),
    }
    root = write_files(tmp_path / "caltech101", images | notes | inner)
    write_files(tmp_path, {"caltech-101.zip": zipped(within("caltech-101", inner))})
    contours = [it for _, it in datasets.Caltech101(tmp_path, "annotation")]
    for source in (root, tmp_path / "caltech-101.zip", [root / name for name in inner]):
        dataset = pack(tmp_path, source)
        assert_same(dataset, datasets.Caltech101(tmp_path))
        for index, contour in enumerate(contours):
            assert np.array_equal(dataset[index]["obj_contour"], contour)
            assert dataset[index]["box_coord"].tolist() == [[1, 300, 3, 4]]
    first = root / "Annotations/ant/annotation_0001.mat"
    first.write_bytes(first.read_bytes()[:-9])
    (root / "Annotations/ant/annotation_0002.mat").unlink()
    with pytest.raises(sl.DataError, match=r"(?s)cut MAT file.*no annotation"):
        pack(tmp_path, root)


def test_caltech_256_equals_torchvision(tmp_path):
    files = jpegs(
        [
            "002.dog/002_0001.jpg",
            "001.ak47/001_0002.jpg",
            "001.ak47/001_0001.jpg",
            "002.dog/greg/1.jpg",
        ]
    )
    files = within("256_ObjectCategories", {**files, "002.dog/RENAME2": b"x"})
    root = write_files(
        tmp_path / "caltech256", {**files, "256_ObjectCategories.tar": tar(files)}
    )
    for source in (
        root,
        root / "256_ObjectCategories.tar",
        root / "256_ObjectCategories",
    ):
        assert_same(pack(tmp_path, source), datasets.Caltech256(tmp_path))


def imagenet(root):
    records = [(n + 1, wnid, f"thing {n}", "", 0) for n, wnid in enumerate(WNIDS)]
    synsets = np.rec.fromrecords([*records, (4, "n00000001", "entity", "", 3)])
    devkit = {"meta.mat": mat({"synsets": synsets}), TRUTH: b"1\n2\n3\n1\n2\n"}
    train = {
        f"{wnid}.tar": tar(
            {f"{wnid}_{n}.JPEG": jpeg(n + int(wnid[2])) for n in (9, 100)}
        )
        for wnid in WNIDS
    }
    files = {
        "ILSVRC2012_img_train.tar": tar(train),
        "ILSVRC2012_img_val.tar": tar(VAL),
        "ILSVRC2012_img_test_v10102019.tar": tar(
            jpegs(["test/ILSVRC2012_test_00000001.JPEG"])
        ),
        "ILSVRC2012_devkit_t12.tar.gz": tar(
            within("ILSVRC2012_devkit_t12/data", devkit), "gz"
        ),
    }
    return [write_files(root, files) / name for name in files]


def test_imagenet_equals_torchvision_before_and_after_it_extracts(
    tmp_path, monkeypatch
):
    root = tmp_path / "root"
    archives = imagenet(root)
    before = {pack(tmp_path, source).fingerprint for source in (root, archives)}
    monkeypatch.setattr(datasets.imagenet, "_verify_archive", lambda *_: None)
    references = {split: datasets.ImageNet(root, split) for split in ("train", "val")}
    dataset = pack(tmp_path, root)
    assert before == {dataset.fingerprint}
    assert dataset.counts("split") == {"train": 6, "val": 5, "test": 1}
    assert len(dataset.where(description="thing 2")) == 3
    for split, reference in references.items():
        assert dataset.classes == reference.wnids
        assert_same(dataset.where(split=split), reference)
    assert_same(pack(tmp_path, archives[0]), references["train"])


def test_without_meta_the_raw_ids_are_a_column(tmp_path):
    root = write_files(tmp_path / "val", {**VAL, TRUTH: b"7\n2\n3\n1\n2\n"})
    assert "meta.mat" in sl.pack(root, tmp_path / "out")["warnings"][0]
    assert sl.Dataset(tmp_path / "out").column("ilsvrc_id").tolist() == [7, 2, 3, 1, 2]


def test_images_sorted_into_other_classes_keep_those(tmp_path):
    root = write_files(tmp_path / "in", within("cat", VAL) | within("dog", VAL))
    assert pack(tmp_path, root).counts() == {"cat": 5, "dog": 5}


def test_validation_labels_go_through_the_real_devkit(tmp_path):
    if not (corpus := os.environ.get("SHARDLENS_CORPUS")):
        pytest.skip("SHARDLENS_CORPUS is not set")
    devkit = Path(corpus, "datasets/imagenet-devkit")
    synsets = scipy.io.loadmat(devkit / "meta.mat", squeeze_me=True)["synsets"]
    wnids = {it[0]: it[1] for it in synsets if it[4] == 0}
    ids = np.loadtxt(devkit / TRUTH, int)
    names = {
        f"ILSVRC2012_val_{n + 1:08}.JPEG": wnids[ids[n]]
        for n in [*range(0, 50000, 250), 49999]
    }
    write_files(tmp_path, {"val.tar": tar(jpegs(names))})
    dataset = pack(
        tmp_path, [tmp_path / "val.tar", devkit / "meta.mat", devkit / TRUTH]
    )
    assert dataset.classes == sorted(wnids.values())
    assert dataset.keys() == sorted(
        f"val/{wnid}/{name}" for name, wnid in names.items()
    )
    assert (
        dataset.column("label")[
            dataset.keys().index("val/n01751748/ILSVRC2012_val_00000001.JPEG")
        ]
        == 65
    )
