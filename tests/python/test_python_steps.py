"""Any callable as a step: what it gets, what follows it, and how its results are joined."""

import collections
import pickle
import random

import numpy as np
import pytest
import shardlens as sl
import torch
from pictures import open_rgb
from PIL import Image, ImageFilter, ImageOps
from shardlens import transforms as T
from torch.utils._pytree import tree_map
from torch.utils.data import default_collate
from torchvision import transforms as v1
from torchvision import tv_tensors
from torchvision.transforms import v2

MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
Pair = collections.namedtuple("Pair", "left right")


def same(value):
    return value


def first(dataset, transform=None, size=6, **options):
    return next(iter(sl.Loader(dataset, size, transform=transform, **options)))


def assert_equals_data_loader(packed, steps):
    compose, keys = v1.Compose(steps), packed.dataset.keys()[:6]
    expected = default_collate([compose(open_rgb(packed.source / key)) for key in keys])
    found = first(packed.dataset, steps, device="cpu")["image"]
    assert type(found) is type(expected)
    torch.testing.assert_close(found, expected, rtol=0, atol=0)


def emboss(image):
    return image.filter(ImageFilter.EMBOSS)


class Smaller(v2.Resize):
    def forward(self, image):
        return super().forward(image).reduce(2)


TO_TENSOR, NORMALIZE = v1.ToTensor(), v1.Normalize(MEAN, STD)


