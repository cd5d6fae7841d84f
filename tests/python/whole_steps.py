"""Runs one step, and holds it against a reference that is given its draws."""

import numpy as np
import shardlens as sl
from pictures import channels_first, open_rgb
from replay import window
from shardlens import transforms as T


def samples(packed, steps, seed):
    options = {"record": True, "seed": seed, "collate": {"image": "list"}}
    for batch in sl.Loader(packed.dataset, batch_size=16, transform=steps, **options):
        draws = [draws.get("image", []) for draws in batch["draws"]]
        yield from zip(batch["key"], batch["image"], draws, strict=True)


def draws_of(packed, step, epochs=3):
    return [
        draw
        for seed in range(epochs)
        for _, _, draws in samples(packed, [step], seed)
        for draw in draws
    ]


def assert_replays(packed, step, apply, crop=None, seed=0):
    """`apply(picture, draw)` is the reference. With `crop`, a random crop follows."""
    steps = [step, T.RandomCrop(crop)] if crop else [step]
    seen = []
    for key, image, draws in samples(packed, steps, seed):
        picture = open_rgb(packed.source / key)
        for draw in draws:
            picture = (window if draw["step"] == "RandomCrop" else apply)(picture, draw)
        np.testing.assert_array_equal(
            np.asarray(image),
            channels_first(picture),
            err_msg=f"{key}: {step} with {draws}",
            strict=True,
        )
        seen.append(key)
    assert sorted(seen) == sorted(packed.dataset.keys())
