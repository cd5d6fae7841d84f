"""Boxes and points move with their image, as torchvision's tv_tensors do."""

import io
import pickle
import warnings

import numpy as np
import pytest
import shardlens as sl
import torch
from pictures import channels_first
from PIL import Image
from scenes import (
    FORMATS,
    KEYPOINTS,
    as_tv_tensors,
    replay,
    sanitize,
    scene,
    write_scenes,
)
from scipy import stats
from shardlens import transforms as T
from torchvision import tv_tensors
from torchvision.transforms import v2

pytestmark = pytest.mark.filterwarnings("error")

COUNT = 40
CLOSE = {"rtol": 0, "atol": 1e-3}
SSD = [v2.RandomZoomOut(), v2.RandomIoUCrop(), v2.RandomHorizontalFlip()]
# Without these, torchvision drops some boxes that its rounding has put just beyond the edge.
ON_THE_EDGE = [v2.ConvertBoundingBoxFormat("XYXY"), v2.ClampBoundingBoxes()]
NO_BOXES = {"fields": ["image"], "boxes": None, "points": None, "follow": None}
STEPS = {
    "none": [],
    "flips": [v2.RandomHorizontalFlip(), v2.RandomVerticalFlip()],
    "resize": [v2.Resize(47, max_size=70), v2.Resize((33, 91))],
    "random resize": [v2.RandomResize(30, 200)],
    "resized crop": [v2.RandomResizedCrop((40, 56))],
    "centre crop": [v2.CenterCrop((41, 50))],
    "centre crop that pads": [v2.CenterCrop((101, 96))],
    "crop": [v2.RandomCrop((80, 90), padding=(1, 2, 3, 4), pad_if_needed=True)],
    "pad": [v2.Pad((3, 5, 7, 9)), v2.Pad((-9, 2, -4, -11))],
    "rotation": [v2.RandomRotation(70)],
    "rotation about a point": [v2.RandomRotation(70, center=(10, 20))],
    "rotation that expands": [v2.RandomRotation(170, expand=True)],
    "half turn": [v2.RandomRotation((180, 180))],
    "quarter turns": [
        v2.RandomRotation((90, 90), expand=True),
        v2.Resize((64, 64)),
        v2.RandomRotation((270, 270)),
    ],
    "affine": [v2.RandomAffine(30, (0.2, 0.1), (0.6, 1.4), (-10, 10, -5, 20))],
    "perspective": [v2.RandomPerspective(0.6, p=0.8)],
    "scale jitter": [v2.ScaleJitter((120, 80)), v2.RandomCrop(64, pad_if_needed=True)],
    "shortest size": [v2.RandomShortestSize([48, 64, 150], max_size=160)],
    "SSD": SSD,
    "SSD, sanitized": [*SSD, *ON_THE_EDGE, sanitize()],
    "large boxes alone": [
        v2.RandomResizedCrop(50),
        *ON_THE_EDGE,
        sanitize(min_size=9, min_area=200),
        v2.RandomVerticalFlip(),
    ],
    "converted": [
        v2.RandomCrop(55),
        v2.ClampBoundingBoxes(),
        v2.ConvertBoundingBoxFormat("CXCYWH"),
    ],
}


@pytest.fixture(scope="module")
def scenes(tmp_path_factory):
    return write_scenes(tmp_path_factory.mktemp("scenes") / "packed", COUNT)


def loader(scenes, steps, form="xyxy", **options):
    usual = {
        "transform": {"image": steps},
        "fields": ["image", form, "labels", "keypoints"],
        "boxes": {form: form},
        "points": ["keypoints"],
        "follow": {form: ["labels", "keypoints"]},
        "collate": {"image": "list"},
    }
    return sl.Loader(scenes, 8, **{**usual, **options})


def samples(loader):
    return [
        {name: it[at] for name, it in batch.items()}
        for batch in loader
        for at in range(len(batch["key"]))
    ]


