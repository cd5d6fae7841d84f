"""JPEG 2000, TIFF of every kind of number, and what else array files hold."""

import collections
import json

import h5py
import numpy as np
import pytest
import shardlens as sl
import tifffile
import torch
from PIL import Image

NOISE = np.random.default_rng(0).integers(0, 256, (45, 70, 4), np.uint8)


@pytest.fixture
def source(tmp_path):
    (tmp_path / "in").mkdir()
    return tmp_path / "in"


def pack(source, **options):
    report = sl.pack(source, source.with_name("out"), overwrite=True, **options)
    return sl.Dataset(source.with_name("out")), report


def assert_as_pillow(source):
    dataset, _ = pack(source)
    assert len(dataset) == len(list(source.iterdir()))
    for sample in dataset.with_mode("RGBA"):
        expected = Image.open(source / sample["key"]).convert("RGBA")
        assert np.array_equal(sample["image"], expected), sample["key"]


@pytest.mark.parametrize("mode", ["L", "LA", "RGB", "RGBA", "CMYK", "YCbCr"])
def test_jpeg_2000_is_pillows(source, mode):
    picture = Image.frombytes(mode, (70, 45), NOISE.tobytes())
    picture.save(source / "a.jp2")
    picture.save(
        source / "b.jp2",
        irreversible=True,
        quality_layers=[8],
        tile_size=(32, 32),
        num_resolutions=3,
    )
    picture.save(source / "c.j2k", signed=True, mct=int(mode == "RGB"))
    assert_as_pillow(source)


def test_jpeg_2000_keeps_16_bits_and_is_not_taken_cut_short(source):
    levels = NOISE.view(np.uint16)[..., 0].copy()
    Image.fromarray(levels).save(path := source / "a.jp2")
    assert np.array_equal(
        np.squeeze(pack(source)[0].with_mode("I;16")[0]["image"]), levels
    )
    path.write_bytes(path.read_bytes()[:-200])
    with pytest.raises(sl.BadFilesError, match="JPEG 2000 image does not decode"):
        pack(source)


def test_ycbcr_jpeg_and_tiled_planar_tiff_are_pillows(source):
    picture = Image.fromarray(NOISE[..., :3])
    picture.convert("YCbCr").save(
        source / "a.tif", compression="jpeg", strip_size=70 * 3 * 16
    )
    planes = NOISE[..., :3].transpose(2, 0, 1)
    tifffile.imwrite(
        source / "b.tif",
        planes,
        photometric="rgb",
        planarconfig="separate",
        tile=(16, 32),
        compression="zlib",
    )
    assert_as_pillow(source)


def test_the_transparent_pixels_of_an_animated_webp_are_pillows(source):
    pixels = NOISE.copy()
    pixels[..., 3] = np.where(pixels[..., 3] < 100, 0, pixels[..., 3])
    frames = [Image.fromarray(it) for it in (pixels, pixels[::-1])]
    for name, lossless in [("a.webp", True), ("b.webp", False)]:
        frames[0].save(
            path := source / name,
            save_all=True,
            append_images=frames[1:],
            lossless=lossless,
        )
        # Other encoders ask for the first frame to be blended.
        file = bytearray(path.read_bytes())
        file[file.index(b"ANMF") + 23] &= ~2
        (source / f"blended-{name}").write_bytes(file)
    assert_as_pillow(source)


