"""The ImageNet training steps, then RandAugment in torchvision's form or in timm's."""

from functools import partial
from pathlib import Path
from typing import Any

from benches import photos
from benches.image_loaders import BATCH_SIZE, FILES, SIDE, consume, torch_loader
from benches.recipe import THREADS, Contender, Contest, Pass, Recipe

IMAGES = 1024
LONG_PASS = 3 * IMAGES
TIMM_POLICY = "rand-m7-mstd0.5-inc1"


def lay_out(pictures: list[Path], folder: Path) -> str:
    return photos.repeat(pictures, folder / FILES, IMAGES)


def shardlens_loader(policy: str | None, stored: str, folder: Path) -> Pass:
    import shardlens
    from shardlens import transforms as T

    shardlens.pack(folder / FILES, folder / stored, overwrite=True)
    augment = T.RandAugment() if policy is None else T.RandAugment.timm(policy)
    loader = shardlens.Loader(
        shardlens.Dataset(folder / stored),
        BATCH_SIZE,
        sampler=shardlens.Shuffle(num_samples=LONG_PASS),
        transform=[T.RandomResizedCrop(SIDE), T.RandomHorizontalFlip(), augment],
        num_threads=THREADS,
    )
    return lambda: consume(batch["image"] for batch in loader)


def pillow_loader(augment: Any, folder: Path) -> Pass:
    from torchvision import datasets, transforms

    steps = [
        transforms.RandomResizedCrop(SIDE),
        transforms.RandomHorizontalFlip(),
        augment,
        transforms.PILToTensor(),
    ]
    return torch_loader(datasets.ImageFolder(folder / FILES, transforms.Compose(steps)))


def torchvision_loader(folder: Path) -> Pass:
    from torchvision.transforms import RandAugment

    return pillow_loader(RandAugment(), folder)


def decode_image_loader(folder: Path) -> Pass:
    from torchvision import datasets, io
    from torchvision.transforms import v2

    steps = [v2.RandomResizedCrop(SIDE), v2.RandomHorizontalFlip(), v2.RandAugment()]
    decode = partial(io.decode_image, mode="RGB")
    dataset = datasets.ImageFolder(folder / FILES, v2.Compose(steps), loader=decode)
    return torch_loader(dataset)


def timm_loader(folder: Path) -> Pass:
    from timm.data.auto_augment import rand_augment_transform

    return pillow_loader(rand_augment_transform(TIMM_POLICY, {}), folder)


def product(name: str, policy: str | None) -> Contender:
    stored = f"{name}.shards"
    prepare = partial(shardlens_loader, policy, stored)
    return Contender(
        name, "shardlens", prepare, stored, ("shardlens",), samples=LONG_PASS
    )


TORCHVISION = (
    product("shardlens", None),
    Contender(
        "torchvision",
        "torchvision ImageFolder, Pillow",
        torchvision_loader,
        FILES,
        ("torch", "torchvision", "pillow"),
        target=2.5,
    ),
    Contender(
        "torchvision-v2",
        "torchvision v2, `decode_image`",
        decode_image_loader,
        FILES,
        ("torch", "torchvision"),
    ),
)

TIMM = (
    product("shardlens-timm", TIMM_POLICY),
    Contender("timm", "timm, Pillow", timm_loader, FILES, ("torch", "timm", "pillow")),
)

RECIPE = Recipe(
    lay_out,
    (
        Contest("ImageNet with RandAugment", IMAGES, TORCHVISION),
        Contest(f"With `{TIMM_POLICY}`", IMAGES, TIMM),
    ),
)
