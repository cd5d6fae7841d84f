"""Grey, alpha, palette indices and 16 bits."""

import pickle

import cv2
import numpy as np
import pytest
import shardlens as sl
from conftest import packed
from pictures import write_picture
from PIL import Image
from shardlens import transforms as T


def planes(picture):
    return np.atleast_3d(np.asarray(picture))


@pytest.mark.parametrize("mode", ["RGB", "L", "RGBA", "LA"])
def test_a_mode_gives_what_pillow_converts_to(encodings, mode):
    dataset = pickle.loads(pickle.dumps(sl.Dataset(encodings.path, mode=mode)))
    steps = [T.CenterCrop(16), T.Resize(9)]
    (batch,) = sl.Loader(encodings.dataset, 99, mode=mode, transform=steps)
    for index, key in enumerate(dataset.keys()):
        picture = Image.open(encodings.source / key)
        expected = planes(
            (picture.convert("RGB") if picture.mode == "CMYK" else picture).convert(
                mode
            )
        )
        np.testing.assert_array_equal(
            dataset[index]["image"], expected, key, strict=True
        )
        top, left = (round((side - 16) / 2) for side in expected.shape[:2])
        for channel, found in enumerate(batch["image"][index]):
            crop = Image.fromarray(expected[top : top + 16, left : left + 16, channel])
            np.testing.assert_array_equal(
                found, crop.resize((9, 9), Image.BILINEAR), key
            )


@pytest.mark.parametrize("size", [(20, 30), (140, 150)])
@pytest.mark.parametrize(("mode", "channels"), [("I;16", 1), ("RGB;16", 3)])
def test_sixteen_bits_come_back_whole_or_scaled(tmp_path, size, mode, channels):
    levels = np.random.default_rng(0).integers(0, 65536, (*size, channels), np.uint16)
    (tmp_path / "source").mkdir()
    cv2.imwrite(tmp_path / "source/deep.png", levels[..., ::-1])
    dataset = packed(tmp_path / "source").dataset
    np.testing.assert_array_equal(
        dataset.with_mode(mode)[0]["image"], levels, strict=True
    )
    np.testing.assert_array_equal(dataset[0]["image"][..., :channels], levels >> 8)

    steps = [T.Pad(2, fill=1), T.RandomQuarterTurn([1]), T.RandomHorizontalFlip(1)]
    padded = np.pad(levels, [(2, 2), (2, 2), (0, 0)], constant_values=257)
    expected = np.rot90(padded)[:, ::-1].transpose(2, 0, 1)
    (batch,) = sl.Loader(dataset, mode=mode, transform=steps)
    np.testing.assert_array_equal(batch["image"][0], expected, strict=True)
    (batch,) = sl.Loader(dataset, mode=mode, transform=[steps, T.Normalize(0.5, 0.25)])
    floats = (expected.astype(np.float32) / 65535 - 0.5) / 0.25
    np.testing.assert_array_equal(batch["image"][0], floats, strict=True)


def test_eight_bits_widen_to_the_whole_range(small):
    narrow, wide = small.dataset[0], small.dataset.with_mode("RGB;16")[0]
    np.testing.assert_array_equal(
        wide["image"], narrow["image"].astype(np.uint16) * 257
    )


@pytest.mark.parametrize("size", [(20, 30), (140, 150)])
def test_a_palette_mask_keeps_its_indices(tmp_path, size):
    write_picture(tmp_path / "source/mask.png", size, mode="P")
    shards, picture = (
        packed(tmp_path / "source"),
        Image.open(tmp_path / "source/mask.png"),
    )
    np.testing.assert_array_equal(
        shards.dataset.with_mode("P")[0]["image"], planes(picture)
    )
    steps = [T.Resize([33, 33]), T.RandomInvert(1)]
    for options in ({"mode": "P"}, {"masks": "image"}):
        (batch,) = sl.Loader(shards.dataset, transform=steps, **options)
        np.testing.assert_array_equal(batch["image"][0, 0], picture.resize((33, 33)))


@pytest.mark.parametrize(
    ("mode", "step", "cause"),
    [
        ("grey", [], 'no mode "grey"; choose from "RGB", "L"'),
        ({"imag": "L"}, [], 'no field "imag"'),
        ("P", [], "cat/0.jpg.*needs a palette image"),
        ("I;16", [], "needs a grey image"),
        ("RGB;16", T.Resize(8), "crops, flips"),
        ("RGBA", T.RandomApply(T.RandomInvert()), "resizes, crops"),
        ("L", T.Normalize([0, 0, 0], 1), "one for each channel"),
    ],
)
def test_a_mode_that_does_not_fit_is_refused(small, mode, step, cause):
    with pytest.raises(sl.UsageError, match=cause):
        sl.Loader(small.dataset, mode=mode, transform=step)
