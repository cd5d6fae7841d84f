"""GaussianBlur against SciPy and torchvision."""

import math

import numpy as np
import pytest
import shardlens as sl
import torch
from conftest import packed
from pictures import channels_first, open_rgb
from PIL import Image
from replay import window
from scipy import ndimage, stats
from shardlens import transforms as T
from torchvision.transforms import functional as F
from torchvision.transforms import v2


@pytest.fixture(scope="module")
def patterns(tmp_path_factory):
    """Pictures on which sums fall on or near whole levels, and one of noise."""
    source = tmp_path_factory.mktemp("patterns") / "source"
    source.mkdir()
    random = np.random.default_rng(0)
    y, x = np.mgrid[:60, :85]
    pictures = {
        "blocks": np.kron(random.integers(0, 256, (2, 3, 3)), np.ones((30, 30, 1))),
        "ramps": np.dstack([3 * x, 255 - 4 * y, x + 2 * y]),
        "faint": 200 + random.integers(0, 2, (61, 67, 3)),
        "extremes-grey": 255 * random.integers(0, 2, (50, 33)),
        "noise": random.integers(0, 256, (47, 101, 3)),
    }
    for name, pixels in pictures.items():
        Image.fromarray(pixels.astype(np.uint8)).save(source / f"{name}.png")
    return packed(source)


def samples(data, steps, seeds=1):
    """Gives each source picture, with what the loader made of it and what it drew."""
    dataset = data.dataset
    options = {"batch_size": 16, "record": True, "collate": {"image": "list"}}
    for seed in range(seeds):
        for batch in sl.Loader(dataset, transform=steps, seed=seed, **options):
            fields = (batch[name] for name in ("key", "image", "draws"))
            for key, image, draws in zip(*fields, strict=True):
                yield open_rgb(data.source / key), np.asarray(image), draws["image"]


def scipy_blur(picture, sigma):
    planes = [ndimage.gaussian_filter(p, sigma) for p in channels_first(picture)]
    return Image.fromarray(np.dstack(planes))


def assert_equals_scipy(data, sigma, seeds=1, then=()):
    steps = [T.GaussianBlur(sigma=sigma, compat="scipy"), *then]
    for picture, image, (blur, *crops) in samples(data, steps, seeds):
        expected = scipy_blur(picture, blur["sigma"])
        for crop in crops:
            expected = window(expected, crop)
        np.testing.assert_array_equal(image, channels_first(expected), str(blur))


@pytest.fixture
def system_exp(monkeypatch):
    """With AVX-512 NumPy has an exp of its own, whose last bit decides flat regions."""
    monkeypatch.setattr(np, "exp", np.vectorize(math.exp))


@pytest.mark.usefixtures("system_exp")
class TestScipyForm:
    @pytest.mark.parametrize("sigma", [0, 1e-20, 0.1249, 0.125, 0.375, 1, 2.5, 100])
    def test_a_fixed_sigma_is_exact(self, patterns, sigma):
        assert_equals_scipy(patterns, sigma)

    @pytest.mark.parametrize("sigma", [(0, 0.7), (0, 3), (3, 40)])
    def test_a_drawn_sigma_is_exact(self, patterns, sigma):
        assert_equals_scipy(patterns, sigma, seeds=10)

    def test_images_smaller_than_the_radius_are_exact(self, odd_sizes):
        assert_equals_scipy(odd_sizes, (0, 6), seeds=5)

    @pytest.mark.parametrize("size", [1, (30, 41)])
    def test_a_crop_sees_the_blur_of_the_whole_image(self, encodings, size):
        assert_equals_scipy(encodings, (0, 3), seeds=3, then=[T.RandomCrop(size)])

    def test_photographs_are_exact(self, photos):
        steps = [T.CenterCrop(96), T.GaussianBlur(sigma=(0, 3), compat="scipy")]
        for picture, image, (blur,) in samples(photos, steps):
            expected = scipy_blur(F.center_crop(picture, 96), blur["sigma"])
            np.testing.assert_array_equal(image, channels_first(expected))


def assert_rounds_like_torchvision(data, kernel_size, sigma, then=()):
    """A level may differ, by one, only where torchvision's float is all but a tie."""
    steps = [T.GaussianBlur(kernel_size, sigma), *then]
    for picture, image, (blur, *crops) in samples(data, steps, seeds=3):
        expected = F.gaussian_blur(picture, kernel_size, blur["sigma"])
        floats = F.pil_to_tensor(picture).float()
        floats = F.gaussian_blur(floats, kernel_size, blur["sigma"])
        for crop in crops:
            expected = window(expected, crop)
            floats = F.crop(
                floats, *(crop[n] for n in ("top", "left")), *image.shape[1:]
            )
        differs = image != channels_first(expected)
        assert np.all(np.abs(image - floats.numpy())[differs] < 0.501), blur


@pytest.mark.parametrize("kernel_size", [1, 3, 23, (5, 9), (1, 7), (65, 3)])
@pytest.mark.parametrize("sigma", [(0.1, 2.0), 7.0])
def test_torchvision_form_differs_only_at_ties(patterns, kernel_size, sigma):
    assert_rounds_like_torchvision(patterns, kernel_size, sigma)


def test_torchvision_form_before_a_crop(patterns):
    assert_rounds_like_torchvision(patterns, (9, 5), (0.1, 2), [T.RandomCrop(20)])


def test_sigma_is_distributed_as_in_torchvision(skewed):
    ours = [draws[0]["sigma"] for *_, draws in samples(skewed, [T.GaussianBlur(3)])]
    torch.manual_seed(0)
    theirs = [v2.GaussianBlur(3).make_params([])["sigma"][0] for _ in ours]
    assert stats.ks_2samp(ours, theirs).pvalue > 0.01


@pytest.mark.parametrize("kernel_size", [(49, 3), (3, 41)])
def test_an_image_too_small_to_mirror_is_refused_at_once(small, kernel_size):
    sl.Loader(small.dataset, batch_size=2, transform=[T.GaussianBlur((47, 39))])
    with pytest.raises(sl.Error, match="GaussianBlur.*too small"):
        sl.Loader(small.dataset, batch_size=2, transform=[T.GaussianBlur(kernel_size)])


@pytest.mark.parametrize(
    ("arguments", "culprit"),
    [
        ({}, "kernel_size"),
        *(({"kernel_size": k}, "kernel_size") for k in (0, 4, -3, 803, 3.5, (3, 3, 3))),
        ({"kernel_size": 3, "compat": "scipy"}, "kernel_size"),
        ({"kernel_size": 3, "compat": "opencv"}, "compat"),
        ({"kernel_size": 3, "sigma": 0}, "sigma"),
        *(
            ({"sigma": sigma, "compat": "scipy"}, "sigma")
            for sigma in (-1, (2, 1), 101, math.nan, math.inf, (1, 2, 3), "1", None)
        ),
    ],
)
def test_wrong_arguments_fail_when_the_loader_is_made(small, arguments, culprit):
    with pytest.raises(sl.UsageError, match=f"GaussianBlur.*{culprit}"):
        sl.Loader(small.dataset, batch_size=2, transform=[T.GaussianBlur(**arguments)])
