"""Small sets of images with COCO's, YOLO's and VOC's annotation files."""

import json

import numpy as np
from pictures import write_picture

NAMES = {1: "person", 3: "car", 7: "traffic light"}


def objects_of(number):
    """Each one's category, and its left, top, right and bottom. Every fourth image has none."""
    return [
        (list(NAMES)[(number + at) % 3], [2 + at, 3, 12 + number % 7, 11 + 2 * at])
        for at in range(number % 4)
    ]


def size_of(number):
    return 40 + number, 30 + 2 * number


def keypoints_of(box):
    return [[box[0], box[1], 2], [0, 0, 0], [box[2], box[3], 1]]


def coco_document(numbers, name="{:012}.jpg".format, keypoints=False):
    images, annotations = [], []
    for number in numbers:
        width, height = size_of(number)
        images.append(
            {
                "id": 100 + number,
                "file_name": name(number),
                "width": width,
                "height": height,
                "license": 1,
            }
        )
        for category, (left, top, right, bottom) in objects_of(number):
            annotations.append(
                {
                    "id": len(annotations) + 1,
                    "image_id": 100 + number,
                    "category_id": category,
                    "bbox": [left, top, right - left, bottom - top],
                    "area": 50.5,
                    "iscrowd": int(category == 3),
                    "segmentation": [[left, top, right, top, right, bottom]],
                }
            )
            if keypoints:
                annotations[-1]["keypoints"] = np.ravel(
                    keypoints_of([left, top, right, bottom])
                ).tolist()
    categories = [
        {"id": id, "name": name, "supercategory": "thing"} for id, name in NAMES.items()
    ]
    return {
        "info": {},
        "images": images,
        "annotations": annotations[::-1],
        "categories": categories,
    }


def write_text(path, text, encoding="utf-8"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode(encoding))
    return path


def write_json(path, document):
    return write_text(path, json.dumps(document))


def write_coco(root, splits=(("train2017", range(8)), ("val2017", range(8, 12)))):
    for split, numbers in splits:
        for number in numbers:
            write_picture(root / split / f"{number:012}.jpg", size_of(number), number)
        write_json(root / f"annotations/instances_{split}.json", coco_document(numbers))
        write_json(
            root / f"annotations/person_keypoints_{split}.json",
            coco_document(numbers, keypoints=True),
        )
    return root


def yolo_text(number, keypoints=False):
    lines, size = [], np.array(size_of(number))
    for category, box in objects_of(number):
        start, end = np.reshape(box, (2, 2)) / size
        numbers = [*(start + end) / 2, *end - start]
        if keypoints:
            numbers += (np.array(keypoints_of(box)) / [*size, 1]).ravel().tolist()
        lines.append(
            f"{list(NAMES).index(category)} {' '.join(f'{it:.7f}' for it in numbers)}\n"
        )
    return "".join(lines)


def write_yolo(root, images="images/{}", labels="labels/{}", keypoints=False):
    """The images of both splits have the same names."""
    for number in range(12):
        split, name = ("train", number) if number < 8 else ("val", number - 8)
        write_picture(
            root / images.format(split) / f"{name}.jpg", size_of(number), number
        )
        write_text(
            root / labels.format(split) / f"{name}.txt", yolo_text(number, keypoints)
        )
    names = "".join(f"  {at}: {name}\n" for at, name in enumerate(NAMES.values()))
    write_text(
        root / "data.yaml",
        f"path: ../elsewhere\nnames:\n{names}" + "kpt_shape: [3, 3]\n" * keypoints,
    )
    return root


def voc_text(number, size=None):
    """With the parts and the further elements of VOC 2012."""
    part = "<part><name>hand</name><bndbox><xmin>1</xmin><ymin>1</ymin><xmax>2</xmax><ymax>2</ymax></bndbox></part>"
    objects = "".join(
        f"<object>\n\t<name>{NAMES[category]}</name><pose>Left</pose>{part}<difficult>{int(category == 3)}</difficult>"
        f"<bndbox><xmax>{right}</xmax><xmin>{left + 1}</xmin><ymax>{bottom}</ymax><ymin>{top + 1}</ymin></bndbox>"
        "</object><segmented>0</segmented>\n"
        for category, (left, top, right, bottom) in objects_of(number)
    )
    width, height = size or size_of(number)
    return (
        f"<annotation>\n<filename>renamed.jpg</filename><source><annotation>VOC</annotation></source>{objects}"
        f"<size><width>{width}</width><height>{height}</height><depth>3</depth></size></annotation>"
    )


def write_voc(root, images="JPEGImages", annotations="Annotations"):
    for number in range(12):
        write_picture(root / images / f"2007_{number:06}.jpg", size_of(number), number)
        write_text(root / annotations / f"2007_{number:06}.xml", voc_text(number))
    for split, numbers in {
        "train": range(8),
        "val": range(8, 12),
        "trainval": range(12),
        "car_val": range(12),
    }.items():
        write_text(
            root / f"ImageSets/Main/{split}.txt",
            "".join(f"2007_{it:06}\n" for it in numbers),
        )
    return root
