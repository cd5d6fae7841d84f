"""DINO's multi-crop: two large views of each image, and eight small ones.

`MultiCrop` is written as DINO's own augmentation is, with torchvision and two classes on
Pillow. `python_loader` runs it unchanged, and `native_loader` is the same recipe in
native steps. `options` go to `shardlens.Loader`.
"""

import random
from pathlib import Path
from typing import Any

import shardlens as sl
from PIL import Image, ImageFilter, ImageOps
from shardlens import transforms as T
from torchvision import transforms as tv

MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
LARGE, SMALL = (224, (0.4, 1.0)), (96, (0.05, 0.4))
SMALL_VIEWS = 8


class Blur:
    def __init__(self, p: float) -> None:
        self.p = p

    def __call__(self, image: Image.Image) -> Image.Image:
        if random.random() >= self.p:
            return image
        return image.filter(ImageFilter.GaussianBlur(random.uniform(0.1, 2.0)))


class Solarization:
    def __init__(self, p: float) -> None:
        self.p = p

    def __call__(self, image: Image.Image) -> Image.Image:
        return ImageOps.solarize(image) if random.random() < self.p else image


def view(crop: tuple[int, tuple[float, float]], *last: Any) -> list[Any]:
    size, scale = crop
    return [
        tv.RandomResizedCrop(size, scale, interpolation=tv.InterpolationMode.BICUBIC),
        tv.RandomHorizontalFlip(),
        tv.RandomApply([tv.ColorJitter(0.4, 0.4, 0.2, 0.1)], p=0.8),
        tv.RandomGrayscale(0.2),
        *last,
        tv.ToTensor(),
        tv.Normalize(MEAN, STD),
    ]


class MultiCrop:
    def __init__(self) -> None:
        first = tv.Compose(view(LARGE, Blur(1.0)))
        second = tv.Compose(view(LARGE, Blur(0.1), Solarization(0.2)))
        self.views = [first, second] + [
            tv.Compose(view(SMALL, Blur(0.5)))
        ] * SMALL_VIEWS

    def __call__(self, image: Image.Image) -> list[Any]:
        return [steps(image) for steps in self.views]


def python_loader(path: str | Path, **options: Any) -> sl.Loader:
    """`batch["image"]` is a list of ten arrays, as `DataLoader` would collate them."""
    options = {"batch_size": 64, "shuffle": True, **options}
    return sl.Loader(sl.Dataset(path), transform=MultiCrop(), **options)


def native_loader(path: str | Path, **options: Any) -> sl.Loader:
    """`first` and `second` are N x 3 x 224 x 224, and `small` N x 8 x 3 x 96 x 96."""

    def blur(p: float) -> T.Step:
        return T.RandomApply(T.GaussianBlur(sigma=(0.1, 2.0), compat="pillow"), p)

    views = {
        "first": view(LARGE, blur(1.0)),
        "second": view(LARGE, blur(0.1), T.RandomSolarize(128, p=0.2)),
        "small": [T.Views(view(SMALL, blur(0.5)), SMALL_VIEWS)],
    }
    options = {"batch_size": 64, "shuffle": True, **options}
    return sl.Loader(sl.Dataset(path), transform=T.Branch(views), **options)
