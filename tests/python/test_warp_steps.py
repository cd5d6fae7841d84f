"""Rotations, affine maps and quarter turns, against torchvision and NumPy."""

import numpy as np
import pytest
import shardlens as sl
import torch
from conftest import packed
from pictures import write_picture
from PIL import Image
from replay import torchvision_step
from scipy.stats import chisquare, ks_2samp
from shardlens import transforms as T
from torchvision import transforms as torchvision_transforms
from torchvision.transforms import functional as F
from whole_steps import assert_replays, draws_of

FILTERS = ["nearest", "bilinear", "bicubic"]
COLOUR = (10, 200, 77)


def assert_equals_torchvision(source, name, arguments, **options):
    theirs = torchvision_step(name, arguments)
    shared = {n: getattr(theirs, n) for n in ("interpolation", "center", "fill")}

    def apply(picture, draw):
        if name == "RandomRotation":
            return F.rotate(picture, draw["angle"], expand=theirs.expand, **shared)
        parts = (draw[n] for n in ("angle", "translate", "scale", "shear"))
        return F.affine(picture, *parts, **shared)

    assert_replays(source, getattr(T, name)(**arguments), apply, **options)


@pytest.mark.parametrize("interpolation", FILTERS)
@pytest.mark.parametrize(
    "name, arguments",
    [
        ("RandomRotation", {"degrees": 180}),
        ("RandomRotation", {"degrees": 400, "expand": True, "fill": COLOUR}),
        ("RandomRotation", {"degrees": 30, "center": (3, 5.5), "fill": 9}),
        ("RandomRotation", {"degrees": 90, "center": (0, 0), "expand": True}),
        ("RandomAffine", {"degrees": 0, "translate": (0.5, 1)}),
        ("RandomAffine", {"degrees": 0, "scale": (0.3, 3), "fill": COLOUR}),
        ("RandomAffine", {"degrees": 0, "scale": (0.4, 0.4)}),
        ("RandomAffine", {"degrees": 0, "shear": 40, "center": (0, 0)}),
        ("RandomAffine", {"degrees": 0, "shear": (0, 0, -40, 40)}),
        ("RandomAffine", {"degrees": 0, "shear": (90, 90)}),
        ("RandomAffine", {"degrees": 90, "scale": (1e-4, 1e-3)}),
        (
            "RandomAffine",
            {
                "degrees": 180,
                "translate": (0.2, 0.3),
                "scale": (0.5, 2),
                "shear": (-20, 10, 5, 30),
            },
        ),
    ],
)
def test_warps_equal_torchvision(odd_sizes, encodings, interpolation, name, arguments):
    arguments = {**arguments, "interpolation": interpolation}
    assert_equals_torchvision(odd_sizes, name, arguments)
    assert_equals_torchvision(encodings, name, arguments, crop=(31, 22))


@pytest.mark.parametrize("interpolation", FILTERS)
@pytest.mark.parametrize("angle", [0, 45, 90, 180, 270, -90, 360])
def test_round_angles_equal_torchvision(odd_sizes, interpolation, angle):
    for extra in ({}, {"expand": True}, {"center": (1, 2)}):
        arguments = {"degrees": (angle, angle), "interpolation": interpolation, **extra}
        assert_equals_torchvision(odd_sizes, "RandomRotation", arguments)


@pytest.mark.parametrize("interpolation", FILTERS)
def test_images_too_long_for_fixed_point_equal_torchvision(tmp_path, interpolation):
    for seed, size in enumerate([(40_000, 9), (9, 40_000), (32_000, 9)]):
        write_picture(tmp_path / "source" / f"{seed}.png", size, seed)
    source = packed(tmp_path / "source")
    arguments = {"degrees": 0.01, "interpolation": interpolation}
    for crop in (None, (5, 5)):
        assert_equals_torchvision(source, "RandomRotation", arguments, crop=crop)


@pytest.mark.parametrize("interpolation", FILTERS)
def test_rotated_photographs_equal_torchvision(photos, interpolation):
    arguments = {"degrees": 30, "interpolation": interpolation}
    assert_equals_torchvision(photos, "RandomRotation", arguments, crop=(64, 64))


@pytest.mark.parametrize("turns", [0, 1, 2, 3, (0, 1, 2, 3)])
def test_quarter_turns_equal_numpy(odd_sizes, encodings, turns):
    def apply(picture, draw):
        assert draw["turns"] in np.ravel(turns)
        return Image.fromarray(np.rot90(np.asarray(picture), draw["turns"]))

    assert_replays(odd_sizes, T.RandomQuarterTurn(turns), apply)
    assert_replays(encodings, T.RandomQuarterTurn(turns), apply, crop=(37, 50))


def test_quarter_turns_are_equally_likely(skewed):
    turns = [draw["turns"] for draw in draws_of(skewed, T.RandomQuarterTurn())]
    assert chisquare(np.bincount(turns, minlength=4)).pvalue > 1e-3


def test_angles_are_uniform_like_torchvisions(skewed):
    torch.manual_seed(0)
    ours = [draw["angle"] for draw in draws_of(skewed, T.RandomRotation((-10, 50)))]
    draw = torchvision_transforms.RandomRotation.get_params
    assert ks_2samp(ours, [draw([-10, 50]) for _ in ours]).pvalue > 1e-3


def test_affine_draws_follow_torchvisions(skewed):
    torch.manual_seed(0)
    ranges = (-5, 40), (0.1, 0.4), (0.5, 2), (-10, 0, 5, 30)
    ours = [
        np.hstack([draw[n] for n in ("angle", "translate", "scale", "shear")])
        for draw in draws_of(skewed, T.RandomAffine(*ranges))
    ]
    draw = torchvision_transforms.RandomAffine.get_params
    theirs = [np.hstack(draw(*ranges, [24, 20])) for _ in ours]
    assert ks_2samp(ours, theirs, method="asymp").pvalue.min() > 1e-3


@pytest.mark.parametrize(
    "step, argument",
    [
        (T.RandomRotation(-5), "degrees"),
        (T.RandomRotation((1, 2, 3)), "degrees"),
        (T.RandomRotation(float("inf")), "degrees"),
        (T.RandomRotation(5, "lanczos"), "interpolation"),
        (T.RandomRotation(5, center=(float("nan"), 0)), "center"),
        (T.RandomRotation(5, fill=256), "fill"),
        (T.RandomAffine(0, translate=(0, 2)), "translate"),
        (T.RandomAffine(0, scale=(0, 1)), "scale"),
        (T.RandomAffine(0, shear=(1, 2, 3)), "shear"),
        (T.RandomAffine(0, shear=-1), "shear"),
        (T.RandomQuarterTurn(()), "turns"),
        (T.RandomQuarterTurn((1, 4)), "turns"),
    ],
)
def test_wrong_arguments_fail_when_the_loader_is_made(skewed, step, argument):
    with pytest.raises(sl.UsageError, match=f"{type(step).__name__}: {argument}"):
        sl.Loader(skewed.dataset, batch_size=2, transform=[step])
