"""COCO's, YOLO's and VOC's files pack as boxes, labels and keypoints."""

import io
import json
import shutil

import numpy as np
import pytest
import shardlens as sl
from annotation_files import (
    NAMES,
    coco_document,
    keypoints_of,
    objects_of,
    size_of,
    voc_text,
    write_coco,
    write_json,
    write_text,
    write_voc,
    write_yolo,
    yolo_text,
)
from conftest import Packed
from pictures import write_picture
from PIL import Image, ImageOps
from shardlens import transforms as T
from torchvision import datasets
from torchvision.transforms import v2

WRITERS = {"coco": write_coco, "yolo": write_yolo, "voc": write_voc}


def pack(source, out=None, **options):
    out = out or (source[0] if isinstance(source, list) else source).with_name("packed")
    report = sl.pack(source, out, **{"overwrite": "append" not in options, **options})
    return sl.Dataset(out), "\n".join(report["warnings"])


def objects(dataset):
    """By the image's number, which its width tells."""
    return {
        sample["image"].shape[1] - 40: sorted(
            (dataset.classes[label], box.round(3).tolist())
            for label, box in zip(sample["labels"], sample["boxes"], strict=True)
        )
        for sample in dataset
    }


def expected(numbers=range(12)):
    return {
        it: sorted((NAMES[category], box) for category, box in objects_of(it))
        for it in numbers
    }


@pytest.mark.parametrize("form", ["folder", "zip", "gztar"])
@pytest.mark.parametrize("name", WRITERS)
def test_each_format_is_recognised_and_gives_the_same_objects(tmp_path, name, form):
    source = WRITERS[name](tmp_path / "source")
    if form != "folder":
        source = type(source)(shutil.make_archive(source, form, tmp_path, "source"))
    dataset, _ = pack(source)
    assert objects(dataset) == expected()
    assert sorted(objects(dataset.where(split="val"))) == [8, 9, 10, 11]
    assert sorted(objects(dataset.where(label="car"))) == [
        it for it, own in expected().items() if "car" in dict(own)
    ]
    assert (dataset[0]["boxes"].shape, dataset[0]["boxes"].dtype) == (
        (0, 4),
        np.float32,
    )
    assert dataset[0]["labels"].dtype == np.int64
    assert sl.verify(source.with_name("packed"), source=source)["problems"] == []


def test_coco_equals_what_torchvision_reads_through_pycocotools(tmp_path):
    source = write_coco(tmp_path / "source")
    dataset, warned = pack(source)
    assert "2 JSON file(s) are not read (--annotations" in warned
    assert dataset.classes == [
        "0",
        "person",
        "2",
        "car",
        "4",
        "5",
        "6",
        "traffic light",
    ]
    theirs = datasets.CocoDetection(
        source / "train2017", source / "annotations/instances_train2017.json"
    )
    theirs = datasets.wrap_dataset_for_transforms_v2(
        theirs, ("boxes", "labels", "image_id", "area", "iscrowd")
    )
    for ours, (picture, target) in zip(
        dataset.where(split="train"), theirs, strict=True
    ):
        np.testing.assert_array_equal(ours["image"], picture)
        for name in ("boxes", "labels", "area", "iscrowd", "image_id"):
            np.testing.assert_array_equal(
                np.ravel(ours[name]), np.ravel(target.get(name, []))
            )


def test_voc_equals_what_torchvision_reads_but_for_counting_from_zero(tmp_path):
    dataset, warned = pack(write_voc(tmp_path / "VOCdevkit/VOC2012").parent)
    assert (dataset.classes, warned) == (
        ["__background__", "car", "person", "traffic light"],
        "",
    )
    for ours, (_, target) in zip(
        dataset, datasets.VOCDetection(tmp_path, image_set="trainval"), strict=True
    ):
        own = target["annotation"]["object"]
        boxes = [
            [int(it["bndbox"][edge]) for edge in ("xmin", "ymin", "xmax", "ymax")]
            for it in own
        ]
        assert (ours["boxes"] + [1, 1, 0, 0]).tolist() == boxes
        assert ours["difficult"].tolist() == [int(it["difficult"]) for it in own]


