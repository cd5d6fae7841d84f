from collections import Counter
from itertools import islice

import cv2
import numpy as np
import pytest
import shardlens as sl
import stargan
import torch
from conftest import packed
from pictures import open_rgb, write_picture, write_tree
from PIL import Image
from replay import window
from scipy import stats
from torchvision.transforms import RandomResizedCrop

SIGNIFICANCE = 1e-4
DOMAINS = ["cat", "dog", "wild"]
KEYS = ["cat/0.jpg", "cat/1.png", "cat/more/2.jpg", "dog/0.png", "dog/1.jpg"]
KEYS += ["wild/0.jpg", "wild/1.png"]


def write_domains(root, first_seed=0):
    for seed, key in enumerate(KEYS, first_seed):
        write_picture(root / key, (512, 512), seed)
    return root


@pytest.fixture(scope="module")
def domains(tmp_path_factory):
    return packed(write_domains(tmp_path_factory.mktemp("domains") / "source"))


@pytest.fixture(scope="module")
def streams(tmp_path_factory):
    """One batch of 3,000 from each stream, over domains of 2, 5 and 20 small images."""
    counts = dict(zip(DOMAINS, (2, 5, 20), strict=True))
    keys = [f"{name}/{n}.png" for name in counts for n in range(counts[name])]
    source = write_tree(tmp_path_factory.mktemp("streams") / "source", keys)
    (sources,), (references,) = stargan.train_loaders(
        packed(source).path, size=2, samples=3000, batch_size=3000, record=True
    )
    return sources, references


def training_reference(picture, draws):
    draws, image = iter(draws), np.asarray(picture)
    if next(draws)["applied"]:
        image = cv2.resize(np.asarray(window(picture, next(draws))), (256, 256))
    image = cv2.resize(image, (256, 256))
    return image[:, ::-1] if next(draws)["flip"] else image


def assert_within_one_level(found, expected):
    assert (found.dtype, found.shape) == (np.float32, (3, 256, 256))
    scaled = found.transpose(1, 2, 0) * 127.5 + 127.5
    np.testing.assert_allclose(scaled, scaled.round(), rtol=0, atol=1e-4)
    assert np.abs(scaled.round() - expected).max() <= 1


@pytest.mark.parametrize("options", [{}, {"crop_p": 0.0}], ids=str)
def test_endless_training_batches_match_opencv_given_their_draws(domains, options):
    def check(image, label, key, draws):
        assert DOMAINS[label] == key.partition("/")[0]
        expected = training_reference(open_rgb(domains.source / key), draws["image"])
        assert_within_one_level(image, expected)

    loaders = stargan.train_loaders(domains.path, batch_size=4, record=True, **options)
    steps = list(islice(zip(*loaders, strict=True), 3))
    assert len(steps) == 3
    parts = ("image", "label", "key", "draws")
    for sources, references in steps:
        for row in range(4):
            check(*(sources[part][row] for part in parts))
            for member in range(2):
                check(*(references[part][row][member] for part in parts))


def test_the_streams_are_balanced_and_independent(streams):
    sources, references = streams
    counts = np.bincount(3 * sources["label"] + references["label"][:, 0], minlength=9)
    assert stats.chisquare(counts).pvalue > SIGNIFICANCE


def test_references_are_two_images_of_one_domain_paired_afresh(streams):
    _, references = streams
    assert (references["label"][:, 0] == references["label"][:, 1]).all()
    pairs = Counter(tuple(pair) for pair in references["key"] if "dog/" in pair[0])
    assert len(pairs) == 5 * 4
    assert all(first != second for first, second in pairs)
    assert stats.chisquare(list(pairs.values())).pvalue > SIGNIFICANCE


@pytest.mark.parametrize(("name", "at", "p"), [("applied", 0, 0.9), ("flip", -1, 0.5)])
def test_each_image_of_a_step_has_draws_of_its_own(streams, name, at, p):
    sources, references = streams
    steps = zip(sources["draws"], references["draws"], strict=True)
    drawn = [[row["image"][at][name] for row in (one, *pair)] for one, pair in steps]
    counts = np.bincount(np.dot(drawn, [4, 2, 1]), minlength=8)
    expected = np.einsum("i,j,k->ijk", *[[1 - p, p]] * 3).ravel() * len(drawn)
    assert stats.chisquare(counts, expected).pvalue > SIGNIFICANCE


def test_crops_are_drawn_like_torchvision(domains):
    sources, _ = stargan.train_loaders(
        domains.path, size=1, crop_p=1.0, samples=400, record=True
    )
    draws = [row["image"][1] for batch in sources for row in batch["draws"]]
    found = [[draw[n] for n in ("top", "left", "height", "width")] for draw in draws]
    torch.manual_seed(0)
    arguments = Image.new("RGB", (512, 512)), (0.8, 1.0), (0.9, 1.1)
    expected = [RandomResizedCrop.get_params(*arguments) for _ in draws]
    for ours, theirs in zip(np.transpose(found), np.transpose(expected), strict=True):
        assert stats.ks_2samp(ours, theirs, method="asymp").pvalue > SIGNIFICANCE


def assert_bicubic_in_order(loader, source, keys):
    (batch,) = loader
    assert batch["key"] == keys
    for image, key in zip(batch["image"], keys, strict=True):
        picture = np.asarray(open_rgb(source / key))
        expected = cv2.resize(picture, (256, 256), interpolation=cv2.INTER_CUBIC)
        assert_within_one_level(image, expected)


def test_evaluation_takes_the_first_of_src_and_of_ref(tmp_path):
    write_domains(tmp_path / "source/src")
    write_domains(tmp_path / "source/ref", first_seed=len(KEYS))
    held_out = packed(tmp_path / "source", pattern="{split}/{label}/**/*")
    loaders = stargan.evaluation_loaders(held_out.path, 4)
    for split, loader in zip(("src", "ref"), loaders, strict=True):
        keys = [f"{split}/{key}" for key in KEYS[:4]]
        assert_bicubic_in_order(loader, held_out.source, keys)


@pytest.mark.parametrize("count", [2, 100])
def test_evaluation_without_splits_takes_the_first_of_the_one_folder(domains, count):
    for loader in stargan.evaluation_loaders(domains.path, count):
        assert_bicubic_in_order(loader, domains.source, KEYS[:count])


def test_evaluation_names_the_split_that_is_missing(tmp_path):
    source = write_tree(tmp_path / "source", ["src/cat/0.png", "src/dog/0.png"])
    held_out = packed(source, pattern="{split}/{label}/**/*")
    with pytest.raises(sl.UsageError, match="ref"):
        stargan.evaluation_loaders(held_out.path, 1)
