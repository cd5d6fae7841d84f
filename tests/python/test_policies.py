"""AutoAugment and AugMix of torchvision, and all that timm and open_clip build."""

import contextlib
import random
from collections import Counter
from unittest import mock

import numpy as np
import open_clip
import pytest
import shardlens as sl
import torch
from pictures import channels_first, open_rgb
from PIL import Image
from scipy.stats import chisquare, ks_2samp, kstest
from shardlens import transforms as T
from timm.data import auto_augment as timm_augment
from timm.data import create_transform
from timm.data import transforms as timm_transforms
from timm.data.random_erasing import RandomErasing
from torchvision import transforms as v1
from torchvision.transforms import autoaugment, v2
from whole_steps import assert_replays, draws_of, samples

COLOUR = (124, 116, 104)
Mode = v1.InterpolationMode


def is_native(packed, transform):
    loader = sl.Loader(packed.dataset, transform=transform, collate={"image": "list"})
    return "python" not in loader.stats()


@pytest.mark.parametrize("policy", list(v1.AutoAugmentPolicy))
def test_auto_augment_equals_torchvisions(odd_sizes, encodings, skewed, policy):
    old = v1.AutoAugment(policy, Mode.BILINEAR, COLOUR)

    def apply(picture, draw):
        pair, position = draw["pair"]
        name, _, index = old.policies[pair][position]
        magnitudes, is_signed = old._augmentation_space(10, picture.size[::-1])[name]
        magnitude = 0 if index is None else float(magnitudes[index])
        assert (draw["operation"], abs(draw["magnitude"])) == (name, magnitude)
        assert is_signed or draw["magnitude"] >= 0
        return autoaugment._apply_op(
            picture, name, draw["magnitude"], Mode.BILINEAR, COLOUR
        )

    for seed, step in enumerate([old, T.AutoAugment(policy.value, "bilinear", COLOUR)]):
        assert is_native(skewed, step)
        assert_replays(odd_sizes, step, apply, seed=seed)
        assert_replays(encodings, step, apply, crop=(40, 33), seed=seed)
    assert_replays(skewed, old, apply)
    counts = Counter(tuple(draw["pair"]) for draw in draws_of(skewed, old, epochs=10))
    for pair, changes in enumerate(old.policies):
        for position, (_, probability, _) in enumerate(changes):
            expected = 6000 / 25 * probability
            assert abs(counts[pair, position] - expected) <= 4.5 * expected**0.5


@pytest.mark.parametrize(
    "step, bins",
    [
        (v2.AutoAugment(), 10),
        (v2.RandAugment(magnitude=10), 31),
        (v2.TrivialAugmentWide(), 31),
    ],
)
def test_the_policies_of_v2_solarize_from_its_own_thresholds(skewed, step, bins):
    shares = step._AUGMENTATION_SPACE["Solarize"][0](bins, 0, 0).tolist()
    thresholds, met = {255 * share: share for share in shares}, set()

    def apply(picture, draw):
        name, magnitude = draw["operation"], draw["magnitude"]
        magnitude = thresholds[magnitude] if name == "Solarize" else magnitude
        met.add(name)
        return step._apply_image_or_video_transform(
            picture, name, magnitude, step.interpolation, step._fill
        )

    assert_replays(skewed, step, apply)
    assert "Solarize" in met


def chains_of(draws):
    """The changes of each chain."""
    chains = []
    for draw in draws:
        if "chain" in draw:
            chains.append([])
        elif "operation" in draw:
            chains[-1].append(draw)
    return chains


def unfused_bmm(rows, matrix):
    """Whether a BLAS fuses these sums depends on the processor."""
    return sum(rows[..., at, None] * matrix[:, at] for at in range(3))


