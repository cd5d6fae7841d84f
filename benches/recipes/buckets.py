"""Aspect-ratio buckets of about 1024×1024 from JPEG files of 2 megapixels, to float32."""

import random
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from benches import floats, mosaics
from benches.recipe import THREADS, Contender, Contest, Pass, Recipe

BATCH_SIZE = 8
# The (width, height) of the files, and the (height, width) of their bucket.
BUCKETS = {
    (1414, 1414): (1024, 1024),
    (1632, 1224): (896, 1152),
    (1728, 1152): (832, 1216),
    (1152, 1728): (1216, 832),
    (1920, 1080): (768, 1344),
}
EACH = 96
FILES = EACH * len(BUCKETS)
EPOCHS = 3


def keys(size: tuple[int, int]) -> list[str]:
    return [f"{size[0]}x{size[1]}-{n}.jpg" for n in range(EACH)]


def lay_out(pictures: list[Path], folder: Path) -> str:
    made = [
        mosaics.repeat(pictures, size, folder / f"files/{n}", keys(size))
        for n, size in enumerate(BUCKETS)
    ]
    return f"{made[0]}, and as many of each of four other shapes"


def count(images: Any) -> int:
    return floats.count(
        images, next((3, *it) for it in BUCKETS.values() if it == images.shape[2:])
    )


def shardlens_loader(folder: Path) -> Pass:
    import shardlens as sl
    from shardlens import transforms as T

    sl.pack(folder / "files", folder / "files.shards", overwrite=True)
    steps = [
        T.ResizeToCover(T.BUCKET),
        T.RandomCrop(T.BUCKET),
        T.RandomHorizontalFlip(),
        T.Normalize(0.5, 0.5),
    ]
    loader = sl.Loader(
        sl.Dataset(folder / "files.shards"),
        BATCH_SIZE,
        sampler=sl.Buckets(list(BUCKETS.values())),
        transform=steps,
        geometry=True,
        num_threads=THREADS,
    )
    return lambda: sum(count(batch["image"]) for _ in range(EPOCHS) for batch in loader)


@dataclass
class Files:
    root: Path
    with_pillow: bool

    def __getitem__(self, index: int) -> Any:
        import torch
        from PIL import Image
        from torchvision import io
        from torchvision.transforms.v2 import functional as F

        size, bucket = list(BUCKETS.items())[index // EACH]
        path = self.root / str(index // EACH) / keys(size)[index % EACH]
        image = (
            Image.open(path) if self.with_pillow else io.decode_image(path, mode="RGB")
        )
        scale = max(bucket[0] / size[1], bucket[1] / size[0])
        resized = round(size[1] * scale), round(size[0] * scale)
        top, left = (
            random.randint(0, a - b) for a, b in zip(resized, bucket, strict=True)
        )
        image = F.crop(F.resize(image, list(resized)), top, left, *bucket)
        image = F.to_image(F.horizontal_flip(image) if random.random() < 0.5 else image)
        return image.to(torch.float32).sub_(127.5).div_(127.5), (*size, top, left)


class Batches:
    def __iter__(self) -> Any:
        buckets = [
            random.sample(range(at, at + EACH), EACH) for at in range(0, FILES, EACH)
        ]
        batches = [
            it[at : at + BATCH_SIZE]
            for it in buckets
            for at in range(0, EACH, BATCH_SIZE)
        ]
        return iter(random.sample(batches, len(batches)))


def torch_loader(with_pillow: bool, folder: Path) -> Pass:
    from torch.utils.data import DataLoader

    dataset: Any = Files(folder / "files", with_pillow)
    loader = DataLoader(
        dataset, batch_sampler=Batches(), num_workers=THREADS, persistent_workers=True
    )
    return lambda: sum(count(images) for images, _ in loader)


CONTENDERS = (
    Contender(
        "shardlens",
        "shardlens",
        shardlens_loader,
        "files.shards",
        ("shardlens",),
        samples=EPOCHS * FILES,
        is_new=True,
    ),
    Contender(
        "v2",
        "torch DataLoader, torchvision v2 on tensors",
        partial(torch_loader, False),
        "files",
        ("torch", "torchvision"),
        target=3,
    ),
    Contender(
        "pillow",
        "torch DataLoader, torchvision v2 on Pillow",
        partial(torch_loader, True),
        "files",
        ("torch", "torchvision", "pillow"),
        target=3,
    ),
)
RECIPE = Recipe(lay_out, (Contest("Buckets", FILES, CONTENDERS),))
