"""Samples of several files: by --field, and by the rows of the table of layouts."""

import json
import re
import shlex

import h5py
import numpy as np
import pytest
import shardlens as sl
import torch
import torchvision
from archives import write_files, zipped
from changing import command, contents
from pictures import write_picture, write_tree
from PIL import Image
from shardlens import transforms as T
from test_forged import forge_manifest
from test_labels import values


def pack(source, **options):
    out = source.with_name("out")
    report = sl.pack(source, out, overwrite=True, **options)
    return sl.Dataset(out), report


def texts(root, files):
    return write_files(root, {path: text.encode() for path, text in files.items()})


def masks(root, paths, mode="L"):
    for seed, path in enumerate(paths):
        write_picture(root / path, seed=100 + seed, mode=mode)


def assert_pairs(dataset, reference):
    """The images and masks are those that a dataset of torchvision gives."""
    loader = sl.Loader(
        dataset,
        1,
        transform={("image", "mask"): [T.CenterCrop((20, 24))]},
        masks={"mask": 255},
    )
    own = {
        (
            np.asarray(it["image"])[0].transpose(1, 2, 0).tobytes(),
            np.asarray(it["mask"]).tobytes(),
        )
        for it in loader
    }
    assert own == {(image.tobytes(), mask.tobytes()) for image, mask in reference}
    assert len(own) == len(reference) > 0


def cityscapes(root):
    for split, city in [("train", "ulm"), ("train", "jena"), ("val", "lindau")]:
        stem = f"{split}/{city}/{city}_000001_000019"
        write_picture(root / f"leftImg8bit/{stem}_leftImg8bit.png", seed=len(city))
        for kind in ("labelIds", "instanceIds", "color"):
            write_picture(
                root / f"gtFine/{stem}_gtFine_{kind}.png",
                seed=len(city + kind),
                mode="L",
            )
        texts(root, {f"gtFine/{stem}_gtFine_polygons.json": "{}"})
    return root


def test_cityscapes_is_torchvisions(tmp_path):
    root = cityscapes(tmp_path / "in")
    dataset, report = pack(root)
    assert values(dataset, "city") == ["jena", "ulm", "lindau"]
    for split in ("train", "val"):
        reference = torchvision.datasets.Cityscapes(root, split, target_type="semantic")
        assert_pairs(dataset.where(split=split), reference)
    (warning,) = report["warnings"]
    assert "instanceIds" in warning and "color" not in warning


def test_voc_is_torchvisions_and_keeps_images_without_a_mask(tmp_path):
    root = tmp_path / "in/VOCdevkit/VOC2012"
    write_tree(root, [f"JPEGImages/2007_{n}.jpg" for n in range(4)])
    masks(root, [f"SegmentationClass/2007_{n}.png" for n in range(3)], "P")
    lists = {"train": "2007_0\r\n2007_2\r\n", "val": "2007_1\n", "trainval": "2007_0\n"}
    texts(root, {f"ImageSets/Segmentation/{it}.txt": lists[it] for it in lists})
    dataset, report = pack(tmp_path / "in")
    assert values(dataset, "split") == ["train", "val", "train", None]
    assert report["warnings"] == ['1 sample(s) lack the field "mask"']
    for split in ("train", "val"):
        reference = torchvision.datasets.VOCSegmentation(
            tmp_path / "in", image_set=split
        )
        assert_pairs(dataset.where(split=split), reference)


@pytest.mark.parametrize(
    ("image", "mask"),
    [
        ("images/{}/ADE_{}.jpg", "annotations/{}/ADE_{}.png"),
        ("img_dir/{}/a.b/{}.x.jpg", "ann_dir/{}/a.b/{}.x.png"),
        ("{}/Images/{}.png", "{}/Masks/{}.png"),
    ],
)
def test_images_beside_masks(tmp_path, image, mask):
    root, ids = (
        tmp_path / "in",
        [(it, n) for it in ("training", "validation") for n in (1, 2)],
    )
    write_tree(root, [image.format(*it) for it in ids])
    masks(root, [mask.format(*it) for it in ids])
    dataset, report = pack(root)
    assert dataset.columns == {"split": "category"} and not report["warnings"]
    assert values(dataset, "split") == [split for split, _ in ids]
    for sample, it in zip(dataset.with_mode({"mask": "L"}), ids, strict=True):
        assert sample["key"] == image.format(*it)
        assert np.array_equal(
            np.squeeze(sample["mask"]), Image.open(root / mask.format(*it))
        )


