"""RandAugment and TrivialAugmentWide, against torchvision and timm."""

from collections import Counter

import numpy as np
import pytest
import shardlens as sl
from PIL import Image
from scipy.stats import chisquare, kstest
from shardlens import transforms as T
from timm.data import auto_augment as timm_augment
from torchvision.transforms import InterpolationMode, autoaugment
from whole_steps import assert_replays, draws_of

COLOUR = (124, 116, 104)


def magnitudes_of(space, bins=slice(None)):
    """For each operation, the equally likely magnitudes."""
    choices = {}
    for name, (magnitudes, signed) in space.items():
        values = np.ravel(magnitudes[bins] if magnitudes.ndim else magnitudes).tolist()
        choices[name] = values + [-value for value in values if signed]
    return choices


def assert_drawn_from(draws, choices):
    names = Counter(draw["operation"] for draw in draws)
    assert names.keys() == choices.keys()
    assert chisquare(list(names.values())).pvalue > 1e-4
    for name, values in choices.items():
        drawn = {draw["magnitude"] for draw in draws if draw["operation"] == name}
        assert drawn == set(values), name


@pytest.mark.parametrize("interpolation", ["nearest", "bilinear", "bicubic"])
@pytest.mark.parametrize(
    "name, arguments",
    [
        ("RandAugment", {}),
        ("RandAugment", {"num_ops": 4, "magnitude": 30, "fill": COLOUR}),
        ("TrivialAugmentWide", {"fill": 7}),
    ],
)
def test_pixels_equal_torchvision(odd_sizes, encodings, interpolation, name, arguments):
    mode, fill = InterpolationMode(interpolation), arguments.get("fill")

    def apply(picture, draw):
        change = draw["operation"], draw["magnitude"]
        return autoaugment._apply_op(picture, *change, mode, fill)

    step = getattr(T, name)(interpolation=mode, **arguments)
    for seed in range(3):
        assert_replays(odd_sizes, step, apply, seed=seed)
        assert_replays(encodings, step, apply, crop=(40, 33), seed=seed + 3)


@pytest.mark.parametrize(
    "magnitude, bins", [(9, 31), (0, 31), (15, 31), (23, 31), (1, 2), (3, 9), (61, 100)]
)
def test_rand_augment_draws_torchvisions_magnitudes(skewed, magnitude, bins):
    draws = draws_of(skewed, T.RandAugment(3, magnitude, bins), epochs=1)
    assert len(draws) == 3 * 600
    space = autoaugment.RandAugment()._augmentation_space(bins, (20, 24))
    assert_drawn_from(draws, magnitudes_of(space, magnitude))


def test_trivial_augment_draws_torchvisions_magnitudes(skewed):
    draws = draws_of(skewed, T.TrivialAugmentWide(), epochs=20)
    space = autoaugment.TrivialAugmentWide()._augmentation_space(31)
    assert_drawn_from(draws, magnitudes_of(space))


@pytest.mark.parametrize(
    "config, interpolation",
    [
        ("rand-m7-mstd0.5-inc1", "bicubic"),
        ("rand-m9-n3-p1-mstd3", "random"),
        ("rand-n3-p1-inc1", "nearest"),
        ("rand-m25-mmax25-mstd101-p1-inc1", "bilinear"),
        ("rand-m25-mmax25-mstd101-p1-inc0", "random"),
        ("rand-m0-p1", "bicubic"),
    ],
)
def test_pixels_equal_timm(odd_sizes, encodings, monkeypatch, config, interpolation):
    policy = timm_augment.rand_augment_transform(config, {"img_mean": COLOUR})
    operations = {op.name.removesuffix("Increasing"): op for op in policy.ops}
    names, filters = set(), set()

    def apply(picture, draw):
        sign = -1 if draw["negated"] else 1
        monkeypatch.setattr(timm_augment, "_randomly_negate", lambda v: sign * v)
        operation = operations[draw["operation"]]
        operation.prob, operation.magnitude_std = 1, 0
        operation.magnitude = draw["magnitude"]
        operation.kwargs["resample"] = Image.Resampling[draw["interpolation"].upper()]
        names.add(draw["operation"])
        filters.add(draw["interpolation"])
        return operation(picture)

    step = T.RandAugment.timm(config, interpolation, COLOUR)
    for seed in range(3):
        assert_replays(odd_sizes, step, apply, seed=seed)
        assert_replays(encodings, step, apply, crop=(40, 33), seed=seed + 3)
    assert names == operations.keys()
    is_random = interpolation == "random"
    assert filters == ({"bilinear", "bicubic"} if is_random else {interpolation})


@pytest.mark.parametrize(
    "config, distribution, shape",
    [
        ("rand-m7-mstd0.5-inc1", "norm", (7, 0.5)),
        ("rand-m14-mmax20-mstd101-n5-p0.3", "uniform", (0, 14)),
    ],
)
def test_draws_follow_timms(skewed, config, distribution, shape):
    policy = timm_augment.rand_augment_transform(config)
    draws = draws_of(skewed, T.RandAugment.timm(config))
    chances = 3 * 600 * policy.num_layers
    assert len(draws) / chances == pytest.approx(policy.ops[0].prob, abs=0.03)
    for name, count in [("operation", 15), ("negated", 2), ("interpolation", 2)]:
        counts = Counter(draw[name] for draw in draws)
        assert len(counts) == count
        assert chisquare(list(counts.values())).pvalue > 1e-3
    magnitudes = [draw["magnitude"] for draw in draws]
    assert kstest(magnitudes, distribution, shape).pvalue > 1e-3


@pytest.mark.parametrize("suffix, ceiling", [("", 10), ("-mmax12", 12)])
def test_timm_magnitudes_are_clipped(skewed, suffix, ceiling):
    draws = draws_of(skewed, T.RandAugment.timm(f"rand-m5-mstd9{suffix}"), epochs=1)
    magnitudes = [draw["magnitude"] for draw in draws]
    assert (min(magnitudes), max(magnitudes)) == (0, ceiling)


@pytest.mark.parametrize(
    "step, message",
    [
        (T.RandAugment(magnitude=31), "RandAugment: magnitude"),
        (T.RandAugment(num_ops=-1), "RandAugment: num_ops"),
        (T.RandAugment(num_ops=10**9), "RandAugment: num_ops"),
        (T.RandAugment(interpolation="box"), "RandAugment: interpolation"),
        (T.TrivialAugmentWide(1), "TrivialAugmentWide: num_magnitude_bins"),
        (T.RandAugment.timm("augmix-m5"), "timm: config must start"),
        (T.RandAugment.timm("rand-m7-w0"), 'timm: "w" is not a key'),
        (T.RandAugment.timm("rand-t3a"), 'timm: "t" is not a key'),
        (T.RandAugment.timm("rand-m7.5"), "timm: m takes a whole number"),
        (T.RandAugment.timm("rand-p2"), "timm: p must"),
        (T.RandAugment.timm("rand-n1000"), "timm: n must"),
        (T.RandAugment.timm("rand", "lanczos"), "timm: interpolation"),
    ],
)
def test_wrong_arguments_fail_when_the_loader_is_made(skewed, step, message):
    with pytest.raises(sl.UsageError, match=message):
        sl.Loader(skewed.dataset, batch_size=2, transform=[step])
