"""A 256×256 input and a patch at a random resolution, from 1024×1024 PNG images."""

import random
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benches import floats, mosaics
from benches.recipe import THREADS, Contender, Contest, Pass, Recipe

IMAGES = 192
LONG_PASS = 6 * IMAGES
BATCH_SIZE = 16
SOURCE_SIDE = 1024
SIDE = 256

FILES = "files"
SHARDS = "patches.shards"
KEYS = [f"{n % 4}/{n}.png" for n in range(IMAGES)]


def lay_out(pictures: list[Path], folder: Path) -> str:
    return mosaics.repeat(pictures, (SOURCE_SIDE, SOURCE_SIDE), folder / FILES, KEYS)


def consume(batches: Iterable[Any]) -> int:
    count = 0
    for batch in batches:
        floats.count(batch["inp"], (3, SIDE, SIDE))
        count += floats.count(batch["gt"], (7, SIDE, SIDE))
    return count


def shardlens_loader(folder: Path) -> Pass:
    import shardlens

    from patches import patch_loader

    shardlens.pack(folder / FILES, folder / SHARDS, overwrite=True)
    loader = patch_loader(
        folder / SHARDS,
        batch_size=BATCH_SIZE,
        sampler=shardlens.Shuffle(num_samples=LONG_PASS),
        num_threads=THREADS,
    )
    return lambda: consume(loader)


@dataclass
class Patches:
    root: Path

    def __len__(self) -> int:
        return IMAGES

    def __getitem__(self, index: int) -> dict[str, Any]:
        import torch
        from PIL import Image

        resolution = random.randint(SIDE, SOURCE_SIDE)
        top, left = (random.randint(0, resolution - SIDE) for _ in range(2))
        with Image.open(self.root / KEYS[index]) as picture:
            small = picture.resize((SIDE, SIDE), Image.Resampling.LANCZOS)
            large = picture.resize((resolution, resolution), Image.Resampling.LANCZOS)
        patch = large.crop((left, top, left + SIDE, top + SIDE))

        centres = torch.arange(SIDE) + 0.5
        gt = torch.empty(7, SIDE, SIDE)
        gt[:3] = floats.planes(patch).sub_(127.5).div_(127.5)
        gt[3] = ((top + centres) / resolution)[:, None]
        gt[4] = (left + centres) / resolution
        gt[5:] = 1 / resolution
        inp = floats.planes(small).sub_(127.5).div_(127.5)
        return {"inp": inp, "gt": gt, "label": index % 4}


def torch_loader(folder: Path) -> Pass:
    loader = floats.torch_batches(Patches(folder / FILES), BATCH_SIZE)
    return lambda: consume(loader)


LOADERS = (
    Contender(
        "shardlens",
        "shardlens",
        shardlens_loader,
        SHARDS,
        ("shardlens",),
        samples=LONG_PASS,
    ),
    Contender(
        "pillow",
        "torch DataLoader, Pillow",
        torch_loader,
        FILES,
        ("torch", "pillow"),
        target=18,
    ),
)

RECIPE = Recipe(lay_out, (Contest("Patches", IMAGES, LOADERS, "Samples"),))
