from collections import Counter
from itertools import islice

import numpy as np
import pytest
import shardlens as sl
from conftest import packed
from pictures import open_rgb, write_picture
from PIL import Image
from replay import window
from scipy import stats
from torchvision.transforms import InterpolationMode
from torchvision.transforms import functional as F

import patches

SIGNIFICANCE = 1e-4
SMALL = {"size": 24, "patch": 32, "lowest": 40, "highest": 100}


def pack_sizes(root, sizes):
    for seed, size in enumerate(sizes):
        write_picture(root / f"source/all/{seed}.png", size, seed)
    return packed(root / "source")


@pytest.fixture(scope="module")
def squares(tmp_path_factory):
    """Sides below the lowest resolution, within the range and above the highest."""
    sizes = [(side, side) for side in (35, 64, 77, 100, 211)]
    return pack_sizes(tmp_path_factory.mktemp("squares"), sizes)


@pytest.fixture(scope="module")
def oblongs(tmp_path_factory):
    return pack_sizes(tmp_path_factory.mktemp("oblongs"), [(90, 90), (150, 97)])


def scaled(picture):
    return F.normalize(F.to_tensor(picture), 0.5, 0.5).numpy()


def lanczos(picture, side):
    return picture.resize((side, side), Image.Resampling.LANCZOS)


def shared_reference(picture, draws, resize=None, crop=None, flip=False, **_):
    if resize:
        picture = F.resize(picture, resize, InterpolationMode.LANCZOS)
    if crop:
        picture = window(picture, next(draws))
    return F.hflip(picture) if flip and next(draws)["flip"] else picture


def resolution_of(draws, side, patch, lowest, highest, **_):
    if lowest is None:
        return side
    choice = next(draws)["choice"]
    if choice < 2:
        return (patch, min(side, highest))[choice]
    resolution = next(draws)["size"]
    assert lowest <= resolution <= max(lowest, min(side, highest))
    return resolution


def assert_equals_pillow(batch, source, options):
    for row, key in enumerate(batch["key"]):
        # Replaying `inp` from the draws of `gt` shows that the two share them.
        draws = iter(batch["draws"][row]["gt"])
        picture = shared_reference(open_rgb(source / key), draws, **options)
        expected = scaled(lanczos(picture, options["size"]))
        np.testing.assert_array_equal(batch["inp"][row], expected, key, strict=True)

        resolution = resolution_of(draws, picture.width, **options)
        (cut,) = draws
        gt, patch = batch["gt"][row], options["patch"]
        assert gt.shape == (7, patch, patch)
        expected = scaled(window(lanczos(picture, resolution), cut))
        np.testing.assert_array_equal(gt[:3], expected, key, strict=True)

        rows, columns = np.indices((patch, patch)) + 0.5
        ones = np.ones_like(rows)
        places = np.stack([cut["top"] + rows, cut["left"] + columns, ones, ones])
        expected = (places / resolution).astype(np.float32)
        np.testing.assert_array_equal(gt[3:], expected, key, strict=True)


def recorded(packed, samples, **options):
    sampler = sl.Shuffle(num_samples=samples)
    (batch,) = patches.patch_loader(
        packed.path, batch_size=samples, sampler=sampler, record=True, **options
    )
    return batch


def test_the_defaults_equal_pillow_at_full_size(tmp_path):
    large = pack_sizes(tmp_path, [(1024, 1024)])
    defaults = {"size": 256, "patch": 256, "lowest": 256, "highest": 1024}
    assert_equals_pillow(recorded(large, 3), large.source, defaults)


@pytest.mark.parametrize(
    "options",
    [
        {"p_whole": 0.3, "p_max": 0.5},
        {"lowest": None},
        {"lowest": 60, "highest": 50, "p_max": 0.5},
        {"flip": True},
    ],
    ids=str,
)
def test_both_outputs_equal_pillow_given_their_draws(squares, options):
    options = SMALL | options
    assert_equals_pillow(recorded(squares, 40, **options), squares.source, options)


@pytest.mark.parametrize("lowest", [40, None])
def test_the_shared_resize_crop_and_flip_stay_out_of_the_coordinates(oblongs, lowest):
    options = SMALL | {"resize": 80, "crop": 70, "flip": True, "lowest": lowest}
    assert_equals_pillow(recorded(oblongs, 20, **options), oblongs.source, options)


@pytest.mark.parametrize(("side", "highest"), [(12, 20), (20, 12)])
def test_resolutions_and_offsets_follow_the_recipe(tmp_path, side, highest):
    options = {"size": 1, "patch": 4, "lowest": 7, "p_whole": 0.2, "p_max": 0.25}
    one = pack_sizes(tmp_path, [(side, side)])
    corners = recorded(one, 4000, highest=highest, **options)["gt"][:, 3:6, 0, 0]
    resolutions = np.rint(1 / corners[:, 2]).astype(int)

    chances = {4: 0.2, 7: 0.1, 8: 0.1, 9: 0.1, 10: 0.1, 11: 0.1, 12: 0.1 + 0.2}
    counts = Counter(resolutions)
    assert set(counts) == set(chances)
    found, expected = [counts[r] for r in chances], [4000 * p for p in chances.values()]
    assert stats.chisquare(found, expected).pvalue > SIGNIFICANCE

    offsets = (12 * corners[resolutions == 12, :2]).astype(int)
    counts = np.bincount(9 * offsets[:, 0] + offsets[:, 1])
    assert len(counts) == 9 * 9
    assert stats.chisquare(counts).pvalue > SIGNIFICANCE


def test_captions_and_labels_pass_through_an_endless_stream_without_gt(tmp_path):
    fields = {"image": "image", "caption": "text"}
    with sl.Writer(tmp_path / "packed", fields=fields) as writer:
        for level, name in enumerate(["cat", "dog"]):
            image = np.full((8, 8, 3), 255 * level, np.uint8)
            writer.add(name, image=image, caption=name, label=name)
    loader = patches.patch_loader(tmp_path / "packed", size=4, patch=None, endless=True)
    batches = list(islice(loader, 3))
    assert len(batches) == 3
    for batch in batches:
        assert "gt" not in batch
        assert batch["caption"] == [["cat", "dog"][label] for label in batch["label"]]
        assert (batch["inp"].T == 2 * batch["label"] - 1).all()


def test_an_image_that_is_not_square_is_refused_when_the_loader_is_made(oblongs):
    with pytest.raises(sl.UsageError, match="square"):
        patches.patch_loader(oblongs.path, **SMALL)


@pytest.mark.parametrize(
    "options",
    [
        pytest.param({"lowest": 31}, id="the lowest"),
        pytest.param({"highest": 31, "p_max": 0.001}, id="the highest"),
        pytest.param({"patch": 36, "p_max": 0.001}, id="the highest, capped"),
        pytest.param({"patch": 36, "lowest": None}, id="the image's own"),
    ],
)
def test_a_resolution_below_the_patch_is_refused_when_the_loader_is_made(
    squares, options
):
    with pytest.raises(sl.UsageError, match="RandomCrop"):
        patches.patch_loader(squares.path, **SMALL | options)


def test_a_small_image_is_taken_when_it_is_always_enlarged(squares):
    options = SMALL | {"patch": 36}
    assert_equals_pillow(recorded(squares, 5, **options), squares.source, options)
