"""RandomResizedCrop(224) and a flip, to shuffled uint8 batches; and packing for it."""

import math
import subprocess
import sys
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Any

from benches import photos
from benches.recipe import THREADS, BenchmarkError, Contender, Contest, Pass, Recipe

IMAGES = 4096
BATCH_SIZE = 128
SIDE = 224

FILES = "files"
SHARDS = "imagenet.shards"
BETON = {"jpg": "jpg.beton", "raw": "raw.beton"}


def lay_out(pictures: list[Path], folder: Path) -> str:
    return photos.repeat(pictures, folder / FILES, IMAGES)


def consume(batches: Iterable[Any]) -> int:
    """Count the images of arrays or tensors, in either layout, and read from each."""
    import numpy as np

    count = 0
    for batch in batches:
        images = np.asarray(batch)
        if images.dtype != np.uint8 or math.prod(images.shape[1:]) != 3 * SIDE * SIDE:
            raise BenchmarkError(f"a batch is {images.dtype} of shape {images.shape}")
        if not images[:, -1, -1, -1].any():
            raise BenchmarkError("every image of a batch ends in black")
        count += len(images)
    return count


def shardlens_writer(folder: Path) -> Pass:
    """The whole command is timed, with its start-up and its syncs."""
    import shardlens

    command = [sys.executable, "-m", "shardlens", "pack"]
    command += [str(folder / FILES), str(folder / SHARDS)]
    command += ["--threads", str(THREADS), "--overwrite"]

    def run() -> int:
        subprocess.run(command, check=True)
        return len(shardlens.Dataset(folder / SHARDS))

    return run


def shardlens_loader(folder: Path) -> Pass:
    from imagenet import train_loader

    # Shards left by an earlier run may come from another build.
    shardlens_writer(folder)()
    loader = train_loader(folder / SHARDS, batch_size=BATCH_SIZE, num_threads=THREADS)
    return lambda: consume(batch["image"] for batch in loader)


def torch_loader(dataset: Any) -> Pass:
    from torch.utils.data import DataLoader

    loader = DataLoader(
        dataset, BATCH_SIZE, shuffle=True, num_workers=THREADS, persistent_workers=True
    )
    return lambda: consume(images for images, _ in loader)


def pillow_loader(folder: Path) -> Pass:
    from torchvision import datasets, transforms

    steps = [
        transforms.RandomResizedCrop(SIDE),
        transforms.RandomHorizontalFlip(),
        transforms.PILToTensor(),
    ]
    return torch_loader(datasets.ImageFolder(folder / FILES, transforms.Compose(steps)))


def decode_image_loader(folder: Path) -> Pass:
    from torchvision import datasets, io
    from torchvision.transforms import v2

    steps = v2.Compose([v2.RandomResizedCrop(SIDE), v2.RandomHorizontalFlip()])
    decode = partial(io.decode_image, mode="RGB")
    return torch_loader(datasets.ImageFolder(folder / FILES, steps, loader=decode))


def dali_loader(folder: Path) -> Pass:
    from nvidia.dali import Pipeline, fn, types

    pipeline = Pipeline(BATCH_SIZE, THREADS, device_id=None, seed=0, exec_dynamic=False)
    with pipeline:
        files, labels = fn.readers.file(
            file_root=str(folder / FILES), shuffle_after_epoch=True, dont_use_mmap=True
        )
        images = fn.decoders.image_random_crop(files, device="cpu")
        # A negative width mirrors within the resize, which is faster than `fn.flip`.
        mirrored = fn.cast(fn.random.coin_flip(), dtype=types.FLOAT)
        images = fn.resize(images, resize_x=SIDE - 2 * SIDE * mirrored, resize_y=SIDE)
        pipeline.set_outputs(images, labels)
    pipeline.build()
    steps = range(IMAGES // BATCH_SIZE)
    return lambda: consume(pipeline.run()[0].as_tensor() for _ in steps)


def ffcv_writer(mode: str, folder: Path) -> Pass:
    """The writer alone is timed, without its imports or a sync."""
    import cv2
    from ffcv.fields import IntField, RGBImageField
    from ffcv.reader import Reader
    from ffcv.writer import DatasetWriter
    from torchvision.datasets import ImageFolder

    # OpenCV decodes straight into the array that FFCV wants, which Pillow must copy.
    decode = partial(cv2.imread, flags=cv2.IMREAD_COLOR_RGB)
    fields = {"image": RGBImageField(mode, jpeg_quality=90), "label": IntField()}
    unfinished = (folder / BETON[mode]).with_suffix(".partial")

    def run() -> int:
        writer = DatasetWriter(str(unfinished), fields, num_workers=THREADS)
        writer.from_indexed_dataset(ImageFolder(folder / FILES, loader=decode))
        return int(Reader(str(unfinished.rename(folder / BETON[mode]))).num_samples)

    return run


def ffcv_loader(mode: str, folder: Path) -> Pass:
    from ffcv.fields.decoders import IntDecoder, RandomResizedCropRGBImageDecoder
    from ffcv.loader import Loader, OrderOption
    from ffcv.transforms import RandomHorizontalFlip

    if not (folder / BETON[mode]).exists():
        ffcv_writer(mode, folder)()
    steps = [RandomResizedCropRGBImageDecoder((SIDE, SIDE)), RandomHorizontalFlip()]
    loader = Loader(
        str(folder / BETON[mode]),
        batch_size=BATCH_SIZE,
        num_workers=THREADS,
        os_cache=True,
        order=OrderOption.RANDOM,
        pipelines={"image": steps, "label": [IntDecoder()]},
    )
    return lambda: consume(images for images, _ in loader)


LOADERS = (
    Contender("shardlens", "shardlens", shardlens_loader, SHARDS, ("shardlens",)),
    Contender(
        "torchvision",
        "torchvision ImageFolder, Pillow",
        pillow_loader,
        FILES,
        ("torch", "torchvision", "pillow"),
        target=2.3,
    ),
    Contender(
        "torchvision-v2",
        "torchvision v2, `decode_image`",
        decode_image_loader,
        FILES,
        ("torch", "torchvision"),
    ),
    Contender(
        "dali",
        "DALI on the CPU, `image_random_crop`",
        dali_loader,
        FILES,
        ("nvidia-dali-cuda130",),
        target=1.6,
    ),
    Contender(
        "ffcv-jpg",
        "FFCV, re-encoded at quality 90",
        partial(ffcv_loader, "jpg"),
        BETON["jpg"],
        ("ffcv", "numba"),
        target=1.25,
    ),
    Contender(
        "ffcv-raw",
        "FFCV, raw pixels",
        partial(ffcv_loader, "raw"),
        BETON["raw"],
        ("ffcv", "numba"),
    ),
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
        target=2,
    ),
)

RECIPE = Recipe(
    lay_out,
    (
        Contest("Packing", IMAGES, WRITERS, writes=True),
        Contest("Loading", IMAGES, LOADERS),
    ),
)
