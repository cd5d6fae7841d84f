"""Loaders for pathology and satellite features: patches, and slides as bags of rows.

    shardlens pack features patches.shards --cast f16 --pool uni_grid=8
    shardlens pack clam slides.shards

`options` go to `shardlens.Loader`.
"""

from pathlib import Path
from typing import Any

import shardlens as sl
from shardlens import transforms as T


def patch_loader(
    path: str | Path,
    mag: str | None = None,
    target: int | None = 8,
    standardise: bool = True,
    **options: Any,
) -> sl.Loader:
    """Patches of one magnification, or of all with each equally likely.

    `uni_grid` comes out as N x 1024 x h x h, pooled to at most `target` a side and
    padded to the batch's largest; `uni_grid_mask` marks the real positions.
    """
    dataset = sl.Dataset(path)
    if mag is None:
        commonest = max(dataset.counts("mag").values())
        options.setdefault("sampler", sl.Balanced("mag", num_samples=commonest))
    else:
        dataset = dataset.where(mag=mag)

    steps: list[T.Step] = [T.Grid()]
    if target is not None:
        steps.append(T.AdaptiveAvgPool(target))
    if standardise:
        steps.append(T.Standardize())

    options.setdefault("batch_size", 420)
    options.setdefault("shuffle", options.get("sampler") is None)
    options.setdefault("fields", ["vae", "uni_grid"])
    options.setdefault("collate", {"uni_grid": "pad"})
    return sl.Loader(dataset, transform={"uni_grid": steps}, **options)


def bag_loader(path: str | Path, rows: int | None = 512, **options: Any) -> sl.Loader:
    """The same random `rows` of each slide's features and coords, or whole bags."""
    bag = ("features", "coords")
    if rows is None:
        options.setdefault("collate", dict.fromkeys(bag, "list"))
    else:
        options.setdefault("transform", {bag: [T.SampleRows(rows)]})
    options.setdefault("shuffle", options.get("sampler") is None)
    return sl.Loader(sl.Dataset(path), fields=bag, **options)
