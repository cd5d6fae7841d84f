"""A source and two references a step, each cropped at random from 512×512 to 256."""

import math
import random
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from benches import floats, mosaics
from benches.recipe import THREADS, Contender, Contest, Pass, Recipe

BATCH_SIZE = 16
DOMAINS = 3
SOURCE_SIDE = 512
SIDE = 256
SHAPE = (3, SIDE, SIDE)

FILE_COUNTS = {"jpg": 1536, "png": 384}
TRIPLES = {"jpg": 640, "png": 192}
LONG_PASS = 1600


def keys(suffix: str) -> list[str]:
    return [f"{n % DOMAINS}/{n}.{suffix}" for n in range(FILE_COUNTS[suffix])]


def lay_out(pictures: list[Path], folder: Path) -> str:
    size = (SOURCE_SIDE, SOURCE_SIDE)
    return " and ".join(
        mosaics.repeat(pictures, size, folder / suffix, keys(suffix))
        for suffix in FILE_COUNTS
    )


def count(sources: Any, references: Any) -> int:
    return floats.count(sources, SHAPE) + 2 * floats.count(references, (2, *SHAPE))


def shardlens_loader(suffix: str, folder: Path) -> Pass:
    import shardlens
    from stargan import train_loaders

    shards = folder / f"{suffix}.shards"
    shardlens.pack(folder / suffix, shards, overwrite=True)
    loaders = train_loaders(
        shards, samples=LONG_PASS, batch_size=BATCH_SIZE, num_threads=THREADS
    )
    return lambda: sum(
        count(sources["image"], references["image"])
        for sources, references in zip(*loaders, strict=True)
    )


def random_crop(image: Any) -> Any:
    """torchvision's draws, without the cost of its tensors."""
    for _ in range(10):
        area = SOURCE_SIDE**2 * random.uniform(0.8, 1.0)
        ratio = math.exp(random.uniform(math.log(0.9), math.log(1.1)))
        width, height = round(math.sqrt(area * ratio)), round(math.sqrt(area / ratio))
        if max(width, height) <= SOURCE_SIDE:
            top = random.randint(0, SOURCE_SIDE - height)
            left = random.randint(0, SOURCE_SIDE - width)
            return image[top : top + height, left : left + width]
    return image


@dataclass
class Triples:
    """Both streams in one dataset, which keeps torch's workers equally loaded."""

    root: Path
    domains: list[list[str]]
    length: int

    def __len__(self) -> int:
        return self.length

    def load(self, key: str) -> Any:
        import cv2

        image: Any = cv2.imread(str(self.root / key), cv2.IMREAD_COLOR_RGB)
        if random.random() < 0.9:
            image = random_crop(image)
        image = cv2.resize(image, (SIDE, SIDE))
        if random.random() < 0.5:
            image = cv2.flip(image, 1)
        return floats.planes(image).sub_(127.5).div_(127.5)

    def __getitem__(self, _position: int) -> dict[str, Any]:
        source, target = random.choices(range(DOMAINS), k=2)
        chosen = [random.choice(self.domains[source])]
        chosen += random.sample(self.domains[target], 2)
        images = [self.load(key) for key in chosen]
        return {"images": images, "labels": (source, target), "keys": chosen}


def torch_loader(suffix: str, folder: Path) -> Pass:
    import cv2

    # The workers already fill the processors.
    cv2.setNumThreads(0)
    domains = [keys(suffix)[domain::DOMAINS] for domain in range(DOMAINS)]
    dataset = Triples(folder / suffix, domains, TRIPLES[suffix])
    loader = floats.torch_batches(dataset, BATCH_SIZE)
    return lambda: sum(
        floats.count(images, SHAPE) for batch in loader for images in batch["images"]
    )


def contest(title: str, suffix: str) -> Contest:
    product = Contender(
        f"shardlens-{suffix}",
        "shardlens",
        partial(shardlens_loader, suffix),
        f"{suffix}.shards",
        ("shardlens",),
        samples=3 * LONG_PASS,
    )
    peer = Contender(
        f"opencv-{suffix}",
        "torch DataLoader, OpenCV",
        partial(torch_loader, suffix),
        suffix,
        ("torch", "opencv-python"),
        target=2,
    )
    return Contest(title, 3 * TRIPLES[suffix], (product, peer))


RECIPE = Recipe(lay_out, (contest("From JPEG", "jpg"), contest("From PNG", "png")))
