"""Holds a loader's pixels against torchvision's, given the draws that it recorded."""

import numpy as np
import shardlens as sl
from pictures import channels_first, open_rgb
from shardlens import transforms as T
from torchvision import transforms as torchvision_transforms
from torchvision.transforms import InterpolationMode
from torchvision.transforms import functional as F

FILTERS = ["bilinear", "bicubic", "lanczos", "nearest", "box"]


def step(name, **arguments):
    """Describes a step, so that each library can build it from the same words."""
    return name, arguments


def torchvision_step(name, arguments):
    if "interpolation" in arguments:
        mode = InterpolationMode(arguments["interpolation"])
        arguments = {**arguments, "interpolation": mode}
    return getattr(torchvision_transforms, name)(**arguments)


def pad_like_random_crop(picture, crop):
    def pad(picture, padding):
        return F.pad(picture, padding, crop.fill, crop.padding_mode)

    if crop.padding is not None:
        picture = pad(picture, crop.padding)
    if crop.pad_if_needed:
        picture = pad(picture, [max(crop.size[1] - picture.width, 0), 0])
        picture = pad(picture, [0, max(crop.size[0] - picture.height, 0)])
    return picture


def window(picture, draw):
    top, left, height, width = (draw[n] for n in ("top", "left", "height", "width"))
    assert 0 <= top < top + height <= picture.height, draw
    assert 0 <= left < left + width <= picture.width, draw
    return F.crop(picture, top, left, height, width)


def replay_step(picture, transform, draw):
    name = type(transform).__name__
    assert draw["step"] == name
    if name == "RandomResizedCrop":
        return F.resize(window(picture, draw), transform.size, transform.interpolation)
    if name == "RandomCrop":
        assert (draw["height"], draw["width"]) == tuple(transform.size)
        return window(pad_like_random_crop(picture, transform), draw)
    flip = {"RandomHorizontalFlip": F.hflip, "RandomVerticalFlip": F.vflip}[name]
    return flip(picture) if draw["flip"] else picture


def replay(picture, steps, draws):
    draws = list(draws)
    for name, arguments in steps:
        transform = torchvision_step(name, arguments)
        if name.startswith("Random"):
            picture = replay_step(picture, transform, draws.pop(0))
        else:
            picture = transform(picture)
    assert draws == []
    return channels_first(picture)


def recording_loader(packed, steps, **options):
    transform = [getattr(T, name)(**arguments) for name, arguments in steps]
    return sl.Loader(
        packed.dataset, batch_size=16, transform=transform, record=True, **options
    )


def assert_equals_torchvision(loader, packed, steps):
    seen = []
    for batch in loader:
        for row, key in enumerate(batch["key"]):
            draws = batch["draws"][row].get("image", [])
            np.testing.assert_array_equal(
                np.asarray(batch["image"][row]),
                replay(open_rgb(packed.source / key), steps, draws),
                err_msg=f"{key}: {steps} with {draws}",
                strict=True,
            )
            seen.append(key)
    assert sorted(seen) == sorted(packed.dataset.keys())


def assert_steps_equal_torchvision(packed, steps, seed=0):
    loader = recording_loader(packed, steps, seed=seed, collate={"image": "list"})
    assert_equals_torchvision(loader, packed, steps)
