"""Patches of 256×256 at random places of a whole slide's finest level."""

import multiprocessing
import random
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from benches import slide_files
from benches.recipe import THREADS, BenchmarkError, Contender, Contest, Pass, Recipe

SLIDE_SIDE = 24_000
SIDE = 256
BATCH_SIZE = 64
PATCHES = 32 * BATCH_SIZE
LONG_PASS = 8 * PATCHES
# It shares no factor with a tile's side, so patches start at every place within a tile.
STRIDE = 7
FILES = {"rgb": "rgb/slide.svs", "ycbcr": "ycbcr/slide.tif"}

Reader = Callable[[tuple[int, int]], Any]
"""Gives the pixels of the patch at a corner."""


def lay_out(pictures: list[Path], folder: Path) -> str:
    for file in FILES.values():
        slide_files.write(pictures, SLIDE_SIDE, folder / file)
    return f"two slides of {SLIDE_SIDE:,} pixels a side"


def count(batch: Any) -> int:
    if batch[0].size != 3 * SIDE * SIDE or not batch[-1].any():
        raise BenchmarkError(f"a batch of shape {batch.shape} is wrong or empty")
    return len(batch)


def shardlens_loader(kind: str, folder: Path) -> Pass:
    import shardlens as sl

    sl.pack(folder / kind, folder / f"{kind}.shards", layout="slides", overwrite=True)
    slides = sl.Dataset(folder / f"{kind}.shards")
    loader = sl.Loader(
        slides.patches(SIDE, stride=STRIDE, tissue=0),
        BATCH_SIZE,
        sampler=sl.Shuffle(num_samples=LONG_PASS),
        num_threads=THREADS,
    )
    return lambda: sum(count(batch["image"]) for batch in loader)


@cache
def with_openslide(path: Path) -> Reader:
    import openslide

    slide = openslide.OpenSlide(path)
    return lambda at: np.asarray(slide.read_region(at, 0, (SIDE, SIDE)).convert("RGB"))


@cache
def with_tiffslide(path: Path) -> Reader:
    import tiffslide

    slide = tiffslide.TiffSlide(path)
    return lambda at: slide.read_region(at, 0, (SIDE, SIDE), as_array=True)


@cache
def with_cucim(path: Path) -> Reader:
    from cucim.clara import CuImage

    slide = CuImage(str(path))
    return lambda at: np.asarray(slide.read_region(at, (SIDE, SIDE), 0))


def read_batch(opener: Callable[[Path], Reader], path: Path, _number: int) -> int:
    places, read = range(SLIDE_SIDE - SIDE), opener(path)
    corners = [
        (random.choice(places), random.choice(places)) for _ in range(BATCH_SIZE)
    ]
    return count(np.stack([read(corner) for corner in corners]))


def peer_loader(opener: Callable[[Path], Reader], file: str, folder: Path) -> Pass:
    workers = multiprocessing.get_context("fork").Pool(THREADS)
    job, batches = partial(read_batch, opener, folder / file), PATCHES // BATCH_SIZE
    return lambda: sum(workers.imap_unordered(job, range(batches)))


PEERS = {
    "OpenSlide": (with_openslide, ("openslide-python", "openslide-bin"), 5),
    "tiffslide": (with_tiffslide, ("tiffslide", "imagecodecs"), 1),
    "cuCIM": (with_cucim, ("cucim-cu13",), 1),
}


def contest(kind: str, title: str) -> Contest:
    own = Contender(
        f"shardlens-{kind}",
        "shardlens",
        partial(shardlens_loader, kind),
        f"{kind}.shards",
        ("shardlens",),
        samples=LONG_PASS,
        is_new=True,
    )
    peers = (
        Contender(
            f"{name.lower()}-{kind}",
            name,
            partial(peer_loader, opener, FILES[kind]),
            FILES[kind],
            packages,
            target=target,
        )
        for name, (opener, packages, target) in PEERS.items()
    )
    return Contest(title, PATCHES, (own, *peers), "Patches")


RECIPE = Recipe(lay_out, (contest("rgb", "RGB tiles"), contest("ycbcr", "4:2:0 tiles")))
