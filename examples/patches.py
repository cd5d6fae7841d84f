"""A small whole image, and a patch of it at a random resolution with its coordinates.

`inp` is N x 3 x `size` x `size` in -1..1. `gt` is N x 7 x `patch` x `patch`: colours in
-1..1, each pixel's row and column in 0..1, and a pixel's height and width. Other fields
and columns pass through. `options` go to `shardlens.Loader`.
"""

from pathlib import Path
from typing import Any

import shardlens as sl
from shardlens import transforms as T


def draw_resolution(
    patch: int, lowest: int, highest: int, p_whole: float, p_max: float
) -> T.Step:
    """Resizes to the patch's side, else to the highest, else to a uniform one.

    The highest is capped at the image's own side. A uniform one is at least `lowest`.
    """
    whole = T.Resize(patch, "lanczos")
    largest = T.Resize(highest, "lanczos", upscale=False)
    beyond = max(lowest, highest) + 1
    uniform = T.RandomResize(lowest, beyond, "lanczos", cap_at_source=True)
    chances = [p_whole, (1 - p_whole) * p_max, (1 - p_whole) * (1 - p_max)]
    return T.RandomChoice([whole, largest, uniform], p=chances)


def patch_loader(
    path: str | Path,
    *,
    resize: int | None = None,
    crop: int | None = None,
    flip: bool = False,
    size: int = 256,
    patch: int | None = 256,
    lowest: int | None = 256,
    highest: int = 1024,
    p_whole: float = 0.0,
    p_max: float = 0.0,
    endless: bool = False,
    **options: Any,
) -> sl.Loader:
    """Both outputs from one decode, after a shared `resize`, random `crop` and `flip`.

    By then the image must be square. With no `patch` there is no `gt`, and with no
    `lowest` the patch is cut at the image's own resolution.
    """
    steps: list[T.Step] = [] if resize is None else [T.Resize(resize, "lanczos")]
    if crop is not None:
        steps.append(T.RandomCrop(crop))
    if flip:
        steps.append(T.RandomHorizontalFlip())

    scale = T.Normalize(0.5, 0.5)
    outputs: dict[str, list[T.Step]] = {"inp": [T.Resize(size, "lanczos"), scale]}
    if patch is not None:
        cut = [T.RandomCrop(patch), scale, T.AppendCoordinates()]
        if lowest is not None:
            cut.insert(0, draw_resolution(patch, lowest, highest, p_whole, p_max))
        outputs["gt"] = cut
    steps += [T.CheckSize(square=True), T.Branch(outputs)]

    options.setdefault("batch_size", 16)
    options.setdefault("sampler", sl.Shuffle(endless=endless))
    return sl.Loader(sl.Dataset(path), transform=steps, **options)