@pytest.mark.parametrize("wrapper", ["", "download/"])
def test_the_printed_row_packs_the_same_samples(tmp_path, wrapper):
    cityscapes(tmp_path / "in" / wrapper)
    dataset, report = pack(tmp_path / "in")
    options = shlex.split(re.fullmatch(r"Cityscapes \((.*)\)", report["layout"])[1])
    assert command("pack", tmp_path / "in", *options, tmp_path / "copy").returncode == 0
    copy = sl.Dataset(tmp_path / "copy")
    assert copy.keys() == [wrapper + it["key"] for it in dataset]
    assert all(np.array_equal(copy[n]["mask"], dataset[n]["mask"]) for n in range(3))
    assert values(copy, "city") == values(dataset, "city")


@pytest.mark.parametrize(
    "folders", [[""], ["cat/", "dog/more/"], ["train/a/", "val/a/"]]
)
def test_side_files_become_fields_and_change_nothing_else(tmp_path, folders):
    keys = [f"{it}{it[:1]}{name}" for it in folders for name in ("a.b.png", "a.jpg")]
    root = write_tree(tmp_path / "in", keys)
    before = [{**it, "image": it["image"].tobytes()} for it in pack(root)[0]]
    for key in keys:
        stem = key.rpartition(".")[0]
        texts(
            root,
            {
                f"{stem}.txt": f"é {key}",
                f"{stem}.json": json.dumps({"size": {"w": len(key)}}),
            },
        )
    dataset, report = pack(root, json_columns="size.w")
    assert not report["warnings"] and not report["ignored"]
    for old, new in zip(before, dataset, strict=True):
        key = old["key"]
        added = {
            "text": f"é {key}",
            "json": json.dumps({"size": {"w": len(key)}}),
            "size_w": len(key),
        }
        assert {**new, "image": new["image"].tobytes()} == old | added


def test_side_files_that_some_images_lack_are_named_with_a_command_that_packs_them(
    tmp_path,
):
    root = write_tree(tmp_path / "in", ["cat/a.jpg", "cat/b.jpg", "dog/c.png"])
    plain = pack(root)[0].fingerprint
    texts(root, {"cat/a.txt": "one", "dog/c.txt": "two"})
    dataset, report = pack(root)
    assert dataset.fingerprint == plain
    (warning,) = report["warnings"]
    for options in (
        re.search(r"\((--field.*) packs them", warning)[1],
        "--layout side-files --optional text",
    ):
        run = command(
            "pack", root, tmp_path / "better", "--overwrite", *shlex.split(options)
        )
        assert run.returncode == 0, run.stderr
        better = sl.Dataset(tmp_path / "better")
        assert [it.get("text") for it in better] == ["one", None, "two"]
        assert better.classes == ["cat", "dog"]


def test_an_append_keeps_to_the_recorded_side_files(tmp_path):
    root = texts(write_tree(tmp_path / "in", ["a.jpg"]), {"a.txt": "one"})
    pack(root)
    write_tree(root, ["a.jpg", "b.jpg"])
    with pytest.raises(
        sl.BadFilesError, match=r'b\.jpg": .*missing a file for the field "text"'
    ):
        sl.pack(root, tmp_path / "out", append=True)
    texts(root, {"b.txt": "two"})
    sl.pack(root, tmp_path / "out", append=True)
    assert [it["text"] for it in sl.Dataset(tmp_path / "out")] == ["one", "two"]
    assert sl.verify(tmp_path / "out", source=root)["ok"]


@pytest.mark.parametrize(
    "keys", [["a.jpg", "b.jpg"], ["all/cat/a.jpg", "all/dog/b.jpg"]]
)
def test_a_dataset_without_a_record_is_read_as_it_was_packed(tmp_path, keys):
    root = texts(
        write_tree(tmp_path / "in", keys), {key[:-3] + "txt": "x" for key in keys}
    )
    pack(root, layout="class-folders" if "/" in keys[0] else "files")
    forge_manifest(tmp_path / "out", lambda manifest: manifest.pop("recipe"))
    assert sl.verify(tmp_path / "out", source=root)["problems"] == []
    assert sl.pack(root, tmp_path / "out", append=True)["added"] == 0


def test_fields_are_joined_by_the_placeholders_that_they_share(tmp_path):
    root = write_tree(
        tmp_path / "in", ["v1/cat/007.jpg", "v1/dog/8.png", "v2/cat/9.jpg"]
    )
    masks(root, ["m/7.png", "m/08.png", "m/9.png", "m/10.png"])
    texts(root, {"about/v1.txt": "first", "about/v2.txt": "second"})
    fields = {
        "photo": "{video}/{label}/{id:int}.*",
        "mask": "m/{id:int}.png",
        "about": "about/{video}.txt",
    }
    dataset, report = pack(root, fields=fields)
    assert dataset.column("id").tolist() == [7, 8, 9]
    assert [it["about"] for it in dataset] == ["first", "first", "second"]
    assert np.array_equal(dataset[1]["mask"][..., 0], Image.open(root / "m/08.png"))
    (warning,) = report["warnings"]
    assert "belong to no sample" in warning and "10.png" in warning
    assert sl.verify(tmp_path / "out", source=root)["ok"]
    with pytest.raises(sl.UsageError, match="--field"):
        sl.pack(root, tmp_path / "out", append=True, fields={"photo": "*"})