def assert_same(found, expected, names=None):
    assert len(found) == len(expected) > 0
    for one, other in zip(found, expected, strict=True):
        for name in names or other:
            np.testing.assert_array_equal(one[name], other[name], err_msg=name)


@pytest.mark.parametrize("form", FORMATS)
@pytest.mark.parametrize("name", STEPS)
def test_results_equal_torchvisions_under_the_same_draws(scenes, name, form):
    found = samples(loader(scenes, STEPS[name], form, record=True, seed=len(form)))
    assert len(found) == COUNT
    for ours in found:
        stored = as_tv_tensors(scene(int(ours["key"])), form)
        theirs = replay(STEPS[name], stored, ours["draws"]["image"])
        np.testing.assert_array_equal(ours["image"], channels_first(theirs["image"]))
        assert ours[form].dtype == ours["keypoints"].dtype == np.float32
        np.testing.assert_allclose(ours[form], theirs["boxes"], **CLOSE, strict=True)
        np.testing.assert_allclose(
            ours["keypoints"][..., :2], theirs["points"], **CLOSE, strict=True
        )
        np.testing.assert_array_equal(ours["labels"], theirs["labels"], strict=True)


def test_sanitizing_drops_some_boxes_and_nothing_else_does(scenes):
    def count(steps):
        return sum(len(it["xyxy"]) for it in samples(loader(scenes, steps)))

    assert count([*SSD, sanitize()]) < count(SSD) == count([]) == 2 * COUNT


@pytest.fixture(scope="module")
def squares(tmp_path_factory):
    """A white rectangle on black, with its box and its middle."""
    path = tmp_path_factory.mktemp("squares") / "packed"
    with sl.Writer(path) as writer:
        for number in range(24):
            pixels = np.zeros((150 + number, 200 - 2 * number), np.uint8)
            left, top = 50 + number, 80 - number
            pixels[top : top + 40, left : left + 30] = 255
            writer.add(
                str(number),
                image=Image.fromarray(pixels),
                boxes=np.array([[left, top, left + 30, top + 40]]),
                middle=np.array([[left + 15, top + 20]]),
            )
    return sl.Dataset(path)


@pytest.mark.parametrize(
    "step",
    [
        T.RandomQuarterTurn(),
        T.Letterbox((120, 260), fill=0),
        T.Letterbox(300, fill=0, centered=False, upscale=False),
        T.ResizeToCover((100, 230)),
        T.ResizeKeepRatio(150, random_scale_prob=1, random_aspect_prob=1),
        T.RandomCropOrPad((140, 220)),
        T.ADMCenterCrop(70),
        T.RandomResize(100, 200, antialias=False),
        T.RandomRotation(20, expand=True, center=(60, 70)),
        T.RandomChoice(
            [
                T.Pad(9, padding_mode="edge"),
                [T.RandomErasing(0), T.RandomAffine(0, (0.1, 0.1))],
            ]
        ),
        T.RandomApply([T.Resize(T.PerBatch([90, 180]))]),
    ],
    ids=lambda step: type(step).__name__,
)
def test_steps_that_torchvision_lacks_keep_boxes_on_their_pixels(squares, step):
    options = {
        "boxes": {"boxes": "xyxy"},
        "points": "middle",
        "collate": {"image": "list"},
    }
    for it in samples(
        sl.Loader(squares, 5, transform=[step, T.RandomVerticalFlip()], **options)
    ):
        rows, columns = np.nonzero(it["image"][0] > 127)
        drawn = np.array([columns.min(), rows.min(), columns.max() + 1, rows.max() + 1])
        np.testing.assert_allclose(it["boxes"][0], drawn, atol=1.5)
        np.testing.assert_allclose(
            it["middle"][0], (drawn[:2] + drawn[2:]) / 2, atol=1.6
        )