@pytest.mark.parametrize("name", ["coco", "yolo"])
def test_keypoints_pack_and_follow_their_boxes(tmp_path, name):
    if name == "coco":
        source = write_coco(tmp_path / "source")
        dataset, _ = pack(
            source, annotations=sorted(source.glob("annotations/person*"))
        )
        assert sl.verify(tmp_path / "packed", source=source)["problems"] == []
    else:
        dataset, _ = pack(write_yolo(tmp_path / "source", keypoints=True))
    for sample in dataset:
        wanted = np.reshape([keypoints_of(it) for it in sample["boxes"]], (-1, 3, 3))
        np.testing.assert_allclose(sample["keypoints"], wanted, atol=1e-3)
    steps = [T.CenterCrop(26), T.SanitizeBoundingBoxes()]
    (batch,) = sl.Loader(
        dataset, 12, transform=steps, boxes={"boxes": "xyxy"}, points=["keypoints"]
    )
    counts = [
        [len(it) for it in batch[name]] for name in ("boxes", "labels", "keypoints")
    ]
    assert counts[0] == counts[1] == counts[2] and 0 < sum(counts[0]) < 18
    with pytest.warns(UserWarning, match='"keypoints" stays as it is stored'):
        sl.Loader(dataset, 12, transform=steps, boxes={"boxes": "xyxy"})
    with pytest.raises(sl.UsageError, match='seems to need boxes={"boxes": "xyxy"}'):
        sl.Loader(dataset, 12, transform=steps[:1])


@pytest.mark.parametrize(
    ("images", "file", "name"),
    [
        ("train", "train/_annotations.coco.json", "{}.jpg"),
        ("data", "labels.json", "{}.jpg"),
        ("images/default", "annotations/instances_default.json", "{}.jpg"),
        ("images", "result.json", "images\\{}.jpg"),
        ("images", "result.json", "/data/upload/1/{}.jpg"),
        (
            "images",
            "annotations/lvis_v1_val.json",
            "http://images.example/val2017/{}.jpg",
        ),
        (".", "val.json", "./{}.jpg"),
        ("images", "export.json", "{}.jpg"),
    ],
)
def test_cocos_json_is_found_where_the_tools_put_it(tmp_path, images, file, name):
    for number in range(4):
        write_picture(tmp_path / "source" / images / f"{number}.jpg", size_of(number))
    document = coco_document(range(4), name.format)
    for image in document["images"] * ("lvis" in file):
        image["coco_url"] = image.pop("file_name")
    write_json(tmp_path / "source" / file, document)
    dataset, warned = pack(tmp_path / "source")
    assert (objects(dataset), warned) == (expected(range(4)), "")


def test_images_of_one_name_go_to_the_file_that_names_their_folder(tmp_path):
    for first, split in enumerate(["train", "val"]):
        for name in range(2):
            write_picture(
                tmp_path / f"source/images/{split}/{name}.jpg",
                size_of(2 * first + name),
            )
        document = coco_document([2 * first, 2 * first + 1], lambda it: f"{it % 2}.jpg")
        write_json(tmp_path / f"source/annotations/instances_{split}.json", document)
    assert objects(pack(tmp_path / "source")[0]) == expected(range(4))
    file = write_json(tmp_path / "some.json", document)
    with pytest.raises(
        sl.BadFilesError, match=r'"0.jpg" may be .*train/0.jpg" or .*val/0.jpg'
    ):
        pack(tmp_path / "source", annotations=file)


