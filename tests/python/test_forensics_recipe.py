import io
from collections import Counter

import forensics
import numpy as np
import pytest
import shardlens as sl
from conftest import Packed
from pictures import open_rgb, write_picture
from PIL import Image
from replay import window
from scipy import ndimage, stats
from torchvision.transforms import InterpolationMode
from torchvision.transforms import functional as F

SIGNIFICANCE = 1e-4
MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)

# Key: width and height.
FRAMES = {
    "train/gan/0_real/clip/0.png": (531, 467),
    "train/gan/0_real/clip/1.png": (531, 467),
    "train/gan/0_real/still.png": (448, 448),
    "train/gan/1_fake/clip/0.png": (640, 480),
    "train/diffusion/0_real/clip/0.png": (449, 515),
    "train/swap/0_real/still.png": (470, 455),
    # The centre's offsets end in a half, below an even number and below an odd one.
    "val/gan/0_real/clip/0.png": (451, 453),
    "val/gan/1_fake/narrow.png": (301, 460),
    "val/gan/1_fake/small.png": (90, 71),
}


@pytest.fixture(scope="module")
def videos(tmp_path_factory):
    root = tmp_path_factory.mktemp("videos")
    for seed, (key, size) in enumerate(FRAMES.items()):
        write_picture(root / "source" / key, size, seed)
        # Where a frame is flat, the order of a blur's sums decides the level.
        frame = open_rgb(root / "source" / key)
        frame.paste((255, 17 * seed, 101), (0, 0, size[0] // 2, size[1] // 2))
        frame.save(root / "source" / key, compress_level=0)
    forensics.pack(root / "source", root / "packed")
    return Packed(root / "source", root / "packed")


@pytest.fixture(scope="module")
def train(videos):
    return forensics.frames(videos.path, "train")


def blur(frame, sigma):
    channels = [np.asarray(channel) for channel in frame.split()]
    blurred = [ndimage.gaussian_filter(channel, sigma) for channel in channels]
    return Image.fromarray(np.dstack(blurred))


def compress(frame, quality):
    file = io.BytesIO()
    frame.save(file, "JPEG", quality=quality)
    return open_rgb(file)


def resized(frame, draws, resize):
    if resize is None:
        return frame
    return F.resize(frame, resize, InterpolationMode(next(draws)["interpolation"]))


def as_floats(frame, normalize):
    floats = F.to_tensor(frame)
    return (F.normalize(floats, MEAN, STD) if normalize else floats).numpy()


def training_reference(frame, draws, resize=None, flip=True, normalize=True, **_):
    frame = resized(frame, draws, resize)
    if next(draws)["applied"]:
        frame = blur(frame, next(draws)["sigma"])
    if next(draws)["applied"]:
        frame = compress(frame, next(draws)["quality"])
    frame = window(frame, next(draws))
    if flip and next(draws)["flip"]:
        frame = F.hflip(frame)
    return as_floats(frame, normalize)


def validation_reference(frame, draws, resize=None, crop=448, normalize=True):
    frame = resized(frame, draws, resize)
    return as_floats(F.center_crop(frame, crop) if crop else frame, normalize)


def assert_equals(reference, batch, source, options):
    for row, key in enumerate(batch["key"]):
        recorded = batch["draws"][row].get("image", [])
        draws = iter(recorded)
        expected = reference(open_rgb(source / key), draws, **options)
        assert list(draws) == []
        np.testing.assert_array_equal(
            batch["image"][row], expected, f"{key}: {recorded}", strict=True
        )


def draws_of(train, **options):
    """A list of draws for each of 1,000 samples."""
    sampler = sl.Shuffle(num_samples=1000)
    loader = forensics.train_loader(
        train, crop=2, sampler=sampler, record=True, **options
    )
    return [row["image"] for batch in loader for row in batch["draws"]]


def values(samples, name):
    return [draw[name] for draws in samples for draw in draws if name in draw]


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"blur_p": 1, "jpeg_p": 1, "sigma": 1.7, "qualities": [35, 95]},
        {"flip": False, "normalize": False, "balanced": True},
        {"resize": 200, "crop": 96, "blur_p": 0.8, "jpeg_p": 0.8},
    ],
    ids=str,
)
def test_training_batches_equal_scipy_and_pillow_given_their_draws(
    videos, train, options
):
    loader = forensics.train_loader(train, record=True, **options)
    for _ in range(2):
        (batch,) = loader
        side = options.get("crop", 448)
        assert batch["image"].shape == (6, 3, side, side)
        assert_equals(training_reference, batch, videos.source, options)