def test_policies_move_boxes_as_they_move_masks(squares):
    steps = [T.RandAugment(3, 6), T.RandomErasing(), T.RandomHorizontalFlip()]
    options = {
        "boxes": {"boxes": "xyxy"},
        "points": "middle",
        "masks": "image",
        "collate": {"image": "list"},
    }
    found = samples(sl.Loader(squares, 5, transform=steps, **options))
    assert (
        len(
            {it["boxes"][0, 0] - squares[int(it["key"])]["boxes"][0, 0] for it in found}
        )
        > 12
    )
    for it in found:
        rows, columns = np.nonzero(it["image"][0])
        np.testing.assert_allclose(
            it["middle"][0], [columns.mean() + 0.5, rows.mean() + 0.5], atol=1.6
        )


def test_points_that_leave_the_image_are_marked_and_stay_so(scenes):
    cropped = samples(loader(scenes, [T.RandomCrop(40)]))
    padded = samples(loader(scenes, [T.RandomCrop(40), T.Pad(200)]))
    for it, later in zip(cropped, padded, strict=True):
        stored = scene(int(it["key"]))["keypoints"][..., 2]
        places = it["keypoints"][..., :2]
        is_inside = ((places >= 0) & (places < 40)).all(-1)
        np.testing.assert_array_equal(
            it["keypoints_visible"], is_inside & (stored > 0), strict=True
        )
        np.testing.assert_array_equal(it["keypoints"][..., 2], stored * is_inside)
        np.testing.assert_array_equal(
            later["keypoints_visible"], it["keypoints_visible"]
        )
    assert 0 < np.concatenate([it["keypoints_visible"] for it in cropped]).mean() < 0.5


@pytest.mark.parametrize(
    "swaps", [[(1, 2), (4, 3)], [0, 2, 1, 4, 3], torch.tensor([0, 2, 1, 4, 3])]
)
@pytest.mark.parametrize(
    ("steps", "is_mirrored"),
    [
        ([T.RandomHorizontalFlip(1)], True),
        ([T.RandomVerticalFlip(1), T.RandomCrop(50)], True),
        ([T.RandomHorizontalFlip(1), T.RandomVerticalFlip(1)], False),
        ([T.RandomQuarterTurn(), T.RandomPerspective()], False),
    ],
)
def test_a_mirror_swaps_left_and_right_points(scenes, steps, is_mirrored, swaps):
    plain, swapped = (
        samples(loader(scenes, steps, points={"keypoints": it})) for it in (None, swaps)
    )
    order = [0, 2, 1, 4, 3] if is_mirrored else range(KEYPOINTS)
    for one, other in zip(plain, swapped, strict=True):
        for name in ("keypoints", "keypoints_visible"):
            np.testing.assert_array_equal(other[name], one[name][:, order])


def test_a_mask_takes_the_crop_that_the_boxes_chose(scenes):
    steps = [*SSD, T.SanitizeBoundingBoxes(), T.ToTensor()]
    options = {
        "fields": ["image", "mask", "xyxy", "labels", "keypoints"],
        "masks": "mask",
    }
    found = samples(
        loader(
            scenes,
            [],
            transform={("image", "mask"): steps},
            collate={"image": "list", "mask": "list"},
            **options,
        )
    )
    assert any(
        it["image"].shape[1:] != scene(int(it["key"]))["image"].size[::-1]
        for it in found
    )
    for it in found:
        assert it["mask"].shape[1:] == it["image"].shape[1:]
        last = int(it["key"]) % 5
        for box in it["xyxy"][it["labels"] == last]:
            rows, columns = np.nonzero(it["mask"][0] == last)
            np.testing.assert_allclose(
                box,
                [columns.min(), rows.min(), columns.max() + 1, rows.max() + 1],
                atol=0.51,
            )


