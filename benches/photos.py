"""Finds the photographs, and repeats them into class folders."""

import hashlib
import shutil
from itertools import cycle, islice
from pathlib import Path

from benches.recipe import BenchmarkError

CLASSES = 32


def find(folder: Path) -> list[Path]:
    photos = sorted(
        path
        for path in folder.rglob("*")
        if path.suffix.lower() in (".jpg", ".jpeg") and path.is_file()
    )
    if not photos:
        raise BenchmarkError(f"no JPEG files under {folder}: name another folder")
    return photos


def fingerprint(photos: list[Path]) -> str:
    """Changes when the photographs do, so that stale inputs are not reused."""
    listing = [(path.name, path.stat().st_size) for path in photos]
    return hashlib.sha256(repr(listing).encode()).hexdigest()


def repeat(photos: list[Path], folder: Path, count: int) -> str:
    """Fill `folder` with `count` files, unless it exists, and describe them."""
    chosen = photos[:: max(1, len(photos) // count)][:count]
    if not folder.exists():
        partial = folder.with_suffix(".partial")
        for index, photo in enumerate(islice(cycle(chosen), count)):
            copy = partial / f"{index % CLASSES:02}" / f"{index:06}.jpg"
            copy.parent.mkdir(parents=True, exist_ok=True)
            # Links would let the loaders that read files work from a tiny cache.
            shutil.copyfile(photo, copy)
        partial.rename(folder)

    kilobytes = sum(photo.stat().st_size for photo in chosen) / len(chosen) / 1000
    return (
        f"{len(chosen):,} JPEG photographs ({kilobytes:.0f} KB on average) "
        f"repeated to {count:,} files"
    )
