"""Contact sheets, from the command and from a loader."""

import io

import numpy as np
import pytest
import shardlens as sl
from pictures import open_rgb
from PIL import Image
from shardlens import transforms as T
from test_command import shardlens


def noise(seed, *shape):
    return np.random.default_rng(seed).integers(0, 256, shape, np.uint8)


def places(sheet, image):
    """Where `image` lies on the sheet pixel for pixel, in reading order."""
    sheet, (height, width, _) = np.asarray(sheet), image.shape
    corners = np.argwhere((sheet == image[0, 0]).all(axis=2))
    return [
        (y, x)
        for y, x in corners
        if np.array_equal(sheet[y : y + height, x : x + width], image)
    ]


def write(path, samples, fields=("image",)):
    with sl.Writer(path, fields=dict.fromkeys(fields, "image")) as writer:
        for key, values in samples.items():
            writer.add(key, **values)
    return path


@pytest.fixture(scope="module")
def squares(tmp_path_factory):
    """Ten images of a panel's size: even ones are cats, and odd ones dogs."""
    samples = {
        n: {"image": noise(n, 224, 224, 3), "label": ["cat", "dog"][n % 2], "age": n}
        for n in range(10)
    }
    return write(tmp_path_factory.mktemp("squares") / "packed", samples)


def sheet_of(dataset, folder, *options):
    shardlens("preview", dataset, folder / "sheet.png", *options)
    return np.asarray(open_rgb(folder / "sheet.png"))


def shown(sheet):
    return [n for n in range(10) if places(sheet, noise(n, 224, 224, 3))]


def test_the_seed_decides_which_samples_are_shown(squares, tmp_path):
    first, again, other = (
        sheet_of(squares, tmp_path, "--count", 4, "--seed", seed) for seed in (1, 1, 2)
    )
    np.testing.assert_array_equal(first, again)
    assert len(shown(first)) == len(shown(other)) == 4
    assert shown(first) != shown(other)


def test_where_selects_by_categories_and_numbers(squares, tmp_path):
    options = ("--where", "label=dog", "--where", "age=1,2,7")
    assert shown(sheet_of(squares, tmp_path, *options)) == [1, 7]


@pytest.mark.parametrize("preset", ["crop", "colour", "randaugment"])
def test_an_augmented_image_stands_beside_the_stored_one(squares, tmp_path, preset):
    sheet = sheet_of(squares, tmp_path, "--where", "age=3", "--augment", preset)
    ((top, left),) = places(sheet, noise(3, 224, 224, 3))
    assert sheet[top + 60 : top + 160, left + 290 : left + 390].std() > 10


def test_a_set_that_is_grey_by_definition_is_augmented_too(tmp_path):
    source = tmp_path / "digits"
    source.mkdir()
    header = np.array([0x803, 1, 28, 28], ">u4").tobytes()
    (source / "train-images-idx3-ubyte").write_bytes(header + bytes([77] * 784))
    labels = np.array([0x801, 1], ">u4").tobytes() + bytes([3])
    (source / "train-labels-idx1-ubyte").write_bytes(labels)
    sl.pack(source, tmp_path / "out")
    assert sl.Dataset(tmp_path / "out")[0]["image"].shape == (28, 28, 1)
    sheet = sheet_of(tmp_path / "out", tmp_path, "--augment", "crop")
    assert (sheet == 77).all(axis=2).sum() >= 2 * 224 * 224


def test_large_images_shrink_and_small_ones_grow_by_whole_pixels(tmp_path):
    large, small = noise(0, 300, 448, 3), noise(1, 20, 30, 3)
    images = [large, small, noise(2, 1, 1), noise(3, 1, 9000), noise(4, 9000, 1, 4)]
    path = write(tmp_path / "out", {n: {"image": it} for n, it in enumerate(images)})
    sheet = sheet_of(path, tmp_path)
    shrunk = Image.fromarray(large).resize((224, 150), Image.LANCZOS)
    assert places(sheet, np.asarray(shrunk))
    assert places(sheet, small.repeat(7, axis=0).repeat(7, axis=1))