def test_the_draws_of_detection_have_torchvisions_distributions(tmp_path):
    sample = scene(3)
    with sl.Writer(tmp_path / "one") as writer:
        writer.add("3", image=sample["image"], boxes=sample["xyxy"])
    torch.manual_seed(0)
    for step in (
        v2.RandomIoUCrop(),
        v2.RandomZoomOut(),
        v2.ScaleJitter((120, 80)),
        v2.RandomShortestSize([40, 61, 99], 100),
    ):
        options = {
            "boxes": {"boxes": "xyxy"},
            "collate": {"image": "list"},
            "sampler": [0] * 800,
        }
        ours = samples(
            sl.Loader(sl.Dataset(tmp_path / "one"), 100, transform=step, **options)
        )
        ours = np.array([[*it["image"].shape[1:], *it["boxes"][0, 2:]] for it in ours])
        theirs = [step(as_tv_tensors(sample)) for _ in range(800)]
        theirs = np.array(
            [[*it["image"].size[::-1], *it["boxes"][0, 2:]] for it in theirs]
        )
        assert stats.ks_2samp(ours.round(2), theirs.round(2)).pvalue.min() > 1e-3, step


def test_a_crop_that_no_trial_finds_leaves_the_image_whole(scenes):
    steps = [T.RandomIoUCrop(max_scale=0.3, sampler_options=[0.999])]
    assert_same(samples(loader(scenes, steps)), samples(loader(scenes, [])))


def test_torchvisions_detection_recipe_runs_as_it_is_written(scenes):
    def recipe(*colours):
        fill = {tv_tensors.Image: (123, 117, 104), "others": 0}
        geometry = [
            v2.RandomZoomOut(fill=fill),
            v2.RandomIoUCrop(),
            v2.RandomHorizontalFlip(),
        ]
        last = [
            v2.ToDtype(torch.float32, scale=True),
            v2.SanitizeBoundingBoxes(),
            v2.ToPureTensor(),
        ]
        return v2.Compose([v2.ToImage(), *colours, *geometry, *last])

    native, distorted, unchanged = (
        samples(loader(scenes, recipe(*it), device="cpu", num_threads=1))
        for it in (
            [],
            [v2.RandomPhotometricDistort(p=1)],
            [v2.RandomPhotometricDistort(p=0)],
        )
    )
    assert_same(unchanged, native)
    assert_same(distorted, native, ["xyxy", "labels", "keypoints"])
    assert [it["image"].shape for it in distorted] == [
        it["image"].shape for it in native
    ]
    assert not any(
        a["image"].equal(b["image"]) for a, b in zip(native, distorted, strict=True)
    )
    corners = {tuple((it["image"][:, 0, 0] * 255).round().tolist()) for it in native}
    assert (123, 117, 104) in corners


def test_each_branch_has_its_own_boxes(scenes):
    branches = T.Branch({"weak": [], "strong": [T.RandomHorizontalFlip(1)]})
    first = [T.RandomIoUCrop(), T.SanitizeBoundingBoxes()]
    found, plain = (samples(loader(scenes, it)) for it in ([*first, branches], first))
    for it, expected in zip(found, plain, strict=True):
        np.testing.assert_array_equal(it["xyxy_weak"], expected["xyxy"])
        np.testing.assert_array_equal(it["labels_strong"], expected["labels"])
        np.testing.assert_allclose(
            it["xyxy_strong"][:, 0],
            it["strong"].shape[2] - expected["xyxy"][:, 2],
            **CLOSE,
        )


def test_boxes_can_follow_other_boxes(scenes):
    fields = {"fields": ["image", "xyxy", "xywh"], "points": None}
    options = {"boxes": {"xyxy": "xyxy", "xywh": "xywh"}, "follow": {"xyxy": "xywh"}}
    for it in samples(loader(scenes, [*SSD, sanitize()], **fields, **options)):
        np.testing.assert_allclose(
            it["xywh"][:, :2] + it["xywh"][:, 2:], it["xyxy"][:, 2:], **CLOSE
        )


