"""albumentations on images and their masks.

The dataset has the fields `image` and `mask`. `options` go to `shardlens.Loader`.
"""

from pathlib import Path
from typing import Any

import albumentations as A
import numpy as np
import shardlens as sl
from shardlens import transforms as T

IGNORED = 255


def augmentation(size: int) -> A.Compose:
    return A.Compose(
        [
            A.Affine(rotate=(-20, 20), fill_mask=IGNORED),
            A.GridDistortion(p=0.3),
            A.RandomBrightnessContrast(),
            A.CenterCrop(size, size),
            A.Normalize(),
        ]
    )


def train_loader(path: str | Path, size: int = 256, **options: Any) -> sl.Loader:
    """`image` is N x 3 x size x size floats, and `mask` N x size x size class ids."""
    augment = augmentation(size)

    def map_sample(sample: dict[str, Any]) -> dict[str, Any]:
        # It has a generator of its own, which shardlens does not know of.
        augment.set_random_seed(sl.current_seed())
        image, mask = np.asarray(sample["image"]), np.asarray(sample["mask"])
        result = augment(image=image.transpose(1, 2, 0), mask=mask[0])
        return {
            **sample,
            "image": result["image"].transpose(2, 0, 1),
            "mask": result["mask"].astype(np.int64),
        }

    # Cropping first spares decoding the rest. The margin is for the rotation.
    crop = T.RandomCrop(size * 3 // 2, pad_if_needed=True)
    options = {"batch_size": 16, "shuffle": True, **options}
    return sl.Loader(
        sl.Dataset(path),
        transform={("image", "mask"): [crop, T.RandomHorizontalFlip()]},
        masks={"mask": IGNORED},
        map_sample=map_sample,
        **options,
    )
