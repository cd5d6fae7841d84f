from collections import Counter

import cv2
import numpy as np
import pytest
import shardlens as sl
import torch
from pictures import channels_first, open_rgb
from replay import FILTERS, assert_steps_equal_torchvision, step, window
from scipy import stats
from shardlens import transforms as T
from torchvision.transforms import InterpolationMode
from torchvision.transforms import functional as F

OPENCV = {"bilinear": cv2.INTER_LINEAR, "bicubic": cv2.INTER_CUBIC}


def samples(packed, transform):
    """Each source picture, what the loader made of it, and its draws."""
    options = {"batch_size": 16, "record": True, "collate": {"image": "list"}}
    for batch in sl.Loader(packed.dataset, transform=transform, **options):
        for row, key in enumerate(batch["key"]):
            draws = batch["draws"][row].get("image", [])
            yield open_rgb(packed.source / key), np.asarray(batch["image"][row]), draws


def assert_resized(found, picture, size, interpolation="bilinear", max_size=None):
    expected = F.resize(picture, size, InterpolationMode(interpolation), max_size)
    np.testing.assert_array_equal(found, channels_first(expected), strict=True)


def assert_uniform(values, choices):
    counts = Counter(values)
    assert set(counts) == set(choices)
    assert stats.chisquare(list(counts.values())).pvalue > 1e-4


def assert_within_one_level(found, expected):
    assert found.shape == expected.shape
    assert np.abs(found.astype(int) - expected).max() <= 1


def test_resize_uses_a_uniformly_drawn_filter(skewed):
    names = []
    for picture, found, (draw,) in samples(skewed, [T.Resize(13, FILTERS)]):
        assert_resized(found, picture, 13, draw["interpolation"])
        names.append(draw["interpolation"])
    assert_uniform(names, FILTERS)


def test_a_drawn_filter_leaves_the_crop_where_it_was(skewed):
    plain = samples(skewed, [T.RandomResizedCrop(9)])
    drawn = samples(skewed, [T.RandomResizedCrop(9, interpolation=FILTERS)])
    names = []
    for (_, _, (crop,)), (picture, found, (draw,)) in zip(plain, drawn, strict=True):
        names.append(draw.pop("interpolation"))
        assert draw == crop
        assert_resized(found, window(picture, draw), (9, 9), names[-1])
    assert_uniform(names, FILTERS)


def test_without_upscale_no_side_grows(odd_sizes):
    for picture, found, _ in samples(odd_sizes, [T.Resize(20, upscale=False)]):
        assert_resized(found, picture, min(20, *picture.size))
    for picture, found, _ in samples(odd_sizes, [T.Resize((30, 20), upscale=False)]):
        size = min(30, picture.height), min(20, picture.width)
        assert_resized(found, picture, size)


def test_random_resize_gives_the_drawn_size_with_the_drawn_filter(odd_sizes):
    for picture, found, (draw,) in samples(odd_sizes, [T.RandomResize(2, 30, FILTERS)]):
        assert_resized(found, picture, draw["size"], draw["interpolation"])


@pytest.mark.parametrize(
    ("low", "high", "cap", "sizes"),
    [
        (16, 24, False, range(16, 24)),
        (16, 24, True, range(16, 21)),
        (16, 19, True, range(16, 19)),
    ],
)
def test_random_resize_draws_each_size_equally(skewed, low, high, cap, sizes):
    resize = T.RandomResize(low, high, cap_at_source=cap)
    assert_uniform([draw["size"] for *_, (draw,) in samples(skewed, [resize])], sizes)


def test_a_source_below_min_size_is_raised_to_it(small):
    resize = T.RandomResize(30, 40, cap_at_source=True)
    assert {found.shape for _, found, _ in samples(small, [resize])} == {(3, 30, 36)}


@pytest.mark.parametrize("name", OPENCV)
@pytest.mark.parametrize("size", [(1, 1), (7, 9), (40, 33), (64, 64), (150, 211)])
def test_without_antialiasing_it_is_within_a_level_of_opencv_and_torch(
    odd_sizes, encodings, name, size
):
    resize = [T.Resize(size, name, antialias=False)]
    for picture, found, _ in [*samples(odd_sizes, resize), *samples(encodings, resize)]:
        opencv = cv2.resize(np.asarray(picture), size[::-1], interpolation=OPENCV[name])
        assert_within_one_level(found, channels_first(opencv))
        floats = torch.tensor(channels_first(picture))[None].double()
        floats = torch.nn.functional.interpolate(floats, size, mode=name)
        assert_within_one_level(found, floats[0].clamp(0, 255).round().numpy())


@pytest.mark.parametrize("name", OPENCV)
@pytest.mark.parametrize("kind", ["RandomResizedCrop", "RandomResize"])
def test_random_steps_can_do_without_antialiasing(encodings, kind, name):
    sizes = (40,) if kind == "RandomResizedCrop" else (40, 41)
    resize = getattr(T, kind)(*sizes, interpolation=name, antialias=False)
    for picture, found, (draw, crop) in samples(encodings, [resize, T.RandomCrop(17)]):
        if kind == "RandomResizedCrop":
            picture, size = window(picture, draw), (40, 40)
        else:
            size = F.resize(picture, 40).size
        whole = cv2.resize(np.asarray(picture), size, interpolation=OPENCV[name])
        expected = whole[crop["top"] :, crop["left"] :][:17, :17]
        assert_within_one_level(found, channels_first(expected))


@pytest.mark.parametrize("mode", ["constant", "edge", "reflect", "symmetric"])
@pytest.mark.parametrize("padding", [0, 3, (2, 5), (1, 0, 12, 4)])
def test_pad_equals_torchvision(odd_sizes, mode, padding):
    pad = step("Pad", padding=padding, fill=(9, 80, 200), padding_mode=mode)
    assert_steps_equal_torchvision(odd_sizes, [pad])


@pytest.mark.parametrize("mode", ["constant", "reflect"])
def test_negative_padding_crops(encodings, mode):
    pad = step("Pad", padding=(-4, 6, 3, -9), fill=7, padding_mode=mode)
    assert_steps_equal_torchvision(encodings, [pad])
    assert_steps_equal_torchvision(encodings, [pad, step("RandomCrop", size=60)])


@pytest.mark.parametrize(
    ("wrong", "message"),
    [
        (T.Resize(8, []), "Resize: interpolation is empty"),
        (T.Resize(8, ["box", "sharpest"]), "sharpest"),
        (T.Resize(8, "nearest", antialias=False), "Resize: antialias=False"),
        (T.RandomResizedCrop(8, interpolation="box", antialias=False), "Crop: anti"),
        (T.RandomResize(8, 8), "RandomResize: min_size"),
        (T.RandomResize(0, 8), "RandomResize: min_size"),
        (T.RandomResize(8, 2**62), "RandomResize would give"),
        (T.Pad((1, 2, 3)), "Pad: padding"),
        (T.Pad(2**62), "Pad would give"),
        (T.Pad(-10), "leaves nothing"),
        (T.Pad(1, fill=256), "Pad: fill"),
    ],
)
def test_wrong_arguments_are_refused_when_the_loader_is_made(small, wrong, message):
    with pytest.raises(sl.Error, match=message):
        sl.Loader(small.dataset, batch_size=2, transform=[wrong])