@pytest.mark.parametrize("way", ["pad", "concat", sl.Pad(7)])
def test_other_collations_hold_the_same_rows(scenes, way):
    steps, names = [*SSD, sanitize()], ["xyxy", "labels", "keypoints"]
    collate = {"image": "list", **dict.fromkeys(names, way)}
    for batch, listed in zip(
        loader(scenes, steps, collate=collate), loader(scenes, steps), strict=True
    ):
        for name in [*names, "keypoints_visible"]:
            rows = (
                batch[name] if way == "concat" else batch[name][batch[f"{name}_mask"]]
            )
            np.testing.assert_array_equal(rows, np.concatenate(listed[name]))


def test_functions_output_threads_and_resuming_change_nothing(scenes):
    steps = [*SSD, sanitize()]
    expected = samples(loader(scenes, steps, shuffle=True, num_threads=1))
    for options in (
        {"num_threads": 3},
        {"map_sample": dict},
        {"map_batch": dict, "num_threads": 0},
    ):
        assert_same(samples(loader(scenes, steps, shuffle=True, **options)), expected)
    names = ("xyxy", "keypoints_visible", "key")
    picked = loader(
        scenes, steps, shuffle=True, fields=None, output={it: it for it in names}
    )
    assert_same(samples(picked), expected, names)
    first = loader(scenes, steps, shuffle=True)
    later = pickle.loads(pickle.dumps(first))
    next(iter(first))
    later.load_state_dict(first.state_dict())
    assert_same(samples(later), expected[8:])


def test_no_boxes_may_be_written_in_any_way(tmp_path):
    image, box = Image.new("RGB", (30, 20)), np.array([1, 2, 11, 12], np.float64)
    with sl.Writer(tmp_path / "packed") as writer:
        writer.add(
            "one",
            image=image,
            boxes=box,
            labels=np.array([7]),
            spots=np.ones((1, 3, 2)),
        )
        writer.add(
            "empty",
            image=image,
            boxes=np.array([]),
            labels=np.array([], int),
            spots=np.array([]),
        )
        writer.add("absent", image=image)
    options = {
        "boxes": {"boxes": "xyxy"},
        "points": {"spots": [(0, 2)]},
        "follow": {"boxes": ["labels", "spots"]},
    }
    steps = [T.RandomHorizontalFlip(1), T.SanitizeBoundingBoxes()]
    (batch,) = sl.Loader(
        sl.Dataset(tmp_path / "packed"), 3, transform=steps, device="cpu", **options
    )
    assert [it.tolist() for it in batch["boxes"]] == [[[19, 2, 29, 12]], [], []]
    assert {it.dtype for it in batch["boxes"]} == {torch.float64}
    assert [it.shape for it in batch["boxes"]] == [(1, 4), (0, 4), (0, 4)]
    assert [it.shape for it in batch["spots"]] == [(1, 3, 2), (0, 3, 2), (0, 3, 2)]
    assert [it.shape for it in batch["labels"]] == [(1,), (0,), (0,)]


def test_a_box_on_the_edge_survives_every_resize(tmp_path):
    with sl.Writer(tmp_path / "packed") as writer:
        for side in range(20, 140):
            writer.add(
                str(side),
                image=Image.new("L", (side, 9)),
                boxes=np.array([[0, 0, side, 9]]),
            )
    steps = [
        T.RandomResize(10, 30),
        T.RandomHorizontalFlip(),
        T.SanitizeBoundingBoxes(),
    ]
    options = {"boxes": {"boxes": "xyxy"}, "collate": {"image": "list"}}
    found = samples(
        sl.Loader(sl.Dataset(tmp_path / "packed"), 50, transform=steps, **options)
    )
    assert [len(it["boxes"]) for it in found] == [1] * 120


