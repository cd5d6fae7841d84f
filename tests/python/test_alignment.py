"""Fields that belong together stay together, or the loader says that they would not."""

import warnings

import numpy as np
import pytest
import shardlens as sl
from shardlens import transforms as T

pytestmark = pytest.mark.filterwarnings("error")
FLIP = [T.RandomHorizontalFlip()]
TUPLE_FORM = r'transform=\{\("image", "mask"\): steps\}'


@pytest.fixture(scope="module")
def scenes(tmp_path_factory):
    """Each image's levels are its mask's ids."""
    path, names = tmp_path_factory.mktemp("scenes"), ["image", "other", "mask", "deep"]
    with sl.Writer(path, fields=dict.fromkeys(names, "image")) as writer:
        for n in range(4):
            ids = np.random.default_rng(n).integers(1, 9, (8 + n, 12, 1), np.uint8)
            writer.add(n, image=ids, other=ids, mask=ids, deep=ids.astype(np.uint16))
    return sl.Dataset(path)


def loading(scenes, transform, **options):
    options = {"fields": ["image", "mask"], "masks": ["mask"], **options}
    collate = dict.fromkeys(options["fields"], "list")
    return sl.Loader(scenes, 4, transform=transform, collate=collate, **options)


@pytest.mark.parametrize(
    "transform",
    [
        {"image": FLIP},
        {"mask": FLIP},
        {"image": FLIP, "mask": FLIP},
        {"image": T.RandomCrop(6), "mask": T.RandomCrop(6)},
        {"image": T.RandomApply([T.RandomRotation(10)], 0.02)},
        {"image": T.RandAugment()},
        {
            "image": T.Branch({"plain": [], "turned": T.RandomQuarterTurn()}),
            "mask": FLIP,
        },
    ],
)
def test_random_steps_that_part_a_mask_from_its_image_are_refused(scenes, transform):
    with pytest.raises(sl.UsageError, match=TUPLE_FORM):
        loading(scenes, transform)


def test_a_mask_that_is_not_stated_is_warned_of(scenes, recwarn):
    steps = {("image", "mask"): T.Resize((5, 5))}
    with pytest.warns(UserWarning, match='looks like a mask.*masks="mask"'):
        loading(scenes, steps, masks=None)
    loading(scenes, steps, masks="mask")
    for mode in ("RGB", "L"):
        loading(scenes, steps, masks=None, mode={"mask": mode})
    assert list(recwarn) == []


def test_other_partings_are_warned_of(scenes):
    with pytest.warns(UserWarning, match=TUPLE_FORM):
        loading(scenes, {"image": T.CenterCrop(4)})
    with pytest.warns(UserWarning, match=TUPLE_FORM):
        loading(scenes, {"image": FLIP}, masks=None, mode={"mask": "P"})


@pytest.mark.parametrize(
    ("transform", "more"),
    [
        ({("image", "mask"): FLIP}, []),
        ({("image", "mask"): FLIP, "other": T.RandomCrop(4)}, ["other"]),
        ({"image": T.CenterCrop(4), "mask": T.CenterCrop(4)}, []),
        ({name: T.RandomVerticalFlip(1) for name in ("image", "mask")}, []),
        ({"image": T.RandomSolarize(200)}, []),
    ],
)
def test_steps_that_keep_a_mask_in_line_pass(scenes, transform, more):
    (batch,) = loading(scenes, transform, fields=["image", "mask", *more])
    for image, mask in zip(batch["image"], batch["mask"], strict=True):
        np.testing.assert_array_equal(image[:1], mask)


def test_a_mask_may_keep_its_size_while_its_image_is_resized(scenes):
    (batch,) = loading(scenes, {"image": T.Resize((5, 7))})
    assert (batch["image"][0].shape, batch["mask"][0].shape) == ((3, 5, 7), (1, 8, 12))


@pytest.mark.parametrize("channels_last", [False, True])
@pytest.mark.parametrize(("name", "outside"), [("mask", 255), ("deep", 300)])
def test_collation_pads_a_mask_with_what_lies_outside(
    scenes, name, outside, channels_last
):
    (batch,) = sl.Loader(
        scenes,
        4,
        fields=["image", name],
        masks={name: outside},
        collate={"image": "pad", name: sl.Pad(13, centered=True)},
        channels_last=channels_last,
    )
    is_real = batch[f"{name}_mask"]
    assert set(batch[name][:, 0][~is_real]) == {outside}
    assert batch[name][:, 0][is_real].max() == 8
    assert set(batch["image"][:, 0][~batch["image_mask"]]) == {0}


def bags(path, *shapes, **options):
    """Each row holds its own number, in `features` and in `coords`."""
    with sl.Writer(path, **options) as writer:
        for n, (leading, rows) in enumerate(shapes):
            numbers = np.arange(rows, dtype=np.float32)[:, None]
            features = np.broadcast_to(numbers, (*leading, rows, 4))
            writer.add(n, features=features, coords=numbers.repeat(2, axis=1))
    return sl.Dataset(path)


@pytest.mark.parametrize("storage", [{}, {"compress": "features"}])
def test_a_bag_with_a_leading_axis_gives_rows_once_that_is_said(tmp_path, storage):
    def loader(**options):
        steps = {("features", "coords"): T.SampleRows(8, **options)}
        return sl.Loader(dataset, 2, transform=steps)

    dataset = bags(tmp_path, ([1], 40), ([1], 41), **storage)
    with pytest.raises(sl.UsageError, match=r"SampleRows\(8, squeeze=True\)"):
        loader()
    (batch,) = loader(squeeze=True)
    assert batch["features"].shape == (2, 8, 4)
    assert [len(set(bag[:, 0])) for bag in batch["features"]] == [8, 8]
    np.testing.assert_array_equal(batch["features"][..., :2], batch["coords"])


@pytest.mark.parametrize(("second", "squeeze"), [([3], None), ([1], False)])
def test_a_bag_may_really_have_one_row(tmp_path, second, squeeze):
    dataset = bags(tmp_path, ([1], 5), (second, 5))
    steps = T.SampleRows(2, squeeze=squeeze)
    (batch,) = sl.Loader(dataset, 2, fields="features", transform=steps)
    assert batch["features"].shape == (2, 2, 5, 4)


def test_rows_that_are_drawn_apart_are_warned_of(tmp_path):
    apart = {name: T.SampleRows(3) for name in ("features", "coords")}
    with pytest.warns(UserWarning, match=r'\("features", "coords"\): steps'):
        sl.Loader(bags(tmp_path / "same", ([], 5), ([], 9)), transform=apart)
    with warnings.catch_warnings(record=True) as warned:
        sl.Loader(bags(tmp_path / "other", ([2], 5)), transform=apart)
    assert warned == []
