"""A planned region is the same from every codec.

The library's own property test shows that planning equals running step by step on plain
pixels. These chains carry that over to the decoders.
"""

import random

import numpy as np
import shardlens as sl
from PIL import Image
from shardlens import transforms as T

SIZES = [(1, 1), (2, 700), (700, 2), (17, 33), (130, 257), (300, 260)]


def any_step(draw):
    size = [draw.randint(1, 150), draw.randint(1, 150)]
    return draw.choice(
        [
            T.RandomCrop(size, pad_if_needed=True, padding_mode="symmetric"),
            T.RandomResizedCrop(size, interpolation=["bilinear", "lanczos", "nearest"]),
            T.Resize(size, antialias=False),
            T.CenterCrop(size),
            T.GaussianBlur(sigma=(0, 3), compat="scipy"),
            T.JPEG((10, 100)),
            T.RandomRotation(40, "bicubic"),
            T.RandomQuarterTurn(),
            T.RandomHorizontalFlip(),
            T.TrivialAugmentWide(),
        ]
    )


def test_random_chains_give_the_same_pixels_from_jpeg_tiles_and_raw(tmp_path):
    noise = np.random.default_rng(0)
    for name in ("jpeg", "png"):
        (tmp_path / name).mkdir()
    for number, size in enumerate(SIZES * 4):
        picture = Image.fromarray(noise.integers(0, 256, (*size, 3), np.uint8))
        kind, file = number // len(SIZES), tmp_path / f"jpeg/{number}.jpg"
        (picture.convert("L") if kind == 3 else picture).save(
            file, subsampling=kind % 3
        )
        Image.open(file).save(tmp_path / f"png/{number}.png")
    datasets = []
    for name, codec in [("jpeg", "raw"), ("jpeg", "auto"), ("png", "auto")]:
        sl.pack(tmp_path / name, tmp_path / f"{name}.{codec}", codec=codec)
        datasets.append(sl.Dataset(tmp_path / f"{name}.{codec}"))

    for seed in range(40):
        draw = random.Random(seed)
        chain = [any_step(draw) for _ in range(draw.randint(1, 4))]
        options = {"seed": seed, "transform": chain, "collate": {"image": "list"}}
        (raw,), *others = (sl.Loader(dataset, 24, **options) for dataset in datasets)
        for (batch,) in others:
            for found, expected in zip(batch["image"], raw["image"], strict=True):
                np.testing.assert_array_equal(found, expected, str(chain), strict=True)