def test_annotations_may_lie_outside_the_source(tmp_path):
    coco, yolo, voc = (write(tmp_path / name) for name, write in WRITERS.items())
    out, file = tmp_path / "out", coco / "annotations/instances_val2017.json"
    found = [
        pack(coco / "val2017", out, annotations=file)[0].keys(),
        pack([coco / "val2017", file], out)[0].keys(),
    ]
    assert found == [[f"{it:012}.jpg" for it in range(8, 12)]] * 2
    with pytest.raises(sl.UsageError, match="--annotations"):
        sl.verify(out, source=coco / "val2017")
    assert sl.verify(out, source=coco / "val2017", annotations=file)["problems"] == []
    assert (
        objects(pack(voc / "JPEGImages", out, annotations=voc / "Annotations")[0])
        == expected()
    )
    named = [yolo / "labels/val", yolo / "data.yaml"]
    assert objects(pack(yolo / "images/val", out, annotations=named)[0]) == expected(
        range(8, 12)
    )
    for wrong in ({"annotations": file}, {"layout": "coco"}, {"layout": "yolo"}):
        with pytest.raises(sl.UsageError, match="with --annotations"):
            pack(voc, out, **wrong)
    with pytest.raises(sl.UsageError, match="give their folder as the source"):
        pack(file, out)


@pytest.mark.parametrize("folders", [("{}/images", "{}/labels"), ("{}", "{}")])
def test_yolo_has_other_layouts_and_lists_of_names(tmp_path, folders):
    source = write_yolo(tmp_path / "source", *folders)
    write_text(source / "README.roboflow.txt", "Exported today\n")
    write_text(source / "data.yaml", f"nc: 3\nnames: {list(NAMES.values())}\n")
    assert objects(pack(source)[0]) == expected()
    write_text(source / "train/classes.txt", "\r\n".join(NAMES.values()))
    assert objects(pack(source)[0]) == expected()
    write_text(source / "other.yaml", "names: [a, b, c]\n")
    with pytest.raises(sl.UsageError, match="name the classes differently"):
        pack(source)
    assert pack(source, annotations=source / "other.yaml")[0].classes == ["a", "b", "c"]
    for path in [*source.glob("*.yaml"), source / "train/classes.txt"]:
        path.unlink()
    layout = "yolo" if folders[0] == folders[1] else None
    assert pack(source, layout=layout)[0].classes == ["0", "1", "2"]
    assert objects(pack(source, classes=list(NAMES.values()))[0]) == expected()


def test_yolos_polygons_become_boxes_and_images_without_a_file_have_none(tmp_path):
    source = write_yolo(tmp_path / "source")
    write_text(source / "labels/train/0.txt", "1 0.5 0.1 0.75 0.5 0.25 0.9\n")
    (source / "labels/train/1.txt").unlink()
    dataset, warned = pack(source)
    assert objects(dataset) == {**expected(), 0: [("car", [10, 3, 30, 27])], 1: []}
    assert "1 object(s) are read as polygons" in warned
    assert "1 image(s) have no annotation file" in warned and "train/1.jpg" in warned


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
@pytest.mark.parametrize("name", WRITERS)
def test_files_as_windows_saves_them_give_the_same(tmp_path, name, encoding):
    source = WRITERS[name](tmp_path / "source")
    for path in source.rglob("*"):
        if path.suffix in (".json", ".txt", ".xml", ".yaml"):
            text = path.read_text().replace(" 0.", "\t0.").replace("<xmin>", "<xmin> ")
            start = f'<?xml version="1.0" encoding="{encoding[:6]}"?>\n' * (
                path.suffix == ".xml"
            )
            write_text(path, f"{start}{text}\n\n".replace("\n", " \r\n"), encoding)
    dataset, _ = pack(source)
    assert (objects(dataset), len(dataset.where(split="val"))) == (expected(), 4)


