"""Whole slides are stored with OpenSlide's pixels, and every job works on them."""

import math
import os
import shutil
import subprocess
import sys

import numpy as np
import openslide
import pytest
import shardlens as sl
import spec_reader
import tifffile
from PIL import Image
from slide_files import (
    COLOURS,
    PATIENT,
    extent,
    level_of,
    real,
    region,
    section,
    tissue,
    write_dicom,
    write_slide,
    write_vast,
)


def pack(folder, **options):
    sl.pack(folder, folder.with_name("packed"), **options)
    return sl.Dataset(folder.with_name("packed"))


def stored(folder):
    return b"".join(it.read_bytes() for it in sorted(folder.glob("*.shard")))


def assert_openslides_pixels(slides, path, size=200, stride=173):
    patches = slides.patches(size, stride=stride, tissue=0)
    assert len(patches) >= 20
    for patch in map(patches.__getitem__, range(len(patches))):
        expected = region(path, patch["x"], patch["y"], size)
        np.testing.assert_array_equal(patch["image"], expected, strict=True)


KINDS = {
    **{f"{name}.tif": {"colours": name} for name in COLOURS},
    "aperio.svs": {"colours": "rgb"},
    "aperio-ycbcr.svs": {"side": 256},
    "big.tif": {"bigtiff": True, "side": 512},
    "missing.tif": {"missing": {2, 7, 19}},
    "deflate.tif": {"compression": "zlib"},
    "jpeg2000.svs": {"compression": 33005},
}


@pytest.mark.parametrize("name", KINDS)
def test_level_0_has_openslides_pixels(tmp_path, name):
    path = write_slide(tmp_path / "in" / name, tissue(1100, 900), **KINDS[name])
    slides = pack(path.parent, layout="slides")
    assert slides.fields == {"image": "slide"}
    assert slides.sizes().tolist() == [[900, 1100]]
    assert_openslides_pixels(slides, path)
    assert sl.verify(tmp_path / "packed", decode=True, source=path.parent)["ok"]


def test_a_grey_big_endian_slide_is_delivered_in_rgb(tmp_path):
    grey = tissue(500, 500)[..., 1].copy()
    path = write_slide(tmp_path / "in/a.tif", grey, byteorder=">")
    patch = pack(path.parent, layout="slides").patches(500, tissue=0)[0]
    np.testing.assert_array_equal(patch["image"], np.dstack([level_of(path, 0)] * 3))


@pytest.mark.parametrize("name", ["cmu-1-small-region", "tcga-cr-7395-01a-01-ts1"])
def test_real_slides_have_openslides_pixels(tmp_path, name):
    (tmp_path / "in").mkdir()
    path = shutil.copy(real(f"{name}.svs"), tmp_path / "in")
    assert_openslides_pixels(pack(tmp_path / "in"), path, 256, 401)


@pytest.mark.parametrize(
    "options", [{}, {"layout": "slides", "pattern": "{slide}/*.dcm"}]
)
def test_a_dicom_series_is_one_slide(tmp_path, options):
    paths = [write_dicom(tmp_path / f"in/{n}", tissue(1200, 800, n)) for n in range(2)]
    slides = pack(tmp_path / "in", **options)
    assert (slides.fields, len(slides)) == ({"image": "slide"}, 2)
    assert slides.column("mpp").tolist() == [0.5, 0.5]
    assert_openslides_pixels(slides.where(slide="1"), paths[1])


def test_colour_that_jpeg_smears_over_coarse_levels_is_no_tissue(tmp_path):
    write_slide(
        tmp_path / "in/a.svs", section(2304, 2304), factors=(1, 2, 4, 8, 16, 32)
    )
    patches = pack(tmp_path / "in").patches(32)
    for corners in (patches.column("x"), patches.column("y")):
        assert (corners.min(), corners.max() + 32) == (576, 1728)


def test_jpeg_tiles_keep_their_bytes_and_nothing_names_the_patient(tmp_path):
    path = write_slide(tmp_path / "in/a.svs", tissue(2000, 1500), colours="rgb")
    pack(path.parent)
    original, shard = path.read_bytes(), stored(tmp_path / "packed")
    for level, tile in [(0, 0), (0, 31), (1, 2)]:
        start, length = extent(path, level, tile)
        assert original[start : start + length] in shard
    assert len(shard) < 1.05 * len(original)
    assert original.count(PATIENT.encode()) > 40
    for file in (tmp_path / "packed").iterdir():
        assert PATIENT.strip().encode() not in file.read_bytes()


