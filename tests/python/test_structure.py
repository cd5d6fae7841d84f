"""Choices, branches, masks and coordinates."""

import numpy as np
import pytest
import shardlens as sl
from pictures import channels_first, open_rgb
from PIL import Image
from replay import replay, step, window
from shardlens import transforms as T
from torchvision.transforms import InterpolationMode
from torchvision.transforms import functional as F


def samples(loader):
    for batch in loader:
        for row in range(len(batch["key"])):
            yield {name: part[row] for name, part in batch.items()}


def recorded(packed, transform, **options):
    dataset = packed.dataset
    return samples(sl.Loader(dataset, 16, transform=transform, record=True, **options))


def test_choices_follow_their_weights_and_run_what_they_chose(skewed):
    flips = [T.RandomHorizontalFlip(1), [T.RandomVerticalFlip(1)], [], T.CenterCrop(1)]
    transform = T.RandomApply(T.RandomChoice(flips, p=[6, 3, 1, 0]), p=0.8)
    counts = np.zeros(4)
    for sample in recorded(skewed, transform):
        applied, *rest = sample["draws"]["image"]
        choice = rest[0]["choice"] if applied["applied"] else 3
        counts[choice] += 1
        pixels = channels_first(open_rgb(skewed.source / sample["key"]))
        expected = [pixels[:, :, ::-1], pixels[:, ::-1], pixels, pixels][choice]
        np.testing.assert_array_equal(sample["image"], expected)
    expected = 600 * np.array([0.48, 0.24, 0.08, 0.2])
    assert (abs(counts - expected) < 4 * np.sqrt(expected)).all()


def test_a_choice_does_not_move_the_draws_after_it(skewed):
    def crops(p):
        transform = [T.RandomApply([T.RandomHorizontalFlip()], p), T.RandomCrop(8)]
        return [s["draws"]["image"][-1] for s in recorded(skewed, transform)]

    assert crops(0) == crops(1)


def test_each_branch_equals_its_own_pipeline(encodings):
    shared = [step("Resize", size=[60, 70]), step("RandomHorizontalFlip")]
    after = [step("RandomVerticalFlip")]
    branches = {
        "one": [step("RandomResizedCrop", size=16)],
        "two": [step("RandomResizedCrop", size=16)],
        "small": [step("RandomCrop", size=5)],
    }

    def build(steps):
        return [getattr(T, name)(**arguments) for name, arguments in steps]

    branch = T.Branch({name: build(steps) for name, steps in branches.items()})
    for sample in recorded(encodings, [build(shared), branch, build(after)]):
        picture, draws = open_rgb(encodings.source / sample["key"]), sample["draws"]
        assert "image" not in sample
        assert draws["one"][0] == draws["two"][0]
        assert draws["one"][1] != draws["two"][1]
        for name, steps in branches.items():
            expected = replay(picture, shared + steps + after, draws[name])
            np.testing.assert_array_equal(sample[name], expected, strict=True)


def test_branches_nest_and_have_their_own_type_and_collation(small):
    inner = T.Branch({"a": T.RandomCrop(4), "b": [T.RandomCrop(6), T.ToTensor()]})
    transform = T.Branch({"whole": [], "parts": inner})
    batch = next(
        iter(
            sl.Loader(small.dataset, 2, transform=transform, collate={"whole": "list"})
        )
    )
    assert isinstance(batch["whole"], list)
    assert (batch["parts_a"].shape, batch["parts_a"].dtype) == ((2, 3, 4, 4), np.uint8)
    assert (batch["parts_b"].shape, batch["parts_b"].dtype) == (
        (2, 3, 6, 6),
        np.float32,
    )


def test_leaving_a_branch_out_does_not_change_the_others(small):
    def first(branches):
        return next(iter(sl.Loader(small.dataset, 6, transform=T.Branch(branches))))[
            "b"
        ]

    crop = T.RandomCrop(8)
    np.testing.assert_array_equal(first({"a": crop, "b": crop}), first({"b": crop}))


