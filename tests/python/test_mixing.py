"""RandomErasing, MixUp and CutMix, against torchvision's."""

import numpy as np
import pytest
import shardlens as sl
import torch
from scipy import stats
from shardlens import transforms as T
from timm.data.distributed_sampler import RepeatAugSampler
from torchvision import transforms
from torchvision.transforms import v2

NORMALIZE = T.Normalize([0.4, 0.5, 0.6], [0.2, 0.3, 0.4])
SIDES = ("top", "left", "height", "width")


def batches(packed, transform, size=8, **options):
    options = {"shuffle": True, "record": True, "device": "cpu", **options}
    return sl.Loader(packed.dataset, size, transform=transform, **options)


@pytest.mark.parametrize("channels_last", [False, True])
@pytest.mark.parametrize(
    ("before", "value"),
    [
        ([], (1, 2, 3)),
        ([NORMALIZE], (0.5, -1, 2)),
        ([T.Normalize(0, 1, dtype="float16")], (0.1,)),
    ],
)
def test_erasing_fills_the_recorded_rectangle(skewed, before, value, channels_last):
    erasing = [*before, T.RandomErasing(value=value)]
    erased = next(iter(batches(skewed, erasing, 64, channels_last=channels_last)))
    plain = next(iter(batches(skewed, before, 64)))["image"]
    fill, count = torch.tensor(value).view(-1, 1, 1), 0
    for image, expected, draws in zip(
        erased["image"], plain, erased["draws"], strict=True
    ):
        (draw,) = draws["image"]
        if "top" in draw:
            expected = v2.functional.erase(expected, *(draw[n] for n in SIDES), fill)
            count += 1
        assert torch.equal(image, expected)
    assert 16 < count < 48


def test_a_rectangle_without_width_erases_nothing(skewed):
    plain = [T.CenterCrop(2), NORMALIZE]
    erasing = T.RandomErasing(1, scale=(0.1, 0.1), ratio=(3, 3))
    erased = batches(skewed, [*plain, erasing], channels_last=True)
    for batch, expected in zip(erased, batches(skewed, plain), strict=True):
        assert torch.equal(batch["image"], expected["image"])


def test_erasing_draws_torchvisions_rectangles_and_normal_noise(skewed):
    (batch,) = batches(skewed, [NORMALIZE, T.RandomErasing(1, value="random")], 600)
    ours = np.array([[draws["image"][0][n] for n in SIDES] for draws in batch["draws"]])
    torch.manual_seed(0)
    arguments = batch["image"][0], (0.02, 0.33), (0.3, 3.3), [0]
    theirs = np.array(
        [transforms.RandomErasing.get_params(*arguments)[:4] for _ in range(2000)]
    )
    assert stats.ks_2samp(ours, theirs).pvalue.min() > 1e-3
    noise = [
        v2.functional.crop(image, *box).flatten()
        for image, box in zip(batch["image"], ours, strict=True)
    ]
    assert stats.kstest(torch.cat(noise), "norm").pvalue > 1e-3


@pytest.mark.parametrize("channels_last", [False, True])
def test_mixed_batches_equal_torchvisions_given_the_draws(skewed, channels_last):
    mixes = [T.MixUp(alpha=0.8, label_smoothing=0.1), T.CutMix(label_smoothing=0.1)]
    transform = [NORMALIZE, T.RandomApply(T.RandomChoice(mixes), p=0.8)]
    mixed = batches(skewed, transform, 7, channels_last=channels_last)
    seen = set()
    for batch, plain in zip(mixed, batches(skewed, NORMALIZE, 7), strict=True):
        images = plain["image"]
        labels = torch.nn.functional.one_hot(plain["label"], 4) * 0.9 + 0.1 / 4
        draw = (batch["draws"][0]["image"] or [{"step": None}])[0]
        seen.add(draw["step"])
        if draw["step"]:
            top, left, height, width = (draw.get(name, 0) for name in SIDES)
            parameters = {
                "lam": draw["lambda"],
                "lam_adjusted": draw["lambda"],
                "box": (left, top, left + width, top + height),
                "batch_size": len(images),
                "labels": labels,
            }
            reference = getattr(v2, draw["step"])(num_classes=4)
            images, labels = (
                reference.transform(part, parameters) for part in (images, labels)
            )
        assert torch.equal(batch["image"], images)
        torch.testing.assert_close(batch["label"], labels)
    assert seen == {None, "MixUp", "CutMix"}