def test_cocos_ids_may_be_text_or_floats_and_its_names_may_repeat(tmp_path):
    source = write_coco(tmp_path / "source", [("val", range(4))])
    document = coco_document(range(4))
    for image in document["images"]:
        image.update(
            id=f"image-{image['id']}",
            width=float(image["width"]),
            height=str(image["height"]),
        )
    for it in document["annotations"]:
        it.update(
            image_id=f"image-{it['image_id']}",
            category_id=float(it["category_id"]),
            iscrowd=False,
        )
        del it["area"]
    document["categories"].insert(0, {"id": 0, "name": "car", "supercategory": "none"})
    write_json(source / "annotations/instances_val.json", document)
    dataset, _ = pack(source)
    assert (objects(dataset), dataset.classes[0]) == (expected(range(4)), "car (0)")
    assert dataset[1]["area"].tolist() == [11 * 8]
    for it, name in [
        *((it, "id") for it in document["categories"]),
        *((it, "category_id") for it in document["annotations"]),
    ]:
        it[name] += 10**9
    write_json(source / "annotations/instances_val.json", document)
    dataset, warned = pack(source)
    assert objects(dataset) == expected(range(4)) and "count them from 1" in warned


def bad_files(source, **options):
    with pytest.raises(sl.BadFilesError) as raised:
        pack(source, **options)
    return str(raised.value)


def test_what_is_wrong_with_a_coco_file_is_named(tmp_path):
    source = write_coco(tmp_path / "source", [("val", range(8))])
    document = coco_document(range(9))
    document["images"][1]["width"] = 640
    by_image = {it["image_id"]: it for it in document["annotations"]}
    by_image[102]["bbox"] = [30, 5, 20, 5]
    by_image[103]["category_id"] = 99
    by_image[105]["bbox"] = [1, 2, 3]
    by_image[106]["image_id"] = 555
    del document["images"][0]
    write_json(source / "annotations/instances_val.json", document)
    message = bad_files(source)
    assert (
        '000000000001.jpg": it is 32 high and 41 wide, and its annotations record it as 32 high and 640 wide'
        in message
    )
    assert 'its image "000000000008.jpg" is not in the source' in message
    assert '"000000000003.jpg" has an annotation that has a category_id' in message
    assert '"000000000005.jpg" has an annotation that has no bbox' in message
    dataset, warned = pack(source, skip_bad=True)
    assert sorted(objects(dataset)) == [2, 4, 6, 7]
    assert [30, 5, 50, 10] in dataset[0]["boxes"].tolist()
    for part in (
        "over a pixel beyond them",
        "000000000002.jpg",
        'no image has, and are not packed: "555"',
        "000000000000.jpg",
    ):
        assert part in warned
    write_text(source / "annotations/instances_val.json", json.dumps(document)[:-9])
    with pytest.raises(
        sl.DataError, match=r"instances_val.json.* is not COCO's JSON .*line 1 column"
    ):
        pack(source)


def test_a_split_that_was_not_downloaded_is_one_warning_and_files_that_overlap_are_refused(
    tmp_path,
):
    source = write_coco(tmp_path / "source")
    shutil.rmtree(source / "train2017")
    dataset, warned = pack(source)
    assert len(dataset) == 4 and 'instances_train2017.json" is in the source' in warned
    write_json(source / "annotations/instances_minival.json", coco_document([9]))
    with pytest.raises(
        sl.UsageError, match=r"both annotate .*choose with --annotations"
    ):
        pack(source)


@pytest.mark.parametrize(
    ("path", "text", "message"),
    [
        ("labels/val/7.txt", yolo_text(1), "annotates an image that is not there"),
        (
            "labels/val/1.txt",
            "0 0.5 0.5 0.1 0.1\n0 0,5 0,5 0,1 0,1",
            'in line 2, "0,5" is no number',
        ),
        ("labels/val/1.txt", "0 20 15 10 10", "not shares"),
        ("labels/val/1.txt", "3 0.5 0.5 0.1 0.1", "class 3 has no name"),
        ("labels/val/1.txt", "0 0.5 0.5 0.1 0.1 0.97", "there are 6 numbers"),
        ("labels/val/1.txt", "0 nan 0.5 0.1 0.1", "is no number"),
        ("Annotations/gone.xml", voc_text(1), "annotates an image that is not there"),
        ("Annotations/2007_000001.xml", voc_text(1)[:-30], "no sound VOC annotation"),
        (
            "Annotations/2007_000001.xml",
            voc_text(1).replace("<xmin>3", "<xmin>x"),
            '"x" in place of a number',
        ),
        (
            "Annotations/2007_000001.xml",
            voc_text(1, (32, 41)),
            "record it as 41 high and 32 wide",
        ),
    ],
    ids=range(10),
)
def test_a_bad_file_of_yolo_or_voc_is_named_and_can_be_skipped(
    tmp_path, path, text, message
):
    source = (write_yolo if path.endswith("txt") else write_voc)(tmp_path / "source")
    is_new = not (source / path).exists()
    write_text(source / path, text)
    found = bad_files(source)
    assert message in found and (source / path).stem in found
    assert len(pack(source, skip_bad=True)[0]) == 11 + is_new


