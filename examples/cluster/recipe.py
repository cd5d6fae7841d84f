"""The options, data and tiny model that the cluster examples share."""

import argparse
from pathlib import Path
from typing import Any

import shardlens as sl
import torch
from shardlens import transforms as T
from torch import nn

Batch = dict[str, Any]

SIZE = 16
NORMALIZE = T.Normalize((0.485, 0.456, 0.406), (0.229, 0.224, 0.225))
AUGMENT = [T.RandomResizedCrop(SIZE), T.RandomHorizontalFlip(), NORMALIZE]
CENTRE = [T.Resize(SIZE), T.CenterCrop(SIZE), NORMALIZE]


def parse_options(description: str | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("train", type=sl.Dataset, help="packed class folders")
    parser.add_argument("validation", type=sl.Dataset, help="the same classes, packed")
    parser.add_argument("--out", type=Path, default=Path("build/cluster"))
    parser.add_argument("--resume", type=Path, help="a checkpoint written into --out")
    parser.add_argument("--epochs", type=int, default=3)
    parser.add_argument("--batch-size", type=int, default=4, help="of each process")
    parser.add_argument("--save-every", type=int, default=100, help="in steps")
    return parser.parse_args()


def train_loader(
    dataset: sl.Dataset, batch_size: int, device: torch.device
) -> sl.Loader:
    """It finds its own rank. Every rank must give it the same seed."""
    return sl.Loader(
        dataset,
        batch_size,
        shuffle=True,
        seed=0,
        drop_last=True,
        device=device,
        transform=AUGMENT,
    )


def validation_loader(
    dataset: sl.Dataset, batch_size: int, device: torch.device
) -> sl.Loader:
    return sl.Loader(dataset, batch_size, device=device, transform=CENTRE)


def tiny_network(classes: int) -> nn.Module:
    torch.manual_seed(0)
    return nn.Sequential(
        nn.Conv2d(3, 8, kernel_size=4, stride=4),
        nn.ReLU(),
        nn.Flatten(),
        nn.Linear(8 * (SIZE // 4) ** 2, classes),
    )


def optimiser(network: nn.Module) -> torch.optim.Optimizer:
    return torch.optim.SGD(network.parameters(), lr=0.01, momentum=0.9)


def loss(network: nn.Module, batch: Batch) -> torch.Tensor:
    return nn.functional.cross_entropy(network(batch["image"]), batch["label"])


@torch.no_grad()
def score(network: nn.Module, batch: Batch) -> torch.Tensor:
    """Right answers and samples, without the fillers that even out the last step."""
    right = network(batch["image"]).argmax(dim=1) == batch["label"]
    return torch.stack([right[batch["valid"]].sum(), batch["valid"].sum()])


def report(epoch: int, totals: torch.Tensor) -> None:
    right, samples = totals.tolist()
    print(f"epoch {epoch}: {right} of {samples} right")
