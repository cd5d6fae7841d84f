"""RandomResizedCrop(224) and a flip, to shuffled uint8 batches; and packing for it."""

from dataclasses import replace
from functools import partial
from pathlib import Path

from benches import photos, streaming_loaders
from benches.image_loaders import (
    BETON,
    FILES,
    LOADERS,
    SHARDS,
    ffcv_writer,
    shardlens_loader,
    shardlens_writer,
)
from benches.recipe import Contender, Contest, Recipe

IMAGES = 4096
TARGETS = {"torchvision": 2.3, "dali": 6, "ffcv-jpg": 2.3, "ffcv-raw": 1}


def lay_out(pictures: list[Path], folder: Path) -> str:
    return photos.repeat(pictures, folder / FILES, IMAGES)


THREAD_COUNTS = tuple(
    Contender(
        f"threads-{count}",
        f"shardlens, `num_threads={count}`",
        partial(shardlens_loader, shards=f"{count}.shards", num_threads=count),
        f"{count}.shards",
        ("shardlens",),
        target,
    )
    for count, target in [(2, 1.85), (1, None)]
)

WRITERS = (
    Contender(
        "shardlens-pack",
        "`shardlens pack`",
        shardlens_writer,
        SHARDS,
        ("shardlens",),
        memory_limit=1 << 30,
    ),
    Contender(
        "ffcv-pack",
        "FFCV's writer, quality 90",
        partial(ffcv_writer, "jpg"),
        BETON["jpg"],
        ("ffcv",),
        target=4.5,
    ),
)

RECIPE = Recipe(
    lay_out,
    (
        Contest("Packing", IMAGES, WRITERS, writes=True),
        Contest(
            "Loading",
            IMAGES,
            (
                replace(LOADERS[0], over_release=1.2),
                *(replace(each, target=TARGETS.get(each.name)) for each in LOADERS[1:]),
                *streaming_loaders.LOADERS,
            ),
            chart="loading.svg",
        ),
        Contest("Threads", IMAGES, THREAD_COUNTS, reference="threads-1"),
    ),
)
