"""The JPEG step against a round trip through Pillow."""

import io
from collections import Counter

import numpy as np
import pytest
import shardlens as sl
from conftest import packed
from pictures import channels_first, open_rgb, write_picture
from PIL import Image
from replay import window
from scipy.stats import chisquare
from shardlens import transforms as T


def round_trip(picture, quality):
    file = io.BytesIO()
    picture.save(file, "JPEG", quality=quality)
    return Image.open(file)


def samples(data, transform, seed=0):
    options = {"record": True, "seed": seed, "collate": {"image": "list"}}
    loader = sl.Loader(data.dataset, batch_size=16, transform=transform, **options)
    found = [
        (key, np.asarray(batch["image"][row]), batch["draws"][row]["image"])
        for batch in loader
        for row, key in enumerate(batch["key"])
    ]
    assert len(found) == len(data.dataset)
    return found


def assert_equals_pillow(data, transform, seed=0):
    for key, image, draws in samples(data, transform, seed):
        picture = open_rgb(data.source / key)
        assert len(draws) == len(transform)
        for draw in draws:
            if draw["step"] == "JPEG":
                picture = round_trip(picture, draw["quality"])
            else:
                picture = window(picture, draw)
        np.testing.assert_array_equal(
            image, channels_first(picture), err_msg=f"{key}: {draws}", strict=True
        )


@pytest.mark.parametrize("quality", [1, 30, 75, 100, (1, 100)])
def test_colour_and_grey_of_any_size_equal_pillow(encodings, odd_sizes, quality):
    assert_equals_pillow(encodings, [T.JPEG(quality)])
    assert_equals_pillow(odd_sizes, [T.JPEG(quality)])


def test_every_partial_block_equals_pillow(tmp_path):
    for width in range(1, 19):
        for height in range(1, 19):
            path = tmp_path / "source" / f"{width}x{height}.png"
            write_picture(path, (width, height), seed=width * 19 + height)
    assert_equals_pillow(packed(tmp_path / "source"), [T.JPEG((1, 100))])


@pytest.mark.parametrize("size", [1, (16, 33), 64])
def test_a_later_crop_keeps_the_block_grid_of_the_whole_image(encodings, size):
    for seed in range(3):
        assert_equals_pillow(encodings, [T.JPEG((20, 100)), T.RandomCrop(size)], seed)


def test_an_earlier_crop_moves_the_block_grid(encodings):
    steps = [T.JPEG(90), T.RandomCrop(70), T.JPEG((20, 100)), T.RandomCrop(41)]
    assert_equals_pillow(encodings, steps)


def test_photographs_equal_pillow(photos):
    assert_equals_pillow(photos, [T.JPEG((1, 100))])


@pytest.mark.parametrize(
    ("step", "qualities"),
    [
        (T.JPEG((30, 35)), [30, 31, 32, 33, 34, 35]),
        (T.JPEG(choices=[10, 75, 100]), [10, 75, 100]),
    ],
)
def test_each_quality_is_as_likely_as_the_others(skewed, step, qualities):
    counts = Counter(draws[0]["quality"] for _, _, draws in samples(skewed, [step]))
    assert sorted(counts) == qualities
    assert chisquare(list(counts.values())).pvalue > 0.001


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        *(({"quality": q}, "quality") for q in (0, 101, -1, 7.5, (9, 8), (1, 2, 3))),
        *(({"choices": c}, "choices") for c in ([], [50, 0], [300], 50)),
        ({}, "quality and choices"),
        ({"quality": 50, "choices": [50]}, "quality and choices"),
    ],
)
def test_wrong_arguments_are_refused_when_the_loader_is_made(skewed, arguments, named):
    with pytest.raises(sl.UsageError, match=f"JPEG.*{named}"):
        sl.Loader(skewed.dataset, batch_size=2, transform=[T.JPEG(**arguments)])


def test_a_side_may_be_as_long_as_jpeg_allows_and_no_longer(tmp_path):
    write_picture(tmp_path / "source" / "long.png", (65_501, 1))
    data = packed(tmp_path / "source")
    assert_equals_pillow(data, [T.RandomCrop((1, 65_500)), T.JPEG(75)])
    with pytest.raises(sl.Error, match="JPEG.*at most 65500"):
        sl.Loader(data.dataset, batch_size=1, transform=[T.JPEG(75)])