@pytest.mark.parametrize(
    "options", [{}, {"normalize": False}, {"crop": None}, {"resize": 256}], ids=str
)
def test_validation_batches_equal_torchvision_in_order(videos, options):
    dataset = forensics.frames(videos.path, "val")
    (batch,) = forensics.validation_loader(dataset, record=True, **options)
    assert batch["key"] == [key for key in FRAMES if key.startswith("val/")]
    assert_equals(validation_reference, batch, videos.source, options)


def test_blur_and_compression_are_independent_and_uniform_in_their_ranges(train):
    samples = draws_of(train, blur_p=0.6, jpeg_p=0.7, quality=(30, 39))
    blurred, compressed = np.reshape(values(samples, "applied"), (-1, 2)).T
    counts = np.bincount(2 * blurred + compressed, minlength=4)
    expected = len(samples) * np.outer([0.4, 0.6], [0.3, 0.7]).ravel()
    assert stats.chisquare(counts, expected).pvalue > SIGNIFICANCE
    sigmas = values(samples, "sigma")
    assert stats.kstest(sigmas, stats.uniform(0, 3).cdf).pvalue > SIGNIFICANCE
    qualities = Counter(values(samples, "quality"))
    assert sorted(qualities) == list(range(30, 40))
    assert stats.chisquare(list(qualities.values())).pvalue > SIGNIFICANCE


def test_listed_qualities_and_filters_are_equally_likely_and_sigma_can_be_fixed(train):
    samples = draws_of(train, resize=400, sigma=0.5, qualities=[40, 75, 90])
    assert set(values(samples, "sigma")) == {0.5}
    filters = {"bilinear", "bicubic", "lanczos", "nearest"}
    for name, listed in {"quality": {40, 75, 90}, "interpolation": filters}.items():
        counts = Counter(values(samples, name))
        assert set(counts) == listed
        assert stats.chisquare(list(counts.values())).pvalue > SIGNIFICANCE


def test_balanced_epochs_keep_their_length_and_draw_both_classes_equally(train):
    loader = forensics.train_loader(train, balanced=True, crop=2, jpeg_p=0)
    labels = np.array([batch["label"] for _ in range(50) for batch in loader])
    assert labels.shape == (50, len(train))
    assert stats.binomtest(labels.sum(), labels.size).pvalue > SIGNIFICANCE


def test_chosen_sources_are_read_as_one_with_a_group_for_each_video(videos):
    dataset = forensics.frames(videos.path, "train", ["gan", "diffusion"])
    (batch,) = forensics.validation_loader(dataset, crop=2)
    assert sorted(batch["key"]) == sorted(list(FRAMES)[:5])
    groups = list(dataset.counts("group"))
    for row, key in enumerate(batch["key"]):
        video = key.rpartition("/")[0] if "/clip/" in key else key.removesuffix(".png")
        assert groups[batch["group"][row]] == video
        assert batch["label"][row] == ("1_fake" in key)


def test_listing_keys_reads_no_pixels(tmp_path):
    key = "val/gan/0_real/still.png"
    write_picture(tmp_path / "source" / key, (200, 200))
    packed = Packed(tmp_path / "source", tmp_path / "packed")
    forensics.pack(packed.source, packed.path)
    (shard,) = packed.path.glob("*.shard")
    packed.flip_byte(shard, shard.stat().st_size // 2)

    dataset = forensics.frames(packed.path, "val")
    assert dataset.keys() == [key]
    with pytest.raises(sl.DamagedError):
        list(forensics.validation_loader(dataset))


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"crop": 449}, "RandomCrop"),
        ({"resize": 300}, "RandomCrop"),
        ({"sigma": (-1, 3)}, "GaussianBlur"),
        ({"quality": (30, 101)}, "JPEG"),
        ({"jpeg_p": 1.5}, "RandomApply"),
    ],
    ids=str,
)
def test_wrong_options_are_refused_when_the_loader_is_made(train, options, named):
    with pytest.raises(sl.UsageError, match=named):
        forensics.train_loader(train, **options)
