"""Aspect-ratio buckets, sizes that change by batch, and each crop's geometry."""

import pickle
from collections import Counter
from itertools import islice

import numpy as np
import pytest
import shardlens as sl
from conftest import packed
from pictures import channels_first, open_rgb, write_picture
from PIL import Image
from shardlens import transforms as T
from torchvision.transforms import v2

pytestmark = pytest.mark.filterwarnings("error")

SIZES = [(32, 32), (24, 40), (40, 24), (16, 64), (200, 8)]
FIT = [T.ResizeToCover(T.BUCKET), T.RandomCrop(T.BUCKET)]
COUNT = 101


def write_shapes(source):
    random = np.random.default_rng(0)
    for number in range(COUNT):
        size = tuple(random.integers(20, 90, 2).tolist())
        write_picture(source / "ab"[number % 2] / f"{number}.jpg", size, number)
    return packed(source)


@pytest.fixture(scope="module")
def shapes(tmp_path_factory):
    return write_shapes(tmp_path_factory.mktemp("shapes") / "source")


def nearest(sizes, buckets=SIZES):
    ratios = [np.log(it[:, 1] / it[:, 0]) for it in (sizes, np.array(buckets))]
    return np.abs(ratios[0][:, None] - ratios[1]).round(12).argmin(1)


def loaders(shapes, batch_size, world_size=1, **options):
    options = {"sampler": sl.Buckets(SIZES), "transform": FIT, **options}
    return [
        sl.Loader(
            shapes.dataset, batch_size, rank=rank, world_size=world_size, **options
        )
        for rank in range(world_size)
    ]


def steps(ranks, count=None):
    """The batches of all ranks, joined step by step. Different shapes would not join."""
    names = ("image", "index", "valid")
    return [
        {name: np.concatenate([batch[name] for batch in step]) for name in names}
        for step in islice(zip(*ranks, strict=True), count)
    ]