def replay_aug_mix(step, picture, draws):
    """Calls torchvision's step with our draws in place of its random numbers."""
    share, is_old = np.float32(draws[0]["share"]), isinstance(step, v1.AugMix)
    space = step._augmentation_space(10, (9, 9)) if is_old else step._AUGMENTATION_SPACE
    integers, coins = [], []
    for chain in chains_of(draws):
        integers += [len(chain)] * (step.chain_depth <= 0)
        for change in chain:
            name, is_negative = change["operation"], change["magnitude"] < 0
            integers.append(list(space).index(name))
            integers += [change["bin"]] * (name not in ("AutoContrast", "Equalize"))
            if space[name][1]:
                (integers if is_old else coins).append(int(is_negative == is_old))
    weights = [
        torch.tensor([it], dtype=torch.float32)
        for it in ([1 - share, share], draws[0]["weights"])
    ]
    with (
        mock.patch.object(type(step), "_sample_dirichlet", side_effect=weights),
        mock.patch("torch.randint", side_effect=map(torch.tensor, integers)),
        mock.patch("torch.rand", side_effect=coins),
        mock.patch.object(torch.Tensor, "bmm", unfused_bmm),
    ):
        return step(picture)


@pytest.mark.parametrize("tv", [v1, v2], ids=["v1", "v2"])
@pytest.mark.parametrize(
    "arguments",
    [
        {},
        {"severity": 10, "fill": COLOUR, "alpha": 0.3},
        {"severity": 10, "mixture_width": 1, "chain_depth": 1, "alpha": 50.0},
        {
            "severity": 8,
            "all_ops": False,
            "interpolation": Mode.NEAREST,
            "fill": [0, 0, 0],
        },
    ],
)
def test_aug_mix_equals_torchvisions(odd_sizes, encodings, tv, arguments):
    step = tv.AugMix(**arguments)
    assert is_native(encodings, step)
    for seed, packed in enumerate([odd_sizes, encodings, encodings]):
        for key, image, draws in samples(packed, [step], seed):
            expected = replay_aug_mix(step, open_rgb(packed.source / key), draws)
            np.testing.assert_array_equal(
                image, channels_first(expected), err_msg=f"{key}: {draws}"
            )


def test_aug_mix_draws_as_torchvision_does(skewed):
    draws = draws_of(skewed, T.AugMix(severity=4, alpha=0.5))
    mixtures = [it for it in draws if "share" in it]
    assert kstest([it["share"] for it in mixtures], "beta", (0.5, 0.5)).pvalue > 1e-3
    assert kstest([it["weights"][2] for it in mixtures], "beta", (0.5, 1)).pvalue > 1e-3
    changes = [it for it in draws if "bin" in it]
    for counts, number in [
        (Counter(map(len, chains_of(draws))), 3),
        (Counter(it["operation"] for it in changes), 13),
        (Counter(it["bin"] for it in changes), 4),
    ]:
        assert len(counts) == number and chisquare(list(counts.values())).pvalue > 1e-3


def policy_of(config):
    return create_transform(
        32, True, auto_augment=config, color_jitter=None
    ).transforms[2]


def timm_change(picture, draw, shift=0.45):
    name = draw["operation"] + "Increasing" * draw["increasing"]
    options = {
        "img_mean": COLOUR,
        "translate_pct": shift,
        "interpolation": Image.Resampling[draw["interpolation"].upper()],
    }
    sign = -1 if draw["negated"] else 1
    with (
        mock.patch.object(timm_augment, "_randomly_negate", lambda it: sign * it),
        mock.patch("random.uniform", lambda *_: draw["radius"]),
    ):
        return timm_augment.AugmentOp(name, 1, draw["magnitude"], options)(picture)