@pytest.mark.parametrize("name", ["aperio.svs", "missing.tif", "deflate.tif"])
def test_the_specification_describes_a_stored_slide(tmp_path, name):
    path = write_slide(tmp_path / "in" / name, **KINDS[name])
    pack(path.parent, layout="slides")
    (sample,) = spec_reader.Reader(tmp_path / "packed").samples
    levels, mask = sample["image"]["levels"], sample["image"]["mask"]
    np.testing.assert_array_equal(levels[0][:, :900], region(path, 0, 0, 900))
    np.testing.assert_array_equal(levels[1], level_of(path, 1))
    assert mask[-12, 20] and not mask[:5].any() and 0.15 < mask.mean() < 0.3


def test_a_slide_of_over_2_to_the_32_pixels(tmp_path):
    across = 136
    tiles = {0: tissue(512, 512), across**2 - 2: tissue(512, 512, seed=1)}
    path = write_vast(tmp_path / "in/vast.tif", 512 * across, tiles)
    slides = pack(path.parent)
    assert slides.sizes().prod() > 2**32
    patches = slides.patches(256)
    assert len(patches) == 8
    for patch in map(patches.__getitem__, range(8)):
        expected = region(path, patch["x"], patch["y"], 256)
        np.testing.assert_array_equal(patch["image"], expected)
    assert max(slides[0]["image"].shape) <= 1024


def test_a_sample_is_a_thumbnail_with_the_resolution(tmp_path):
    write_slide(tmp_path / "in/a.svs", section(2200, 1000), power=40, mpp=0.2527)
    write_slide(tmp_path / "in/b.tif", mpp=0.25)
    slides = pack(tmp_path / "in", layout="slides")
    first, second = slides[0], slides[1]
    assert (first["objective_power"], first["mpp"]) == (40, 0.2527)
    assert math.isnan(second["objective_power"]) and second["mpp"] == 0.25
    assert list(slides.counts("slide")) == ["a", "b"]
    height, width, _ = first["image"].shape
    expected = Image.fromarray(section(2200, 1000)).resize((width, height))
    assert width <= 1024 and abs(width / height - 2.2) < 0.02
    assert abs(first["image"] - np.asarray(expected, int)).mean() < 4


def test_a_slide_without_a_resolution_is_named_with_the_column_to_supply(tmp_path):
    write_slide(tmp_path / "in/known.svs")
    write_slide(tmp_path / "in/unknown.svs", power=None, mpp=None)
    (warning,) = sl.pack(tmp_path / "in", tmp_path / "packed")["warnings"]
    assert "state no resolution" in warning and "unknown.svs" in warning
    slides = sl.Dataset(tmp_path / "packed")
    with pytest.raises(sl.DataError, match="unknown.svs.*no objective_power or mpp"):
        slides.patches(128, mag="10x")
    (tmp_path / "table.csv").write_text("slide,objective_power\nknown,20\nunknown,40")
    patches = slides.with_columns(tmp_path / "table.csv").patches(
        64, mag="10x", tissue=0
    )
    assert patches.counts("slide") == {"known": 8 * 7, "unknown": 4 * 3}


def test_a_table_and_class_folders_give_columns(tmp_path):
    for key in ("normal/a.svs", "tumour/b.svs"):
        write_slide(tmp_path / "in" / key)
    (tmp_path / "table.csv").write_text("case_id,slide_id,mpp\np,a,0.25\nq,b,\n")
    slides = pack(tmp_path / "in", labels=tmp_path / "table.csv")
    assert slides.classes == ["normal", "tumour"]
    assert slides.counts("case_id") == {"p": 1, "q": 1}
    assert slides.column("mpp").tolist() == [0.25, 0.5]


@pytest.mark.parametrize(
    ("source", "options"),
    [("in/list.csv", {}), ("in", {"layout": "slides", "pattern": "{case_id}-01Z.svs"})],
)
def test_a_slide_has_its_name_from_any_source(tmp_path, source, options):
    write_slide(tmp_path / "in/p-01Z.svs")
    (tmp_path / "in/list.csv").write_text("path,label\np-01Z.svs,tumour\n")
    sl.pack(tmp_path / source, tmp_path / "packed", **options)
    assert sl.Dataset(tmp_path / "packed").counts("slide") == {"p-01Z": 1}


def test_slides_of_one_name_get_a_warning(tmp_path):
    for cohort in "ab":
        write_slide(tmp_path / f"in/{cohort}/1.svs")
        sl.pack(tmp_path / "in" / cohort, tmp_path / cohort)
    (warning,) = sl.pack(tmp_path / "in", tmp_path / "packed")["warnings"]
    assert "same name" in warning and "b/1.svs" in warning
    with pytest.warns(UserWarning, match="key of an earlier one.*1.svs"):
        sl.Dataset([tmp_path / "a", tmp_path / "b"]).patches(128)