@pytest.mark.parametrize(("batch_size", "world_size"), [(1, 1), (8, 1), (2, 3), (7, 4)])
def test_each_sample_comes_once_in_its_nearest_bucket(shapes, batch_size, world_size):
    ranks, wanted = (
        loaders(shapes, batch_size, world_size),
        nearest(shapes.dataset.sizes()),
    )
    epochs = [steps(ranks), steps(ranks)]
    for epoch in epochs:
        assert (
            len(epoch)
            == len(ranks[0])
            == sum(-(-np.bincount(wanted) // (batch_size * world_size)))
        )
        assert sorted(
            np.concatenate([it["index"][it["valid"]] for it in epoch])
        ) == list(range(COUNT))
        for step in epoch:
            assert len(step["index"]) == batch_size * world_size
            assert {SIZES[it] for it in wanted[step["index"]]} == {
                step["image"].shape[2:]
            }
    orders = [[it["image"].shape for it in epoch] for epoch in epochs]
    assert orders[0] != orders[1]
    listed = ranks[0].indices(0, 10**6)
    np.testing.assert_array_equal(
        listed, np.concatenate([it["index"] for it in steps(ranks)])
    )


def test_drop_last_drops_other_samples_each_epoch_and_names_buckets_that_never_come(
    shapes,
):
    counts = np.bincount(nearest(shapes.dataset.sizes()))
    ranks = loaders(shapes, 2, 2, drop_last=True)
    epochs = [steps(ranks) for _ in range(8)]
    assert all(it["valid"].all() for epoch in epochs for it in epoch)
    assert {len(epoch) for epoch in epochs} == {sum(counts // 4)} == {len(ranks[0])}
    assert (
        len({index for epoch in epochs for it in epoch for index in it["index"]})
        == COUNT
    )
    with pytest.warns(
        UserWarning, match=rf"{counts.min()} sample\(s\) are never loaded"
    ):
        steps(loaders(shapes, counts.min() + 1, drop_last=True))


def test_pixels_equal_pillows_and_geometry_says_how_they_were_made(shapes):
    transform = [
        T.ResizeToCover(T.BUCKET, "lanczos"),
        T.RandomHorizontalFlip(),
        T.RandomCrop(T.BUCKET),
    ]
    (loader,) = loaders(shapes, 8, transform=transform, geometry=True, record=True)
    for batch in loader:
        assert batch["image_crop"].dtype == np.int64
        for at, key in enumerate(batch["key"]):
            picture, (flip, crop) = (
                open_rgb(shapes.source / key),
                batch["draws"][at]["image"],
            )
            size, bucket = (
                np.array(picture.size[::-1]),
                np.array(batch["image"].shape[2:]),
            )
            resized = batch["image_resized_size"][at]
            np.testing.assert_allclose(
                resized, size * (bucket / size).max(), atol=0.5 + 1e-9
            )
            assert batch["image_original_size"][at].tolist() == size.tolist()
            top, left, height, width = batch["image_crop"][at]
            assert [top, left, height, width] == [crop["top"], crop["left"], *bucket]
            picture = picture.resize(resized[::-1].tolist(), Image.LANCZOS)
            pixels = channels_first(picture)[..., :: -1 if flip["flip"] else 1]
            np.testing.assert_array_equal(
                batch["image"][at], pixels[:, top : top + height, left : left + width]
            )


def test_geometry_counts_a_later_flip_and_a_crop_before_the_resize(shapes):
    transform = [T.RandomResizedCrop((30, 40)), T.RandomHorizontalFlip()]
    for batch in sl.Loader(
        shapes.dataset, 16, transform=transform, geometry=True, record=True
    ):
        for (_, width), found, draws in zip(
            batch["image_original_size"],
            batch["image_crop"],
            batch["draws"],
            strict=True,
        ):
            crop, flip = draws["image"]
            left = (
                width - crop["left"] - crop["width"] if flip["flip"] else crop["left"]
            )
            np.testing.assert_allclose(
                found,
                [crop["top"] * 30 / crop["height"], left * 40 / crop["width"], 30, 40],
                atol=0.5 + 1e-9,
            )


def test_branches_and_views_have_a_geometry_each(shapes):
    branches = T.Branch({"whole": [], "corners": [T.FiveCrop(10)]})
    options = {"transform": [T.Resize((20, 30)), branches], "geometry": True}
    batch = next(
        iter(
            sl.Loader(
                shapes.dataset, 3, output=("whole_crop", "corners_crop"), **options
            )
        )
    )
    assert batch[0].tolist() == [[0, 0, 20, 30]] * 3
    assert batch[1][2, :, :2].tolist() == [[0, 0], [0, 20], [10, 0], [10, 20], [5, 10]]


@pytest.mark.parametrize(
    "options", [{}, {"centered": False}, {"upscale": False, "fill": (1, 2, 3)}]
)
def test_letterbox_pads_what_pillow_resizes(shapes, options):
    step = T.Letterbox((48, 70), **options)
    for batch in sl.Loader(shapes.dataset, 16, transform=step, geometry=True):
        for at, key in enumerate(batch["key"]):
            picture = open_rgb(shapes.source / key)
            scale = min(
                48 / picture.height, 70 / picture.width, np.inf if step.upscale else 1
            )
            height, width = batch["image_resized_size"][at].tolist()
            np.testing.assert_allclose(
                [width, height], np.array(picture.size) * scale, atol=0.5 + 1e-9
            )
            left, top = (
                ((70 - width) // 2, (48 - height) // 2) if step.centered else (0, 0)
            )
            expected = Image.new("RGB", (70, 48), tuple(step.fill))
            expected.paste(picture.resize((width, height), Image.BILINEAR), (left, top))
            np.testing.assert_array_equal(batch["image"][at], channels_first(expected))
            assert batch["image_crop"][at].tolist() == [-top, -left, 48, 70]


@pytest.mark.parametrize("drop_last", [False, True])
@pytest.mark.parametrize(("batch_size", "world_size"), [(2, 2), (4, 1), (1, 4)])
def test_resuming_is_exact_at_the_same_global_batch(
    shapes, batch_size, world_size, drop_last
):
    options = {
        "transform": [*FIT, T.Resize(T.PerBatch([9, 12, 15]))],
        "drop_last": drop_last,
    }
    expected = loaders(shapes, 2, 2, **options)
    expected, first = (
        [*steps(expected), *steps(expected)],
        loaders(shapes, 2, 2, **options),
    )
    found, later = steps(first, 5), loaders(shapes, batch_size, world_size, **options)
    for loader in later:
        loader.load_state_dict(first[1].state_dict())
    later = pickle.loads(pickle.dumps(later))
    np.testing.assert_equal([*found, *steps(later), *steps(later)], expected)


def test_another_global_batch_is_refused_within_an_epoch_and_fine_at_its_end(shapes):
    (first,), (later,) = loaders(shapes, 8), loaders(shapes, 5)
    states = [first.state_dict() for _ in first]
    later.load_state_dict(states[3])
    assert later.state_dict() == states[3]
    with pytest.raises(
        sl.UsageError, match=r"global batch size of 8.* is 5.*set_epoch\(1\)"
    ):
        next(iter(later))
    later.set_epoch(1)
    expected = steps([later])
    later.load_state_dict(states[-1])
    assert list(later) == []
    np.testing.assert_equal(steps([later]), expected)
    later.load_state_dict(first.state_dict())
    np.testing.assert_equal(steps([later]), expected)
    with pytest.raises(sl.UsageError, match="with drop_last"):
        loaders(shapes, 8, drop_last=True)[0].load_state_dict(states[3])


def test_counts_and_cropped_shares_are_returned_and_printed(shapes, capsys):
    sizes = shapes.dataset.sizes()
    counted, wanted = sl.Buckets(SIZES).count(shapes.dataset), nearest(sizes)
    assert [it["size"] for it in counted] == SIZES
    assert [it["count"] for it in counted] == np.bincount(wanted, minlength=5).tolist()
    assert counted[-1] == {"size": (200, 8), "count": 0, "cropped": 0}
    for number, it in enumerate(counted[:-1]):
        own = sizes[wanted == number]
        covering = own * (it["size"] / own).max(1, keepdims=True)
        assert it["cropped"] == pytest.approx(
            1 - (np.prod(it["size"]) / covering.prod(1)).mean()
        )
    loaders(shapes, 8)[0].explain()
    assert (
        f"{counted[1]['count']} sample(s), {counted[1]['cropped']:.1%} cropped"
        in capsys.readouterr().out
    )


def test_an_area_gives_the_sizes_that_sdxl_was_trained_on(shapes):
    sizes = [it["size"] for it in sl.Buckets(area=1024**2).count(shapes.dataset)]
    usual = [
        (1024, 1024),
        (896, 1152),
        (832, 1216),
        (768, 1344),
        (704, 1472),
        (640, 1600),
        (512, 2048),
    ]
    assert {*usual, *(it[::-1] for it in usual)} <= set(sizes)
    assert all(
        h % 64 == w % 64 == 0 and 0.9 < h * w / 1024**2 <= 1 and 0.25 <= h / w <= 4
        for h, w in sizes
    )
    few = sl.Buckets(area=40 * 40, multiple=8, max_ratio=1.5).count(shapes.dataset)
    assert [it["size"] for it in few] == [(48, 32), (40, 40), (32, 48)]


def test_of_buckets_with_one_ratio_an_image_takes_the_largest_that_it_fills(shapes):
    sides = shapes.dataset.sizes().min(1)
    counted = sl.Buckets([(60, 60), (25, 25), (40, 40)]).count(shapes.dataset)
    assert [it["count"] for it in counted] == [
        sum(sides >= 60),
        sum(sides < 40),
        sum((40 <= sides) & (sides < 60)),
    ]


def test_images_that_have_their_buckets_sizes_need_no_step(tmp_path):
    with sl.Writer(tmp_path / "packed") as writer:
        for number in range(9):
            size = SIZES[number % 3][::-1]
            writer.add(
                str(number),
                photo=Image.new("RGB", size),
                icon=Image.new("L", (4, 4)),
                text=f"{size}",
            )
    dataset = sl.Dataset(tmp_path / "packed")
    batches = list(
        sl.Loader(dataset, 3, sampler=sl.Buckets(SIZES, field="photo", shuffle=False))
    )
    assert [it["index"].tolist() for it in batches] == [[0, 3, 6], [1, 4, 7], [2, 5, 8]]
    assert [it["photo"].shape[2:] for it in batches] == SIZES[:3]
    with pytest.raises(sl.UsageError, match="name one as its field"):
        sl.Loader(dataset, 3, sampler=sl.Buckets(SIZES))


def test_a_stand_in_comes_from_the_same_bucket(tmp_path):
    shapes = write_shapes(tmp_path / "source")
    wanted = nearest(shapes.dataset.sizes())
    shapes.damage("a/10.jpg")
    (loader,) = loaders(shapes, 4, on_error="replace")
    with pytest.warns(UserWarning, match="stand-in"):
        epochs = [step for _ in range(6) for step in steps([loader])]
    assert len(loader.errors) >= 6
    assert all(len(set(wanted[it["index"]])) == 1 for it in epochs)


def test_python_steps_and_previews_see_each_batchs_size(shapes):
    transform = [T.ResizeToCover(T.BUCKET), lambda it: it, T.RandomCrop(T.BUCKET)]
    np.testing.assert_equal(
        steps(loaders(shapes, 4, 2, transform=transform)), steps(loaders(shapes, 4, 2))
    )
    (loader,) = loaders(shapes, 16)
    shown = loader.preview(count=60).indices
    assert (
        shown
        == np.concatenate([it["index"][it["valid"]] for it in steps([loader])])[
            :60
        ].tolist()
    )


def sizes_of(loader):
    return [batch["image"].shape[-2:] for batch in loader]


def test_a_schedule_gives_what_the_fixed_size_gives_in_each_epoch(shapes):
    def loader(size):
        return sl.Loader(
            shapes.dataset,
            16,
            shuffle=True,
            transform=[T.RandomResizedCrop(size), v2.RandomHorizontalFlip()],
        )

    growing = loader(T.Schedule({3: (20, 24), 0: 8, 1: 16}))
    for epoch, size in enumerate([8, 16, 16, (20, 24), (20, 24)]):
        fixed = loader(size)
        fixed.set_epoch(epoch)
        np.testing.assert_equal(list(growing), list(fixed))
    growing.set_epoch(0)
    assert set(sizes_of(growing)) == {(8, 8)}


@pytest.mark.parametrize(
    "order",
    [
        lambda _: {"batch_size": 2, "shuffle": True},
        lambda rank: {"batch_size": 2, "sampler": range(rank, 96, 3), "per_rank": True},
        lambda rank: {
            "batch_sampler": [[at] * (1 + rank) for at in range(16)],
            "per_rank": True,
        },
        lambda _: {
            "batch_sampler": [[at] * (1 + at % 4) for at in range(48)],
            "per_rank": False,
        },
    ],
)
def test_a_drawn_size_is_the_same_on_all_ranks_and_after_resuming(shapes, order):
    def loader(rank):
        transform = [
            T.Resize(T.PerBatch([10, 14, 18])),
            T.CenterCrop(T.PerBatch([8, 12, 16])),
        ]
        return sl.Loader(
            shapes.dataset, transform=transform, rank=rank, world_size=3, **order(rank)
        )

    ranks = [loader(rank) for rank in range(3)]
    epochs = [[sizes_of(it) for it in ranks] for _ in range(12)]
    assert all(epoch[0] == epoch[1] == epoch[2] for epoch in epochs)
    assert epochs[0] != epochs[1]
    counts = Counter(size for epoch in epochs for size in epoch[0])
    assert sorted(counts) == [(8, 8), (12, 12), (16, 16)]
    assert min(counts.values()) > 0.22 * counts.total()
    first, later = loader(0), loader(1)
    taken = sizes_of(islice(first, 5))
    later.load_state_dict(first.state_dict())
    assert taken + sizes_of(later) == epochs[0][0]


@pytest.mark.parametrize(
    "kind",
    [
        *(
            T.CenterCrop,
            T.CenterCropOrPad,
            T.RandomCrop,
            T.RandomCropOrPad,
            T.RandomResizedCrop,
            T.Resize,
        ),
        *(
            T.ResizeKeepRatio,
            T.ResizeToCover,
            T.Letterbox,
            T.FiveCrop,
            T.TenCrop,
            T.ADMCenterCrop,
            T.ScaleJitter,
        ),
    ],
)
def test_every_step_with_an_output_size_takes_one_that_varies(shapes, kind):
    def loader(size):
        return sl.Loader(
            shapes.dataset, 16, transform=kind(size), collate={"image": "list"}
        )

    varying, fixed = loader(T.Schedule({0: T.PerBatch([12, 12]), 1: 17})), loader(17)
    np.testing.assert_equal(list(varying), list(loader(12)))
    fixed.set_epoch(1)
    np.testing.assert_equal(list(varying), list(fixed))


def test_batches_of_all_sizes_share_their_memory(shapes):
    transform = T.Resize(T.PerBatch([(side, side) for side in (32, 64, 128, 256, 512)]))
    loader, places = sl.Loader(shapes.dataset, 2, transform=transform, prefetch=2), {}
    for batch in loader:
        places.setdefault(batch["image"].ctypes.data, set()).add(batch["image"].shape)
    assert len(places) <= 5
    assert any({(2, 3, 32, 32), (2, 3, 512, 512)} <= it for it in places.values())


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: {"transform": FIT}, "use the sampler Buckets"),
        (lambda: {"sampler": sl.Buckets(SIZES)}, "does not stack"),
        (
            lambda: {"sampler": sl.Buckets(SIZES), "transform": FIT[1]},
            r"sample .*RandomCrop needs an image at least",
        ),
        (lambda: {"sampler": sl.Buckets()}, "or else an area"),
        (
            lambda: {"sampler": sl.Buckets(SIZES, multiple=8)},
            "multiple would have no effect",
        ),
        (lambda: {"sampler": sl.Buckets([512, 768])}, "sizes cannot be"),
        (lambda: {"sampler": sl.Buckets([])}, "between 1 and 1024 sizes"),
        (lambda: {"sampler": sl.Buckets([(8, 8), (8, 8)])}, "twice"),
        (lambda: {"sampler": sl.Buckets(area=1024)}, "area counts pixels"),
        (lambda: {"sampler": sl.Buckets(SIZES, endless=True)}, "once an epoch"),
        (lambda: {"transform": T.Resize(T.Schedule({1: 8}))}, "must start at epoch 0"),
        (lambda: {"transform": T.Resize(T.Schedule([8, 16]))}, "takes a dict"),
        (
            lambda: {"transform": T.CenterCrop(T.Schedule({0: 8, 90: 0}))},
            "CenterCrop would give",
        ),
        (lambda: {"transform": T.CenterCrop(T.PerBatch([]))}, "at least one"),
        (
            lambda: {
                "transform": [
                    T.Resize(T.PerBatch([8, 9])),
                    T.CenterCrop(T.PerBatch([4])),
                ]
            },
            "same length",
        ),
        (
            lambda: {"transform": T.CenterCrop(T.PerBatch(range(1, 5000)))},
            "combinations",
        ),
        (
            lambda: {"transform": [T.CenterCrop(8), lambda it: it], "geometry": True},
            "masks=False",
        ),
    ],
)
def test_mistakes_are_refused_when_the_loader_is_made(shapes, make, message):
    with pytest.raises(sl.UsageError, match=message):
        sl.Loader(shapes.dataset, 4, **make())
