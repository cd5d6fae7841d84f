"""Loaders whose batches must never change, on any device, and how they are hashed."""

import hashlib
from pathlib import Path

import numpy as np
import shardlens as sl
import torch
from shardlens import transforms as T

FOLDER = Path(__file__).with_name("v1")
MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
CROP = T.RandomResizedCrop(32)
FLOATS = T.Normalize(MEAN, STD)
FILTERS = ["bilinear", "bicubic", "lanczos", "nearest", "box"]
INTEGERS = [f"{sign}int{bits}" for sign in ("u", "") for bits in (8, 16, 32, 64)]
DTYPES = ["bool", *INTEGERS, "float16", "bfloat16", "float32", "float64"]


def rolled(pixels):
    return np.roll(pixels, sl.current_seed() % 32, 0)


# A ramp between pink and purple, with specks.
TARGET = np.linspace((230, 150, 200), (90, 40, 140), 400).astype(np.uint8)
TARGET = (
    (TARGET + np.arange(1200, dtype=np.uint16).reshape(-1, 3) * 7 % 19)
    .reshape(20, 20, 3)
    .astype(np.uint8)
)

IMAGE_STEPS = {
    "resized crop": [CROP, T.RandomHorizontalFlip(), T.RandomVerticalFlip()],
    "validation": [T.Resize(40, "bicubic"), T.CenterCrop(32), T.ToTensor()],
    "random resize": [T.RandomResize(33, 90, FILTERS), T.RandomCrop(32)],
    "no antialiasing": [T.RandomResizedCrop(32, antialias=False)],
    "padding": [T.Pad(3, padding_mode="reflect"), T.RandomCrop(32, padding=4, fill=9)],
    "quarter turn": [CROP, T.CheckSize(square=True), T.RandomQuarterTurn()],
    "rotation": [CROP, T.RandomRotation(40, "bilinear")],
    "affine": [CROP, T.RandomAffine(20, (0.1, 0.2), (0.8, 1.2), 10, "bicubic")],
    "jitter": [CROP, T.ColorJitter(0.4, 0.4, 0.4, 0.1), T.RandomGrayscale(0.3)],
    "grey": [CROP, T.Grayscale(), T.Solarize(100), T.Normalize(0.5, 0.25)],
    "tones": [CROP, T.RandomSolarize(128), T.RandomPosterize(3), T.RandomInvert()],
    "histograms": [CROP, T.RandomAutocontrast(), T.RandomEqualize()],
    "sharpness": [CROP, T.RandomAdjustSharpness(2)],
    "stains": [CROP, T.HEDJitter()],
    "blur": [CROP, T.GaussianBlur(5)],
    "forensics": [
        T.RandomApply([T.GaussianBlur(sigma=(0, 3), compat="scipy")]),
        T.RandomApply([T.JPEG((30, 100))]),
        T.RandomCrop(32),
    ],
    "choice": [CROP, T.RandomChoice([T.JPEG(choices=[10, 50]), T.Solarize()], [3, 1])],
    "RandAugment": [T.Compose([CROP, T.RandAugment()])],
    "timm's RandAugment": [CROP, T.RandAugment.timm("rand-m7-mstd0.5-inc1")],
    "TrivialAugment": [CROP, T.TrivialAugmentWide()],
    "AutoAugment": [CROP, T.AutoAugment()],
    "AugMix": [CROP, T.AugMix(severity=7)],
    "Pillow's blur": [T.ADMCenterCrop(32), T.GaussianBlur(compat="pillow")],
    "perspective": [CROP, T.RandomPerspective()],
    "kept ratio": [
        T.ResizeKeepRatio(32, random_scale_prob=0.5, random_aspect_prob=0.5),
        T.RandomCropOrPad(34, padding_mode="reflect"),
        T.CenterCropOrPad(36, fill=9),
    ],
    "five crops": [CROP, T.FiveCrop(9), FLOATS],
    "ten crops": [CROP, T.TenCrop(9)],
    "views": [T.Views([CROP, FLOATS], 3)],
    "a function": [CROP, T.Python(rolled, numpy=True), FLOATS],
    "float32": [CROP, FLOATS],
    "float16": [CROP, T.Normalize(MEAN, STD, dtype="float16")],
    "bfloat16": [CROP, T.Normalize(MEAN, STD, dtype="bfloat16")],
    "erasing": [CROP, FLOATS, T.RandomErasing(0.7, value="random")],
    "MixUp": [CROP, FLOATS, T.MixUp(alpha=0.8, label_smoothing=0.1)],
    "CutMix": [CROP, FLOATS, T.CutMix()],
    "either mix": [CROP, T.ToTensor(), T.RandomChoice([T.MixUp(), T.CutMix()])],
    "branches": [
        T.Branch(
            {
                "whole": [T.Resize((16, 16), "lanczos"), FLOATS],
                "patch": [T.RandomCrop(8), T.ToTensor(), T.AppendCoordinates()],
            }
        )
    ],
}

SAMPLERS = {
    "in order": None,
    "shuffled": sl.Shuffle(),
    "repeated": sl.Shuffle(repeats=3),
    "in windows": sl.Shuffle(window=8, block=2),
    "balanced": sl.Balanced("label", num_samples=100),
    "tempered": sl.Balanced(["label", "mag"], power=0.5),
    "by weight of class": sl.Balanced("label", weights={"b": 3}),
    "within groups": sl.Balanced("label", within="group"),
    "cycling": sl.Balanced("mag", replacement=False),
    "by set": sl.Balanced("tags"),
    "weighted": sl.Weighted(range(1, 25)),
    "tuples": sl.Tuples("label", size=3),
}

