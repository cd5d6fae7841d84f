"""`codec`, `max_side` and `jpeg_quality`, against Pillow."""

import io
import json

import numpy as np
import pytest
import shardlens as sl
from pictures import ENCODINGS, open_rgb, write_picture
from PIL import Image
from shardlens import transforms as T
from test_command import shardlens


def repack(source, out, **options):
    report = sl.pack(source, out, **options)
    dataset = sl.Dataset(out)
    return report, dataset, [dataset[index] for index in range(len(dataset))]


def delivered(path):
    """The picture in the mode in which it is encoded: grey stays grey."""
    with Image.open(path) as picture:
        return picture.convert("L" if picture.mode in ("L", "1") else "RGB")


def as_jpeg(picture, quality):
    file = io.BytesIO()
    picture.save(file, "JPEG", quality=quality)
    return Image.open(file)


def assert_pixels(sample, picture):
    expected = np.asarray(picture.convert("RGB"))
    np.testing.assert_array_equal(sample["image"], expected, err_msg=sample["key"])


@pytest.fixture
def every_encoding(tmp_path):
    for seed, (name, (mode, options)) in enumerate(ENCODINGS.items()):
        write_picture(tmp_path / "source" / name, (203, 150), seed, mode, **options)
    return tmp_path / "source"


def test_raw_changes_no_pixel(every_encoding, tmp_path):
    report, _, samples = repack(every_encoding, tmp_path / "out", codec="raw")
    for sample in samples:
        assert_pixels(sample, open_rgb(every_encoding / sample["key"]))
    info = json.loads(shardlens("info", tmp_path / "out", "--json").stdout)
    assert info["fields"][0]["codecs"] == {"raw": len(ENCODINGS)}
    assert report["lossy"] == info["lossy"] == []


@pytest.mark.parametrize("access", ["mmap", "pread"])
def test_a_crop_of_a_raw_image_checks_only_its_rows(tmp_path, access):
    pixels = np.random.default_rng(0).integers(0, 256, (600, 500, 3), np.uint8)
    with sl.Writer(tmp_path / "out", fields={"image": "image"}, codec="raw") as writer:
        writer.add("one", image=pixels)
    (shard,) = (tmp_path / "out").glob("*.shard")
    stored = bytearray(shard.read_bytes())
    for channel in range(3):
        for row in (200, 400):
            stored[stored.index(pixels[row, :, channel].tobytes())] ^= 1
    shard.chmod(0o644)
    shard.write_bytes(stored)

    def crop(side):
        dataset = sl.Dataset(tmp_path / "out", io=access)
        return next(iter(sl.Loader(dataset, transform=T.CenterCrop(side))))["image"][0]

    np.testing.assert_array_equal(crop(50).transpose(1, 2, 0), pixels[275:325, 225:275])
    with pytest.raises(sl.DamagedError):
        crop(220)


@pytest.mark.parametrize("codec", ["auto", "raw"])
def test_max_side_equals_lanczos_then_jpeg_for_jpegs(every_encoding, tmp_path, codec):
    out = tmp_path / "out"
    report, _, samples = repack(every_encoding, out, max_side=100, codec=codec)
    jpegs = 0
    for sample in samples:
        expected = delivered(every_encoding / sample["key"])
        expected = expected.resize((100, 74), Image.LANCZOS)
        if codec == "auto" and sample["key"].endswith(".jpg"):
            expected, jpegs = as_jpeg(expected, 95), jpegs + 1
        assert_pixels(sample, expected)
    (loss,) = report["lossy"]
    assert (loss["shrunk"], loss["encoded_as_jpeg"]) == (len(ENCODINGS), jpegs)


def test_max_side_leaves_small_images_alone(every_encoding, tmp_path):
    report, dataset, samples = repack(every_encoding, tmp_path / "out", max_side=203)
    for sample in samples:
        path = every_encoding / sample["key"]
        assert_pixels(sample, open_rgb(path))
        if path.suffix == ".jpg":
            assert dataset.raw(sample["index"], "image") == path.read_bytes()
    assert report["lossy"][0]["shrunk"] == report["lossy"][0]["encoded_as_jpeg"] == 0


