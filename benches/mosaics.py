"""Makes large frames out of photographs, each part at its own resolution."""

import random
import shutil
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from pathlib import Path

from PIL import Image

from benches.recipe import THREADS

CELL = 256
DISTINCT = 24
JPEG_QUALITY = 90


def cell(photo: Path) -> Image.Image:
    """The photograph's middle. Only one that is too small is resampled."""
    with Image.open(photo) as picture:
        side = min(CELL, *picture.size)
        left, top = (picture.width - side) // 2, (picture.height - side) // 2
        middle = picture.convert("RGB").crop((left, top, left + side, top + side))
    return middle.resize((CELL, CELL))


def write(photos: list[Path], size: tuple[int, int], seed: int, file: Path) -> None:
    generator = random.Random(seed)
    mosaic = Image.new("RGB", size)
    for left, top in product(range(0, size[0], CELL), range(0, size[1], CELL)):
        mosaic.paste(cell(generator.choice(photos)), (left, top))
    mosaic.save(file, quality=JPEG_QUALITY)


def repeat(
    photos: list[Path], size: tuple[int, int], folder: Path, keys: list[str]
) -> str:
    """Fill `folder` with a file for each key, unless it exists, and describe them.

    Encoding is slow, so most are copies, which take as much room in a cache.
    """
    distinct = min(DISTINCT, len(keys))
    if not folder.exists():
        partial = folder.with_suffix(".partial")
        files = [partial / key for key in keys]
        for file in files:
            file.parent.mkdir(parents=True, exist_ok=True)
        with ThreadPoolExecutor(THREADS) as pool:
            list(pool.map(lambda n: write(photos, size, n, files[n]), range(distinct)))
        for index in range(distinct, len(files)):
            shutil.copyfile(files[index % distinct], files[index])
        partial.rename(folder)

    kilobytes = sum((folder / key).stat().st_size for key in keys) / len(keys) / 1000
    kind = "PNG" if keys[0].endswith(".png") else f"quality {JPEG_QUALITY} JPEG"
    return (
        f"{distinct} {kind} mosaics of {size[0]}×{size[1]} "
        f"({kilobytes:,.0f} KB on average) repeated to {len(keys):,} files"
    )
