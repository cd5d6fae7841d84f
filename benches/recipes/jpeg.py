"""The imagenet recipe on other kinds of photographs, and its validation pipeline."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from PIL import Image

from benches import mosaics, photos
from benches.image_loaders import FILES, LOADERS
from benches.recipe import Contender, Contest, Pass, Recipe

SMALL = 1024
LARGE = 256
CAMERA = (4000, 3000)


def lay_out(pictures: list[Path], folder: Path) -> str:
    halved = folder / "halved"
    halved.mkdir(parents=True, exist_ok=True)
    for number, photo in enumerate(pictures[:SMALL]):
        with Image.open(photo) as picture:
            picture.convert("RGB").save(halved / f"{number}.jpg", quality=90)
    progressive = folder / "scans"
    progressive.mkdir(exist_ok=True)
    for number, photo in enumerate(pictures[:SMALL]):
        with Image.open(photo) as picture:
            picture.save(
                progressive / f"{number}.jpg", quality="keep", progressive=True
            )
    keys = [f"{number % 2}/{number}.jpg" for number in range(LARGE)]
    return "; ".join(
        [
            photos.repeat(pictures, folder / "validation" / FILES, SMALL),
            photos.repeat(photos.find(halved), folder / "420" / FILES, SMALL),
            photos.repeat(
                photos.find(progressive), folder / "progressive" / FILES, SMALL
            ),
            mosaics.repeat(pictures, CAMERA, folder / "large" / FILES, keys),
        ]
    )


def within(name: str, contender: Contender, **options: Any) -> Contender:
    """The contender on the files of one subfolder."""

    def prepare(folder: Path) -> Pass:
        return partial(contender.prepare, **options)(folder / name)

    stored = f"{name}/{contender.stored}"
    return replace(
        contender, name=f"{contender.name}-{name}", prepare=prepare, stored=stored
    )


def contest(
    title: str, name: str, images: int, left_out: tuple[str, ...], **options: Any
) -> Contest:
    chosen = (each for each in LOADERS if not each.name.startswith(left_out))
    return Contest(
        title, images, tuple(within(name, each, **options) for each in chosen)
    )


SCALED = replace(
    LOADERS[0],
    name="scaled",
    stored="scaled.shards",
    title="shardlens, `inexact_jpeg_scaling=True`",
)


def product(name: str, title: str, files: str, *packing: str, **more: Any) -> Contender:
    """shardlens on the files of one subfolder, packed with some options."""
    shards = f"{name}.shards"
    own = replace(LOADERS[0], name=name, title=title, stored=shards, **more)
    return within(files, own, shards=shards, packing=packing)


PROGRESSIVE = (
    product("baseline", "shardlens, the baseline originals", "validation"),
    product("kept", "shardlens", "progressive"),
    product(
        "rewritten",
        "shardlens, `--baseline-jpeg`",
        "progressive",
        "--baseline-jpeg",
        target=0.9,
        is_new=True,
    ),
)
# FFCV keeps a whole decoded frame for every sample of every batch in flight.
CAMERAS = contest("12 megapixels", "large", LARGE, ("ffcv", "torchvision"))

RECIPE = Recipe(
    lay_out,
    (
        contest("4:2:0", "420", SMALL, ("torchvision-v2",)),
        contest("Validation", "validation", SMALL, ("torchvision-v2",), validate=True),
        Contest("Progressive", SMALL, PROGRESSIVE, reference="baseline-validation"),
        replace(
            CAMERAS,
            contenders=(
                *CAMERAS.contenders,
                within(
                    "large", SCALED, shards=SCALED.stored, inexact_jpeg_scaling=True
                ),
            ),
            reference="dali-large",
        ),
    ),
)
