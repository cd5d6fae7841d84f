"""Pictures with boxes, labels, keypoints and masks, and torchvision's steps under our draws."""

import numpy as np
import shardlens as sl
import torch
from PIL import Image
from torchvision import tv_tensors
from torchvision.ops import box_convert
from torchvision.transforms import v2
from torchvision.transforms.v2 import functional as F

FORMATS = ("xyxy", "xywh", "cxcywh")
KEYPOINTS = 5


def scene(number):
    """Every fifth has no object. Each box is painted in the mask with its label."""
    random = np.random.default_rng(number)
    height, width = random.integers(60, 130, 2)
    count = number % 5
    starts = random.uniform(0, 0.6, (count, 2))
    ends = np.minimum(starts + random.uniform(0.1, 0.7, (count, 2)), 1)
    boxes = (np.hstack([starts, ends]) * [width, height, width, height]).astype(
        np.float32
    )
    places = random.uniform(1, [width - 2, height - 2], (count, KEYPOINTS, 2))
    visibility = random.integers(0, 3, (count, KEYPOINTS, 1))
    mask = np.zeros((height, width), np.uint8)
    for label, (left, top, right, bottom) in enumerate(boxes.round().astype(int), 1):
        mask[top:bottom, left:right] = label
    return {
        "image": Image.fromarray(random.integers(0, 256, (height, width, 3), np.uint8)),
        "mask": Image.fromarray(mask),
        **{
            it: box_convert(torch.from_numpy(boxes), "xyxy", it).numpy()
            for it in FORMATS
        },
        "labels": np.arange(1, count + 1),
        "keypoints": np.concatenate([places, visibility], 2).astype(np.float32),
    }


def write_scenes(path, count):
    with sl.Writer(path) as writer:
        for number in range(count):
            writer.add(str(number), **scene(number))
    return sl.Dataset(path)


def as_tv_tensors(sample, form="xyxy"):
    size = sample["image"].size[::-1]
    return {
        "image": sample["image"],
        "boxes": tv_tensors.BoundingBoxes(
            sample[form], format=form.upper(), canvas_size=size
        ),
        "labels": torch.from_numpy(sample["labels"]),
        "points": tv_tensors.KeyPoints(
            sample["keypoints"][..., :2].copy(), canvas_size=size
        ),
    }


def _crop(step, sample, draw):
    width, height = sample["image"].size
    left, right, top, bottom = step.padding or [0] * 4
    across = max(step.size[1] - width - left - right, 0)
    down = max(step.size[0] - height - top - bottom, 0)
    padding = [left + across, top + down, right + across, bottom + down]
    return {**draw, "needs_crop": True, "needs_pad": any(padding), "padding": padding}


def _iou_crop(_, sample, draw):
    if not draw["applied"]:
        return None
    boxes = F.convert_bounding_box_format(sample["boxes"], new_format="XYXY")
    centres = (boxes[:, :2] + boxes[:, 2:]) / 2
    start = torch.tensor([draw["left"], draw["top"]])
    end = start + torch.tensor([draw["width"], draw["height"]])
    return {**draw, "is_within_crop_area": ((start < centres) & (centres < end)).all(1)}


def _resize(_, __, draw):
    return {"size": (draw["height"], draw["width"])}


# From our record to what the class's `make_params` gives, or None where it is not applied.
PARAMETERS = {
    "RandomHorizontalFlip": lambda _, __, draw: {} if draw["flip"] else None,
    "RandomVerticalFlip": lambda _, __, draw: {} if draw["flip"] else None,
    "RandomResizedCrop": lambda _, __, draw: {
        it: draw[it] for it in ("top", "left", "height", "width")
    },
    "RandomResize": lambda _, __, draw: {"size": [draw["size"]]},
    "RandomCrop": _crop,
    "RandomRotation": lambda _, __, draw: {"angle": draw["angle"]},
    "RandomAffine": lambda _, __, draw: {
        it: draw[it] for it in ("angle", "translate", "scale", "shear")
    },
    "RandomPerspective": lambda _, __, draw: (
        {"coefficients": draw["coefficients"]} if "coefficients" in draw else None
    ),
    "RandomZoomOut": lambda _, __, draw: (
        {"padding": draw["padding"]} if draw["applied"] else None
    ),
    "RandomIoUCrop": _iou_crop,
    "RandomShortestSize": _resize,
    "ScaleJitter": _resize,
}


def replay(steps, sample, draws):
    """Runs torchvision's own classes, with our draws in place of theirs."""
    draws = list(draws)
    for step in steps:
        name = type(step).__name__
        if name not in PARAMETERS:
            sample = step(sample)
            size = sample["image"].size[::-1]
            sample["points"] = tv_tensors.KeyPoints(sample["points"], canvas_size=size)
            continue
        draw = draws.pop(0)
        assert draw["step"] == name
        if (parameters := PARAMETERS[name](step, sample, draw)) is not None:
            sample = {
                name: it if name == "labels" else step.transform(it, parameters)
                for name, it in sample.items()
            }
    assert draws == []
    return sample


def sanitize(**options):
    """It drops the keypoints of a box too, which torchvision leaves as plain tensors."""
    return v2.SanitizeBoundingBoxes(
        labels_getter=lambda it: (it["labels"], it["points"]), **options
    )