@pytest.mark.parametrize(
    "config",
    [
        "v0",
        "v0r-mstd2",
        "original-mstd0.5",
        "originalr",
        "3a",
        "rand-m6-t3a-mstd3",
        "rand-n3-t3aw",
        "rand-m9-tweights",
    ],
)
def test_timms_policies_give_its_pixels(odd_sizes, encodings, skewed, config):
    policy, names = policy_of(config), set()
    assert is_native(skewed, policy)

    def apply(picture, draw):
        if "operation" not in draw:
            return picture
        names.add(draw["operation"] + "Increasing" * draw["increasing"])
        return timm_change(picture, draw)

    assert_replays(odd_sizes, policy, apply)
    assert_replays(encodings, policy, apply, crop=(40, 33))
    assert_replays(skewed, policy, apply)
    changes = (
        policy.ops
        if config.startswith("rand")
        else [it for pair in policy.policy for it in pair]
    )
    assert (
        names <= {it.name for it in changes}
        and len(names) > len({it.name for it in changes}) * 0.6
    )


def test_weighted_changes_are_drawn_as_timm_draws_them(skewed):
    policy = policy_of("rand-n2-p1-t3aw")
    ours = Counter(it["operation"] for it in draws_of(skewed, policy, epochs=5))
    generator, names = (
        np.random.default_rng(0),
        [it.name.removesuffix("Increasing") for it in policy.ops],
    )
    theirs = Counter(
        it
        for _ in range(30_000)
        for it in generator.choice(names, 2, False, policy.choice_weights)
    )
    assert (
        chisquare([ours[it] for it in names], [theirs[it] / 10 for it in names]).pvalue
        > 1e-3
    )


@pytest.mark.parametrize("config", ["augmix-m5", "augmix-m9-w4-d2-a2", "augmix-m7-b1"])
def test_timms_aug_mix_gives_its_pixels(odd_sizes, encodings, config):
    policy = policy_of(config)
    assert is_native(encodings, policy)
    for packed in (odd_sizes, encodings):
        for key, image, draws in samples(packed, [policy], 0):
            chains = [
                [lambda it, draw=draw: timm_change(it, draw, 0.3) for draw in chain]
                for chain in chains_of(draws)
            ]
            assert len(chains) == policy.width and policy.depth in (-1, len(chains[0]))
            with (
                mock.patch("numpy.random.dirichlet", return_value=draws[0]["weights"]),
                mock.patch("numpy.random.beta", return_value=draws[0]["share"]),
                mock.patch("numpy.random.choice", side_effect=chains),
            ):
                expected = policy(open_rgb(packed.source / key))
            np.testing.assert_array_equal(image, channels_first(expected), err_msg=key)


def clip(size, **options):
    return open_clip.image_transform(size, is_train=False, **options)


@pytest.mark.parametrize(
    "transform",
    [
        create_transform(48, crop_mode="border", interpolation="bicubic"),
        create_transform((3, 40, 56), crop_border_pixels=3),
        clip(50),
        clip((40, 56)),
        clip(49, resize_mode="longest", fill_color=7),
        clip(50, resize_mode="squash", interpolation="bilinear"),
    ],
)
def test_evaluation_transforms_give_the_same_bits(encodings, transform):
    assert is_native(encodings, transform)
    for key, image, _ in samples(encodings, [transform], 0):
        np.testing.assert_array_equal(
            image, transform(open_rgb(encodings.source / key)), strict=True
        )


@pytest.mark.parametrize("mode", ["rkrc", "rkrr"])
def test_timms_other_crops_give_its_pixels(encodings, skewed, mode):
    resize, crop = create_transform(
        48, True, train_crop_mode=mode, scale=(0.7, 3), interpolation="bicubic"
    ).transforms[:2]
    for key, image, (drawn, *offsets) in samples(encodings, [resize, crop], 0):
        with contextlib.ExitStack() as patches:
            patches.enter_context(mock.patch("random.random", return_value=0))
            patches.enter_context(
                mock.patch(
                    "random.uniform",
                    side_effect=[drawn["scale"], np.log(drawn["aspect"])],
                )
            )
            places = [abs(int(it[side])) for it in offsets for side in ("top", "left")]
            patches.enter_context(mock.patch("random.randint", side_effect=places))
            expected = crop(resize(open_rgb(encodings.source / key)))
        np.testing.assert_array_equal(image, channels_first(expected), err_msg=key)
    draws = draws_of(skewed, resize)
    scales = [it["scale"] for it in draws if it["scale"] != 1]
    assert len(scales) / len(draws) == pytest.approx(0.5, abs=0.05)
    assert kstest(scales, "uniform", (0.7, 2.3)).pvalue > 1e-3
    draws = draws_of(skewed, timm_transforms.RandomCropOrPad((23, 20)))
    assert {(it["top"], it["left"]) for it in draws} == {
        (top, left) for top in range(-3, 1) for left in range(5)
    }


