"""Macenko's and Reinhard's methods, against torchstain."""

import numpy as np
import pytest
import shardlens as sl
from PIL import Image
from shardlens import transforms as T
from slide_files import GLASS, real, region, tissue
from torchstain.numpy.normalizers import NumpyMacenkoNormalizer, NumpyReinhardNormalizer

OTHER_STAINS = np.array([[0.55, 0.76, 0.35], [0.2, 0.85, 0.48]])
TARGET = tissue(128, 128, 9, OTHER_STAINS)


def through(steps, images, folder):
    with sl.Writer(folder, fields={"image": "image"}, overwrite=True) as writer:
        for number, image in enumerate(images):
            writer.add(str(number), image=image)
    (batch,) = sl.Loader(sl.Dataset(folder), len(images), transform=steps)
    return batch["image"].transpose(0, 2, 3, 1)


@pytest.fixture(params=["made up", "real"])
def patches(request):
    if request.param == "real":
        path = real("cmu-1-small-region.svs")
        return [region(path, 900, y, 224) for y in range(700, 2600, 200)]
    return [tissue(150, 130, seed, nuclei=0.5 + seed / 4) for seed in range(6)]


@pytest.mark.parametrize("target", [None, TARGET], ids=["no target", "a target"])
def test_macenko_is_within_a_level_of_torchstain(patches, target, tmp_path):
    reference = NumpyMacenkoNormalizer()
    if target is not None:
        reference.fit(target)
    expected = np.array([reference.normalize(it, stains=False)[0] for it in patches])
    errors = abs(through(T.Macenko(target), patches, tmp_path) - expected.astype(int))
    assert errors.max() <= 1 and errors.mean() < 0.01
    assert abs(expected.astype(int) - patches).mean() > 5


def test_reinhard_is_within_a_level_of_torchstain(patches, tmp_path):
    reference = NumpyReinhardNormalizer()
    reference.fit(TARGET)
    expected = np.array([reference.normalize(it) for it in patches], int)
    errors = abs(through(T.Reinhard(TARGET), patches, tmp_path) - expected)
    assert errors.max() <= 1 and errors.mean() < 0.01
    assert abs(expected - patches).mean() > 5


@pytest.mark.parametrize("step", [T.Macenko, T.Reinhard])
def test_a_blank_patch_passes_through_unchanged(step, tmp_path):
    glass = np.random.default_rng(0).normal(GLASS, 3, (64, 64, 3)).astype(np.uint8)
    speck = glass.copy()
    speck[:4, :4] = tissue(4, 4)
    flat = [np.full_like(glass, level) for level in (0, 128, 255)]
    blanks = [glass, speck, *flat]
    np.testing.assert_array_equal(through(step(TARGET), blanks, tmp_path), blanks)


@pytest.mark.parametrize("step", [T.Macenko, T.Reinhard])
def test_a_later_crop_does_not_change_what_is_measured(step, tmp_path):
    images = [tissue(80, 80)]
    whole = through(step(Image.fromarray(TARGET)), images, tmp_path)
    cropped = through([step(TARGET), T.CenterCrop(20)], images, tmp_path)
    np.testing.assert_array_equal(cropped, whole[:, 30:50, 30:50])


@pytest.mark.parametrize("step", [T.Macenko, T.Reinhard])
@pytest.mark.parametrize(
    ("target", "cause"),
    [
        (np.full((9, 9, 3), 250, np.uint8), "blank, flat or grey"),
        (TARGET / 255, "uint8 of height x width x 3"),
        (TARGET.transpose(2, 0, 1), "uint8 of height x width x 3"),
    ],
)
def test_an_unfit_target_is_refused(step, target, cause, small):
    with pytest.raises(sl.UsageError, match=cause):
        sl.Loader(small.dataset, transform=step(target))