def test_folders_that_say_more_keep_their_layout_with_a_warning(tmp_path):
    voc = write_voc(tmp_path / "voc")
    for number in range(12):
        write_picture(
            voc / f"SegmentationClass/2007_{number:06}.png", size_of(number), mode="P"
        )
    pets = write_voc(tmp_path / "pets", "cat", "cat")
    write_picture(pets / "dog/1.jpg", size_of(12))
    for source, fields in ((voc, ["image", "mask"]), (pets, ["image"])):
        dataset, warned = pack(source)
        assert (
            list(dataset.fields) == fields and "--layout voc-boxes reads them" in warned
        )
        assert (
            expected().items()
            <= objects(pack(source, layout="voc-boxes")[0].subset(range(12))).items()
        )


def test_vocs_masks_are_not_packed_as_photographs_without_objects(tmp_path):
    voc = write_voc(tmp_path / "VOCdevkit/VOC2012")
    for folder in ("SegmentationClass", "SegmentationObject", "SegmentationClassAug"):
        for number in range(5):
            write_picture(voc / folder / f"2007_{number:06}.png", mode="P")
    dataset, _ = pack(voc.parent, layout="voc-boxes")
    assert dataset.counts("split") == {"train": 8, "val": 4}
    assert len(dataset) == 12


def test_fiftyones_folder_of_images_is_no_class(tmp_path):
    assert objects(pack(write_voc(tmp_path / "voc", "data", "labels"))[0]) == expected()


def test_five_numbers_beside_an_image_need_not_be_a_box(tmp_path):
    write_picture(tmp_path / "source/a.jpg", size_of(0))
    write_text(tmp_path / "source/a.txt", "1 0 0 1 1")
    dataset, warned = pack(tmp_path / "source")
    assert (
        list(dataset.fields.values()) == ["image", "text"] and "--layout yolo" in warned
    )


def test_yolo_sets_with_other_names_are_appended_as_the_error_says(tmp_path):
    for name, classes in (("a", "cat\ndog"), ("b", "dog\ncat")):
        write_picture(tmp_path / name / f"{name}.jpg", size_of(0))
        write_text(tmp_path / name / f"{name}.txt", "1 0.5 0.5 0.5 0.5")
        write_text(tmp_path / name / "classes.txt", classes)
    with pytest.raises(sl.UsageError, match="one by one with --append"):
        pack([tmp_path / "a", tmp_path / "b"])
    pack(tmp_path / "a")
    dataset, _ = pack(tmp_path / "b", append=True)
    assert [dataset.classes[it["labels"][0]] for it in dataset] == ["dog", "cat"]


@pytest.mark.parametrize("degrees", [0.0, 30.0])
def test_a_box_that_cvat_has_turned_is_a_bad_file(tmp_path, degrees):
    document = coco_document([1])
    document["annotations"][0]["attributes"] = {"occluded": False, "rotation": degrees}
    write_json(tmp_path / "coco/instances.json", document)
    turn = f"<attribute><name>rotation</name><value>{degrees}</value></attribute>"
    text = voc_text(1).replace("</object>", f"<attributes>{turn}</attributes></object>")
    write_text(tmp_path / "voc/000000000001.xml", text)
    for source in (tmp_path / "coco", tmp_path / "voc"):
        write_picture(source / "000000000001.jpg", size_of(1))
        if degrees:
            with pytest.raises(sl.BadFilesError, match="turned by 30 degrees"):
                pack(source)
        else:
            assert objects(pack(source)[0]) == expected([1])