GRID = [T.Grid(), T.AdaptiveAvgPool(2), T.Standardize(), T.Cast("float32")]

BOXES = {"boxes": {"boxes": "xyxy"}, "points": {"keypoints": [(0, 2)]}}
FIT = [T.ResizeToCover(T.BUCKET), T.RandomCrop(T.BUCKET), T.RandomHorizontalFlip()]
SSD = [T.RandomZoomOut(), T.RandomIoUCrop(), T.SanitizeBoundingBoxes()]
SCALES = [
    T.RandomChoice([T.ScaleJitter((50, 40)), T.RandomShortestSize([20, 33], 40)]),
    T.ClampBoundingBoxes(),
    T.ConvertBoundingBoxFormat("cxcywh"),
]

# Each case is a dataset's name and a loader's options.
CASES = {
    **{
        name: ("images", {"shuffle": True, "transform": steps})
        for name, steps in IMAGE_STEPS.items()
    },
    **{
        name: ("values", {"sampler": sampler, "fields": []})
        for name, sampler in SAMPLERS.items()
    },
    "channels last": ("images", {"transform": [CROP, FLOATS], "channels_last": True}),
    "pairs of images": (
        "images",
        {"transform": [CROP, FLOATS], "sampler": sl.Tuples("label")},
    ),
    "whole images": ("images", {"transform": FLOATS, "collate": {"image": "list"}}),
    "padded images": ("images", {"transform": FLOATS, "collate": {"image": "pad"}}),
    "16 bits": ("images", {"transform": [T.RandomCrop(32), FLOATS], "mode": "RGB;16"}),
    "inexact scaling": (
        "images",
        {"transform": T.Resize((12, 12)), "inexact_jpeg_scaling": True},
    ),
    "bit-packed tiles": ("packed", {"shuffle": True, "transform": [CROP, FLOATS]}),
    "digits in colour": ("digits", {"transform": [T.RGB(), FLOATS]}),
    "digits": ("digits", {"transform": [T.RandomCrop(28, 2), T.Normalize(0.1, 0.3)]}),
    "last of three ranks": ("digits", {"shuffle": True, "rank": 2, "world_size": 3}),
    "masks": (
        "values",
        {
            "fields": ["picture", "mask"],
            "transform": {("picture", "mask"): [T.RandomResizedCrop(8), FLOATS]},
            "masks": {"mask": 255},
        },
    ),
    "every type": ("values", {"fields": [*DTYPES, "caption", "blob"]}),
    "grids": (
        "values",
        {"fields": ["grid"], "transform": GRID, "collate": {"grid": "list"}},
    ),
    "rows": ("values", {"fields": ["bag"], "transform": T.SampleRows(6)}),
    "padded rows": (
        "values",
        {"fields": ["bag"], "transform": T.SampleRows(6, short="pad")},
    ),
    "patches": ("patches", {"sampler": sl.Balanced("mag"), "transform": CROP}),
    "Macenko": ("patches", {"transform": T.Macenko(TARGET)}),
    "Reinhard": ("patches", {"transform": T.Reinhard(TARGET)}),
    "buckets": (
        "boxes",
        {
            "sampler": sl.Buckets(area=900, multiple=4),
            "transform": FIT,
            "geometry": True,
            **BOXES,
        },
    ),
    "sizes by batch": (
        "images",
        {"transform": T.Letterbox(T.Schedule({0: 9, 1: T.PerBatch([12, 20, 31])}))},
    ),
    "SSD": ("boxes", {"transform": [*SSD, T.Resize((20, 20)), FLOATS], **BOXES}),
    "many scales": (
        "boxes",
        {"transform": SCALES, "collate": {"image": "pad", "boxes": "concat"}, **BOXES},
    ),
    "padded bags": ("values", {"fields": ["bag"], "collate": {"bag": "pad"}}),
    "joined bags": ("values", {"fields": ["bag"], "collate": {"bag": "concat"}}),
}


def open_dataset(name):
    if name == "patches":
        return open_dataset("slides").patches(
            40, mag=[20, 12, 5], stride=30, tissue=0.1
        )
    return sl.Dataset(FOLDER / f"{name}.shards")


def make_loader(case, **options):
    name, own = CASES[case]
    return sl.Loader(open_dataset(name), 5, seed=7, **{**own, **options})


def feed(hasher, value):
    if isinstance(value, torch.Tensor):
        hasher.update(f"{value.dtype}{list(value.shape)}".encode())
        elements = value.cpu().contiguous().flatten()
        if len(elements):
            hasher.update(elements.view(torch.uint8).numpy().tobytes())
    elif isinstance(value, list):
        hasher.update(b"%d:" % len(value))
        for item in value:
            feed(hasher, item)
    else:
        hasher.update(ascii(value).encode())


def digest(value):
    hasher = hashlib.sha256()
    feed(hasher, value)
    return hasher.hexdigest()[:12]


def hash_batches(case, device="cpu", **options):
    """The hash of each part of the batches, over two epochs."""
    loader = make_loader(case, device=device, **options)
    batches = [batch for _ in range(2) for batch in loader]
    return {name: digest([batch[name] for batch in batches]) for name in batches[0]}


def hash_divisions():
    dataset = open_dataset("values")
    how = {"by": "group", "stratify": "label", "seed": 7}
    views = {
        "split": dataset.split({"a": 0.7, "b": 0.3}, seed=7).values(),
        "split by group": dataset.split({"a": 0.5, "b": 0.5}, **how).values(),
        "folds": [held_out for _, held_out in dataset.kfold(3, **how)],
    }
    return {name: digest([it.keys() for it in each]) for name, each in views.items()}