def test_a_file_that_fits_two_fields_goes_to_the_one_that_spells_more(tmp_path):
    root = write_tree(tmp_path / "in", ["1.png", "1_mask.png", "2.png", "2_mask.png"])
    dataset, _ = pack(root, fields={"image": "{id}.*", "mask": "{id}_mask.png"})
    assert dataset.keys() == ["1.png", "2.png"]


@pytest.mark.parametrize(
    ("mask", "error", "words"),
    [
        ("m/{name}.png", sl.UsageError, "shares no placeholder"),
        ("masks/{id}.png", sl.DataError, "its pattern fits no file"),
        ("m/{id}.png", sl.DataError, "agree with no sample"),
        ("m/{id}_a.png", sl.BadFilesError, r'i/2\.jpg": its sample is missing a file'),
        ("m/{id}_*.png", sl.BadFilesError, 'both give the field "mask"'),
    ],
)
def test_fields_that_do_not_pair_are_refused(tmp_path, mask, error, words):
    root = write_tree(tmp_path / "in", ["i/1.jpg", "i/2.jpg", "m/1_a.png", "m/1_b.png"])
    with pytest.raises(error, match=words):
        pack(root, fields={"image": "i/{id}.jpg", "mask": mask})


@pytest.mark.parametrize("sorted_into", ["val/images/", "val/images/{}/", "val/{}/"])
def test_tiny_imagenet(tmp_path, sorted_into):
    val = [
        sorted_into.format(name) + f"val_{n}.JPEG"
        for n, name in enumerate(["n02", "n01"])
    ]
    keys = [
        "train/n01/images/n01_0.JPEG",
        "train/n02/images/n02_0.JPEG",
        "test/images/t.JPEG",
        *val,
    ]
    root = write_tree(tmp_path / "in", keys)
    table = "val_0.JPEG\tn02\t0\t3\t20\t22\nval_1.JPEG\tn01\t5\t7\t27\t20\n"
    texts(
        root,
        {
            "wnids.txt": "n02\nn01\n",
            "val/val_annotations.txt": table,
            "train/n01/n01_boxes.txt": "",
        },
    )
    dataset, report = pack(root)
    assert dataset.classes == ["n01", "n02"] and not report["warnings"]
    labels = dict(zip(dataset.keys(), dataset.column("label").tolist(), strict=True))
    assert [labels[key] for key in keys] == [0, 1, -1, 1, 0]


def test_a_folder_that_wraps_the_data_packs_as_its_zip(tmp_path):
    keys = [
        f"xray/{split}/{name}/1.jpg"
        for split in ("train", "val")
        for name in ("a", "b")
    ]
    root = texts(write_tree(tmp_path / "in", keys), {"docs/README.md": ""})
    (tmp_path / "in.zip").write_bytes(
        zipped({key: (root / key).read_bytes() for key in keys})
    )
    sl.pack(tmp_path / "in.zip", tmp_path / "zip")
    dataset, report = pack(root)
    assert dataset.classes == ["a", "b"] and not report["warnings"]
    assert contents(dataset) == contents(sl.Dataset(tmp_path / "zip"))


def test_a_lone_class_with_subfolders_is_a_guess_that_can_be_overruled(tmp_path):
    root = write_tree(tmp_path / "in", ["cat/a/x.jpg", "cat/b/y.jpg"])
    dataset, report = pack(root)
    assert (
        dataset.classes == ["a", "b"]
        and "--layout class-folders" in report["warnings"][0]
    )
    dataset, report = pack(root, layout="class-folders")
    assert dataset.classes == ["cat"] and not report["warnings"]
    (root / "dog").mkdir()
    assert pack(root)[0].classes == ["cat", "dog"]


def test_a_layout_that_is_unknown_or_absent_is_refused(small):
    with pytest.raises(sl.UsageError, match='Did you mean "class-folders"'):
        pack(small.source, layout="classfolders")
    with pytest.raises(sl.DataError, match=r"fits .*JPEGImages.* such as .*\.jpg"):
        pack(small.source, layout="voc")
    with pytest.raises(sl.UsageError, match="choose one"):
        pack(small.source, layout="voc", pattern="*")


def bag(number, width=4):
    return np.arange((number + 2) * width, dtype=np.float32).reshape(-1, width) + number


def h5(path, attributes=(), **arrays):
    path.parent.mkdir(parents=True, exist_ok=True)
    with h5py.File(path, "w") as file:
        file.update(arrays)
        file.attrs.update(attributes)


