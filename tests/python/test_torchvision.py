"""The transforms of torchvision and timm, passed as steps."""

import inspect
import re
import subprocess
import sys

import numpy as np
import pytest
import shardlens as sl
import test_boxes
import torch
from conftest import packed
from pictures import open_rgb, write_picture
from shardlens import transforms as T
from timm.data import create_transform
from torchvision import transforms as v1
from torchvision.models import ResNet50_Weights
from torchvision.transforms import InterpolationMode as Mode
from torchvision.transforms import v2

MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
COLOUR = (124, 116, 104)
both = pytest.mark.parametrize("tv", [v1, v2], ids=["v1", "v2"])
pytestmark = pytest.mark.filterwarnings("ignore:The transform `ToTensor")


@pytest.fixture(scope="module")
def pictures(tmp_path_factory):
    source = tmp_path_factory.mktemp("torchvision") / "source"
    for seed in range(12):
        write_picture(source / f"{seed % 3}/{seed}.png", (61, 47), seed)
    return packed(source)


def load(pictures, transform, **options):
    loader = sl.Loader(pictures.dataset, 12, transform=transform, **options)
    return next(iter(loader))


def reference(pictures, transform):
    keys = pictures.dataset.keys()
    images = [transform(open_rgb(pictures.source / key)) for key in keys]
    to_tensor = v2.functional.pil_to_tensor
    return np.stack([it if torch.is_tensor(it) else to_tensor(it) for it in images])


def assert_same(pictures, transform):
    ours, theirs = load(pictures, transform)["image"], reference(pictures, transform)
    np.testing.assert_array_equal(ours, theirs, strict=True)


def assert_same_batches(pictures, theirs, ours):
    for seed in range(3):
        batches = [load(pictures, it, seed=seed, record=True) for it in (theirs, ours)]
        np.testing.assert_equal(*batches)


def cases(table):
    """Each row for v2, and for v1 if it has the class."""
    return [
        pytest.param(tv, name, arguments, id=f"{version}-{name}")
        for name, arguments in table
        for version, tv in (("v1", v1), ("v2", v2))
        if tv is v2 or hasattr(v1, name)
    ]


WARP = {"interpolation": Mode.BILINEAR, "fill": COLOUR, "center": (9, 20)}
# Arguments that leave nothing to chance, so that torchvision's own call is the reference.
FIXED = [
    ("Resize", {"size": 30, "interpolation": Mode.BICUBIC, "max_size": 35}),
    ("Resize", {"size": (20, 70), "interpolation": Mode.NEAREST, "antialias": None}),
    ("Resize", {"size": [25], "interpolation": 1}),
    ("RandomResize", {"min_size": 30, "max_size": 31, "interpolation": Mode.BICUBIC}),
    ("RandomResizedCrop", {"size": (9, 14), "scale": (2, 2), "ratio": (0.5, 0.5)}),
    ("CenterCrop", {"size": (20, 70)}),
    ("Pad", {"padding": [1, 2, 3, 4], "fill": COLOUR}),
    ("Pad", {"padding": [5, 2], "padding_mode": "reflect"}),
    ("RandomCrop", {"size": (53, 65), "padding": [1, 2, 3, 4], "fill": 9.0}),
    ("RandomCrop", {"size": (51, 71), "padding": [5, 2], "padding_mode": "edge"}),
    ("RandomHorizontalFlip", {"p": 1}),
    ("RandomVerticalFlip", {"p": 1}),
    ("RandomRotation", {"degrees": (25, 25), **WARP}),
    ("RandomRotation", {"degrees": (25, 25), "expand": True}),
    (
        "RandomAffine",
        {"degrees": (25, 25), "scale": (1.5, 1.5), "shear": (8, 8), **WARP},
    ),
    ("ColorJitter", {"brightness": (1.25, 1.25)}),
    ("ColorJitter", {"contrast": (0.5, 0.5)}),
    ("ColorJitter", {"saturation": (1.5, 1.5)}),
    ("ColorJitter", {"hue": (0.25, 0.25)}),
    ("Grayscale", {"num_output_channels": 3}),
    ("Grayscale", {}),
    ("RandomGrayscale", {"p": 1}),
    ("RandomSolarize", {"threshold": 99, "p": 1}),
    ("RandomPosterize", {"bits": 3, "p": 1}),
    ("RandomInvert", {"p": 1}),
    ("RandomAutocontrast", {"p": 1}),
    ("RandomEqualize", {"p": 1}),
    ("RandomAdjustSharpness", {"sharpness_factor": 2, "p": 1}),
    ("JPEG", {"quality": 40}),
    ("RGB", {}),
    ("Identity", {}),
    ("PILToTensor", {}),
    ("ToImage", {}),
    ("ToTensor", {}),
]
POLICY = {"num_magnitude_bins": 20, "interpolation": Mode.BILINEAR, "fill": COLOUR}
DRAWN = [
    ("RandomResizedCrop", {"size": 9, "scale": (0.3, 0.5), "interpolation": Mode.BOX}),
    ("RandomCrop", {"size": 70, "padding": (1, 2, 3, 4), "pad_if_needed": True}),
    ("RandomAffine", {"degrees": 9, "translate": (0.1, 0.3), "shear": (1, 2, 3, 4)}),
    ("ColorJitter", {"brightness": 0.25, "contrast": 0.5, "hue": 0.125}),
    ("GaussianBlur", {"kernel_size": (3, 7), "sigma": (0.5, 3)}),
    ("JPEG", {"quality": (10, 60)}),
    ("RandAugment", {"num_ops": 3, "magnitude": 5, **POLICY}),
    ("TrivialAugmentWide", POLICY),
    ("RandomPerspective", {"distortion_scale": 0.3, "p": 0.9, "fill": COLOUR}),
    ("AutoAugment", {"policy": v1.AutoAugmentPolicy.SVHN, "fill": COLOUR}),
    (
        "RandomErasing",
        {"p": 0.9, "scale": (0.1, 0.2), "ratio": (1, 2), "value": COLOUR},
    ),
]


