"""The view of the slides' patches."""

import io
import pickle

import h5py
import numpy as np
import pytest
import shardlens as sl
from PIL import Image
from shardlens import transforms as T
from slide_files import level_of, region, section, tissue, write_slide

WIDTH, HEIGHT = 2050, 1540
TABLE = "slide,label,case_id\na,normal,p\nb,tumour,q\nc,tumour,q\n"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Two scans at 20x with tissue in the middle, and one at 40x that is all tissue."""
    folder = tmp_path_factory.mktemp("slides")
    write_slide(folder / "in/a.svs", section(WIDTH, HEIGHT), colours="rgb")
    write_slide(folder / "in/b.svs", section(WIDTH, HEIGHT, 1), factors=(1, 4, 16))
    write_slide(folder / "in/c.svs", tissue(1024, 1024), power=40, mpp=0.25)
    (folder / "table.csv").write_text(TABLE)
    sl.pack(folder / "in", folder / "packed", labels=folder / "table.csv")
    return folder


@pytest.fixture
def slides(folder):
    return sl.Dataset(folder / "packed")


def each(view):
    assert len(view) > 0
    return map(view.__getitem__, range(len(view)))


def corners(view):
    return np.stack([view.column("x"), view.column("y")], axis=1).tolist()


def test_a_patch_has_its_place_and_the_columns_of_its_slide(slides):
    patches = slides.patches(256, mag=["20x", "10x"], tissue=0)
    assert patches.fields == {"image": "image"}
    assert patches.magnifications == {"20x": 20, "10x": 10}
    assert patches.counts("slide") == {"a": 48 + 12, "b": 48 + 12, "c": 4 + 1}
    patch = patches.where(slide="b", mag="10x")[5]
    assert (patch["x"], patch["y"], patch["key"]) == (512, 512, "b.svs/10x/512_512")
    assert (patches.classes[patch["label"]], patch["mpp"]) == ("tumour", 0.5)
    assert len(set(patches.keys())) == len(patches)


def test_a_level_within_one_percent_is_taken_as_it_is(slides, folder):
    level = level_of(folder / "in/b.svs", 1)
    assert WIDTH / level.shape[1] != 4
    patches = slides.where(slide="b").patches(100, mag="5x", stride=70, tissue=0)
    assert len(patches) == 6 * 5
    for number, patch in enumerate(each(patches)):
        top, left = (70 * it for it in divmod(number, 6))
        np.testing.assert_array_equal(patch["image"], level[top:, left:][:100, :100])


@pytest.mark.parametrize(
    ("scale", "level", "side"),
    [({"mag": "10x"}, 0, 192), ({"mpp": 0.8}, 0, 154), ({"mag": 2.5}, 1, 192)],
)
def test_other_scales_are_resized_from_the_next_finer_level(
    slides, folder, scale, level, side
):
    pixels = level_of(folder / "in/a.svs", level)
    factor = (WIDTH / pixels.shape[1] + HEIGHT / pixels.shape[0]) / 2
    for patch in each(slides.where(slide="a").patches(96, tissue=0.1, **scale)):
        left, top = (round(patch[it] / factor) for it in "xy")
        source = Image.fromarray(pixels[top:, left:][:side, :side])
        expected = source.resize((96, 96), Image.Resampling.BICUBIC)
        np.testing.assert_array_equal(patch["image"], expected)


@pytest.mark.parametrize("least", [0.1, 0.5, 0.8])
def test_tissue_keeps_the_patches_that_have_that_much(slides, least):
    one, size = slides.where(slide="a"), 256
    is_tissue = section(WIDTH, HEIGHT).std(axis=2) > 0
    kept = corners(one.patches(size, stride=64, tissue=least))
    assert kept
    for x, y in corners(one.patches(size, stride=64, tissue=0)):
        share = is_tissue[y:, x:][:size, :size].mean()
        # The mask's cells are 32 pixels wide.
        if abs(share - least) > 32 / size:
            assert ([x, y] in kept) == (share > least)


def test_context_has_the_same_centre_and_is_white_outside(slides, folder):
    patches = slides.where(slide="c").patches(
        64, mag="40x", context=["20x", "10x"], stride=320
    )
    assert list(patches.fields) == ["image", "image_20x", "image_10x"]
    coarse = level_of(folder / "in/c.svs", 1)
    coarse = np.pad(coarse, [(24, 24), (24, 24), (0, 0)], constant_values=255)
    for patch in each(patches):
        x, y = patch["x"], patch["y"]
        around = Image.fromarray(region(folder / "in/c.svs", x - 32, y - 32, 128))
        np.testing.assert_array_equal(patch["image_20x"], around.resize((64, 64)))
        expected = coarse[y // 4 :, x // 4 :][:64, :64]
        np.testing.assert_array_equal(patch["image_10x"], expected)


def write_coords(path, points, **attributes):
    path.parent.mkdir(parents=True, exist_ok=True)
    with h5py.File(path, "w") as file:
        file.create_dataset("coords", data=np.array(points)).attrs.update(attributes)


POINTS = [[700, 413], [1, 2], [1900, 1400]]


@pytest.mark.parametrize(
    ("name", "attributes"),
    [
        ("a.h5", {"patch_size": 256, "patch_level": 0, "name": "a"}),
        ("a_patches.h5", {"patch_size": 256, "patch_size_level0": 256}),
    ],
    ids=["CLAM", "TRIDENT"],
)
def test_coordinate_files_give_the_patches(slides, folder, tmp_path, name, attributes):
    write_coords(tmp_path / "patches" / name, POINTS, **attributes)
    with pytest.warns(UserWarning, match="2 slide.*have no file.*b.svs"):
        patches = slides.patches(256, coords=tmp_path)
    assert corners(patches) == POINTS
    for patch in each(patches):
        expected = region(folder / "in/a.svs", patch["x"], patch["y"], 256)
        np.testing.assert_array_equal(patch["image"], expected)


def test_coordinates_keep_their_area_unless_a_scale_is_given(slides, folder, tmp_path):
    write_coords(tmp_path / "a.h5", POINTS[:1], patch_size=256, patch_size_level0=512)
    one = slides.where(slide="a")
    patches = one.patches(256, coords=tmp_path)
    expected = Image.fromarray(region(folder / "in/a.svs", *POINTS[0], 512))
    np.testing.assert_array_equal(patches[0]["image"], expected.resize((256, 256)))
    assert patches.counts("mag") == {"10x": 1}
    with pytest.warns(UserWarning, match="cover another area"):
        one.patches(256, mag="20x", coords=tmp_path)


@pytest.mark.parametrize(
    ("points", "attributes", "cause"),
    [
        ([[5000, 0]], {}, "x 5000, y 0 lies outside"),
        ([[0, 0]], {"level0_width": 9, "level0_height": 9}, "for a slide 9 wide"),
        ([[0, 0]], {"patch_level": 5}, "level 5, which the slide lacks"),
        ([[0, 0, 0]], {}, "rows of x and y"),
    ],
)
def test_coordinates_of_another_slide_are_refused(
    slides, tmp_path, points, attributes, cause
):
    write_coords(tmp_path / "a.h5", points, **attributes)
    with pytest.raises(sl.DataError, match=f"a.h5.*{cause}"):
        slides.patches(256, mag="20x", coords=tmp_path)


@pytest.mark.parametrize(
    ("options", "error", "cause"),
    [
        ({"mag": "40x"}, sl.DataError, "a.svs.*scanned at 20x, and 40x is finer"),
        ({"mag": "large"}, sl.UsageError, "not a magnification"),
        ({"mag": ["5x", 5]}, sl.UsageError, "5x is asked for twice"),
        ({"tissue": 50}, sl.UsageError, "from 0 to 1"),
        ({"stride": 0}, sl.UsageError, "at least 1"),
        ({"coords": ".", "tissue": 0.1}, sl.UsageError, "no effect"),
        ({"field": "scan"}, sl.UsageError, "scan"),
    ],
)
def test_wrong_options_are_refused(slides, options, error, cause):
    with pytest.raises(error, match=cause):
        slides.patches(256, **options)


def test_doubtful_views_get_a_warning(slides):
    with pytest.warns(UserWarning, match="differ in scale"):
        slides.patches(256)
    with pytest.warns(UserWarning, match='too small.*c.svs" at 10x and 5x'):
        slides.patches(300, mag=["20x", "10x", "5x"], tissue=0)
    with pytest.raises(sl.UsageError, match="patches"):
        sl.Loader(slides, 2)


@pytest.mark.parametrize("io", ["mmap", "pread"])
def test_a_loader_crops_what_the_whole_patch_holds(folder, io):
    slides = sl.Dataset(folder / "packed", io=io)
    patches = slides.patches(128, mag=["20x", "10x", "5x"], stride=100)
    steps = [T.RandomCrop(50), T.RandomHorizontalFlip()]
    sampler = sl.Shuffle(num_samples=100)
    for batch in sl.Loader(patches, 20, sampler=sampler, transform=steps, record=True):
        for image, index, draws in zip(
            batch["image"], batch["index"], batch["draws"], strict=True
        ):
            crop, flip = draws["image"]
            expected = patches[index]["image"][crop["top"] :, crop["left"] :][:50, :50]
            expected = expected[:, ::-1] if flip["flip"] else expected
            np.testing.assert_array_equal(image.transpose(1, 2, 0), expected)


def test_a_crop_decodes_only_its_part_of_the_patch(slides):
    patches = slides.where(slide="a").patches(512)
    assert sl.Loader(patches, transform=T.CenterCrop(64)).explain()["image"] < 0.06


def test_balancing_by_label_and_magnification_within_slides(slides):
    patches = slides.patches(64, mag=["20x", "5x"])
    sampler = sl.Balanced(["label", "mag"], within="slide", num_samples=8000)
    (batch,) = sl.Loader(patches, 8000, sampler=sampler, fields=[])
    shares = np.bincount(2 * batch["slide"] + batch["mag"]) / 8000
    np.testing.assert_allclose(shares, [0.25, 0.25, *[0.125] * 4], atol=0.02)


def test_views_of_patches_compose_pickle_and_resume(slides):
    patches = slides.patches(128, mag=["20x", "10x"])
    parts = patches.split({"train": 0.5, "val": 0.5}, by="case_id")
    assert sorted(parts["train"].keys() + parts["val"].keys()) == sorted(patches.keys())
    view = sl.Dataset([parts["val"].where(mag="10x"), parts["train"].subset([3, 1])])
    copy = pickle.loads(pickle.dumps(view))
    loader, resumed = (sl.Loader(it, 4, shuffle=True) for it in (view, copy))
    batches = iter(loader)
    next(batches)
    resumed.load_state_dict(loader.state_dict())
    np.testing.assert_array_equal(next(iter(resumed))["image"], next(batches)["image"])

    other = sl.Loader(slides.patches(128, mag=["20x", "5x"]), 4, shuffle=True)
    with pytest.raises(sl.UsageError):
        other.load_state_dict(sl.Loader(patches, 4, shuffle=True).state_dict())


def test_python_steps_and_unpack_take_patches(slides, tmp_path):
    patches = slides.where(slide="c").patches(512)
    (batch,) = sl.Loader(patches, 4, transform=T.Python(np.flipud, numpy=True))
    expected = patches[3]["image"]
    np.testing.assert_array_equal(batch["image"][3].transpose(1, 2, 0), expected[::-1])
    sl.unpack(patches, tmp_path / "out")
    written = Image.open(tmp_path / "out/c.svs/40x/512_512.png")
    np.testing.assert_array_equal(written, expected)


def test_preview_draws_the_tissue_and_the_patches(slides):
    def drawn(**options):
        png = slides.where(slide="a").preview(**options).png
        return np.asarray(Image.open(io.BytesIO(png)).convert("RGB"), int)

    plain = drawn()
    assert (plain[..., 1] > plain[..., 0] + 80).sum() > 500
    rows, columns = (
        (drawn(patches=slides.patches(128, mag=20)) != plain).any(2).nonzero()
    )
    middle = np.median(rows) / len(plain), np.median(columns) / plain.shape[1]
    assert len(rows) > 2000 and middle == pytest.approx((0.5, 0.5), abs=0.1)


def test_ranks_do_not_divide_a_slide_by_accident(slides, monkeypatch):
    monkeypatch.setenv("WORLD_SIZE", "2")
    monkeypatch.setenv("RANK", "1")
    patches = slides.patches(256, mag="20x", tissue=0)
    one = patches.where(slide="a")

    def count(view, **options):
        return sum(batch["valid"].sum() for batch in sl.Loader(view, 8, **options))

    with pytest.raises(sl.UsageError, match='one slide "a".*among 2 ranks'):
        count(one)
    with pytest.warns(UserWarning, match="patches of each slide are divided"):
        count(patches)
    assert count(one, world_size=1) == 48
    assert count(one, rank=1, world_size=2) == 24
    assert count(patches, shuffle=True) == 50