@pytest.mark.parametrize(
    "steps",
    [
        [v1.CenterCrop(16), emboss, v1.Resize(9), TO_TENSOR, NORMALIZE],
        [v1.Lambda(lambda it: it.resize((50, 40))), v1.CenterCrop(33), TO_TENSOR],
        [lambda it: it.convert("L"), v1.RandomEqualize(1), TO_TENSOR],
        [lambda it: it.convert("RGBA"), v1.CenterCrop(9), TO_TENSOR],
        [lambda it: it.convert("1"), TO_TENSOR],
        [lambda it: it.convert("F"), TO_TENSOR],
        [Smaller(16), TO_TENSOR],
        [TO_TENSOR, lambda it: it * 2 - 1, NORMALIZE],
        [TO_TENSOR, NORMALIZE, lambda it: it.flip(0).half()],
        [lambda it: TO_TENSOR(it), NORMALIZE],
        [np.array, TO_TENSOR],
        [np.array, lambda it: it.astype(np.float32) / 3, TO_TENSOR, NORMALIZE],
        [np.array],
        [v1.PILToTensor(), lambda it: it[:1] // 2],
        [emboss, v1.PILToTensor(), lambda it: it.roll(1, 0), v1.CenterCrop(8)],
        [TO_TENSOR, v1.Resize(8), v1.ToPILImage(), emboss, v1.Resize(12), TO_TENSOR],
        [v1.RandomApply([emboss], 1), v1.RandomApply([np.array], 0), TO_TENSOR],
        [lambda it: [TO_TENSOR(it), TO_TENSOR(it.resize((4, 4)))]],
        [
            lambda it: {
                "small": TO_TENSOR(it.reduce(4)),
                "width": it.width,
                "is_rgb": it.mode == "RGB",
            }
        ],
        [lambda it: Pair(TO_TENSOR(it), [it.height / 3, True])],
        [lambda it: torch.fft.fft2(TO_TENSOR(it))],
        [lambda it: it.width],
        [v1.FiveCrop(9), lambda crops: torch.stack([*map(TO_TENSOR, crops)])],
        [
            v2.TenCrop(9, True),
            lambda crops: torch.stack([*map(TO_TENSOR, crops)]),
            NORMALIZE,
        ],
        [v2.ToImage(), v2.Resize(8, v2.InterpolationMode.NEAREST)],
        [v2.ToImage(), v2.ToDtype(torch.bfloat16, scale=True)],
        [v2.Resize(None, max_size=8), TO_TENSOR],
        [lambda it: it.quantize(8), v1.Resize(9), v2.RGB(), TO_TENSOR],
        [lambda it: it.convert("HSV"), v1.CenterCrop(9), v1.Grayscale(), TO_TENSOR],
        [lambda it: it.convert("RGBA").rotate(20), v1.Resize(9), TO_TENSOR],
        [v1.functional.to_tensor, v1.Resize(9), NORMALIZE],
        [lambda it: np.concatenate([it, it], 2), TO_TENSOR],
        [lambda it: [it, it], v2.CenterCrop(9), v2.PILToTensor()],
        [TO_TENSOR, lambda it: it.permute(1, 2, 0).numpy(), TO_TENSOR],
        [TO_TENSOR, lambda it: it.numpy(), lambda it: it.astype(np.float16)],
        [TO_TENSOR, lambda it: (it * 255).byte(), v2.ToDtype(torch.float32)],
        [TO_TENSOR, NORMALIZE, NORMALIZE],
        [v1.Compose([TO_TENSOR, lambda it: it.double()]), v2.ToDtype(torch.float32)],
        [v1.RandomApply([TO_TENSOR], 1), lambda it: it * 2],
        [emboss, v2.ToImage(), v2.Lambda(lambda it: 255 - it, tv_tensors.Image)],
        [emboss, v1.FiveCrop(9), lambda crops: torch.stack([*map(TO_TENSOR, crops)])],
    ],
)
def test_a_list_gives_what_it_gives_in_data_loader(small, steps):
    assert_equals_data_loader(small, steps)


@pytest.mark.parametrize("channels_last", [False, True])
@pytest.mark.parametrize("numpy", [False, True])
@pytest.mark.parametrize("place", range(8))
def test_a_function_that_changes_nothing_moves_no_other_step(
    skewed, place, numpy, channels_last
):
    views = {"one": T.RandomCrop(12), "many": T.Views([T.RandomResizedCrop(8)], 3)}
    steps = [
        T.RandomResizedCrop(16),
        T.RandomApply([T.ColorJitter(0.4, 0.4)]),
        T.RandomGrayscale(0.5),
        T.Branch(views),
        T.RandomHorizontalFlip(),
        T.Normalize(MEAN, STD, dtype="float16"),
        T.RandomErasing(value="random"),
    ]
    options = {"record": True, "channels_last": channels_last, "shuffle": True}
    expected = first(skewed.dataset, steps, 20, **options)
    steps.insert(place, T.Python(same, numpy=numpy))
    found = first(skewed.dataset, steps, 20, **options)
    assert list(found) == list(expected)
    np.testing.assert_equal(found, expected)
    assert found["many"].strides == expected["many"].strides


def test_torchvisions_steps_stay_native_after_a_plain_image(skewed):
    steps = [
        v2.RandomResizedCrop(9),
        v2.RandomApply([v2.ColorJitter(0.4)]),
        TO_TENSOR,
        NORMALIZE,
    ]
    loader = sl.Loader(skewed.dataset, 20, transform=[same, *steps])
    np.testing.assert_equal(next(iter(loader)), first(skewed.dataset, steps, 20))
    stats = loader.stats()
    assert stats["python"] == stats["python: same"] > 0


def test_our_steps_refuse_a_mode_that_they_would_misread(small):
    with pytest.raises(sl.UsageError, match="mode YCbCr.*convert"):
        first(small.dataset, [lambda it: it.convert("YCbCr"), T.Grayscale()])


def test_each_view_gets_a_copy_of_what_the_function_gave(small):
    found = first(
        small.dataset, [lambda it: TO_TENSOR(it), T.Views([lambda it: it.add_(1)], 2)]
    )
    expected = first(small.dataset, T.ToTensor())["image"] + 1
    np.testing.assert_array_equal(found["image"], np.stack([expected] * 2, 1))


def test_a_function_interpolates_between_no_labels(mixed):
    steps = [lambda it: it.point(lambda at: at * 40), lambda it: it.resize((77, 77))]
    found = first(mixed, {"mask": steps}, fields="mask", masks="mask")["mask"]
    assert np.unique(found).tolist() == [0, 40, 80, 120, 160]


def test_boxes_keep_their_class(small):
    def add_boxes(_):
        return tv_tensors.BoundingBoxes(
            [[1, 2, 3, 4]], format="XYWH", canvas_size=(8, 9)
        )

    boxes = first(small.dataset, map_batch=add_boxes, device="cpu")
    assert (boxes.tolist(), boxes.format.value, boxes.canvas_size) == (
        [[1, 2, 3, 4]],
        "XYWH",
        (8, 9),
    )


def test_arrays_and_pillow_images_alternate(small):
    def halve(pixels):
        assert (pixels.shape, pixels.dtype) == ((20, 24, 3), np.uint8)
        pixels //= 2
        return pixels

    steps = [T.Python(halve, numpy=True), ImageOps.invert, T.Python(halve, numpy=True)]
    found = first(small.dataset, steps)["image"]
    np.testing.assert_array_equal(
        found, (255 - first(small.dataset)["image"] // 2) // 2
    )


@pytest.mark.parametrize("mode", ["L", "LA", "RGBA", "I;16", "RGB;16"])
def test_every_mode_passes_through_a_function(small, mode):
    dataset = small.dataset
    if mode == "I;16":
        with sl.Writer(
            path := small.path.with_name("wide"), fields={"image": "image"}
        ) as writer:
            writer.add(0, image=np.arange(30_000, dtype=np.uint16).reshape(150, 200, 1))
        dataset = sl.Dataset(path)

    def check(image):
        assert image.mode == mode
        return image

    step = T.Python(same, numpy=True) if mode == "RGB;16" else check
    crop = T.RandomCrop(9, padding=2)
    np.testing.assert_array_equal(
        first(dataset, [step, crop], mode=mode)["image"],
        first(dataset, crop, mode=mode)["image"],
        strict=True,
    )


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    path, generator = (
        tmp_path_factory.mktemp("mixed") / "shards",
        np.random.default_rng(0),
    )
    with sl.Writer(path, fields={"image": "image", "mask": "image"}) as writer:
        for number in range(6):
            mask = generator.integers(0, 5, (10 + number, 12, 1), np.uint8)
            writer.add(
                number,
                image=np.repeat(mask * 50, 3, axis=2),
                mask=mask,
                bag=generator.random((3 + number, 4), np.float32),
                grid=generator.random((5, 4), np.float32),
                label=f"class {number % 2}",
                age=np.float32(number),
            )
    return sl.Dataset(path)


def test_array_steps_go_on_after_a_function(mixed):
    for field, steps in {
        "bag": [T.SampleRows(5), T.Standardize(), T.Cast("float16")],
        "grid": [T.Grid(), T.Standardize()],
    }.items():
        expected = first(mixed, steps, fields=[field])[field]
        for place in range(len(steps) + 1):
            found = first(mixed, [*steps[:place], same, *steps[place:]], fields=[field])
            np.testing.assert_array_equal(found[field], expected, strict=True)


def test_a_function_on_a_mask_must_say_what_it_does(mixed):
    def load(step):
        transform = {("image", "mask"): [step, T.RandomCrop(8)]}
        return first(mixed, transform, fields=["image", "mask"], masks="mask")

    with pytest.raises(sl.UsageError, match="emboss may or may not move.*masks=True"):
        load(emboss)
    batch = load(T.Python(lambda it: it.rotate(random.uniform(0, 360)), masks=True))
    np.testing.assert_array_equal(batch["image"][:, :1], batch["mask"] * 50)
    batch = load(T.Python(ImageOps.invert, masks=False))
    np.testing.assert_array_equal(255 - batch["image"][:, :1], batch["mask"] * 50)
    with pytest.raises(sl.UsageError, match="no longer lines up"):
        load(T.Python(lambda it: it.resize((30, 30)), masks=False))
    with pytest.raises(sl.UsageError, match="would not line up"):
        first(
            mixed,
            {"image": [emboss, T.RandomCrop(8)], "mask": T.CenterCrop(8)},
            fields=["image", "mask"],
            masks="mask",
        )


@pytest.mark.parametrize("device", [None, "cpu"])
@pytest.mark.parametrize("sampler", [None, sl.Tuples("label", size=2)])
@pytest.mark.parametrize("way", ["pad", "list", "concat"])
def test_maps_that_change_nothing_give_the_same_batch(mixed, way, sampler, device):
    image_way = "list" if way == "list" else sl.Pad(centered=True)
    options = {
        "collate": {"bag": way, "image": image_way, "mask": image_way},
        "masks": {"mask": 255},
        "sampler": sampler,
        "device": device,
        "channels_last": True,
        "record": True,
    }
    expected = first(mixed, size=2, **options)
    copied = lambda it: pickle.loads(pickle.dumps(it))
    for maps in ({"map_sample": same}, {"map_sample": copied}, {"map_batch": same}):
        found = first(mixed, size=2, **options, **maps)
        assert list(found) == list(expected)
        kinds = [
            tree_map(lambda it: (type(it), getattr(it, "dtype", None)), it)
            for it in (found, expected)
        ]
        assert kinds[0] == kinds[1]
        np.testing.assert_equal(*(tree_map(np.asarray, it) for it in (found, expected)))


def test_map_sample_changes_adds_and_drops_parts(mixed):
    def change(sample):
        assert isinstance(sample["label"], int) and sample["image"].shape == (3, 8, 8)
        return {
            "rows": sample["bag"] * 2,
            "age": sample["age"] + 1,
            "name": sample["key"] * 2,
            "ids": [1] * len(sample["bag"]),
        }

    batch = first(
        mixed,
        {"image": T.CenterCrop(8)},
        2,
        map_sample=change,
        collate={"rows": "concat", "ids": "pad"},
    )
    np.testing.assert_array_equal(
        batch["rows"], np.concatenate([mixed[0]["bag"], mixed[1]["bag"]]) * 2
    )
    assert (batch["rows_offsets"].tolist(), batch["name"]) == ([0, 3, 7], ["00", "11"])
    assert batch["age"].tolist() == [1, 2]
    assert (
        batch["ids"].tolist() == batch["ids_mask"].tolist() == [[1, 1, 1, 0], [1] * 4]
    )
    assert len(batch) == 6


def test_mixing_follows_functions_and_precedes_map_sample(skewed):
    steps = [T.ToTensor(), T.MixUp()]
    expected = first(skewed.dataset, steps, shuffle=True)
    for found in (
        first(skewed.dataset, [same, *steps], shuffle=True),
        first(skewed.dataset, steps, shuffle=True, map_sample=same),
    ):
        np.testing.assert_equal(found, expected)


def test_map_batch_comes_before_output_and_keeps_its_containers(small):
    def change(batch):
        ids = torch.tensor([[len(key)] for key in batch["key"]])
        return {
            "encoded": collections.UserDict(ids=ids),
            "sum": batch["image"].sum((1, 2, 3)),
        }

    encoded, total = first(
        small.dataset, map_batch=change, output=("encoded", "sum"), device="cpu"
    )
    assert (
        type(encoded) is collections.UserDict and encoded["ids"].tolist() == [[9]] * 6
    )
    assert total.tolist() == first(small.dataset)["image"].sum((1, 2, 3)).tolist()
    assert first(small.dataset, map_batch=lambda it: (1, it["label"]))[1].tolist() == [
        0,
        0,
        0,
        1,
        1,
        1,
    ]


def test_a_function_takes_text(tmp_path):
    with sl.Writer(tmp_path / "out", fields={"text": "text"}) as writer:
        for text in ("a b", "c d e"):
            writer.add(text, text=text)
    dataset = sl.Dataset(tmp_path / "out")
    assert first(dataset, str.upper)["text"] == ["A B", "C D E"]
    batch = first(
        dataset, lambda it: np.arange(len(it.split())), collate={"text": "pad"}
    )
    assert batch["text"].tolist() == [[0, 1, 0], [0, 1, 2]]


def varying(image):
    return image.resize((4 + random.randrange(1000), 4))


@pytest.mark.parametrize(
    "options, message",
    [
        ({"transform": varying}, r'sample "cat/1.jpg".*"cat/0.jpg".*collate='),
        ({"transform": lambda it: None}, "<lambda> returned None"),
        (
            {"transform": [lambda it: it.size, T.Resize(4)]},
            "cat/0.jpg.*gave a list of 2",
        ),
        (
            {"transform": [lambda it: np.zeros((3, 9, 9), np.uint8), T.Resize(4)]},
            r"uint8 \[3, 9, 9\].*height x width",
        ),
        (
            {"transform": [lambda it: np.zeros((0, 9, 3), np.uint8), T.Resize(4)]},
            "0 high",
        ),
        (
            {"transform": [lambda it: TO_TENSOR(it), T.Resize(4)]},
            r"gave floats.*Python\(step\)",
        ),
        ({"transform": [lambda it: it.reduce(9), T.RandomCrop(9)]}, "RandomCrop needs"),
        ({"transform": lambda it: [0] * random.randrange(99)}, "do not join"),
        ({"transform": T.Views(varying, 2)}, "views come out"),
        ({"transform": [lambda it: it.size, T.CutMix()]}, "one image for each sample"),
        ({"transform": [same, T.ToTensor(), T.AppendCoordinates()]}, "cannot know"),
        ({"transform": [T.ToTensor(), T.MixUp(), same]}, "finished batch"),
        (
            {"transform": [T.ToTensor(), lambda it: it.bfloat16()]},
            "NumPy has no bfloat16",
        ),
        ({"transform": Image.Image}, "is a class"),
        ({"transform": T.Python(3)}, "is not a step"),
        ({"map_sample": 3}, "map_sample cannot be 3"),
        ({"map_sample": lambda it: (1, 2)}, "gave a tuple; return a dict"),
        ({"map_sample": lambda it: {it["key"]: 1}}, "the same form"),
        ({"map_sample": same, "collate": {"imag": "list"}}, "collate names 'imag'"),
        ({"map_batch": same, "output": "imag"}, "no 'imag'.*did you mean"),
        ({"map_batch": lambda it: {"f": lambda: 1}}, "cannot be sent"),
    ],
)
def test_a_wrong_result_is_named(small, options, message):
    with pytest.raises(sl.UsageError, match=message):
        first(small.dataset, **options)


def test_explain_and_stats_name_the_python_steps(small, capsys):
    steps = [
        T.RandomCrop(8),
        emboss,
        T.RandomApply(emboss),
        v2.RandomPhotometricDistort(),
        T.Resize((8, 8)),
    ]
    loader = sl.Loader(small.dataset, 2, transform=steps, map_batch=same)
    state = random.getstate()
    loader.explain()
    text = capsys.readouterr().out
    assert "call emboss" in text and "nearest native step is ColorJitter" in text
    assert random.getstate() == state and loader.stats()["python"] == pytest.approx(
        0, abs=1e-9
    )
    assert len(list(loader)) == 3
    stats = loader.stats()
    names = ["emboss", "emboss 2", "RandomPhotometricDistort", "map_batch"]
    assert stats["python"] == pytest.approx(
        sum(stats[f"python: {name}"] for name in names)
    )
    assert (stats["batches"], stats["samples"]) == (3, 6)
    assert min(stats[name] for name in ("python: emboss", "decoding", "waiting")) > 0


def test_a_preview_shows_what_functions_give(small):
    def sheet(transform):
        return sl.Loader(small.dataset, transform=transform).preview().png

    assert sheet([ImageOps.invert, T.Normalize(MEAN, STD)]) == sheet(T.RandomInvert(1))
    assert sheet(lambda it: [it, it]) == sheet(T.Views([], 2)) != sheet(None)