def test_boxes_go_with_the_image_that_they_are_named_beside(scenes):
    flips = {"image": [], ("mask", "xyxy"): [T.RandomHorizontalFlip(1)]}
    options = {
        "fields": ["image", "mask", "xyxy"],
        "boxes": {"xyxy": "xyxy"},
        "mode": {"mask": "L"},
        "collate": {"image": "list", "mask": "list"},
    }
    for it in samples(sl.Loader(scenes, 8, transform=flips, **options)):
        stored = scene(int(it["key"]))
        np.testing.assert_allclose(
            it["xyxy"][:, 0], stored["image"].width - stored["xyxy"][:, 2], **CLOSE
        )
    with pytest.raises(sl.UsageError, match=r"could belong to any of .*name it beside"):
        sl.Loader(scenes, 8, transform={"image": [T.RandomHorizontalFlip()]}, **options)


@pytest.mark.parametrize(
    ("steps", "options", "message"),
    [
        ([], {"boxes": ["xyxy"]}, "says how each field is written"),
        ([], {"boxes": {"xyxy": "ltrb"}}, "box format"),
        (
            [],
            {"boxes": {"xyxy": "xyxy", "keypoints": "xyxy"}, "points": None},
            "boxes are N x 4",
        ),
        ([], {"points": ["labels", "keypoints"]}, "points are N x 2"),
        ([], {"points": "xyxy"}, "as boxes and as points"),
        ([], {"points": {"keypoints": [(1, 5)]}}, "it has 5 points"),
        ([], {"points": {"keypoints": [(1, 2), (2, 3)]}}, "with one other"),
        ([], {"points": {"keypoints": [1, 2, 0]}}, "partner"),
        ([], {"follow": {"labels": "keypoints"}}, "not named as boxes"),
        ([], {"follow": {"xyxy": "nope"}}, "nope"),
        ([], {"fields": ["image", "xyxy"]}, "add it to fields"),
        (
            [],
            {
                "fields": ["xyxy", "labels", "keypoints"],
                "transform": None,
                "collate": None,
            },
            "none is read beside",
        ),
        ([], {"transform": {"xyxy": [T.Cast("float16")]}}, "takes none of its own"),
        ([], {"collate": {"image": "list", "xyxy": "stack"}}, "does not stack"),
        (
            [T.RandomIoUCrop()],
            NO_BOXES,
            "works on boxes, and it has none",
        ),
        (
            [v2.SanitizeBoundingBoxes()],
            NO_BOXES,
            "works on boxes, and it has none",
        ),
        (
            [],
            {
                "boxes": None,
                "follow": None,
                "points": None,
                "fields": ["image", "keypoints"],
            },
            "seems to need points=",
        ),
        ([T.SanitizeBoundingBoxes(0)], {}, "at least 1"),
        ([T.RandomIoUCrop(max_scale=2)], {}, "within 0 to 1"),
        ([T.RandomZoomOut(side_range=(0.5, 2))], {}, "from 1 up"),
        ([T.FiveCrop(20)], {}, "use a Branch"),
        ([lambda image: image], {}, r"Python\(step, masks=False\)"),
        (
            [v2.ElasticTransform()],
            {},
            "nothing can follow the pixels through the step ElasticTransform",
        ),
        ([v2.SanitizeKeyPoints()], {}, "_visible"),
        ([], {"collate": {"image": sl.Pad(centered=True)}}, "centered padding"),
        ([T.ToTensor(), v2.RandomVerticalFlip()], {}, "before the step that makes"),
        ([T.Python(v2.RandomVerticalFlip(), masks=False)], {}, "moves pixels"),
    ],
)
def test_mistakes_are_refused_when_the_loader_is_made(scenes, steps, options, message):
    with pytest.raises(sl.UsageError, match=message):
        loader(scenes, steps, **options)


