"""shardlens and its peers on a folder of JPEG files, giving uint8 batches of 224x224.

Each takes the folder that holds `FILES`. They crop at random and flip, or with
`validate` resize to 256 and keep the centre.
"""

import math
import subprocess
import sys
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from benches.recipe import THREADS, BenchmarkError, Contender, Pass

BATCH_SIZE = 128
SIDE = 224
RESIZED = 256

FILES = "files"
SHARDS = "imagenet.shards"
BETON = {"jpg": "jpg.beton", "raw": "raw.beton"}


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


def shardlens_writer(
    folder: Path, shards: str = SHARDS, packing: Sequence[str] = ()
) -> Pass:
    """The whole command is timed, with its start-up and its syncs."""
    import shardlens

    command = [sys.executable, "-m", "shardlens", "pack"]
    command += [str(folder / FILES), str(folder / shards)]
    command += ["--threads", str(THREADS), "--overwrite", *packing]

    def run() -> int:
        subprocess.run(command, check=True)
        return len(shardlens.Dataset(folder / shards))

    return run


def shardlens_loader(
    folder: Path,
    validate: bool = False,
    shards: str = SHARDS,
    packing: Sequence[str] = (),
    **options: Any,
) -> Pass:
    from imagenet import train_loader, validation_loader

    # Shards left by an earlier run may come from another build.
    shardlens_writer(folder, shards, packing)()
    options = {"batch_size": BATCH_SIZE, "num_threads": THREADS, **options}
    loader = (validation_loader if validate else train_loader)(
        folder / shards, **options
    )
    return lambda: consume(batch["image"] for batch in loader)


def torch_loader(dataset: Any) -> Pass:
    from torch.utils.data import DataLoader

    loader = DataLoader(
        dataset, BATCH_SIZE, shuffle=True, num_workers=THREADS, persistent_workers=True
    )
    return lambda: consume(images for images, _ in loader)


def torchvision_steps(module: Any, validate: bool) -> list[Any]:
    if validate:
        return [module.Resize(RESIZED), module.CenterCrop(SIDE)]
    return [module.RandomResizedCrop(SIDE), module.RandomHorizontalFlip()]


def pillow_loader(folder: Path, validate: bool = False) -> Pass:
    from torchvision import datasets, transforms

    steps = [*torchvision_steps(transforms, validate), transforms.PILToTensor()]
    return torch_loader(datasets.ImageFolder(folder / FILES, transforms.Compose(steps)))


def decode_image_loader(folder: Path, validate: bool = False) -> Pass:
    from torchvision import datasets, io
    from torchvision.transforms import v2

    steps = v2.Compose(torchvision_steps(v2, validate))
    decode = partial(io.decode_image, mode="RGB")
    return torch_loader(datasets.ImageFolder(folder / FILES, steps, loader=decode))


def dali_loader(folder: Path, validate: bool = False) -> Pass:
    from nvidia.dali import Pipeline, fn, types

    pipeline = Pipeline(BATCH_SIZE, THREADS, device_id=None, seed=0, exec_dynamic=False)
    with pipeline:
        files, labels = fn.readers.file(
            file_root=str(folder / FILES), shuffle_after_epoch=True, dont_use_mmap=True
        )
        if validate:
            images = fn.decoders.image(files, device="cpu")
            images = fn.resize_crop_mirror(
                images, resize_shorter=RESIZED, crop=(SIDE, SIDE)
            )
        else:
            images = fn.decoders.image_random_crop(files, device="cpu")
            # A negative width mirrors within the resize, which is faster than `fn.flip`.
            width = SIDE - 2 * SIDE * fn.cast(fn.random.coin_flip(), dtype=types.FLOAT)
            images = fn.resize(images, resize_x=width, resize_y=SIDE)
        pipeline.set_outputs(images, labels)
    pipeline.build()
    steps = range(len(list((folder / FILES).glob("*/*"))) // BATCH_SIZE)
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


def ffcv_loader(mode: str, folder: Path, validate: bool = False) -> Pass:
    from ffcv.fields import decoders
    from ffcv.loader import Loader, OrderOption
    from ffcv.transforms import RandomHorizontalFlip

    if not (folder / BETON[mode]).exists():
        ffcv_writer(mode, folder)()
    size = (SIDE, SIDE)
    if validate:
        steps = [decoders.CenterCropRGBImageDecoder(size, SIDE / RESIZED)]
    else:
        steps = [
            decoders.RandomResizedCropRGBImageDecoder(size),
            RandomHorizontalFlip(),
        ]
    loader = Loader(
        str(folder / BETON[mode]),
        batch_size=BATCH_SIZE,
        num_workers=THREADS,
        os_cache=True,
        order=OrderOption.RANDOM,
        pipelines={"image": steps, "label": [decoders.IntDecoder()]},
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
    ),
    Contender(
        "ffcv-jpg",
        "FFCV, re-encoded at quality 90",
        partial(ffcv_loader, "jpg"),
        BETON["jpg"],
        ("ffcv", "numba"),
    ),
    Contender(
        "ffcv-raw",
        "FFCV, raw pixels",
        partial(ffcv_loader, "raw"),
        BETON["raw"],
        ("ffcv", "numba"),
    ),
)