@pytest.mark.parametrize(
    ("size", "shrunk"), [((900, 1), (30, 1)), ((2, 700), (1, 30)), ((31, 31), (30, 30))]
)
def test_max_side_keeps_a_pixel_of_any_shape(tmp_path, size, shrunk):
    path = tmp_path / "source" / "thin.png"
    write_picture(path, size)
    _, _, (sample,) = repack(path.parent, tmp_path / "out", max_side=30)
    assert_pixels(sample, open_rgb(path).resize(shrunk, Image.LANCZOS))


@pytest.mark.parametrize("quality", [1, 30, 75, 100])
def test_jpeg_quality_equals_pillows_save(every_encoding, tmp_path, quality):
    out = tmp_path / "out"
    report, dataset, samples = repack(every_encoding, out, jpeg_quality=quality)
    for sample in samples:
        expected = delivered(every_encoding / sample["key"])
        if sample["key"] != "alpha.png":
            expected = as_jpeg(expected, quality)
            stored = Image.open(io.BytesIO(dataset.raw(sample["index"], "image")))
            assert stored.mode == expected.mode
        assert_pixels(sample, expected)
    (loss,) = report["lossy"]
    assert (loss["encoded_as_jpeg"], loss["unfit_for_jpeg"]) == (len(ENCODINGS) - 1, 1)


def test_shrinking_keeps_alpha_and_cuts_16_bits_to_8(tmp_path):
    random, out = np.random.default_rng(0), tmp_path / "out"
    rgba = random.integers(0, 256, (80, 80, 4), np.uint8)
    deep = random.integers(0, 65536, (80, 80), np.uint16)
    options = {"max_side": 40, "jpeg_quality": 50}
    with sl.Writer(out, fields={"image": "image"}, **options) as writer:
        writer.add("alpha", image=rgba)
        writer.add("deep", image=deep)
        writer.add("small and deep", image=deep[:20, :20])

    def shrunk(plane):
        return Image.fromarray(plane).resize((40, 40), Image.LANCZOS)

    # Images this small are stored raw, so their planes can be found in the shard.
    (shard,) = out.glob("*.shard")
    planes = b"".join(shrunk(rgba[..., channel]).tobytes() for channel in range(4))
    assert planes in shard.read_bytes()
    assert deep[:20, :20].astype(np.uint8).tobytes() in shard.read_bytes()
    assert_pixels(sl.Dataset(out)[1], shrunk((deep >> 8).astype(np.uint8)))
    counts = {
        "shrunk": 2,
        "cut_to_8_bits": 1,
        "encoded_as_jpeg": 0,
        "unfit_for_jpeg": 3,
    }
    assert writer.close()["lossy"] == [{"field": "image", **options, **counts}]


def test_a_lossy_option_must_name_one_of_several_fields(tmp_path):
    source, out = tmp_path / "source", tmp_path / "out"
    write_picture(source / "1_image.png", (80, 60))
    write_picture(source / "1_mask.png", (80, 60), mode="L")
    pack = ("pack", source, out, "--pattern", "{id}_{field}.png")
    assert "several image fields" in shardlens(*pack, "--max-side", 40, status=2).stderr
    assert '"imgae"' in shardlens(*pack, "--max-side", "imgae=40", status=2).stderr

    run = shardlens(*pack, "--max-side", "image=40", "--jpeg-quality", "image=80")
    sample = sl.Dataset(out)[0]
    small = open_rgb(source / "1_image.png").resize((40, 30), Image.LANCZOS)
    assert_pixels(sample, as_jpeg(small, 80))
    np.testing.assert_array_equal(sample["mask"], open_rgb(source / "1_mask.png"))
    said = "image: 1 shrunk to a longer side of 40, 1 encoded as JPEG at quality 80"
    for output in (run.stdout, shardlens("info", out).stdout):
        (line,) = (line for line in output.splitlines() if line.startswith("LOSSY"))
        assert line.endswith(said)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"max_side": 0}, "at least 1"),
        ({"max_side": -1}, "max_side cannot be"),
        ({"jpeg_quality": 0}, "1 to 100"),
        ({"jpeg_quality": 101}, "1 to 100"),
        ({"codec": "png"}, "raw"),
        ({"codec": "raw", "jpeg_quality": {"image": 90}}, "both raw and as JPEG"),
    ],
)
def test_wrong_image_options_are_refused(small, tmp_path, options, message):
    with pytest.raises(sl.UsageError, match=message):
        sl.pack(small.source, tmp_path / "out", **options)
