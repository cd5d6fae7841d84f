"""The ways to join samples whose shapes vary."""

from itertools import pairwise

import numpy as np
import pytest
import shardlens as sl
from feature_trees import as_grid, assert_same, noise, one_batch, written
from shardlens import transforms as T

SAMPLES = [
    {
        "bag": noise((rows, 6), rows),
        "grid": noise((3, side * side), side),
        "image": np.full((side, rows, 3), [1, side, rows], "uint8"),
    }
    for rows, side in [(3, 4), (7, 1), (2, 5)]
]
DELIVERED = {
    "bag": [sample["bag"] for sample in SAMPLES],
    "grid": [as_grid(sample["grid"]) for sample in SAMPLES],
    "image": [sample["image"].transpose(2, 0, 1) for sample in SAMPLES],
}


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    path = tmp_path_factory.mktemp("collate") / "out"
    return written(path, SAMPLES, fields={"image": "image"})


def collated(dataset, field, way, **options):
    steps = {"grid": [T.Grid()]} if field == "grid" else None
    options |= {"fields": [field], "transform": steps, "collate": {field: way}}
    return one_batch(dataset, **options)


def padded(array, size, centered):
    spare = np.subtract(size, array.shape)
    before = spare // 2 if centered else 0 * spare
    return np.pad(array, list(zip(before, spare - before, strict=True)))


def test_varying_shapes_need_a_collation_and_the_error_says_so(dataset):
    with pytest.raises(sl.Error, match="collate"):
        sl.Loader(dataset, 3, fields=["bag"])


@pytest.mark.parametrize("field", DELIVERED)
def test_a_list_holds_views_of_one_buffer(dataset, field):
    items = collated(dataset, field, "list")[field]
    for actual, expected in zip(items, DELIVERED[field], strict=True):
        assert_same(actual, expected)
    assert all(a.ctypes.data + a.nbytes == b.ctypes.data for a, b in pairwise(items))


@pytest.mark.parametrize("centered", [False, True])
@pytest.mark.parametrize(
    ("field", "size", "shape"),
    [
        ("bag", None, (7, 6)),
        ("bag", 10, (10, 6)),
        ("grid", None, (3, 5, 5)),
        ("grid", 8, (3, 8, 8)),
        ("image", None, (3, 5, 7)),
        ("image", (6, 9), (3, 6, 9)),
    ],
)
def test_pad_fills_with_zeros_and_masks_them(dataset, field, size, shape, centered):
    batch = collated(dataset, field, sl.Pad(size=size, centered=centered))
    arrays = DELIVERED[field]
    assert_same(batch[field], np.stack([padded(a, shape, centered) for a in arrays]))
    real = np.stack([padded(np.ones(a.shape, bool), shape, centered) for a in arrays])
    assert_same(batch[f"{field}_mask"], real.any(axis=2 if field == "bag" else 1))


def test_padding_is_zero_in_a_buffer_that_is_used_again(dataset):
    options = {"fields": ["bag"], "collate": {"bag": "pad"}, "shuffle": True}
    loader = sl.Loader(dataset, 3, **options)
    for _ in range(20):
        (batch,) = loader
        assert not batch["bag"][~batch["bag_mask"]].any()


def test_a_fixed_size_that_is_too_small_is_refused_at_once(dataset):
    with pytest.raises(sl.UsageError, match="bag"):
        sl.Loader(dataset, fields=["bag"], collate={"bag": sl.Pad(size=6)})


def test_concat_joins_rows_and_gives_their_offsets(dataset):
    batch = collated(dataset, "bag", "concat")
    assert_same(batch["bag"], np.concatenate(DELIVERED["bag"]))
    assert_same(batch["bag_offsets"], np.array([0, 3, 10, 12], "int64"))


@pytest.mark.parametrize(("way", "extra"), [("pad", "mask"), ("concat", "offsets")])
def test_tensors_equal_arrays(dataset, way, extra):
    arrays = collated(dataset, "bag", way)
    tensors = collated(dataset, "bag", way, device="cpu")
    for name in ("bag", f"bag_{extra}"):
        assert_same(tensors[name].numpy(), arrays[name])
