import numpy as np
import pytest
import shardlens as sl
import torch
from PIL import Image
from replay import recording_loader, step
from scipy import stats
from torchvision.transforms import RandomResizedCrop

SIGNIFICANCE = 1e-4


def draws_of(packed, steps, epochs=5):
    """One list of draws for each step."""
    loader = recording_loader(packed, steps)
    batches = [batch for _ in range(epochs) for batch in loader]
    return list(
        zip(
            *(draw["image"] for batch in batches for draw in batch["draws"]),
            strict=True,
        )
    )


def measures(boxes):
    top, left, height, width = np.array(boxes).T
    return [top, left, height, width, height * width, width / height]


@pytest.mark.parametrize(
    ("scale", "ratio"),
    [
        pytest.param((0.08, 1.0), (3 / 4, 4 / 3), id="defaults"),
        pytest.param((0.05, 0.2), (1 / 4, 4), id="wide ratios"),
        pytest.param((0.6, 1.0), (1.8, 3), id="often falls back"),
    ],
)
def test_random_resized_crop_draws_like_torchvision(skewed, scale, ratio):
    crop = step("RandomResizedCrop", size=4, scale=scale, ratio=ratio)
    (draws,) = draws_of(skewed, [crop])
    found = [[draw[n] for n in ("top", "left", "height", "width")] for draw in draws]
    torch.manual_seed(0)
    picture = Image.new("RGB", (24, 20))
    expected = [RandomResizedCrop.get_params(picture, scale, ratio) for _ in draws]
    for ours, theirs in zip(measures(found), measures(expected), strict=True):
        assert stats.ks_2samp(ours, theirs, method="asymp").pvalue > SIGNIFICANCE


def test_random_crop_reaches_every_offset_equally(skewed):
    (draws,) = draws_of(skewed, [step("RandomCrop", size=(20, 24), padding=2)])
    counts = np.bincount([5 * draw["top"] + draw["left"] for draw in draws])
    assert len(counts) == 25
    assert stats.chisquare(counts).pvalue > SIGNIFICANCE


def test_flips_follow_their_probabilities_independently(skewed):
    steps = [step("RandomHorizontalFlip"), step("RandomVerticalFlip", p=0.2)]
    pairs = zip(*draws_of(skewed, steps), strict=True)
    counts = np.bincount([2 * a["flip"] + b["flip"] for a, b in pairs], minlength=4)
    expected = counts.sum() * np.array([0.4, 0.1, 0.4, 0.1])
    assert stats.chisquare(counts, expected).pvalue > SIGNIFICANCE


def test_balanced_draws_classes_equally_then_their_samples_equally(skewed):
    loader = sl.Loader(skewed.dataset, batch_size=100, sampler=sl.Balanced("label"))
    indices = np.concatenate([batch["index"] for _ in range(10) for batch in loader])
    assert len(indices) == 10 * 600
    classes = np.split(np.bincount(indices, minlength=600), [500, 510])
    assert stats.chisquare([counts.sum() for counts in classes]).pvalue > SIGNIFICANCE
    for counts in classes:
        assert stats.chisquare(counts).pvalue > SIGNIFICANCE
