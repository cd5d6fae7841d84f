"""CUDA batches equal CPU batches, however busy the GPU and whenever they are read."""

from collections.abc import Callable, Iterable
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import torch
from jobs import DTYPES, pack, repeat, train_loader

# Enough batches for every buffer to be reused, and a short one at the end.
COMPARED_IMAGES = 500
COMPARED_BATCH_SIZE = 16

Batch = dict[str, Any]


class Load:
    """Queues work on the GPU without waiting for it, to widen every race."""

    def __init__(self) -> None:
        self.matrix = torch.rand(4096, 4096, device="cuda")
        self.result = torch.empty_like(self.matrix)
        self.pinned = torch.zeros(256 << 20, dtype=torch.uint8).pin_memory()
        self.landing = torch.empty_like(self.pinned, device="cuda")
        self.copy_stream = new_stream()
        torch.cuda.synchronize()

    def delay_current_stream(self) -> None:
        for _ in range(4):
            torch.mm(self.matrix, self.matrix, out=self.result)

    def delay_copies(self) -> None:
        with torch.cuda.stream(self.copy_stream):
            self.landing.copy_(self.pinned, non_blocking=True)


def new_stream() -> torch.cuda.Stream:
    constructor: Callable[[], torch.cuda.Stream] = torch.cuda.Stream
    return constructor()


def snapshot(batch: Batch) -> Batch:
    """The batch as the current stream sees it at this point of its queue."""
    return {
        name: value.clone() if isinstance(value, torch.Tensor) else value
        for name, value in batch.items()
    }


def keep(loader: Iterable[Batch], load: Load) -> list[Batch]:
    """Finds a buffer that is reused under a live batch, or before its copy ends."""
    batches = []
    for batch in loader:
        batches.append(batch)
        load.delay_copies()
        load.delay_current_stream()
    return batches


def read_at_once(loader: Iterable[Batch], load: Load) -> list[Batch]:
    """Finds a batch that is handed over without waiting for its copy."""
    batches = []
    for batch in loader:
        batches.append(snapshot(batch))
        load.delay_copies()
    return batches


def read_late(loader: Iterable[Batch], load: Load) -> list[Batch]:
    """Finds device memory that is reused while queued work has yet to read it."""
    batches = []
    for batch in loader:
        load.delay_current_stream()
        batches.append(snapshot(batch))
    return batches


def read_late_on_another_stream(loader: Iterable[Batch], load: Load) -> list[Batch]:
    """Finds a loader that takes the default stream to be the caller's."""
    with torch.cuda.stream(new_stream()):
        return read_late(loader, load)


CONSUMERS = (keep, read_at_once, read_late, read_late_on_another_stream)


def bits(tensor: torch.Tensor) -> torch.Tensor:
    return tensor.cpu().contiguous().flatten().view(torch.uint8)


def same_value(expected: Any, found: Any) -> bool:
    if not isinstance(expected, torch.Tensor):
        return list(expected) == list(found)
    return (
        isinstance(found, torch.Tensor)
        and (found.dtype, found.shape) == (expected.dtype, expected.shape)
        and torch.equal(bits(expected), bits(found))
    )


def difference(expected: list[Batch], found: list[Batch]) -> str | None:
    counts = [sum(len(batch["image"]) for batch in each) for each in (expected, found)]
    if counts != [COMPARED_IMAGES] * 2 or len(expected) != len(found):
        return f"{counts[0]} images on the CPU, {counts[1]} on CUDA"
    for number, (wanted, batch) in enumerate(zip(expected, found, strict=True)):
        if set(wanted) != set(batch):
            return f"batch {number} holds {sorted(batch)}, not {sorted(wanted)}"
        for name in wanted:
            if not same_value(wanted[name], batch[name]):
                return f"{name!r} differs in batch {number}"
    return None


def wrong_form(batches: list[Batch], dtype: str, channels_last: bool) -> str | None:
    layout = torch.channels_last if channels_last else torch.contiguous_format
    for image in (batch["image"] for batch in batches):
        if not image.is_cuda or image.dtype != getattr(torch, dtype):
            return f"images are {image.dtype} on {image.device}"
        if not image.is_contiguous(memory_format=layout):
            return f"images have strides {image.stride()}"
    return None


def check_form(shards: Path, load: Load, dtype: str, channels_last: bool) -> bool:
    loader = partial(
        train_loader,
        shards,
        dtype,
        batch_size=COMPARED_BATCH_SIZE,
        channels_last=channels_last,
        drop_last=False,
    )
    expected = [snapshot(batch) for batch in loader(device="cpu")]
    form = f"{dtype}, channels {'last' if channels_last else 'first'}"
    passed = True
    for consumer in CONSUMERS:
        scribble_on_free_memory()
        found = consumer(loader(device="cuda"), load)
        torch.cuda.synchronize()
        fault = wrong_form(found, dtype, channels_last) or difference(expected, found)
        print(f"  {form}, {consumer.__name__}: {f'FAILED: {fault}' if fault else 'ok'}")
        passed &= fault is None
        del found
    return passed


def scribble_on_free_memory() -> None:
    """Keep a batch that is read too early from finding the last run's pixels."""
    torch.cuda.empty_cache()
    torch.full((1 << 30,), 0xA5, dtype=torch.uint8, device="cuda")
    torch.cuda.synchronize()
    torch.cuda.empty_cache()


def check_batches(photos: list[Path], scratch: Path) -> bool:
    shards = pack(repeat(photos, scratch / "compared", COMPARED_IMAGES))
    load = Load()
    forms = product(DTYPES, (False, True))
    outcomes = [check_form(shards, load, *form) for form in forms]
    return all(outcomes)