def test_mixing_images_is_refused_beside_boxes(tmp_path):
    with sl.Writer(tmp_path / "packed") as writer:
        writer.add(
            "a", image=Image.new("RGB", (9, 9)), boxes=np.ones((1, 4)), label="cat"
        )
    with pytest.raises(sl.UsageError, match="no boxes or points"):
        sl.Loader(
            sl.Dataset(tmp_path / "packed"),
            transform=[T.CutMix()],
            boxes={"boxes": "xyxy"},
        )


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        (
            {"boxes": np.full((2, 4), 5.0), "labels": np.arange(3)},
            r'"odd", field "labels": it has 3 row.*2 box',
        ),
        (
            {"boxes": np.full((1, 4), np.nan), "labels": np.arange(1)},
            r'"odd", field "boxes": it has the box \[NaN',
        ),
    ],
)
def test_a_sample_that_makes_no_sense_is_named(tmp_path, fields, message):
    with (
        warnings.catch_warnings(action="ignore"),
        sl.Writer(tmp_path / "packed") as writer,
    ):
        writer.add("odd", image=Image.new("RGB", (9, 9)), **fields)
    with pytest.raises(sl.DataError, match=message):
        list(
            sl.Loader(
                sl.Dataset(tmp_path / "packed"),
                boxes={"boxes": "xyxy"},
                follow={"boxes": "labels"},
            )
        )


def test_what_would_go_wrong_in_silence_is_warned_of(scenes, squares, tmp_path):
    listed = {"collate": {"image": "list", "labels": "list", "keypoints": "list"}}
    for steps in ([T.RandomHorizontalFlip()], [T.Resize(20)]):
        with pytest.warns(
            UserWarning,
            match=r'"boxes" stays as it is stored.*boxes=\{"boxes": "xyxy"\}',
        ):
            sl.Loader(squares, transform=steps, collate={"image": "list"})
    sl.Loader(
        squares, transform=[T.ColorJitter(0.3), T.ToTensor()], collate={"image": "list"}
    )
    with pytest.warns(UserWarning, match=r'points=\["keypoints"\]'):
        loader(scenes, [T.RandomCrop(40)], points=None, follow=None, **listed)
    with pytest.warns(UserWarning, match=r'follow=\{"xyxy": \["labels"\]\}'):
        loader(scenes, [sanitize()], follow={"xyxy": "keypoints"}, **listed)
    with pytest.warns(UserWarning, match="read as xywh, .* and as xyxy 0 do not"):
        loader(scenes, [], boxes={"xyxy": "xywh"})
    with sl.Writer(tmp_path / "shares") as writer:
        writer.add(
            "a", image=Image.new("RGB", (9, 9)), boxes=np.array([[0.5, 0.5, 0.2, 0.2]])
        )
    with pytest.warns(UserWarning, match="shares of the image's sides"):
        sl.Loader(sl.Dataset(tmp_path / "shares"), boxes={"boxes": "cxcywh"})


def test_previews_draw_boxes_and_points_where_they_are(squares):
    def check(preview):
        sheet = np.asarray(Image.open(io.BytesIO(preview.png)).convert("RGB"))
        masks = [(sheet == colour).all(-1) for colour in ([0, 255, 0], [255, 0, 255])]
        rows, columns = np.nonzero(masks[0])
        within = sheet[
            rows.min() + 2 : rows.max() - 1, columns.min() + 2 : columns.max() - 1
        ]
        middle = [np.mean(it) for it in np.nonzero(masks[1])]
        np.testing.assert_allclose(middle, [rows.mean(), columns.mean()], atol=2)
        assert (within[..., 0] > 200).all()
        assert (sheet[rows.min() - 3, columns.min() : columns.max()] < 50).all()

    options = {"boxes": {"boxes": "xyxy"}, "points": "middle"}
    check(squares.preview(count=1, **options))
    steps = [
        T.Letterbox(400, fill=0),
        T.RandomHorizontalFlip(1),
        T.ToTensor(),
        T.ConvertBoundingBoxFormat("xywh"),
    ]
    check(sl.Loader(squares, transform=steps, **options).preview(count=1))