@pytest.mark.parametrize("tv, name, arguments", cases(FIXED))
def test_a_converted_step_gives_torchvisions_pixels(pictures, tv, name, arguments):
    assert_same(pictures, getattr(tv, name)(**arguments))


@pytest.mark.parametrize("tv, name, arguments", cases(DRAWN))
def test_a_random_step_keeps_its_arguments(pictures, tv, name, arguments):
    version = {"v2": tv is v2} if "Augment" in name else {}
    theirs, ours = (
        getattr(tv, name)(**arguments),
        getattr(T, name)(**arguments, **version),
    )
    assert_same_batches(pictures, theirs, ours)


@both
def test_a_blur_is_within_a_level(pictures, tv):
    blur = tv.GaussianBlur((3, 7), 1.5)
    ours = load(pictures, blur)["image"].astype(int)
    assert np.abs(ours - reference(pictures, blur)).max() <= 1


@both
def test_containers_convert_and_mix_with_ours(pictures, tv):
    def steps(outer, inner):
        flips = [inner.RandomHorizontalFlip(1), outer.Compose([inner.Grayscale(3)])]
        return [
            outer.RandomApply([inner.RandomInvert(1), outer.Pad(0)], p=0.25),
            outer.RandomChoice(flips, p=[0.25, 0.75]),
            inner.Normalize(MEAN, STD),
            inner.RandomErasing(value="random"),
        ]

    for outer, inner in (tv, tv), (tv, T), (T, tv):
        assert_same_batches(pictures, outer.Compose(steps(outer, inner)), steps(T, T))
    modules = torch.nn.ModuleList([tv.RandomInvert(1)])
    assert_same(pictures, torch.nn.Sequential(tv.RandomApply(modules, p=1), tv.Pad(1)))


@pytest.mark.parametrize(
    "steps",
    [
        [
            v1.Resize(32),
            v1.CenterCrop(28),
            v1.ToTensor(),
            v1.Normalize(MEAN, STD, True),
        ],
        [v1.ToTensor(), v2.ToDtype(torch.float32), v2.Normalize(MEAN, STD)],
        [v1.PILToTensor(), v1.ConvertImageDtype(torch.float), v1.Normalize(MEAN, STD)],
        [v2.ToImage(), v2.ToDtype(torch.uint8, scale=True), v2.ToPureTensor()],
        [v2.ToImage(), v2.Resize(30, Mode.NEAREST_EXACT, antialias=False)],
        [v1.PILToTensor(), v1.ToPILImage(), v1.Resize(30, Mode.NEAREST)],
        [v2.Grayscale(), v2.RGB(), v2.Pad(2, fill=COLOUR), torch.nn.Identity()],
        [ResNet50_Weights.DEFAULT.transforms()],
        [create_transform(32, interpolation="bicubic", crop_pct=0.9)],
        [create_transform((3, 20, 30), crop_mode="squash", normalize=False)],
    ],
)
def test_the_usual_pipelines_give_the_same_bits(pictures, steps):
    assert_same(pictures, v1.Compose(steps))


@pytest.mark.parametrize(
    "scale", [v2.ToDtype(torch.float32, scale=True), v2.ConvertImageDtype()]
)
def test_scaling_in_v2_differs_in_the_last_bit_alone(pictures, scale):
    steps = v2.Compose([v2.ToImage(), scale])
    ours, theirs = load(pictures, steps)["image"], reference(pictures, steps)
    np.testing.assert_array_max_ulp(ours, theirs, 1)
    steps = v2.Compose([steps, v2.Normalize(MEAN, STD)])
    ours, theirs = load(pictures, steps)["image"], reference(pictures, steps)
    np.testing.assert_allclose(ours, theirs, rtol=0, atol=1e-6)


@pytest.mark.parametrize("antialias", [True, False, None])
def test_a_resize_of_a_tensor_is_within_a_level(pictures, antialias):
    steps = v2.Compose([v2.ToImage(), v2.Resize(20, antialias=antialias)])
    ours = load(pictures, steps)["image"].astype(int)
    assert np.abs(ours - reference(pictures, steps)).max() <= 1