@pytest.fixture
def segmented(tmp_path):
    random = np.random.default_rng(0)
    for number in range(12):
        folder, shape = tmp_path / "source", (70 + number, 90)
        folder.mkdir(exist_ok=True)
        image = random.integers(0, 256, (*shape, 3), np.uint8)
        mask = random.choice(np.array([0, 3, 200], np.uint8), shape)
        Image.fromarray(image).save(folder / f"{number}_image.png")
        Image.fromarray(mask).save(folder / f"{number}_seg.png")
    sl.pack(folder, tmp_path / "packed", pattern="{id:int}_{field}.png")
    return folder, sl.Dataset(tmp_path / "packed")


def test_a_mask_shares_the_geometry_by_nearest_neighbour(segmented):
    folder, dataset = segmented
    steps = [
        T.RandomResizedCrop(40, interpolation="bicubic"),
        T.RandomHorizontalFlip(),
        T.RandomCrop(44, padding=6, fill=(9, 8, 7)),
        T.RandomErasing(1.0),
        T.Normalize(0.5, 0.5),
    ]
    transform = {("image", "seg"): steps}
    loader = sl.Loader(dataset, 5, transform=transform, masks={"seg": 255}, record=True)
    for sample in samples(loader):
        assert sample["draws"]["seg"] == sample["draws"]["image"]
        resized, flip, cropped, _ = sample["draws"]["seg"]
        mask = window(Image.open(folder / f"{sample['id']}_seg.png"), resized)
        mask = F.resize(mask, [40, 40], InterpolationMode.NEAREST)
        mask = window(F.pad(F.hflip(mask) if flip["flip"] else mask, 6, 255), cropped)
        np.testing.assert_array_equal(
            sample["seg"], np.asarray(mask)[None], strict=True
        )
        assert sample["image"].dtype == np.float32


def masks(folder, pictures, **options):
    for number, pixels in enumerate(pictures):
        Image.fromarray(pixels).save(folder / f"{number}_seg.png")
    sl.pack(folder, folder / "packed", pattern="{id:int}_{field}.png")
    return sl.Dataset(folder / "packed", **options)


@pytest.mark.parametrize("outside", [255, 1000])
def test_a_mask_of_sixteen_bits_is_padded_and_rotated_with_its_ids(tmp_path, outside):
    ids = np.random.default_rng(0).integers(0, 2**16, (20, 30), np.uint16)
    steps = [T.Pad(2), T.RandomRotation((30, 30))]
    loader = sl.Loader(masks(tmp_path, [ids]), transform=steps, masks={"seg": outside})
    padded = Image.fromarray(np.pad(ids, 2, constant_values=outside).astype(np.int32))
    expected = padded.rotate(30, fillcolor=outside)
    np.testing.assert_array_equal(next(iter(loader))["seg"][0, 0], expected)


def test_a_mask_with_alpha_is_rotated_plane_by_plane(tmp_path):
    pixels = np.random.default_rng(0).integers(0, 256, (20, 30, 4), np.uint8)
    dataset = masks(tmp_path, [pixels], mode="RGBA")
    loader = sl.Loader(dataset, transform=T.RandomRotation((30, 30)), masks={"seg": 9})
    expected = Image.fromarray(pixels).rotate(30, fillcolor=(9,) * 4)
    np.testing.assert_array_equal(
        next(iter(loader))["seg"][0], np.moveaxis(np.asarray(expected), 2, 0)
    )


@pytest.mark.parametrize(
    ("dtypes", "outside", "cause"),
    [(["u1", "u2"], 0, "8 bits and some 16"), (["u1"], 256, "up to 255")],
)
def test_ids_that_a_mask_cannot_keep_are_refused(tmp_path, dtypes, outside, cause):
    dataset = masks(tmp_path, [np.ones((4, 4), dtype) for dtype in dtypes])
    with pytest.raises(sl.UsageError, match=cause):
        sl.Loader(dataset, masks={"seg": outside})


def test_tens_of_thousands_of_operations_do_not_overflow_the_stack(tmp_path):
    dataset = masks(tmp_path, [np.zeros((2, 2), np.uint8)])
    loader = sl.Loader(dataset, transform=[T.RandAugment(100)] * 500)
    assert next(iter(loader))["seg"].shape == (1, 3, 2, 2)


