"""Checks that need a process in which nothing else has touched a GPU.

This file is also the script of that process.
"""

import os
import subprocess
import sys
from pathlib import Path

import shardlens as sl
import torch
from jobs import pack, repeat, train_loader

IMAGES = 64
TIMEOUT_SECONDS = 240


def load(shards: Path, device: str) -> None:
    """Loads an epoch without `set_device`, and prints the GPUs that have a context."""
    found, expected = (
        list(train_loader(shards, "float32", batch_size=16, device=it))
        for it in (device, "cpu")
    )
    for batch, wanted in zip(found, expected, strict=True):
        images = batch["image"]
        if images.device != torch.device(device) or not images.cpu().equal(
            wanted["image"]
        ):
            sys.exit(f"the images on {images.device} are not those of the CPU")

    losses = torch.ones(IMAGES, device=device, requires_grad=True)
    chosen = sl.Dataset(shards).subset(found[0]["index"])
    sl.Loader(sl.Dataset(shards), sampler=sl.Weighted(losses), fields=[])
    if chosen.keys() != found[0]["key"]:
        sys.exit("a subset by a batch's indices has other samples")
    gpus = range(torch.cuda.device_count())
    print(*filter(vars(torch._C)["_cuda_hasPrimaryContext"], gpus))


def check_gpu(number: int, photos: list[Path], scratch: Path) -> bool:
    shards = pack(repeat(photos, scratch / f"fresh-{number}", IMAGES))
    finished = subprocess.run(
        [sys.executable, __file__, shards, f"cuda:{number}"],
        env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
        capture_output=True,
        text=True,
        timeout=TIMEOUT_SECONDS,
        check=False,
    )
    contexts = finished.stdout.split()
    print(f"  loading to cuda:{number} made contexts on GPUs {contexts}")
    print(f"  standard error: {finished.stderr or 'empty'}")
    return (finished.returncode, contexts, finished.stderr) == (0, [f"{number}"], "")


def check_stderr(photos: list[Path], scratch: Path) -> bool:
    return check_gpu(0, photos, scratch)


def check_second_gpu(photos: list[Path], scratch: Path) -> bool | None:
    if torch.cuda.device_count() < 2:
        print("  NOT RUN: there is one GPU")
        return None
    return check_gpu(1, photos, scratch)


if __name__ == "__main__":
    load(Path(sys.argv[1]), sys.argv[2])
