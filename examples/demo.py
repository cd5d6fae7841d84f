"""Pack a folder of classes, verify it, and train a small network for a few steps."""

import argparse
import shutil
import sys
from collections.abc import Iterator
from importlib import resources
from itertools import islice
from pathlib import Path
from typing import Any

import shardlens as sl
import torch
from shardlens import transforms as T
from torch import nn

# Files inside scikit-image's wheel: JPEG and PNG, colour and grey.
PICTURES = {
    "photograph": [
        "astronaut.png",
        "camera.png",
        "chelsea.png",
        "coffee.png",
        "motorcycle_left.png",
        "rocket.jpg",
    ],
    "science": ["cell.png", "hubble_deep_field.jpg", "ihc.png", "retina.jpg"],
    "texture": ["brick.png", "grass.png", "gravel.png"],
}
MEAN = (0.485, 0.456, 0.406)
DEVIATION = (0.229, 0.224, 0.225)


def lay_out_pictures(folder: Path) -> Path:
    """Copy scikit-image's pictures into one folder for each class."""
    shipped = resources.files("skimage") / "data"
    for label, names in PICTURES.items():
        (folder / label).mkdir(parents=True, exist_ok=True)
        for name in names:
            with resources.as_file(shipped / name) as picture:
                shutil.copyfile(picture, folder / label / name)
    return folder


def pack_and_verify(source: Path, shards: Path) -> sl.Dataset:
    shards.parent.mkdir(parents=True, exist_ok=True)
    sl.pack(source, shards, overwrite=True)
    dataset = sl.Dataset(shards)
    print(f"Packed {len(dataset)} images of {len(dataset.classes)} classes: {shards}")

    report = sl.verify(shards)
    if not report["ok"]:
        sys.exit(f"{shards} is damaged: {report}")
    print("Verified every checksum")
    return dataset


def balanced_loader(dataset: sl.Dataset, device: str) -> sl.Loader:
    return sl.Loader(
        dataset,
        batch_size=min(32, len(dataset)),
        sampler=sl.Balanced("label"),
        seed=0,
        device=device,
        transform=[
            T.RandomResizedCrop(64),
            T.RandomHorizontalFlip(),
            T.Normalize(MEAN, DEVIATION),
        ],
    )


def small_network(classes: int) -> nn.Module:
    layers: list[nn.Module] = []
    for inputs, outputs in [(3, 16), (16, 32), (32, 64)]:
        convolution = nn.Conv2d(inputs, outputs, kernel_size=3, stride=2, padding=1)
        layers += [convolution, nn.BatchNorm2d(outputs), nn.ReLU()]
    head = [nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(64, classes)]
    return nn.Sequential(*layers, *head)


def endless(loader: sl.Loader) -> Iterator[Any]:
    """Batches of one epoch after another."""
    while True:
        yield from loader


def train(dataset: sl.Dataset, steps: int) -> None:
    device = "cuda" if torch.cuda.is_available() else "cpu"
    print(f"Training on {device}")
    torch.manual_seed(0)
    network = small_network(len(dataset.classes)).to(device)
    optimiser = torch.optim.AdamW(network.parameters(), lr=3e-3)

    batches = endless(balanced_loader(dataset, device))
    for step, batch in enumerate(islice(batches, steps), start=1):
        loss = nn.functional.cross_entropy(network(batch["image"]), batch["label"])
        optimiser.zero_grad()
        torch.autograd.backward(loss)
        optimiser.step()
        if step == 1 or step % 10 == 0:
            print(f"step {step:3}  loss {loss.item():.3f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "data",
        nargs="?",
        type=Path,
        help="a folder of class folders (default: scikit-image's pictures)",
    )
    parser.add_argument("--out", type=Path, default=Path("build/demo"))
    parser.add_argument("--steps", type=int, default=60)
    arguments = parser.parse_args()
    if arguments.data and not arguments.data.is_dir():
        parser.error(f"{arguments.data} is not a folder")

    source = arguments.data or lay_out_pictures(arguments.out / "pictures")
    train(pack_and_verify(source, arguments.out / "demo.shards"), arguments.steps)


if __name__ == "__main__":
    main()