def test_a_resize_that_would_pass_through_a_huge_image_is_refused(small):
    resize = T.Resize((1, 2**27), horizontal_first=True)
    with pytest.raises(sl.UsageError, match="drop horizontal_first"):
        next(iter(sl.Loader(small.dataset, transform=resize)))


def test_a_mask_of_another_size_is_an_error_that_names_the_sample(tmp_path):
    Image.new("RGB", (20, 20)).save(tmp_path / "7_image.png")
    Image.new("L", (20, 21)).save(tmp_path / "7_seg.png")
    sl.pack(tmp_path, tmp_path / "packed", pattern="{id:int}_{field}.png")
    transform = {("image", "seg"): T.RandomCrop(8)}
    loader = sl.Loader(
        sl.Dataset(tmp_path / "packed"), transform=transform, masks="seg"
    )
    with pytest.raises(sl.DataError, match="7.*cannot share their geometry"):
        list(loader)


@pytest.mark.parametrize("channels_last", [False, True])
def test_coordinates_count_from_where_the_branch_began(small, channels_last):
    patch = [
        T.Resize([50, 80]),
        T.RandomCrop(16),
        T.RandomHorizontalFlip(),
        T.ToTensor(),
    ]
    branch = T.Branch({"patch": [*patch, T.AppendCoordinates()]})
    transform = [T.RandomCrop(12), T.RandomVerticalFlip(), branch]
    plain = recorded(small, [*transform[:2], T.Branch({"patch": patch})])
    with_them = recorded(small, transform, channels_last=channels_last)
    for sample, without in zip(with_them, plain, strict=True):
        *_, crop, flip = sample["draws"]["patch"]
        rows = (crop["top"] + np.arange(16) + 0.5) / 50
        columns = (crop["left"] + np.arange(16) + 0.5) / 80
        columns = columns[::-1] if flip["flip"] else columns
        expected = np.broadcast_arrays(rows[:, None], columns, 1 / 50, 1 / 80)
        np.testing.assert_array_equal(sample["patch"][:3], without["patch"])
        np.testing.assert_allclose(sample["patch"][3:], expected, rtol=2**-23)


def test_explain_gives_the_share_of_tiles_that_a_crop_touches(tmp_path, capsys):
    (tmp_path / "source").mkdir()
    Image.new("RGB", (640, 384)).save(tmp_path / "source/frame.png")
    sl.pack(tmp_path / "source", tmp_path / "packed")
    loader = sl.Loader(sl.Dataset(tmp_path / "packed"), transform=T.CenterCrop(100))
    assert loader.explain() == {"image": 1 / 15}
    printed = capsys.readouterr().out
    assert "128 x 128 of 384 x 640" in printed
    assert "7% of the stored pixels" in printed
    assert loader.state_dict()["position"] == loader.epoch == 0


@pytest.mark.parametrize(
    ("transform", "cause"),
    [
        (T.RandomApply([], 1.5), "p must be between 0 and 1"),
        (T.RandomChoice([]), "at least one step"),
        (T.RandomChoice([[], []], p=[1]), "must hold 2 weights"),
        (T.RandomChoice([[], []], p=[0, 0]), "not all zero"),
        (T.RandomApply([T.CenterCrop(4)]), "does not stack"),
        (T.RandomApply([T.RandomCrop(999)], 1e-9), "needs an image at least"),
        (T.RandomApply([T.ToTensor()]), "cannot be inside"),
        (T.RandomApply(["flip"]), "is not a step"),
        (T.Branch({}), "at least one output"),
        (T.Branch({"label": []}), "already in use"),
        (T.Branch({"a": T.RandomCrop(999)}), 'branch "a".*needs an image'),
        (T.Branch({"a_b": [], "a": T.Branch({"b": []})}), "one name"),
        (T.AppendCoordinates(), "after Normalize"),
        ([T.CenterCrop([4, 5]), T.CheckSize(square=True)], "cat/0.jpg.*square"),
        (T.CheckSize(min_size=999), "at least 999"),
    ],
)
def test_wrong_structure_is_refused_when_the_loader_is_made(small, transform, cause):
    with pytest.raises(sl.UsageError, match=cause):
        sl.Loader(small.dataset, transform=transform)
