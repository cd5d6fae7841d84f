"""Times shardlens beside torch's DataLoader, alone and while a network trains."""

import os
import statistics
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import islice
from itertools import repeat as forever
from pathlib import Path
from typing import Any

import torch
from jobs import CLASSES, DEVIATION, MEAN, SIDE, pack, repeat, train_loader
from torch.utils.data import DataLoader
from torchvision import datasets, io, models, transforms
from torchvision.transforms import v2

# Eight batches for each of 16 workers, so that none of them idles at the end of an epoch.
IMAGES = 32768
BATCH_SIZE = 256
ROUNDS = 3
STRETCH_SECONDS = 5

Pair = tuple[torch.Tensor, torch.Tensor]
Epoch = Callable[[], Iterable[Pair]]
"""Gives one epoch's images and labels, on the GPU."""


def seconds_of(work: Callable[[], object]) -> float:
    torch.cuda.synchronize()
    start = time.perf_counter()
    work()
    torch.cuda.synchronize()
    return time.perf_counter() - start


def print_table(title: str, unit: str, jobs: dict[str, Callable[[], float]]) -> None:
    """Each job gives a rate. They take turns, and their first round is a warm-up."""
    rounds = [[job() for job in jobs.values()] for _ in range(1 + ROUNDS)]
    print(f"\n| {title} | {unit} | Range |\n| --- | --- | --- |")
    for name, (_, *rates) in zip(jobs, zip(*rounds, strict=True), strict=True):
        spread = f"{min(rates):,.0f} to {max(rates):,.0f}"
        print(f"| {name} | {statistics.median(rates):,.0f} | {spread} |", flush=True)


def rate(epoch: Epoch, use: Callable[[Pair], object] = len) -> float:
    sizes = []

    def work() -> None:
        for pair in epoch():
            use(pair)
            sizes.append(len(pair[0]) * pair[0].is_cuda)

    seconds = seconds_of(work)
    if sum(sizes) != IMAGES:
        raise RuntimeError(f"{sum(sizes)} of {IMAGES} images reached the GPU")
    return IMAGES / seconds


def ours(shards: Path, dtype: str = "uint8", **options: Any) -> Epoch:
    loader = train_loader(
        shards, dtype, batch_size=BATCH_SIZE, device="cuda", **options
    )
    return lambda: ((batch["image"], batch["label"]) for batch in loader)


def workers(dataset: Any, **options: Any) -> Any:
    cores = len(os.sched_getaffinity(0))
    options |= {"num_workers": cores, "persistent_workers": True, "shuffle": True}
    return DataLoader(dataset, BATCH_SIZE, **options)


def sent(loader: Iterable[Pair]) -> Iterator[Pair]:
    for images, labels in loader:
        yield images.cuda(non_blocking=True), labels.cuda(non_blocking=True)


def with_pillow(folder: Path) -> Epoch:
    steps = [
        transforms.RandomResizedCrop(SIDE),
        transforms.RandomHorizontalFlip(),
        transforms.PILToTensor(),
    ]
    dataset = datasets.ImageFolder(folder, transforms.Compose(steps))
    return partial(sent, workers(dataset, pin_memory=True))


def tensor_steps() -> Any:
    return v2.Compose([v2.RandomResizedCrop(SIDE), v2.RandomHorizontalFlip()])


def with_decode_image(folder: Path) -> Epoch:
    decode = partial(io.decode_image, mode="RGB")
    dataset = datasets.ImageFolder(folder, tensor_steps(), loader=decode)
    return partial(sent, workers(dataset, pin_memory=True))


def normalized(epoch: Epoch) -> Epoch:
    """Normalising on the GPU is a DataLoader's fastest way to what shardlens gives."""
    mean, deviation = 255 * torch.tensor([MEAN, DEVIATION]).cuda().view(2, 3, 1, 1)

    def convert(images: torch.Tensor) -> torch.Tensor:
        floats = images.float().sub_(mean).div_(deviation)
        return floats.to(torch.bfloat16, memory_format=torch.channels_last)

    return lambda: ((convert(images), labels) for images, labels in epoch())


def trainer(name: str) -> Callable[[Pair], object]:
    model = models.get_model(name, num_classes=CLASSES)
    model = model.to("cuda", memory_format=torch.channels_last)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01, momentum=0.9, fused=True)

    def step(pair: Pair) -> None:
        with torch.autocast("cuda", torch.bfloat16):
            loss: Any = torch.nn.functional.cross_entropy(model(pair[0]), pair[1])
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()

    return step


def print_bandwidth() -> None:
    pageable = torch.ones(256 << 20, dtype=torch.uint8)
    landing = torch.empty_like(pageable, device="cuda")

    def copy(source: torch.Tensor) -> float:
        work = partial(landing.copy_, source, non_blocking=True)
        return source.numel() / 1e9 / seconds_of(work)

    sources = {"Pinned": pageable.pin_memory(), "Pageable": pageable}
    jobs = {name: partial(copy, source) for name, source in sources.items()}
    print_table("Host to GPU", "GB/s", {**jobs})


def print_rates(title: str, epochs: dict[str, Epoch], use: Any = len) -> None:
    jobs = {name: partial(rate, epoch, use) for name, epoch in epochs.items()}
    print_table(title, "Images/s", {**jobs})


def steady_rate(epoch: Epoch, cores: int) -> float:
    """Over whole turns of the workers, after each has delivered its first two batches."""
    pairs, counts = iter(epoch()), []
    deque(islice(pairs, 2 * cores), maxlen=0)

    def work() -> None:
        end = time.perf_counter() + STRETCH_SECONDS
        while time.perf_counter() < end:
            counts.append(sum(1 for _ in islice(pairs, cores)))
            if counts[-1] < cores:
                return

    seconds = seconds_of(work)
    return sum(counts) * BATCH_SIZE / seconds


def print_scaling(folder: Path, shards: Path) -> None:
    """Images a second while the process, and all that it starts, has only some cores."""
    print("\n| Cores | shardlens | DataLoader, Pillow | DataLoader, `decode_image` |")
    print("| --- | --- | --- | --- |")
    given = sorted(os.sched_getaffinity(0))
    try:
        for cores in (count for count in (1, 2, 4, 8, 16) if count <= len(given)):
            os.sched_setaffinity(0, given[:cores])
            epochs = ours(shards), with_pillow(folder), with_decode_image(folder)
            rates = [f"{steady_rate(epoch, cores):,.0f}" for epoch in epochs]
            print(f"| {cores} | {' | '.join(rates)} |", flush=True)
    finally:
        os.sched_setaffinity(0, given)


def measure_speed(photos: list[Path], scratch: Path) -> bool:
    print_bandwidth()
    folder = repeat(photos, scratch / "timed", IMAGES)
    shards = pack(folder)
    os.sync()

    peers = {
        "DataLoader, Pillow": with_pillow(folder),
        "DataLoader, `decode_image`": with_decode_image(folder),
    }
    floats = ours(shards, "bfloat16", channels_last=True)
    loading = {
        "shardlens": ours(shards),
        "shardlens, normalised to bfloat16": floats,
    }
    print_rates("Loading to the GPU", loading | peers)
    print_scaling(folder, shards)

    torch.backends.cudnn.benchmark = True
    resident = next(iter(floats()))
    training: dict[str, Epoch] = {
        "No loader: one batch that stays on the GPU": partial(
            forever, resident, IMAGES // BATCH_SIZE
        ),
        "shardlens": floats,
        **{name: normalized(epoch) for name, epoch in peers.items()},
    }
    print_rates("Training ResNet-18", training, trainer("resnet18"))
    return True