@pytest.mark.parametrize("compression", ["jpeg", "zlib"])
def test_an_ome_tiff_keeps_its_levels_or_a_warning_says_so(tmp_path, compression):
    (tmp_path / "in").mkdir()
    options = {"tile": (256, 256), "compression": compression}
    with tifffile.TiffWriter(tmp_path / "in/a.ome.tif") as file:
        file.write(section(), subifds=1, metadata={"PhysicalSizeX": 0.25}, **options)
        file.write(section()[::4, ::4], subfiletype=1, **options)
    report = sl.pack(tmp_path / "in", tmp_path / "packed", layout="slides")
    (sample,) = spec_reader.Reader(tmp_path / "packed").samples
    is_whole = len(sample["image"]["levels"]) == 2
    assert (sample["mpp"], is_whole) == (0.25, compression == "jpeg")
    assert any("coarser levels" in it for it in report["warnings"]) != is_whole


def test_a_tiled_tiff_stays_an_image_unless_the_layout_is_stated(tmp_path):
    write_slide(tmp_path / "in/a.tif")
    report = sl.pack(tmp_path / "in", tmp_path / "packed")
    assert "--layout slides" in " ".join(report["warnings"])
    assert sl.Dataset(tmp_path / "packed").fields == {"image": "image"}
    slides = pack(tmp_path / "in", layout="slides", overwrite=True)
    assert slides.fields == {"image": "slide"}


def test_jpeg_quality_shrinks_decoded_slides_and_a_dry_run_tells_the_size(tmp_path):
    path = write_slide(tmp_path / "in/a.svs", tissue(1500, 1200), compression=33005)
    sizes = {}
    for quality in (None, 90):
        options = {"jpeg_quality": quality, "overwrite": True}
        estimate = sl.pack(path.parent, tmp_path / "dry", dry_run=True, **options)
        patch = pack(path.parent, **options).patches(512)[0]["image"]
        sizes[quality] = len(stored(tmp_path / "packed"))
        assert estimate["slide_bytes"] == pytest.approx(sizes[quality], rel=0.15)
        error = abs(patch - region(path, 0, 0, 512).astype(int)).mean()
        assert 0 < error < 6 if quality else error == 0
    assert sizes[90] < sizes[None] / 3
    assert not (tmp_path / "dry").exists()


def test_only_other_codecs_need_openslide(tmp_path):
    write_slide(tmp_path / "jpeg/a.svs")
    write_slide(tmp_path / "other/a.svs", compression=33005)
    variables = os.environ | {"SHARDLENS_OPENSLIDE": str(tmp_path / "absent.so")}
    jpeg, other = (
        subprocess.run(
            [sys.executable, "-m", "shardlens", "pack", name, f"{name}.shards"],
            cwd=tmp_path,
            env=variables,
            capture_output=True,
            text=True,
            check=False,
        )
        for name in ("jpeg", "other")
    )
    assert (jpeg.returncode, other.returncode) == (0, 1)
    assert "a.svs" in other.stderr and "needs OpenSlide" in other.stderr


def cut(path):
    start, _ = extent(path, 1, 1)
    path.write_bytes(path.read_bytes()[: start + 10])
    return "cut short"


def cut_in_a_tile(path):
    write_slide(path.with_suffix(".tif")).replace(path)
    cut(path)
    return r"level 1, tile 1 \(at x 240, y 0 of the level\): it is cut short"


def zeroed(path):
    start, length = extent(path, 0, 7)
    with path.open("r+b") as file:
        file.seek(start + 20)
        file.write(bytes(length - 20))
    # A slide that is decoded is read in squares of 256 pixels.
    is_kept = path.read_bytes()[start : start + 2] == b"\xff\xd8"
    tile = r"7 \(at x 480, y 240" if is_kept else r"1 \(at x 256, y 0"
    return f"level 0, tile {tile} of the level"


def headless(path):
    path.write_bytes(path.read_bytes()[:100])
    return "cut short"


@pytest.mark.parametrize("compression", ["jpeg", 33005])
@pytest.mark.parametrize("harm", [cut, cut_in_a_tile, zeroed, headless])
def test_a_damaged_slide_is_a_bad_file(tmp_path, harm, compression):
    write_slide(tmp_path / "in/good.svs")
    cause = harm(write_slide(tmp_path / "in/harmed.svs", compression=compression))
    with pytest.raises(sl.DataError, match=f"(?s)harmed.svs.*{cause}"):
        pack(tmp_path / "in")
    assert pack(tmp_path / "in", skip_bad=True).keys() == ["good.svs"]