def test_mixup_and_cutmix_convert(pictures):
    def steps(library):
        mixes = [library.MixUp(alpha=0.3, num_classes=5), library.CutMix(num_classes=5)]
        return [library.ToTensor(), library.RandomChoice(mixes)]

    assert_same_batches(pictures, steps(v2), steps(T))


@pytest.mark.parametrize(
    "config, interpolation, erasing",
    [
        ("rand-m7-n3-p0.75-mstd0.5-inc1", "bicubic", ("pixel", "random")),
        ("rand-m15-mmax20-mstd101", "random", ("const", 0)),
    ],
)
def test_timms_training_recipe_converts(pictures, config, interpolation, erasing):
    options = {"interpolation": interpolation, "re_prob": 0.75, "re_mode": erasing[0]}
    theirs = create_transform(32, True, scale=(0.5, 1), auto_augment=config, **options)
    filters = ["bilinear", "bicubic"] if interpolation == "random" else interpolation
    ours = [
        T.RandomResizedCrop(32, (0.5, 1), interpolation=filters),
        T.RandomHorizontalFlip(),
        T.RandAugment.timm(config, interpolation, COLOUR),
        T.Normalize(MEAN, STD),
        T.RandomErasing(0.75, (0.02, 1 / 3), (0.3, 1 / 0.3), erasing[1]),
    ]
    assert_same_batches(pictures, theirs, ours)


class Own(T.Resize):
    pass


@pytest.mark.parametrize(
    "steps, message",
    [
        (Own(8), "Own has no code.*pass Resize itself"),
        (v1.ToTensor, r"ToTensor is a class.*ToTensor\(...\)"),
        (v2.Resize(8, Mode.HAMMING), "hamming"),
        (v2.ToDtype({"others": None}), "masks="),
        (v2.Pad(1, fill=0.5), "fill"),
        (v2.MixUp(labels_getter=lambda batch: batch[1]), "column="),
    ],
)
def test_what_cannot_run_is_refused_with_the_way(pictures, steps, message):
    with pytest.raises(sl.UsageError, match=message):
        sl.Loader(pictures.dataset, transform=steps)


class CenterCrop:
    """As a later torchvision might have it."""

    __module__ = v2.CenterCrop.__module__

    def __init__(self, size, rounding="down"):
        self.size, self.rounding = size, rounding

    def __call__(self, image):
        return image.crop((0, 0, self.size, self.size))


NEAREST = v2.Resize(8, Mode.NEAREST)


@pytest.mark.parametrize(
    "steps, reason",
    [
        ([v1.ToTensor(), v1.Resize(8)], "move it before"),
        ([v1.ToTensor(), v2.RandomApply([v2.Pad(1)], 1)], "Pad .*follows"),
        ([v1.ToTensor(), v1.ToPILImage()], "ToPILImage .*follows"),
        ([v1.PILToTensor(), v1.ToPILImage("HSV")], "has a mode"),
        ([v2.Resize(8, antialias=False)], "heeds on tensors and ignores on Pillow"),
        ([v2.ToImage(), NEAREST], "choose NEAREST_EXACT"),
        ([v2.ToImage(), v2.RandomChoice([NEAREST])], "choose NEAREST_EXACT"),
        ([v2.Resize(None, max_size=8)], "size=None"),
        ([v2.ToImage(), v2.ToDtype(torch.float32)], "scale=True"),
        ([v2.ToImage(), v2.ToDtype(torch.float16, scale=True)], "dtype="),
        ([v2.RandomCrop((49, 63), 1, True, padding_mode="reflect")], "mirrors once"),
        ([CenterCrop(8)], "has the argument rounding"),
    ],
)
@pytest.mark.filterwarnings("ignore:Anti-alias")
def test_what_has_no_equal_runs_in_python_and_says_why(pictures, steps, reason, capsys):
    assert_same(pictures, v1.Compose(steps))
    sl.Loader(pictures.dataset, transform=steps).explain()
    assert re.search(reason, capsys.readouterr().out)


def test_every_class_that_shares_a_name_with_ours_is_tested():
    apart = {"Compose", "RandomApply", "RandomChoice", "Normalize", "MixUp", "CutMix"}
    apart |= {"AugMix", "FiveCrop", "TenCrop"}
    apart |= set(re.findall(r"v2\.(\w+)\(", inspect.getsource(test_boxes)))
    assert set(T.__all__) & set(vars(v2)) <= apart | {name for name, _ in FIXED + DRAWN}


def test_our_own_steps_import_no_torch(pictures):
    program = f"""
import sys, shardlens as sl
sl.Loader(sl.Dataset({str(pictures.path)!r}), transform=[sl.transforms.Resize(8)])
assert not {{"torch", "torchvision", "timm"}} & sys.modules.keys()
"""
    subprocess.run([sys.executable, "-c", program], check=True)