@pytest.mark.parametrize(
    ("name", "alpha"), [("MixUp", 0.2), ("MixUp", 4.0), ("CutMix", 1.0)]
)
def test_shares_follow_torchvisions_distribution(skewed, name, alpha):
    loader = batches(skewed, [NORMALIZE, getattr(T, name)(alpha=alpha)], 1)
    ours = [batch["draws"][0]["image"][0]["lambda"] for batch in loader]
    image = next(iter(loader))["image"]
    torch.manual_seed(0)
    drawn = [getattr(v2, name)(alpha=alpha).make_params([image]) for _ in range(1500)]
    theirs = [draw.get("lam", draw.get("lam_adjusted")) for draw in drawn]
    # torch draws in float32, which rounds the tails of a small alpha to their ends.
    assert stats.ks_2samp(np.round(ours, 5), np.round(theirs, 5)).pvalue > 1e-3


def test_mixing_resumes_exactly_and_ignores_the_threads(skewed):
    transform = [T.Normalize(0, 1, dtype="bfloat16"), T.MixUp(num_classes=10)]
    first = batches(skewed, transform, num_threads=1)
    whole = iter(first)
    next(whole)
    resumed = batches(skewed, transform, num_threads=3)
    resumed.load_state_dict(first.state_dict())
    for expected, batch in zip(whole, resumed, strict=True):
        assert torch.equal(batch["image"], expected["image"])
        assert torch.equal(batch["label"], expected["label"])
        torch.testing.assert_close(batch["label"].sum(1), torch.ones(8))
        assert batch["label"].shape == (8, 10)


@pytest.mark.parametrize(
    ("transform", "cause"),
    [
        (T.MixUp(), "put Normalize or ToTensor before"),
        ([T.CutMix(), T.RandomHorizontalFlip()], "the last step"),
        ([NORMALIZE, T.RandomApply([T.MixUp()], p=2)], "p must be between"),
        (T.CutMix(alpha=0), "alpha must be"),
        (T.CutMix(num_classes=1), "between the 2 categories"),
        (T.CutMix(column="lable"), 'no column "lable"'),
        (T.CutMix(label_smoothing=2), "label_smoothing"),
        (T.RandomChoice([T.CutMix(), T.CutMix(label_smoothing=0.1)]), "the same"),
        ([T.Branch({"a": [], "b": []}), T.CutMix()], "without Branch"),
        (T.RandomErasing(value="random"), "after Normalize"),
        (T.RandomErasing(value=0.5), "whole"),
        ([NORMALIZE, T.RandomErasing(value=(1, 2))], "each of 3"),
        ([NORMALIZE, T.RandomErasing(scale=(0.5, 0.1))], "scale"),
    ],
)
def test_wrong_arguments_are_refused_when_the_loader_is_made(small, transform, cause):
    with pytest.raises(sl.UsageError, match=cause):
        sl.Loader(small.dataset, transform=transform)


REPEATING = {
    "twice": lambda ds: sl.Shuffle(repeats=2),
    "thrice": lambda ds: sl.Shuffle(repeats=3),
    "timm's": lambda ds: RepeatAugSampler(ds, 1, 0),
    "timm's, by 1.5": lambda ds: RepeatAugSampler(ds, 1, 0, num_repeats=1.5),
    "streamed": lambda ds: iter(np.arange(60) // 2),
}


@pytest.mark.parametrize("size", [2, 4, 9, 16])
@pytest.mark.parametrize("step", [T.MixUp(), T.CutMix()], ids=["MixUp", "CutMix"])
@pytest.mark.parametrize("make", REPEATING.values(), ids=REPEATING)
def test_a_sample_is_never_mixed_with_its_own_copy(skewed, make, step, size):
    dataset = skewed.dataset.subset(range(0, 600, 10))
    mixed, plain = (
        sl.Loader(dataset, size, sampler=make(dataset), transform=steps, record=True)
        for steps in ([NORMALIZE, step], [NORMALIZE])
    )
    for batch, before in zip(mixed, plain, strict=True):
        index, images = before["index"], before["image"]
        if len(set(index)) == 1:
            np.testing.assert_array_equal(batch["image"], images)
            continue
        draws = [sample["image"][-1] for sample in batch["draws"]]
        partners, share = [draw["partner"] for draw in draws], draws[0]["lambda"]
        assert (index[partners] != index).all()
        expected = share * images + (1 - share) * images[partners]
        if "top" in draws[0]:
            top, left, height, width = (draws[0][side] for side in SIDES)
            box, expected = (
                np.s_[..., top : top + height, left : left + width],
                images.copy(),
            )
            expected[box] = images[partners][box]
        np.testing.assert_allclose(batch["image"], expected, atol=1e-5)
        hot = np.eye(4)[before["label"]]
        labels = share * hot + (1 - share) * hot[partners]
        np.testing.assert_allclose(batch["label"], labels, atol=1e-6)


def test_each_copy_is_some_samples_partner(skewed):
    options = {"shuffle": False, "sampler": sl.Shuffle(repeats=3)}
    for batch in batches(skewed, [NORMALIZE, T.MixUp()], 16, **options):
        partners = [draws["image"][-1]["partner"] for draws in batch["draws"]]
        assert sorted(partners) == list(range(len(partners)))
