"""Colour steps against torchvision on Pillow images, and stains against skimage."""

import os
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
import shardlens as sl
from conftest import packed
from pictures import open_rgb
from PIL import Image
from replay import recording_loader, step, torchvision_step
from scipy import stats
from shardlens import transforms as T
from skimage.color import hed2rgb, rgb2hed
from torchvision.transforms import functional as F

JITTERS = ["brightness", "contrast", "saturation", "hue"]
AT_RANDOM = {
    "RandomAdjustSharpness": lambda p, t: F.adjust_sharpness(p, t.sharpness_factor),
    "RandomAutocontrast": lambda p, t: F.autocontrast(p),
    "RandomEqualize": lambda p, t: F.equalize(p),
    "RandomGrayscale": lambda p, t: F.rgb_to_grayscale(p, len(p.getbands())),
    "RandomInvert": lambda p, t: F.invert(p),
    "RandomPosterize": lambda p, t: F.posterize(p, t.bits),
    "RandomSolarize": lambda p, t: F.solarize(p, t.threshold),
}
STEPS = [
    step("ColorJitter", brightness=0.4, contrast=0.4, saturation=0.4, hue=0.1),
    step("ColorJitter", brightness=2, contrast=(0, 3), saturation=[1.5, 9], hue=0.5),
    step("ColorJitter", contrast=0.9),
    step("ColorJitter", saturation=(0, 0), hue=(0, 0)),
    step("Grayscale"),
    step("Grayscale", num_output_channels=3),
    step("RandomGrayscale", p=0.7),
    step("Solarize"),
    *(step("RandomSolarize", threshold=at, p=0.8) for at in (0, 99.5, 255, 256)),
    *(step("RandomPosterize", bits=bits, p=0.8) for bits in (1, 3, 8)),
    *(step("RandomAdjustSharpness", sharpness_factor=f, p=0.8) for f in (0, 0.3, 1.9)),
    step("RandomInvert"),
    step("RandomAutocontrast", p=0.9),
    step("RandomEqualize", p=0.9),
]


def packed_pixels(folder, images):
    (folder / "source").mkdir()
    for number, pixels in enumerate(images):
        Image.fromarray(pixels).save(folder / "source" / f"{number}.bmp")
    return packed(folder / "source")


@pytest.fixture(scope="module")
def tones(tmp_path_factory):
    """Noise that fills only part of the range, flat images, and nearly flat ones."""
    generator = np.random.default_rng(0)
    images = []
    for size in [(40, 70), (16, 16), (33, 34)] * 6:
        low = generator.integers(0, 200, 3)
        high = low + generator.integers(1, 57, 3)
        images.append(generator.integers(low, high, (*size, 3)).astype(np.uint8))
    images += [np.full((30, 40, 3), level, np.uint8) for level in (0, 90, 255, 200)]
    images[-1][:7] = 20
    return packed_pixels(tmp_path_factory.mktemp("tones"), images)


@pytest.fixture(scope="module")
def every_colour(tmp_path_factory):
    numbers = np.arange(1 << 24, dtype="<u4").view(np.uint8).reshape(4096, 4096, 4)
    return packed_pixels(tmp_path_factory.mktemp("every_colour"), [numbers[..., :3]])


def restained(picture, draw):
    stains = rgb2hed(np.asarray(picture)) * draw["scale"]
    return 255 * hed2rgb(stains + np.array(draw["bias"]) / np.log(1e6))


def replay_step(picture, name, arguments, draws):
    if name == "Solarize":
        return F.solarize(picture, 128)
    transform = torchvision_step(name, arguments)
    if name in AT_RANDOM:
        applied = next(draws)["applied"]
        return AT_RANDOM[name](picture, transform) if applied else picture
    if name != "ColorJitter":
        return transform(picture)
    draw = next(draws)
    for jitter in (JITTERS[at] for at in draw["order"]):
        assert (jitter in draw) == (getattr(transform, jitter) is not None)
        if jitter in draw:
            picture = getattr(F, f"adjust_{jitter}")(picture, draw[jitter])
    return picture


def samples(data, steps):
    """Each source picture, with our pixels channels last, and the draws."""
    for batch in recording_loader(data, steps, seed=0, collate={"image": "list"}):
        for row, key in enumerate(batch["key"]):
            pixels = np.asarray(batch["image"][row]).transpose(1, 2, 0)
            draws = batch["draws"][row].get("image", [])
            yield open_rgb(data.source / key), pixels, draws


def assert_equals_torchvision(data, steps):
    count = 0
    for picture, pixels, draws in samples(data, steps):
        remaining = iter(draws)
        for name, arguments in steps:
            picture = replay_step(picture, name, arguments, remaining)
        assert np.array_equal(pixels, np.atleast_3d(picture)), (steps, draws)
        count += 1
    assert count == len(data.dataset)


def assert_rounds_scikit_image(data, **arguments):
    errors = [
        np.abs(pixels - restained(picture, draw)).max()
        for picture, pixels, (draw,) in samples(data, [step("HEDJitter", **arguments)])
    ]
    assert max(errors) < 0.502


@pytest.fixture(scope="module")
def draws_of(skewed):
    def draws_of(one_step):
        loader = recording_loader(skewed, [one_step], seed=1)
        return [draws["image"][0] for batch in loader for draws in batch["draws"]]

    return draws_of


def assert_uniform(values, low, high):
    assert low <= min(values) and max(values) <= high
    assert stats.kstest(values, stats.uniform(low, high - low).cdf).pvalue > 1e-3