def test_unpacking_says_how_the_labels_keep_their_classes(tmp_path):
    dataset, _ = pack(write_coco(tmp_path / "source"))
    (warning,) = sl.unpack(dataset, tmp_path / "files")["warnings"]
    assert "--classes" in warning
    table, out = tmp_path / "files/samples.csv", tmp_path / "again"
    again, _ = pack(tmp_path / "files", out, labels=table, classes=dataset.classes)
    assert objects(again) == expected()


def photograph(path, tag):
    """A white rectangle on black. Returns its box in the stored pixels and in the upright ones."""
    pixels = np.zeros((60, 90), np.uint8)
    pixels[10:25, 20:70] = 255
    exif = Image.Exif()
    exif[0x112] = tag
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path, exif=exif)
    with Image.open(path) as picture:
        return [
            (it.size, it.getbbox())
            for it in (picture, ImageOps.exif_transpose(picture))
        ]


def annotate(source, size, box):
    left, top, right, bottom = box
    annotation = {
        "image_id": 1,
        "category_id": 1,
        "bbox": [left, top, right - left, bottom - top],
        "area": 750,
    }
    document = {
        "images": [
            {"id": 1, "file_name": "a.png", "width": size[0], "height": size[1]}
        ],
        "annotations": [
            {
                **annotation,
                "keypoints": [(left + right) / 2, (top + bottom) / 2, 2, 0, 0, 0],
            }
        ],
        "categories": [{"id": 1, "name": "bar"}],
    }
    write_json(source / "annotations.json", document)


def assert_on_the_rectangle(dataset):
    sample = dataset[0]
    box = Image.fromarray(sample["image"][..., 0] > 127).getbbox()
    np.testing.assert_allclose(sample["boxes"], [box], atol=0.51)
    if "keypoints" in sample:
        np.testing.assert_allclose(
            sample["keypoints"],
            [[[*np.reshape(box, (2, 2)).mean(0), 2], [0, 0, 0]]],
            atol=0.51,
        )
        np.testing.assert_allclose(
            sample["area"], [750 * sample["image"][..., 0].size / 5400], rtol=1e-6
        )


@pytest.mark.parametrize("max_side", [None, 40])
@pytest.mark.parametrize("tag", [1, 5, 6, 7, 8])
def test_boxes_move_with_apply_exif_and_max_side(tmp_path, tag, max_side):
    source = tmp_path / "source"
    stored, upright = photograph(source / "a.png", tag)
    for annotated, apply_exif in ((stored, False), (stored, True), (upright, True)):
        annotate(source, *annotated)
        dataset, warned = pack(source, apply_exif=apply_exif, max_side=max_side)
        assert_on_the_rectangle(dataset)
        assert "boxes" not in warned
    if tag > 1:
        assert "after the turn in its EXIF tag; pack it with --apply-exif" in bad_files(
            source
        )


def test_a_turn_that_no_size_shows_is_refused_for_yolo_and_named_for_coco(tmp_path):
    source = tmp_path / "source"
    _, (size, box) = photograph(source / "a.png", 3)
    start, end = np.reshape(box, (2, 2)) / size
    write_text(
        source / "a.txt", " ".join(map(str, [0, *(start + end) / 2, *end - start]))
    )
    write_text(source / "classes.txt", "cat")
    assert "--apply-exif" in bad_files(source)
    assert_on_the_rectangle(pack(source, apply_exif=True, max_side=30)[0])
    annotate(source, size, box)
    dataset, warned = pack(source, apply_exif=True)
    assert_on_the_rectangle(dataset)
    assert "recorded size does not show" in warned and "a.png" in warned