def test_a_slide_past_the_limits_is_refused(tmp_path):
    path = write_slide(tmp_path / "in/a.svs", factors=[1])
    with tifffile.TiffFile(path, mode="r+b") as file:
        file.pages[0].tags["ImageWidth"].overwrite(2**21)
    with pytest.raises(sl.DataError, match="(?s)a.svs.*level 0.*limit"):
        pack(path.parent)


def test_damage_is_noticed_and_repaired_from_the_source(tmp_path):
    path = write_slide(tmp_path / "in/a.svs", tissue(1100, 900))
    pack(path.parent)
    (shard,) = (tmp_path / "packed").glob("*.shard")
    start, length = extent(path, 0, 12)
    sound = shard.read_bytes()
    harmed = bytearray(sound)
    harmed[sound.index(path.read_bytes()[start : start + length]) + length // 2] ^= 1
    shard.unlink()
    shard.write_bytes(harmed)

    patches = sl.Dataset(shard.parent).patches(240)
    assert patches[0]["image"].shape == (240, 240, 3)
    with pytest.raises(sl.DamagedError, match="a.svs"):
        patches.where(x=480, y=480)[0]
    assert [it["key"] for it in sl.verify(shard.parent)["problems"]] == ["a.svs"]
    assert sl.repair(shard.parent, source=path.parent)["ok"]
    assert shard.read_bytes() == sound


def test_appends_parts_and_saved_views_hold_the_same_slides(tmp_path):
    source = tmp_path / "in"
    write_slide(source / "0.tif")
    pack(source, layout="slides")
    for number in (1, 2):
        write_slide(source / f"{number}.tif", section(seed=number))
    appended = pack(source, append=True)
    for part in range(2):
        sl.pack(source, tmp_path / f"part-{part}", layout="slides", part=(part, 2))
    sl.merge([tmp_path / "part-0", tmp_path / "part-1"], tmp_path / "merged")
    appended.subset([2, 0, 1]).save(tmp_path / "saved")
    for slides in (
        appended,
        *(sl.Dataset(tmp_path / it) for it in ("merged", "saved")),
    ):
        assert sorted(slides.keys()) == ["0.tif", "1.tif", "2.tif"]
        assert_openslides_pixels(slides.where(slide="2"), source / "2.tif")


def test_the_number_of_threads_changes_no_byte(tmp_path):
    write_slide(tmp_path / "in/a.svs")
    write_slide(tmp_path / "in/b.svs", compression=33005)
    one = pack(tmp_path / "in", num_threads=1).fingerprint
    assert pack(tmp_path / "in", num_threads=3, overwrite=True).fingerprint == one


@pytest.mark.parametrize(
    "name", ["aperio.svs", "420.tif", "missing.tif", "jpeg2000.svs"]
)
def test_unpack_writes_a_tiff_that_openslide_reads_and_that_packs_again(tmp_path, name):
    path = write_slide(tmp_path / "in" / name, **KINDS[name])
    slides = pack(path.parent, layout="slides")
    sl.unpack(slides, tmp_path / "out/files")
    (written,) = (tmp_path / "out/files").glob("*.tif")
    np.testing.assert_array_equal(region(written, 0, 0, 1100), region(path, 0, 0, 1100))
    with openslide.OpenSlide(written) as slide:
        assert slide.level_dimensions == ((1100, 900), (275, 225))
        assert float(slide.properties["openslide.mpp-x"]) == pytest.approx(0.5)
    assert_openslides_pixels(pack(written.parent), path)


def test_the_commands_take_slides(tmp_path, capfd):
    def run(*arguments):
        assert sl._native.command(["shardlens", *map(str, arguments)]) == 0
        return capfd.readouterr().out

    source, packed = write_slide(tmp_path / "in/a.svs").parent, tmp_path / "packed"
    assert "the slides will take about" in run("pack", source, packed, "--dry-run")
    run("pack", source, packed)
    assert "slide" in run("info", packed) and "900" in run("info", packed)
    assert "a.svs" in run("ls", packed)
    assert "900" in run("stats", packed)
    assert "decod" in run("bench", packed, "--seconds", 0.05).lower()
    run("preview", packed, tmp_path / "sheet.png", "--patches", 64, "--mag", "20x,5x")
    assert Image.open(tmp_path / "sheet.png").width > 500
