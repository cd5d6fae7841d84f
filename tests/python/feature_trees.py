"""Seeded feature files, and what NumPy and torch make of them."""

import math

import h5py
import numpy as np
import shardlens as sl
import torch
from torch.nn import functional as F

CHANNELS = 24
# Folder: samples and grid side. Sorting these names or ids as text gives a wrong order.
MAGS = {"20x": (12, 1), "10x": (5, 2), "5x": (3, 8), "2_5x": (2, 12), "1_25x": (2, 32)}
KEYS = [f"{mag}/0/{n}" for mag, (count, _) in MAGS.items() for n in range(count)]


def noise(shape, seed=0, dtype="float16"):
    return np.random.default_rng(seed).normal(0.5, 2, shape).astype(dtype)


def save(path, array):
    path.parent.mkdir(parents=True, exist_ok=True)
    np.save(path, array)


def load(root, key, field):
    return np.load(root / f"{key}_{field}.npy")


def write_patches(root, dtype="float16"):
    for seed, key in enumerate(KEYS):
        _, side = MAGS[key.split("/")[0]]
        shape = (CHANNELS, side * side) if side > 1 else (CHANNELS,)
        save(root / f"{key}_vae.npy", noise((3, 8, 8), seed, dtype))
        save(root / f"{key}_uni_grid.npy", noise(shape, 100 + seed, dtype))
    return root


def bag(rows, seed=0, width=16):
    """A row's first coordinate is its number, so a sampled row shows its origin."""
    coords = np.stack([np.arange(rows), np.full(rows, seed)], axis=1)
    return {"features": noise((rows, width), seed, "float32"), "coords": coords}


def write_h5(path, arrays, **attributes):
    path.parent.mkdir(parents=True, exist_ok=True)
    with h5py.File(path, "w") as file:
        for name, array in arrays.items():
            rest = array.shape[1:]
            file.create_dataset(
                name, data=array, chunks=(32, *rest), maxshape=(None, *rest)
            )
        if attributes:
            file["coords"].attrs.update(attributes)


def pack(source, name="packed", **options):
    sl.pack(source, source.with_name(name), **options)
    return sl.Dataset(source.with_name(name))


def written(path, samples, **options):
    """A dataset of these dicts, keyed by their positions."""
    with sl.Writer(path, **options) as writer:
        for number, sample in enumerate(samples):
            writer.add(str(number), **sample)
    return sl.Dataset(path)


def one_batch(dataset, **options):
    (batch,) = sl.Loader(dataset, len(dataset), **options)
    return batch


def damage(path, array):
    """Flips a bit of a raw array, or of some rows of one, where a shard holds it."""
    stored = array.tobytes()
    (shard,) = (each for each in path.glob("*.shard") if stored in each.read_bytes())
    content = bytearray(shard.read_bytes())
    content[content.index(stored) + len(stored) // 2] ^= 1
    shard.chmod(0o644)
    shard.write_bytes(content)


def as_grid(array):
    side = math.isqrt(array.size // len(array))
    return array.reshape(len(array), side, side)


def pooled(grid, target):
    size = [min(target, side) for side in grid.shape[-2:]]
    wide = F.adaptive_avg_pool2d(torch.tensor(grid).float(), size)
    return wide.numpy().astype(grid.dtype)


def standardised(array, axis):
    wide = torch.tensor(array).double()
    centred = wide - wide.mean(axis, keepdim=True)
    return (centred / (wide.std(axis, keepdim=True) + 1e-8)).numpy().astype(array.dtype)


def assert_same(actual, expected):
    np.testing.assert_array_equal(actual, expected, strict=True)


def assert_close(actual, expected):
    """Sums taken in another order may round to the neighbouring half."""
    assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype)
    relative = 2**-10 if expected.dtype == np.float16 else 1e-5
    np.testing.assert_allclose(actual, expected, rtol=relative, atol=1e-5)