def test_any_label_is_written_under_its_image_and_within_its_card(tmp_path):
    labels = ["cat", "dog", "猫", "犬", "é\n\x1b", "long" * 500]
    captions = []
    for number, label in enumerate(labels):
        sample = {"key": {"image": noise(0, 224, 224, 3), "label": label}}
        sheet = sheet_of(write(tmp_path / str(number), sample), tmp_path)
        ((top, left),) = places(sheet, noise(0, 224, 224, 3))
        captions.append(sheet[top + 224 :].tobytes())
        assert sheet[:, left + 224 :].min() > 200
    assert len(set(captions)) == len(labels)


def test_a_mask_gets_a_colour_for_each_id_and_may_be_absent(tmp_path):
    image, ids = (
        noise(0, 224, 224, 3),
        np.tile(np.arange(224, dtype="u1") // 8, (224, 1)),
    )
    samples = {"a": {"image": image, "mask": ids}, "b": {"image": noise(1, 9, 9, 3)}}
    path = write(tmp_path / "out", samples, ["image", "mask"])
    sheet = sheet_of(path, tmp_path, "--mask", "mask")
    ((top, left),) = places(sheet, image)
    colours = sheet[top, left + 232 : left + 452 : 8].astype(int)
    assert len(np.unique(colours, axis=0)) == 28
    assert np.abs(np.diff(colours, axis=0)).max(axis=1).min() > 60
    assert not places(sheet_of(path, tmp_path, "--field", "mask"), image)


def test_nothing_but_a_png_is_replaced(squares, tmp_path):
    (tmp_path / "notes.png").write_text("notes")
    (tmp_path / "folder.png").mkdir()
    for name in ("notes.png", "folder.png", "sheet.jpg"):
        assert name in shardlens("preview", squares, tmp_path / name, status=2).stderr
    assert (tmp_path / "notes.png").read_text() == "notes"
    assert not (tmp_path / "sheet.jpg").exists()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--count", 0), "1 to 1024"),
        (("--count", 2**63), "1 to 1024"),
        (("--field", "label"), "image field"),
        (("--where", "label=cow"), "cow"),
        (("--where", "age=old"), "holds numbers"),
        (("--where", "age=99"), "no samples"),
        (("--augment", "wild"), "randaugment"),
    ],
)
def test_wrong_options_are_refused(squares, tmp_path, options, message):
    run = shardlens("preview", squares, tmp_path / "sheet.png", *options, status=2)
    assert message in run.stderr


def test_a_loader_shows_its_next_batch_before_normalize(squares, tmp_path):
    steps = [T.RandomResizedCrop(224), T.RandomHorizontalFlip()]
    normalize = T.Normalize([0.5] * 3, [0.2] * 3)
    plain, loader = (
        sl.Loader(sl.Dataset(squares), 4, shuffle=True, transform=transform)
        for transform in (steps, [*steps, normalize])
    )
    plain.set_epoch(3)
    loader.set_epoch(3)
    state = loader.state_dict()
    preview = loader.preview(tmp_path / "sheet.png", count=4)
    assert (loader.epoch, loader.state_dict()) == (3, state)
    assert preview._repr_png_() == (tmp_path / "sheet.png").read_bytes()

    batch, sheet = next(iter(plain)), Image.open(io.BytesIO(preview.png))
    assert preview.indices == batch["index"].tolist()
    assert preview.indices == next(iter(loader))["index"].tolist()
    found = [places(sheet, image.transpose(1, 2, 0)) for image in batch["image"]]
    assert all(found)
    assert found == sorted(found)


def test_a_loader_without_images_has_no_preview(tmp_path):
    path = write(tmp_path / "out", {"a": {"features": np.zeros(3)}}, fields=[])
    with pytest.raises(sl.UsageError, match="no images"):
        sl.Loader(sl.Dataset(path)).preview()


def test_a_loader_shows_the_current_epoch_of_a_foreign_sampler(squares):
    class Rotating:
        def set_epoch(self, epoch):
            self.epoch = epoch

        def __len__(self):
            return 10

        def __iter__(self):
            return ((index + self.epoch) % 10 for index in range(10))

    loader = sl.Loader(sl.Dataset(squares), sampler=Rotating())
    loader.set_epoch(8)
    assert loader.preview(count=3).indices == [8, 9, 0]
