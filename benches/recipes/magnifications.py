"""Latents and feature grids of eight magnifications, pooled to 8 and standardised."""

import math
import random
import statistics
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from benches import arrays
from benches.recipe import THREADS, BenchmarkError, Contender, Contest, Pass, Recipe

BATCH_SIZE = 420
CHANNELS = 1024
TARGET = 8
VAE = (3, 64, 64)

# Enough of each that even the pooled copies outgrow a processor's caches.
COUNTS = {
    "20x": 8400,
    "10x": 1024,
    "5x": 1024,
    "2_5x": 512,
    "1_25x": 256,
    "0_625x": 128,
    "0_3125x": 64,
    "0_15625x": 32,
}
SIDES = {mag: 1 << level for level, mag in enumerate(COUNTS)}

FILES = "files"
PLAIN = "plain.shards"
POOLED = "pooled.shards"


def lay_out(_pictures: list[Path], folder: Path) -> str:
    if not (folder / FILES).exists():
        unfinished = (folder / FILES).with_suffix(".partial")
        generator = random.Random(0)
        for mag, side in SIDES.items():
            directory = unfinished / mag / "0"
            directory.mkdir(parents=True, exist_ok=True)
            grid = (CHANNELS, side * side) if side > 1 else (CHANNELS,)
            for number in range(COUNTS[mag]):
                arrays.write(directory / f"{number}_vae.npy", VAE, generator)
                arrays.write(directory / f"{number}_uni_grid.npy", grid, generator)
        unfinished.rename(folder / FILES)
    return (
        f"{sum(COUNTS.values()):,} samples of random f16 features at {len(COUNTS)} "
        f"magnifications, with grids from 1 to {max(SIDES.values())} a side"
    )


def consume(batches: Iterable[dict[str, Any]]) -> int:
    """Count the samples of arrays or tensors, and check each batch's last grid."""
    import numpy as np

    count = 0
    for batch in batches:
        vae, grid = np.asarray(batch["vae"]), np.asarray(batch["uni_grid"][-1])
        side = min(TARGET, 1 << int(batch["mag"][-1]))
        if vae.shape[1:] != VAE or not vae[:, -1, -1, -1].all():
            raise BenchmarkError(f"latents of shape {vae.shape} are wrong or unfilled")
        if grid.dtype != np.float16 or grid.shape != (CHANNELS, side, side):
            raise BenchmarkError(f"a grid is {grid.dtype} of shape {grid.shape}")
        if not abs(grid[:, -1, -1].std(dtype=np.float32) - 1) < 0.01:
            raise BenchmarkError("a grid is not standardised")
        count += len(vae)
    return count


def pack_unless_current(folder: Path, stored: str) -> None:
    """Shards that are older than the library may come from another build."""
    import shardlens
    from shardlens import _native

    manifest = folder / stored / "manifest.json"
    built = Path(_native.__file__).stat().st_mtime
    if not manifest.exists() or manifest.stat().st_mtime < built:
        pool = {"uni_grid": TARGET} if stored == POOLED else None
        shardlens.pack(folder / FILES, folder / stored, pool=pool, overwrite=True)


def shardlens_loader(mag: str | None, stored: str, samples: int, folder: Path) -> Pass:
    import shardlens
    from magnifications import patch_loader

    pack_unless_current(folder, stored)
    loader = patch_loader(
        folder / stored,
        mag,
        TARGET,
        batch_size=BATCH_SIZE,
        sampler=shardlens.Balanced("mag", num_samples=samples),
        collate={"uni_grid": "pad" if mag else "list"},
        num_threads=THREADS,
    )
    return lambda: consume(loader)