def save(path, value):
    path.parent.mkdir(parents=True, exist_ok=True)
    torch.save(value, path)


@pytest.mark.parametrize(
    "folder", ["h-optimus-0-1a2b3c4d/", "uni/", "uni-1a2b3c4d/site/", ""]
)
def test_stamps_features_are_packed_and_its_thumbnails_are_not(tmp_path, folder):
    root = tmp_path / "in"
    for n in (1, 2):
        h5(
            root / f"{folder}s{n}.h5",
            {"tile_size_um": 256.0},
            feats=bag(n),
            coords=bag(n, 2),
        )
        write_picture(root / f"{folder}s{n}.jpg")
    dataset, report = pack(texts(root, {"logfile.log": ""}))
    assert values(dataset, "slide") == ["s1", "s2"] and not report["warnings"]
    assert set(dataset.fields) == {"feats", "coords"}
    assert np.array_equal(dataset[1]["feats"], bag(2))


def test_stamps_extractors_and_encoders_share_a_sample_and_patients_do_not(tmp_path):
    root = tmp_path / "in"
    for name in ("uni-00000000", "conch-11111111"):
        h5(root / name / "s1.h5", feats=bag(len(name)), coords=bag(1, 2))
    h5(root / "titan-slide-22222222/s1.h5", feats=bag(0)[0])
    h5(tmp_path / "in/titan-pat-22222222/p1.h5", feats=bag(0)[0])
    dataset, report = pack(root)
    assert len(dataset) == 1 and "p1.h5" in report["warnings"][0]
    assert set(dataset.fields) == {
        "coords",
        "feats_uni-00000000",
        "feats_conch-11111111",
        "feats_titan-slide-22222222",
    }
    h5(tmp_path / "patients/titan-pat/p1.h5", feats=bag(0)[0])
    assert values(pack(tmp_path / "patients")[0], "patient") == ["p1"]


@pytest.mark.parametrize("start", ["", "20x_256px_0px_overlap"])
@pytest.mark.parametrize("ending", ["h5", "pt"])
def test_tridents_patch_and_slide_features(tmp_path, start, ending):
    root = tmp_path / "job"
    level = root / "20x_256px_0px_overlap"
    for n in (1, 2):
        write_tree(
            root,
            [
                f"{it}/s{n}.jpg"
                for it in ("thumbnails", "contours", f"{level.name}/visualization")
            ],
        )
        texts(
            root,
            {f"contours_geojson/s{n}.geojson": "{}", f"wsi_states/s{n}.json": "{}"},
        )
        h5(level / f"patches/s{n}_patches.h5", coords=bag(n, 2))
        h5(
            level / f"slide_features_titan/s{n}.h5",
            features=bag(n)[0],
            coords=bag(n, 2),
        )
        if ending == "pt":
            save(level / f"features_uni_v1/s{n}.pt", bag(n))
        else:
            h5(level / f"features_uni_v1/s{n}.h5", features=bag(n), coords=bag(n, 2))
    texts(level, {"_config_coords.json": "{}", "_logs_coords.txt": ""})
    report = sl.pack(root / start, tmp_path / "out")
    dataset = sl.Dataset(tmp_path / "out")
    assert values(dataset, "slide") == ["s1", "s2"] and not report["warnings"]
    expected = {
        "features": bag(2),
        "coords": bag(2, 2),
        "slide_features_titan": bag(2)[0],
    }
    assert dataset.fields.keys() == expected.keys()
    assert all(np.array_equal(dataset[1][name], it) for name, it in expected.items())


def test_slide_features_alone_and_clams_tensors_alone(tmp_path):
    h5(
        tmp_path / "a/20x_512px_0px_overlap/slide_features_titan/s1.h5",
        features=bag(0)[0],
    )
    write_picture(tmp_path / "a/thumbnails/s1.jpg")
    save(tmp_path / "pt_files/s1.pt", torch.from_numpy(bag(1)))
    for source in ("a", "pt_files"):
        dataset, _ = pack(tmp_path / source)
        assert list(dataset.fields) == ["features"] and values(dataset, "slide") == [
            "s1"
        ]


@pytest.mark.parametrize("names", [["features"], ["features", "coords"]])
def test_unpacked_bags_come_back_with_their_keys_fields_and_columns(tmp_path, names):
    for n in (1, 2):
        h5(
            tmp_path / f"in/h5_files/s.{n}.h5",
            {"size": 256},
            **{it: bag(n) for it in names},
        )
    dataset, _ = pack(tmp_path / "in")
    sl.unpack(dataset, tmp_path / "files")
    report = sl.pack(
        tmp_path / "files", tmp_path / "again", labels=tmp_path / "files/samples.csv"
    )
    assert contents(sl.Dataset(tmp_path / "again")) == contents(dataset)
    assert not report["warnings"]
