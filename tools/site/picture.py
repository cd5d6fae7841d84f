"""Draw docs/batches.jpg: a batch from each of three loaders, of pictures in scikit-image."""

from importlib import resources
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import shardlens as sl
from PIL import Image
from shardlens import transforms as T

PICTURES = [
    "astronaut.png",
    "chelsea.png",
    "coffee.png",
    "hubble_deep_field.jpg",
    "ihc.png",
    "rocket.jpg",
]
CROP: list[T.Step] = [T.RandomResizedCrop(144, (0.3, 1)), T.RandomHorizontalFlip()]
ROWS: list[list[T.Step]] = [
    [*CROP, T.ToTensor()],
    [*CROP, T.RandAugment(2, 14), T.ToTensor(), T.RandomErasing(0.6, (0.05, 0.15))],
    [*CROP, T.ToTensor(), T.CutMix(alpha=8)],
]
GAP = 3


def main() -> None:
    rows = []
    with TemporaryDirectory() as folder:
        with sl.Writer(folder, fields={"image": "image"}) as writer:
            for name in PICTURES:
                image = (resources.files("skimage") / "data" / name).read_bytes()
                writer.add(name, image=image, label=name)
        dataset, order = sl.Dataset(folder), sl.Shuffle(num_samples=8)
        for seed, steps in enumerate(ROWS):
            (batch,) = sl.Loader(dataset, 8, sampler=order, transform=steps, seed=seed)
            gaps = [(0, 0), (GAP, GAP), (GAP, GAP), (0, 0)]
            images = batch["image"].transpose(0, 2, 3, 1)
            rows.append(np.hstack(list(np.pad(images, gaps, constant_values=1))))
    pixels = (255 * np.vstack(rows)).round().astype(np.uint8)
    path = Path(__file__).parents[2] / "docs/batches.jpg"
    Image.fromarray(pixels).save(path, quality=85)


if __name__ == "__main__":
    main()