@dataclass
class FeatureFiles:
    """Deals the magnifications in turn, which gives torch's workers equal loads."""

    root: Path
    mags: list[str]
    samples: int
    mapped: bool
    """Whether the grids that get pooled are mapped, which spares copying them."""

    def __len__(self) -> int:
        return self.samples

    def __getitem__(self, position: int) -> dict[str, Any]:
        import numpy as np
        import torch

        level = position % len(self.mags)
        mag = self.mags[level]
        side, number = SIDES[mag], random.randrange(COUNTS[mag])
        stem = f"{self.root}/{mag}/0/{number}"
        mapped = self.mapped and side > TARGET
        array = np.load(f"{stem}_uni_grid.npy", mmap_mode="c" if mapped else None)
        grid = torch.from_numpy(array).view(CHANNELS, side, side)
        if side > TARGET:
            grid = torch.nn.functional.adaptive_avg_pool2d(grid, TARGET)
        grid = (grid - grid.mean(0)) / (grid.std(0) + 1e-8)
        vae = torch.from_numpy(np.load(f"{stem}_vae.npy"))
        return {"vae": vae, "uni_grid": grid, "mag": level, "id": number}


def join_grids(samples: list[dict[str, Any]]) -> Any:
    """One tensor leaves a worker faster than a list, which shares each on its own."""
    import torch
    from torch.utils.data import default_collate

    grids = [sample.pop("uni_grid") for sample in samples]
    return default_collate(samples) | {
        "uni_grid": torch.cat([grid.view(-1) for grid in grids]),
        "shapes": [tuple(grid.shape) for grid in grids],
    }


def split_grids(batches: Iterable[Any]) -> Iterator[dict[str, Any]]:
    for batch in batches:
        shapes = batch["shapes"]
        flat = batch["uni_grid"].split([math.prod(shape) for shape in shapes])
        grids = [grid.view(shape) for grid, shape in zip(flat, shapes, strict=True)]
        yield batch | {"uni_grid": grids}


def torch_loader(mag: str | None, mapped: bool, samples: int, folder: Path) -> Pass:
    from torch.utils.data import DataLoader

    mags = [mag] if mag else list(COUNTS)
    dataset: Any = FeatureFiles(folder / FILES, mags, samples, mapped)
    loader = DataLoader(
        dataset,
        BATCH_SIZE,
        num_workers=THREADS,
        persistent_workers=True,
        collate_fn=None if mag else join_grids,
    )
    return lambda: consume(loader if mag else split_grids(loader))


def bytes_read(mag: str | None, stored: str) -> float:
    sides = [SIDES[mag]] if mag else list(SIDES.values())
    if stored == POOLED:
        sides = [min(side, TARGET) for side in sides]
    return 2 * (math.prod(VAE) + CHANNELS * statistics.fmean(h * h for h in sides))


def product(
    name: str, title: str, mag: str | None, stored: str, *, batches: int, target: int
) -> Contender:
    samples = batches * BATCH_SIZE
    return Contender(
        name,
        title,
        partial(shardlens_loader, mag, stored, samples),
        stored,
        ("shardlens",),
        target=target,
        samples=samples,
        bytes_read=bytes_read(mag, stored),
    )


def peer(name: str, mag: str | None, *, mapped: bool, samples: int) -> Contender:
    title = "torch DataLoader, `np.load`" + (" with `mmap_mode`" if mapped else "")
    prepare = partial(torch_loader, mag, mapped, samples)
    return Contender(name, title, prepare, FILES, ("torch", "numpy"))


MIXED_SAMPLES = THREADS * BATCH_SIZE
MIXED = (
    product(
        "shardlens-pooled", "shardlens, `--pool`", None, POOLED, batches=120, target=50
    ),
    product("shardlens-mixed", "shardlens", None, PLAIN, batches=16, target=6),
    peer("reference-mixed", None, mapped=True, samples=MIXED_SAMPLES),
    peer("unmapped-mixed", None, mapped=False, samples=MIXED_SAMPLES),
)

ALONE = (
    replace(
        product("shardlens-20x", "shardlens", "20x", PLAIN, batches=600, target=20),
        over_release=1.4,
    ),
    peer("reference-20x", "20x", mapped=False, samples=COUNTS["20x"]),
)

RECIPE = Recipe(
    lay_out,
    (
        Contest("Mixed", MIXED_SAMPLES, MIXED, "Samples", reference="reference-mixed"),
        Contest("20x", COUNTS["20x"], ALONE, "Samples", reference="reference-20x"),
    ),
)