@pytest.mark.parametrize("colour", STEPS, ids=str)
def test_pixels_equal_torchvision(odd_sizes, encodings, tones, colour):
    for data in (odd_sizes, encodings, tones):
        assert_equals_torchvision(data, [colour])


@pytest.mark.parametrize("colour", STEPS, ids=str)
def test_a_crop_before_or_after_and_one_channel_equal_torchvision(tones, colour):
    crop = step("CenterCrop", size=(14, 33))
    for steps in ([colour, crop], [crop, colour], [step("Grayscale"), colour, crop]):
        assert_equals_torchvision(tones, steps)


@pytest.mark.parametrize(
    "colour", [step("Grayscale"), step("ColorJitter", hue=(-0.1, -0.1))], ids=str
)
def test_every_colour_equals_torchvision(every_colour, colour):
    assert_equals_torchvision(every_colour, [colour])


def test_keeping_no_bits_gives_black(tones):
    steps = [step("RandomPosterize", bits=0, p=1)]
    assert {int(pixels.max()) for _, pixels, _ in samples(tones, steps)} == {0}


def test_photographs_equal_torchvision(photos):
    steps = [step("CenterCrop", size=200), STEPS[0], *STEPS[-4:]]
    assert_equals_torchvision(photos, steps)


@pytest.mark.parametrize("arguments", [{}, {"sigma": 0}, {"sigma": 1, "bias": 0.7}])
def test_stain_jitter_rounds_scikit_image(odd_sizes, encodings, tones, arguments):
    for data in (odd_sizes, encodings, tones):
        assert_rounds_scikit_image(data, **arguments)


def test_the_default_stain_jitter_is_mild_on_real_slides(tmp_path):
    corpus = os.environ.get("SHARDLENS_CORPUS")
    if not corpus:
        pytest.skip("SHARDLENS_CORPUS is not set")
    files = sorted(Path(corpus, "datasets", "histology-he").glob("*.png"))
    slides = packed_pixels(tmp_path, [np.asarray(open_rgb(file)) for file in files])
    assert_rounds_scikit_image(slides)
    for picture, pixels, _ in samples(slides, [step("HEDJitter")]):
        assert 0 < np.abs(pixels - np.asarray(picture, float)).mean() < 25


def test_jitter_draws_from_torchvisions_ranges_in_any_order(draws_of):
    jitter = step(
        "ColorJitter", brightness=1.5, contrast=0.2, saturation=(2, 3), hue=0.1
    )
    draws, theirs = draws_of(jitter), torchvision_step(*jitter)
    for name in JITTERS:
        assert_uniform([draw[name] for draw in draws], *getattr(theirs, name))
    orders = Counter(tuple(draw["order"]) for draw in draws)
    assert len(orders) == 24
    assert stats.chisquare(list(orders.values())).pvalue > 1e-3


@pytest.mark.parametrize("bias", [None, 0.3])
def test_each_stain_has_its_own_uniform_draws(draws_of, bias):
    draws = draws_of(step("HEDJitter", sigma=0.1, bias=bias))
    values = np.array([[*draw["scale"], *draw["bias"]] for draw in draws]).T
    for stain in range(3):
        assert_uniform(values[stain], 0.9, 1.1)
        assert_uniform(values[3 + stain], -(bias or 0.1), bias or 0.1)
    assert np.abs(np.corrcoef(values) - np.eye(6)).max() < 0.2


@pytest.mark.parametrize("name", AT_RANDOM)
def test_steps_happen_as_often_as_torchvisions_do_by_default(draws_of, name):
    given = next(arguments for other, arguments in STEPS if other == name)
    arguments = {key: value for key, value in given.items() if key != "p"}
    applied = [draw["applied"] for draw in draws_of(step(name, **arguments))]
    p = torchvision_step(name, arguments).p
    assert stats.binomtest(sum(applied), len(applied), p).pvalue > 1e-3


@pytest.mark.parametrize(
    ("wrong", "argument"),
    [
        (T.ColorJitter(brightness=-0.1), "brightness"),
        (T.ColorJitter(brightness=float("nan")), "brightness"),
        (T.ColorJitter(contrast=(2, 1)), "contrast"),
        (T.ColorJitter(contrast=float("inf")), "contrast"),
        (T.ColorJitter(saturation=(1, 2, 3)), "saturation"),
        (T.ColorJitter(saturation="much"), "saturation"),
        (T.ColorJitter(hue=0.6), "hue"),
        (T.Grayscale(2), "num_output_channels"),
        (T.RandomGrayscale(1.5), "p"),
        (T.RandomEqualize(-1), "p"),
        (T.RandomPosterize(9), "bits"),
        (T.RandomPosterize(-1), "bits"),
        (T.RandomSolarize(300), "threshold"),
        (T.Solarize(float("nan")), "threshold"),
        (T.RandomAdjustSharpness(-1), "sharpness_factor"),
        (T.HEDJitter(2), "sigma"),
        (T.HEDJitter(bias=-0.1), "bias"),
    ],
    ids=str,
)
def test_wrong_arguments_fail_when_the_loader_is_made(tones, wrong, argument):
    with pytest.raises(sl.UsageError, match=f"{type(wrong).__name__}: {argument} "):
        sl.Loader(tones.dataset, transform=[wrong], collate={"image": "list"})


def test_stain_jitter_refuses_one_channel(small):
    with pytest.raises(sl.Error, match="HEDJitter needs three channels"):
        sl.Loader(small.dataset, transform=[T.Grayscale(), T.HEDJitter()])