def test_options_that_would_leave_a_writers_boxes_behind_are_refused(tmp_path):
    image, shares = Image.new("RGB", (90, 60)), np.array([[0.1, 0.2, 0.9, 1]])
    with sl.Writer(tmp_path / "packed", max_side=50) as writer:
        writer.add("shares", image=image, boxes=shares)
        writer.add("small", image=image.resize((45, 30)), boxes=30 * shares)
        with pytest.raises(
            sl.DataError, match='max-side shrinks the image, and would leave "boxes"'
        ):
            writer.add("pixels", image=image, boxes=60 * shares)
    assert sl.Dataset(tmp_path / "packed").keys() == ["shares", "small"]


def test_labels_keep_their_meaning_when_datasets_grow_or_are_joined(tmp_path):
    first, second = write_voc(tmp_path / "first"), tmp_path / "second"
    write_picture(second / "JPEGImages/new.jpg", size_of(13))
    write_text(second / "Annotations/new.xml", voc_text(13).replace("car", "bus"))
    one, other = (pack(it, it.with_suffix(".shards"))[0] for it in (first, second))
    with pytest.raises(sl.UsageError, match=r'label 1 means "bus".*same --classes'):
        sl.Dataset([one, other])
    with pytest.raises(sl.UsageError, match="same --classes"):
        sl.merge(
            [tmp_path / "first.shards", tmp_path / "second.shards"], tmp_path / "merged"
        )
    wanted = {**expected(), 13: [("bus", objects_of(13)[0][1])]}
    classes = ["none", "bus", *NAMES.values()]
    stated = [
        pack(it, it.with_suffix(".stated"), classes=classes)[0]
        for it in (first, second)
    ]
    assert objects(sl.Dataset(stated)) == wanted
    assert objects(pack([first, second], tmp_path / "both")[0]) == wanted
    grown, _ = pack(second, tmp_path / "first.shards", append=True)
    assert (objects(grown), grown.classes) == (wanted, [*one.classes, "bus"])
    with pytest.raises(sl.UsageError, match='"car", which --classes does not list'):
        pack(first, classes=["person", "traffic light"])


def test_parts_merge_and_a_changed_annotation_is_noticed(tmp_path):
    source = write_coco(tmp_path / "source")
    parts = [tmp_path / f"part-{it}" for it in range(2)]
    for number, part in enumerate(parts):
        sl.pack(source, part, part=(number, 2))
    sl.merge(parts, tmp_path / "merged")
    assert objects(sl.Dataset(tmp_path / "merged")) == expected()
    file = source / "annotations/instances_val2017.json"
    file.write_text(file.read_text().replace("[2, 3, 12, 8]", "[2, 3, 12, 9]"))
    assert len(sl.verify(tmp_path / "merged", source=source)["problems"]) == 1


def test_a_preview_draws_what_was_packed_and_a_stand_in_needs_no_equal_classes(
    tmp_path,
):
    source = write_coco(tmp_path / "source", [("val", [1, 2, 3])])
    dataset, _ = pack(
        source, annotations=source / "annotations/person_keypoints_val.json"
    )
    sheet = np.asarray(Image.open(io.BytesIO(dataset.preview().png)).convert("RGB"))
    assert all(
        (sheet == colour).all(-1).sum() > 30 for colour in ([0, 255, 0], [255, 0, 255])
    )
    (packed := Packed(source, tmp_path / "packed")).damage("val/000000000003.jpg")
    options = {
        "boxes": {"boxes": "xyxy"},
        "points": "keypoints",
        "transform": v2.Resize((8, 8)),
    }
    with pytest.warns(UserWarning, match="stand-in"):
        (batch,) = sl.Loader(packed.dataset, 3, on_error="replace", **options)
    assert batch["valid"].tolist() == [True, True, False]
    np.testing.assert_array_equal(batch["boxes"][2], batch["boxes"][batch["index"][2]])
