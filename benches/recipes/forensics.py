"""Blur and JPEG compression at random, then a crop of 448, from 1280×720 PNG frames."""

import io
import random
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from benches import floats, mosaics
from benches.recipe import THREADS, Contender, Contest, Pass, Recipe

FRAMES = 160
LONG_PASS = 16 * FRAMES
BATCH_SIZE = 16
SIZE = (1280, 720)
CROP = 448
MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)

FILES = "files"
SHARDS = "forensics.shards"
LABELS = ("0_real", "1_fake")
KEYS = [f"train/all/{LABELS[n % 2]}/{n // 16}/{n}.png" for n in range(FRAMES)]


def lay_out(pictures: list[Path], folder: Path) -> str:
    return mosaics.repeat(pictures, SIZE, folder / FILES, KEYS)


def shardlens_loader(folder: Path) -> Pass:
    import shardlens
    from forensics import frames, pack, train_loader

    pack(folder / FILES, folder / SHARDS, overwrite=True)
    loader = train_loader(
        frames(folder / SHARDS, "train"),
        batch_size=BATCH_SIZE,
        sampler=shardlens.Shuffle(num_samples=LONG_PASS),
        num_threads=THREADS,
    )
    return lambda: sum(floats.count(each["image"], (3, CROP, CROP)) for each in loader)


def pillow_read(file: Any) -> Any:
    import numpy as np
    from PIL import Image

    with Image.open(file) as picture:
        return np.array(picture)


def pillow_compress(frame: Any, quality: int) -> Any:
    from PIL import Image

    file = io.BytesIO()
    Image.fromarray(frame).save(file, "JPEG", quality=quality)
    return pillow_read(file)


def opencv_read(file: Path) -> Any:
    import cv2

    return cv2.imread(str(file), cv2.IMREAD_COLOR_RGB)


def opencv_compress(frame: Any, quality: int) -> Any:
    import cv2

    frame = cv2.cvtColor(frame, cv2.COLOR_RGB2BGR)
    _, file = cv2.imencode(".jpg", frame, [cv2.IMWRITE_JPEG_QUALITY, quality])
    return cv2.imdecode(file, cv2.IMREAD_COLOR_RGB)


@dataclass
class Frames:
    root: Path
    read: Callable[[Path], Any]
    compress: Callable[[Any, int], Any]

    def __len__(self) -> int:
        return FRAMES

    def __getitem__(self, index: int) -> dict[str, Any]:
        import numpy as np
        from scipy.ndimage import gaussian_filter
        from torchvision.transforms.functional import normalize

        frame = self.read(self.root / KEYS[index])
        if random.random() < 0.5:
            sigma = random.uniform(0, 3)
            for channel in np.moveaxis(frame, 2, 0):
                gaussian_filter(channel, sigma, output=channel)
        if random.random() < 0.5:
            frame = self.compress(frame, random.randint(30, 100))
        left, top = (random.randint(0, side - CROP) for side in SIZE)
        frame = frame[top : top + CROP, left : left + CROP]
        if random.random() < 0.5:
            frame = frame[:, ::-1]
        image = normalize(floats.planes(frame).div_(255), MEAN, STD, inplace=True)
        return {"image": image, "label": index % 2, "key": KEYS[index]}


def torch_loader(read: Any, compress: Any, folder: Path) -> Pass:
    import cv2

    # The workers already fill the processors.
    cv2.setNumThreads(0)
    loader = floats.torch_batches(Frames(folder / FILES, read, compress), BATCH_SIZE)
    return lambda: sum(floats.count(each["image"], (3, CROP, CROP)) for each in loader)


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
        "torch DataLoader, SciPy and Pillow",
        partial(torch_loader, pillow_read, pillow_compress),
        FILES,
        ("torch", "scipy", "pillow"),
        target=45,
    ),
    Contender(
        "opencv",
        "torch DataLoader, SciPy and OpenCV",
        partial(torch_loader, opencv_read, opencv_compress),
        FILES,
        ("torch", "scipy", "opencv-python"),
        target=12,
    ),
)

RECIPE = Recipe(lay_out, (Contest("Forensics", FRAMES, LOADERS),))
