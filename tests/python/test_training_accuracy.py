"""A network learns MNIST's digits as well through shardlens as through torchvision.

The two shuffle and augment with different random numbers, so their runs differ as
those of two seeds do. Training is in float64: another CPU's rounding then stays far too
small to change a prediction, and the outcome is the same everywhere.
"""

import gzip
import os
from pathlib import Path
from statistics import mean

import pytest
import shardlens as sl
import torch
from shardlens import transforms as T
from torch import nn
from torch.utils.data import DataLoader, Subset
from torchvision import datasets, transforms

SEEDS = (0, 1, 2)
EPOCHS = 2
BATCH_SIZE = 64
HELD_OUT = range(0, 10_000, 5)
TRAINED_ON = [index for index in range(10_000) if index not in HELD_OUT]
LOWEST_ACCURACY = 0.9


@pytest.fixture
def root(tmp_path):
    """torchvision's root with the 10,000 test digits, and `packed` made of them."""
    corpus = os.environ.get("SHARDLENS_CORPUS")
    if not corpus:
        pytest.skip("SHARDLENS_CORPUS is not set")
    source, raw = Path(corpus, "datasets/mnist"), tmp_path / "MNIST/raw"
    raw.mkdir(parents=True)
    for file in source.glob("t10k-*.gz"):
        (raw / file.stem).write_bytes(gzip.decompress(file.read_bytes()))
        # torchvision insists that these exist, and does not read them.
        (raw / file.stem.replace("t10k", "train")).touch()
    sl.pack(source, tmp_path / "packed")
    return tmp_path


def steps(library, augment):
    moves = [library.RandomRotation(10), library.RandomCrop(28, padding=2)]
    floats = [library.ToTensor(), library.Normalize([0.1307], [0.3081])]
    return moves + floats if augment else floats


def torchvision_batches(root, indices, seed, training):
    transform = transforms.Compose(steps(transforms, training))
    digits = Subset(datasets.MNIST(root, train=False, transform=transform), indices)
    torch.manual_seed(seed)
    loader = DataLoader(digits, BATCH_SIZE, shuffle=training)
    for _ in range(EPOCHS if training else 1):
        yield from loader


def shardlens_batches(root, indices, seed, training):
    loader = sl.Loader(
        sl.Dataset(root / "packed").subset(indices),
        BATCH_SIZE,
        shuffle=training,
        seed=seed,
        transform=steps(T, training),
        device="cpu",
    )
    for _ in range(EPOCHS if training else 1):
        yield from ((batch["image"], batch["label"]) for batch in loader)


def accuracy_after_training(batches, root, seed):
    torch.manual_seed(seed)
    network = nn.Sequential(
        nn.Conv2d(1, 8, kernel_size=5, stride=2),
        nn.ReLU(),
        nn.Conv2d(8, 16, kernel_size=3, stride=2),
        nn.ReLU(),
        nn.Flatten(),
        nn.Linear(16 * 5 * 5, 64),
        nn.ReLU(),
        nn.Linear(64, 10),
    ).double()
    optimiser = torch.optim.Adam(network.parameters())
    total = EPOCHS * len(TRAINED_ON) // BATCH_SIZE
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 0.01, total)
    for images, labels in batches(root, TRAINED_ON, seed, training=True):
        optimiser.zero_grad()
        nn.functional.cross_entropy(network(images.double()), labels).backward()
        optimiser.step()
        schedule.step()

    right = sum(
        (network(images.double()).argmax(dim=1) == labels).sum().item()
        for images, labels in batches(root, HELD_OUT, seed, training=False)
    )
    return right / len(HELD_OUT)


def test_mnist_accuracy_equals_torchvisions_within_the_spread_of_seeds(root):
    ours, theirs = (
        [accuracy_after_training(batches, root, seed) for seed in SEEDS]
        for batches in (shardlens_batches, torchvision_batches)
    )
    print(f"shardlens {ours}, torchvision {theirs}")
    spread = max(max(runs) - min(runs) for runs in (ours, theirs))
    assert abs(mean(ours) - mean(theirs)) <= spread
    assert min(ours + theirs) >= LOWEST_ACCURACY
