"""The native steps of DINO, DiT and test-time crops, each against its original."""

import numpy as np
import pytest
import shardlens as sl
import torch
from pictures import channels_first, open_rgb
from PIL import Image, ImageFilter
from scipy.stats import ks_2samp
from shardlens import transforms as T
from torchvision import transforms as v1
from torchvision.transforms import functional as F
from torchvision.transforms import v2
from whole_steps import assert_replays, draws_of, samples


@pytest.mark.parametrize("sigma", [(0.1, 2.0), (0, 0.1), (2, 12), (40, 100), 0, 1])
def test_the_blur_equals_pillows(odd_sizes, encodings, sigma):
    def apply(picture, draw):
        return picture.filter(ImageFilter.GaussianBlur(draw["sigma"]))

    step = T.GaussianBlur(sigma=sigma, compat="pillow")
    for seed in range(3):
        assert_replays(odd_sizes, step, apply, seed=seed)
        assert_replays(encodings, step, apply, crop=(40, 33), seed=seed)


def center_crop_of_adm(picture, side):
    while min(picture.size) >= 2 * side:
        picture = picture.resize([it // 2 for it in picture.size], Image.BOX)
    scale = side / min(picture.size)
    picture = picture.resize([round(it * scale) for it in picture.size], Image.BICUBIC)
    left, top = ((it - side) // 2 for it in picture.size)
    return picture.crop((left, top, left + side, top + side))


@pytest.mark.parametrize("side", [1, 9, 20, 32, 48, 100])
def test_the_centre_crop_equals_adms(odd_sizes, encodings, side):
    for packed in (odd_sizes, encodings):
        for key, image, _ in samples(packed, [T.ADMCenterCrop(side)], 0):
            expected = center_crop_of_adm(open_rgb(packed.source / key), side)
            np.testing.assert_array_equal(image, channels_first(expected), err_msg=key)


@pytest.mark.parametrize("library", [v1, v2, T])
@pytest.mark.parametrize(
    "name, arguments",
    [("FiveCrop", [(40, 33)]), ("TenCrop", [50]), ("TenCrop", [(9, 96), True])],
)
def test_five_and_ten_crops_equal_torchvisions(encodings, library, name, arguments):
    steps = [getattr(library, name)(*arguments), T.ToTensor()]
    assert "python" not in sl.Loader(encodings.dataset, transform=steps).stats()
    for key, image, _ in samples(encodings, steps, 0):
        crops = getattr(v1, name)(*arguments)(open_rgb(encodings.source / key))
        np.testing.assert_array_equal(
            image, torch.stack([*map(F.to_tensor, crops)]), strict=True
        )


def test_each_view_is_its_own_draw_from_one_image(encodings):
    steps = [
        T.RandomVerticalFlip(),
        T.Views([T.RandomCrop((30, 20))], 4),
        T.RandomInvert(),
    ]
    for key, views, (flip, *draws) in samples(encodings, steps, 0):
        pixels = channels_first(open_rgb(encodings.source / key))[
            :, :: -1 if flip["flip"] else 1
        ]
        assert [it["view"] for it in draws[::3]] == [0, 1, 2, 3]
        assert len({(it["top"], it["left"]) for it in draws[1::3]}) > 1
        for view, crop, invert in zip(views, draws[1::3], draws[2::3], strict=True):
            expected = pixels[:, crop["top"] :, crop["left"] :][:, :30, :20]
            np.testing.assert_array_equal(
                view, ~expected if invert["applied"] else expected
            )


def test_views_pad_and_have_their_channels_last(encodings):
    options = {
        "transform": T.Views([], 2),
        "collate": {"image": "pad"},
        "channels_last": True,
    }
    batch = next(iter(sl.Loader(encodings.dataset, 3, **options)))
    single = next(iter(sl.Loader(encodings.dataset, 3, collate={"image": "pad"})))
    np.testing.assert_array_equal(batch["image"], np.stack([single["image"]] * 2, 1))
    np.testing.assert_array_equal(batch["image_mask"], single["image_mask"])


@pytest.mark.parametrize("interpolation", ["nearest", "bilinear", "bicubic"])
@pytest.mark.parametrize("distortion", [0.2, 0.5, 1])
def test_a_perspective_equals_torchvisions(
    odd_sizes, encodings, interpolation, distortion
):
    mode, fill = v1.InterpolationMode(interpolation), (9, 80, 200)

    def apply(picture, draw):
        if "endpoints" not in draw:
            return picture
        right, bottom = picture.width - 1, picture.height - 1
        start, end = (
            [[0, 0], [right, 0], [right, bottom], [0, bottom]],
            np.reshape(draw["endpoints"], (4, 2)).tolist(),
        )
        # LAPACK leaves noise where the solution is zero, and that depends on the processor.
        theirs = F._get_perspective_coeffs(start, end)
        np.testing.assert_allclose(draw["coefficients"], theirs, rtol=2e-7, atol=1e-9)
        return v2.functional.perspective(
            picture, None, None, mode, fill, draw["coefficients"]
        )

    step = T.RandomPerspective(distortion, 0.9, interpolation, fill)
    assert_replays(odd_sizes, step, apply)
    assert_replays(encodings, step, apply, crop=(40, 33))


def test_perspectives_are_drawn_as_in_torchvision(skewed):
    draws = draws_of(skewed, T.RandomPerspective(0.6, p=0.7))
    ours = np.array([draw["endpoints"] for draw in draws if "endpoints" in draw])
    assert len(ours) / len(draws) == pytest.approx(0.7, abs=0.04)
    torch.manual_seed(0)
    theirs = np.reshape(
        [v1.RandomPerspective.get_params(24, 20, 0.6)[1] for _ in ours], (-1, 8)
    )
    for own, other in zip(ours.T, theirs.T, strict=True):
        assert set(own) == set(other) and ks_2samp(own, other).pvalue > 1e-3


@pytest.mark.parametrize(
    "steps, message",
    [
        (T.Views([], 0), "count must be between 1 and 256"),
        (T.Views(T.Views([], 2), 2), "a view is one image"),
        ([T.FiveCrop(4), T.Branch({"a": []})], "put these inside the Branch"),
        (T.RandomApply(T.FiveCrop(4)), "cannot be inside"),
        (T.FiveCrop(21), "at least 21 high"),
        ([T.Views([], 2), T.CutMix()], "without Branch, Views"),
        (T.GaussianBlur(3, compat="pillow"), "takes no kernel_size"),
        (T.ADMCenterCrop(0), "ADMCenterCrop"),
        (T.RandomPerspective(1.5), "distortion_scale"),
        (
            [T.RandomPerspective(p=1), T.ToTensor(), T.AppendCoordinates()],
            "cannot follow",
        ),
    ],
)
def test_wrong_arguments_are_named(small, steps, message):
    with pytest.raises(sl.UsageError, match=message):
        list(sl.Loader(small.dataset, transform=steps))
