import random

import numpy as np
import pytest
import shardlens as sl
import torch
from pictures import channels_first, open_rgb
from PIL import Image
from replay import FILTERS, assert_steps_equal_torchvision, step
from shardlens import transforms as T
from torchvision.transforms import InterpolationMode
from torchvision.transforms import functional as F

MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
PADDING_MODES = ["constant", "edge", "reflect", "symmetric"]


def first_images(packed, transform, **options):
    loader = sl.Loader(packed.dataset, batch_size=6, transform=transform, **options)
    return next(iter(loader))["image"]


def random_step(generator):
    size = (generator.randint(8, 90), generator.randint(8, 90))
    interpolation = generator.choice(FILTERS)
    padding = {
        "padding": generator.choice([None, 4, (2, 5), (1, 0, 3, 6)]),
        "padding_mode": generator.choice(PADDING_MODES),
        "fill": generator.choice([0, 200, (10, 20, 30)]),
    }
    return generator.choice(
        [
            step("Resize", size=size, interpolation=interpolation),
            step("Resize", size=size[0], interpolation=interpolation),
            step("CenterCrop", size=size),
            step("RandomCrop", size=size, pad_if_needed=True, **padding),
            step("RandomResizedCrop", size=size, interpolation=interpolation),
            step("RandomHorizontalFlip"),
            step("RandomVerticalFlip"),
        ]
    )


@pytest.mark.parametrize("interpolation", FILTERS)
@pytest.mark.parametrize("size", [(1, 1), (30, 20), (64, 64), (2, 301), (301, 2)])
def test_resize_equals_pillow_on_odd_sizes(odd_sizes, size, interpolation):
    resize = step("Resize", size=size, interpolation=interpolation)
    assert_steps_equal_torchvision(odd_sizes, [resize])


@pytest.mark.parametrize("max_size", [None, 57])
def test_one_number_resizes_the_shorter_side(encodings, max_size):
    resize = step("Resize", size=41, max_size=max_size)
    assert_steps_equal_torchvision(encodings, [resize])


@pytest.mark.parametrize("name", FILTERS)
def test_filters_can_be_given_as_torchvision_or_pillow_names_them(small, name):
    pillows = Image.Resampling[name.upper()]
    expected = channels_first(
        open_rgb(small.source / "cat/0.jpg").resize((9, 7), pillows)
    )
    for spelling in (InterpolationMode(name), pillows, int(pillows)):
        images = first_images(small, [T.Resize((7, 9), interpolation=spelling)])
        np.testing.assert_array_equal(images[0], expected)


@pytest.mark.parametrize("size", [1, 2, 4, (35, 6), 66])
def test_center_crop_rounds_and_pads_like_torchvision(odd_sizes, size):
    assert_steps_equal_torchvision(odd_sizes, [step("CenterCrop", size=size)])


@pytest.mark.parametrize("mode", PADDING_MODES)
def test_padding_may_be_wider_than_the_image(odd_sizes, mode):
    crop = step("RandomCrop", size=20, padding=4, pad_if_needed=True, padding_mode=mode)
    assert_steps_equal_torchvision(odd_sizes, [crop])


@pytest.mark.parametrize("seed", range(8))
def test_a_decoded_region_equals_that_part_of_the_whole_image(encodings, seed):
    crop = step("RandomCrop", size=(1 + 9 * seed, 64 - 9 * seed))
    assert_steps_equal_torchvision(encodings, [crop], seed)


@pytest.mark.parametrize("seed", range(50))
def test_a_chain_of_steps_equals_torchvision_step_by_step(encodings, seed):
    generator = random.Random(seed)
    steps = [random_step(generator) for _ in range(generator.randint(2, 5))]
    assert_steps_equal_torchvision(encodings, steps, seed)


@pytest.mark.parametrize("channels_last", [False, True])
@pytest.mark.parametrize("dtype", ["float32", "float16", "bfloat16"])
def test_normalize_equals_torchvision_exactly(encodings, dtype, channels_last):
    geometry = [T.RandomCrop((61, 67)), T.RandomHorizontalFlip()]
    pixels = first_images(encodings, geometry)
    scaled = torch.stack([F.to_tensor(image.transpose(1, 2, 0)) for image in pixels])
    expected = F.normalize(scaled, MEAN, STD).to(getattr(torch, dtype))

    transform = [*geometry, T.Normalize(MEAN, STD, dtype=dtype)]
    found = first_images(
        encodings, transform, device="cpu", channels_last=channels_last
    )
    torch.testing.assert_close(found, expected, rtol=0, atol=0)
    layout = torch.channels_last if channels_last else torch.contiguous_format
    assert found.is_contiguous(memory_format=layout)


def test_to_tensor_scales_once_with_or_without_normalize(small):
    scaled = F.to_tensor(open_rgb(small.source / "cat/0.jpg"))
    found = first_images(small, [T.ToTensor()])
    np.testing.assert_array_equal(found[0], scaled.numpy(), strict=True)
    found = first_images(small, [T.ToTensor(), T.Normalize(MEAN, STD)])
    np.testing.assert_array_equal(found[0], F.normalize(scaled, MEAN, STD).numpy())


WRONG_STEPS = {
    "zero size": lambda: [T.Resize(0)],
    "negative size": lambda: [T.CenterCrop(-1)],
    "three sides": lambda: [T.Resize((1, 2, 3))],
    "unknown filter": lambda: [T.Resize(8, interpolation="sharpest")],
    "max_size below size": lambda: [T.Resize(8, max_size=4)],
    "unknown padding": lambda: [T.RandomCrop(8, padding=1, padding_mode="wrap")],
    "probability above 1": lambda: [T.RandomHorizontalFlip(p=1.5)],
    "zero ratio": lambda: [T.RandomResizedCrop(8, ratio=(0, 1))],
    "zero deviation": lambda: [T.Normalize(MEAN, (1, 0, 1))],
    "two channels": lambda: [T.Normalize((0, 0), (1, 1))],
    "bfloat16 in NumPy": lambda: [T.Normalize(MEAN, STD, dtype="bfloat16")],
    "step after Normalize": lambda: [T.Normalize(MEAN, STD), T.CenterCrop(8)],
    "class in place of a step": lambda: [T.ToTensor],
}


@pytest.mark.parametrize("case", WRONG_STEPS)
def test_wrong_steps_are_refused_before_the_first_batch(small, case):
    with pytest.raises(sl.UsageError):
        sl.Loader(small.dataset, batch_size=2, transform=WRONG_STEPS[case]())


def test_a_crop_larger_than_an_image_is_refused_before_the_first_batch(encodings):
    with pytest.raises(sl.Error, match="RandomCrop"):
        sl.Loader(encodings.dataset, batch_size=2, transform=[T.RandomCrop(76)])
