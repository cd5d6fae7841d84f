"""Loaders for detecting generated images and video.

Frames lie in `<split>/<source>/{0_real,1_fake}/[<video>/]<frame>.png`, and are packed
without loss. A batch's `group` is the video, by which scores are averaged; a frame
outside any video is a group of its own. `options` go to `shardlens.Loader`.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import shardlens as sl
from shardlens import transforms as T

PATTERNS = (
    "{split}/{source}/{label}/{group:path}/*.png",
    "{split}/{source}/{label}/{group:path}.png",
)
FILTERS = ("bilinear", "bicubic", "lanczos", "nearest")
MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


def pack(folder: str | Path, path: str | Path, **options: Any) -> None:
    """The same as `shardlens pack` with a `--pattern` for each of `PATTERNS`."""
    sl.pack(folder, path, pattern=PATTERNS, **options)


def frames(
    path: str | Path, split: str, sources: Sequence[str] | None = None
) -> sl.Dataset:
    """Some sources of a split as one, or all of them. Its `keys()` reads no pixels."""
    dataset = sl.Dataset(path).where(split=split)
    return dataset if sources is None else dataset.where(source=sources)


def train_loader(
    dataset: sl.Dataset,
    *,
    balanced: bool = False,
    resize: int | None = None,
    filters: Sequence[str] = FILTERS,
    blur_p: float = 0.5,
    sigma: float | tuple[float, float] = (0.0, 3.0),
    jpeg_p: float = 0.5,
    quality: int | tuple[int, int] = (30, 100),
    qualities: Sequence[int] | None = None,
    crop: int = 448,
    flip: bool = True,
    normalize: bool = True,
    **options: Any,
) -> sl.Loader:
    """Random crops of frames that are sometimes blurred and sometimes recompressed.

    `resize` is the shorter side, reached by one of `filters`. `qualities` lists the
    JPEG qualities to choose from, in place of the range `quality`.
    """
    jpeg = T.JPEG(quality) if qualities is None else T.JPEG(choices=qualities)
    steps: list[T.Step] = [] if resize is None else [T.Resize(resize, filters)]
    steps += [
        T.RandomApply([T.GaussianBlur(sigma=sigma, compat="scipy")], blur_p),
        T.RandomApply([jpeg], jpeg_p),
        T.RandomCrop(crop),
    ]
    if flip:
        steps.append(T.RandomHorizontalFlip())
    steps.append(T.Normalize(MEAN, STD) if normalize else T.ToTensor())

    options.setdefault("batch_size", 32)
    options.setdefault("sampler", sl.Balanced("label") if balanced else sl.Shuffle())
    return sl.Loader(dataset, transform=steps, **options)


def validation_loader(
    dataset: sl.Dataset,
    *,
    resize: int | None = None,
    filters: Sequence[str] = FILTERS,
    crop: int | None = 448,
    normalize: bool = True,
    **options: Any,
) -> sl.Loader:
    """The centre of each frame, in order; with no `crop`, a list of whole frames."""
    steps: list[T.Step] = [] if resize is None else [T.Resize(resize, filters)]
    if crop is None:
        options.setdefault("collate", {"image": "list"})
    else:
        steps.append(T.CenterCrop(crop))
    steps.append(T.Normalize(MEAN, STD) if normalize else T.ToTensor())

    options.setdefault("batch_size", 32)
    return sl.Loader(dataset, transform=steps, **options)
