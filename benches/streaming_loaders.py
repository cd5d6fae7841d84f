"""SPDL, LitData and TurboLoader on the training job of image_loaders.py."""

import math
import os
import random
import tarfile
from functools import partial
from pathlib import Path
from typing import Any

from benches import floats
from benches.image_loaders import BATCH_SIZE, FILES, SIDE, consume, torchvision_steps
from benches.recipe import THREADS, Contender, Pass

CHUNKS = "litdata"
TAR = "turboloader.tar"


def photographs(folder: Path) -> list[Path]:
    return sorted((folder / FILES).glob("*/*"))


def random_crop(width: int, height: int) -> tuple[int, int, int, int]:
    """RandomResizedCrop's width, height, left and top, without torch's slow draws."""
    for _ in range(10):
        area = width * height * random.uniform(0.08, 1)
        ratio = math.exp(random.uniform(math.log(3 / 4), math.log(4 / 3)))
        across, down = round(math.sqrt(area * ratio)), round(math.sqrt(area / ratio))
        if across <= width and down <= height:
            left, top = (
                random.randint(0, width - across),
                random.randint(0, height - down),
            )
            return across, down, left, top
    side = min(width, height)
    return side, side, (width - side) // 2, (height - side) // 2


def spdl_loader(folder: Path) -> Pass:
    """FFmpeg crops and scales before it converts the colours."""
    import spdl.io
    from spdl.pipeline import PipelineBuilder

    def decode(path: str) -> Any:
        packets = spdl.io.demux_image(path)
        crop = ":".join(
            map(str, random_crop(packets.codec.width, packets.codec.height))
        )
        flip = random.choice(["", "hflip,"])
        steps = (
            f"crop={crop},{flip}scale={SIDE}:{SIDE}:flags=fast_bilinear,format=rgb24"
        )
        return spdl.io.decode_packets(packets, filter_desc=steps)

    def load(paths: list[str]) -> Any:
        return spdl.io.to_numpy(spdl.io.convert_frames([decode(it) for it in paths]))

    paths = [str(path) for path in photographs(folder)]

    def run() -> int:
        random.shuffle(paths)
        builder = PipelineBuilder().add_source(paths).aggregate(BATCH_SIZE)
        builder = builder.pipe(load, concurrency=THREADS).add_sink(3)
        pipeline = builder.build(num_threads=THREADS)
        with pipeline.auto_stop():
            return consume(pipeline)

    return run


def file_and_label(path: Path) -> tuple[bytes, int]:
    return path.read_bytes(), int(path.parent.name)


def decode_with_torch(steps: Any, sample: tuple[bytes, int]) -> tuple[Any, int]:
    import torch
    from torchvision.io import decode_jpeg

    data = torch.frombuffer(sample[0], dtype=torch.uint8)
    return steps(decode_jpeg(data, mode="RGB")), sample[1]


def litdata_loader(folder: Path) -> Pass:
    """The files' own bytes in local chunks, decoded as LitData does, by torchvision."""
    os.environ["LITDATA_DISABLE_VERSION_CHECK"] = "1"
    import litdata
    from torchvision.transforms import v2

    chunks = folder.resolve() / CHUNKS
    if not (chunks / "index.json").exists():
        litdata.optimize(
            file_and_label,
            photographs(folder.resolve()),
            str(chunks),
            chunk_bytes="64MB",
            num_workers=THREADS,
            mode="overwrite",
        )
    steps = v2.Compose(torchvision_steps(v2, validate=False))
    dataset = litdata.StreamingDataset(
        str(chunks), shuffle=True, transform=partial(decode_with_torch, steps)
    )
    loader = litdata.StreamingDataLoader(
        dataset, batch_size=BATCH_SIZE, num_workers=THREADS, persistent_workers=True
    )
    return lambda: consume(images for images, _ in loader)


def turbo_loader(folder: Path) -> Pass:
    """Its fused path, which gives float32 alone and normalises for nothing."""
    import turboloader

    if not (folder / TAR).exists():
        unfinished = (folder / TAR).with_suffix(".partial")
        with tarfile.open(
            unfinished, "w", format=tarfile.USTAR_FORMAT, dereference=True
        ) as archive:
            for number, path in enumerate(photographs(folder)):
                archive.add(path, f"{number}.jpg")
        unfinished.rename(folder / TAR)
    loader = turboloader.DataLoader(
        str(folder / TAR),
        batch_size=BATCH_SIZE,
        image_size=SIDE,
        output_format="pytorch",
        shuffle=True,
        train_aug=True,
        transform=turboloader.ImageNetNormalize(),
    )
    epochs = iter(range(1 << 30))

    def run() -> int:
        loader.set_epoch(next(epochs))
        return sum(floats.count(images, (3, SIDE, SIDE)) for images, _ in loader)

    return run


LOADERS = (
    Contender("spdl", "SPDL, FFmpeg, not antialiased", spdl_loader, FILES, ("spdl",)),
    Contender(
        "litdata",
        "LitData, local chunks",
        litdata_loader,
        CHUNKS,
        ("litdata", "torchvision"),
    ),
    Contender(
        "turboloader",
        "TurboLoader, to float32, not antialiased",
        turbo_loader,
        TAR,
        ("turboloader",),
    ),
)