@pytest.mark.parametrize(
    ("dtype", "shape", "options"),
    [
        ("f4", (45, 70), {}),
        (">f8", (45, 70), {"byteorder": ">", "compression": "zlib"}),
        ("f2", (45, 70, 3), {"photometric": "rgb"}),
        ("i1", (45, 70), {"bigtiff": True}),
        ("i2", (45, 70), {"tile": (16, 32), "compression": "zlib", "predictor": True}),
        ("u4", (45, 70), {"rowsperstrip": 7}),
        ("i4", (5, 45, 70), {"photometric": "minisblack"}),
        ("u2", (45, 70, 13), {"photometric": "minisblack", "planarconfig": "contig"}),
        ("f4", (45, 70, 2), {"photometric": "minisblack", "planarconfig": "contig"}),
        (
            "f4",
            (6, 45, 70),
            {"photometric": "minisblack", "planarconfig": "separate", "tile": (16, 16)},
        ),
    ],
)
def test_a_tiff_of_measurements_is_tifffiles_array(source, dtype, shape, options):
    array = (
        np.random.default_rng(0)
        .uniform(-100 * (dtype[0] != "u"), 100, shape)
        .astype(dtype)
    )
    tifffile.imwrite(source / "a.tif", array, **options)
    dataset, report = pack(source)
    expected = (
        np.moveaxis(array, 0, -1)
        if options.get("planarconfig") == "separate"
        else array
    )
    assert dataset[0]["image"].dtype == array.dtype.newbyteorder("<")
    assert np.array_equal(dataset[0]["image"], expected)
    assert ["packed as arrays" in it for it in report["converted"]] == [True]


@pytest.mark.parametrize("has_checksums", [True, False])
def test_a_dict_of_tensors_gives_fields_and_columns(source, has_checksums):
    embeds = torch.randn(5, 4)
    inner = collections.OrderedDict(row=embeds[2], ids=np.arange(3))
    torch.serialization.set_crc32_options(has_checksums)
    try:
        torch.save(
            {
                "embeds": embeds,
                "in": inner,
                "mpp": 0.5,
                "site": "x",
                "none": None,
                "tiles": ["a", "b"],
            },
            source / "a.pt",
        )
    finally:
        torch.serialization.set_crc32_options(True)
    dataset, _ = pack(source)
    sample = dataset[0]
    assert set(dataset.fields) == {"embeds", "in/row", "in/ids", "tiles"}
    assert np.array_equal(sample["embeds"], embeds) and np.array_equal(
        sample["in/row"], embeds[2]
    )
    assert json.loads(sample["tiles"]) == ["a", "b"]
    assert sample["mpp"] == 0.5 and dataset.categories("site") == ["x"]


def test_a_dict_that_holds_itself_or_an_object_is_refused(source):
    loop = {"a": torch.ones(1)}
    loop["loop"] = loop
    torch.save(loop, source / "a.pt")
    torch.save({"a": torch.ones(1), "model": torch.nn.Linear(1, 1)}, source / "b.pt")
    with pytest.raises(sl.BadFilesError, match=r'(?s)a\.pt.*8 levels.*b\.pt.*"model"'):
        pack(source)


def test_strings_beside_features_and_attributes_that_turn_out_to_be_fractions(source):
    for number, power in enumerate([20, 40, 2.5]):
        with h5py.File(source / f"{number}.h5", "w") as file:
            file.update(
                features=np.ones((2, 3)),
                title="é",
                barcodes=np.array([[b"AC"], [b"GT"]]),
                tiles=["a", "bc"],
            )
            file.attrs.update(power=power, size=256)
    assert not sl.pack(source, source.with_name("out"), dry_run=True)["warnings"]
    dataset, _ = pack(source, shard_size=1)
    assert dataset.column("power").tolist() == [20, 40, 2.5]
    assert dataset.columns["size"] == "integer"
    assert [dataset[0][it] for it in ("title", "barcodes", "tiles")] == [
        "é",
        '["AC","GT"]',
        '["a","bc"]',
    ]
    assert sl.verify(source.with_name("out"), source=source)["ok"]


def test_a_leading_axis_of_one_is_named_and_can_be_dropped(source):
    for rows in (4, 5):
        np.save(source / f"{rows}.npy", np.arange(rows * 2.0).reshape(1, rows, 2))
    assert "--squeeze array" in pack(source)[1]["warnings"][0]
    dataset, report = pack(source, squeeze="array")
    assert np.array_equal(dataset[1]["array"], np.arange(10.0).reshape(5, 2))
    assert (
        not report["warnings"]
        and sl.verify(source.with_name("out"), source=source)["ok"]
    )