@pytest.mark.parametrize("mode", ["const", "rand", "pixel"])
def test_timms_erasing_covers_as_much(skewed, mode):
    erasing = RandomErasing(1, mode=mode, max_count=3, device="cpu")
    steps, shares = [T.Normalize(-100, 1), erasing], []
    assert is_native(skewed, steps)
    for _, image, draws in samples(skewed, steps, 0):
        shares.append((image[0] < 50).mean())
        if len(draws) == 1 and shares[-1] > 0.02:
            assert (len(np.unique(image[0][image[0] < 50])) > 1) == (mode == "pixel")
            assert (len(np.unique(image[image < 50])) > 1) == (mode != "const")
    with mock.patch("timm.data.random_erasing.random", random.Random(0)):
        theirs = [
            (erasing(torch.full((3, 20, 24), 100.0))[0] < 50).float().mean().item()
            for _ in shares
        ]
    assert ks_2samp(np.round(shares, 5), np.round(theirs, 5)).pvalue > 1e-3


@pytest.mark.filterwarnings("ignore:Unused augmentation")
def test_open_clips_training_transform_is_native(skewed):
    options = {
        "color_jitter": (0.3, 0.3, 0.2, 0.1),
        "color_jitter_prob": 0.8,
        "gray_scale_prob": 0.2,
    }
    theirs = open_clip.image_transform(16, is_train=True, aug_cfg=options)
    ours = [
        T.RandomResizedCrop(16, (0.9, 1), interpolation="bicubic"),
        T.RandomApply(T.ColorJitter(0.3, 0.3, 0.2, 0.1), 0.8),
        T.RandomApply(T.Grayscale(3), 0.2),
        T.Normalize(open_clip.OPENAI_DATASET_MEAN, open_clip.OPENAI_DATASET_STD),
    ]
    np.testing.assert_equal(
        *(list(sl.Loader(skewed.dataset, 600, transform=it)) for it in (theirs, ours))
    )


def test_timms_patches_run_in_python_and_equal_its_own(small):
    transform = create_transform(
        32, naflex=True, patchify=True, patch_size=4, max_seq_len=20
    )
    (batch,) = sl.Loader(small.dataset, 6, transform=transform, device="cpu")
    expected = [transform(open_rgb(small.source / key)) for key in batch["key"]]
    torch.testing.assert_close(
        batch["image"], torch.utils.data.default_collate(expected), rtol=0, atol=0
    )


@pytest.mark.parametrize(
    "step, message",
    [
        (T.AutoAugment("imagenet21k"), 'Did you mean "imagenet"'),
        (T.AugMix(severity=11), "severity"),
        (T.AugMix(mixture_width=0), "1 to 32 chains"),
        (T.AugMix(alpha=0), "alpha"),
        (T.AugMix(interpolation="bicubic"), "nearest or bilinear"),
        (T.ResizeKeepRatio(8, longest=2), "longest"),
        (T.RandomErasing(count=(2, 1)), "count"),
        (T.RandomErasing(flat_noise=True), "flat_noise"),
    ],
)
def test_wrong_arguments_are_named(small, step, message):
    with pytest.raises(sl.UsageError, match=message):
        sl.Loader(small.dataset, transform=step)
