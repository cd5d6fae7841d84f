"""The image files that people really have give Pillow's pixels, or a named cause."""

import json
import struct
import subprocess
import sys
from itertools import product
from pathlib import Path

import image_files as make
import numpy as np
import pytest
import shardlens as sl
from image_files import chunk, exif, noise, opened, patched, saved
from PIL import ImageFile, ImageOps
from shardlens import _native

FORMATS = ["JPEG", "PNG", "BMP", "GIF", "TIFF", "WEBP", "PPM"]


def write(folder, files):
    (folder / "source").mkdir()
    for name, file in files.items():
        (folder / "source" / name).write_bytes(file)
    return folder / "source", folder / "packed"


def pack(folder, files, mode=None, **options):
    """The report, and the pixels by file name."""
    report = sl.pack(*write(folder, files), **options)
    dataset = sl.Dataset(folder / "packed", **({"mode": mode} if mode else {}))
    images = (np.asarray(dataset[n]["image"]) for n in range(len(dataset)))
    return report, dict(zip(dataset.keys(), images, strict=True))


def causes(folder, files, **options):
    files = files | {"sound.png": saved("PNG")}
    report, _ = pack(folder, files, skip_bad=True, **options)
    return {Path(file["path"]).name: file["cause"] for file in report["left_out"]}


def assert_pillows(folder, files, read=opened, **options):
    report, images = pack(folder, files, **options)
    assert images.keys() == files.keys()
    expected = {name: read(file).convert("RGB") for name, file in files.items()}
    assert [it for it in files if not np.array_equal(images[it], expected[it])] == []
    return report


def counted(report, words):
    (count,) = (n for reason, n in report["converted"].items() if words in reason)
    return count


def test_the_format_is_judged_by_content_and_a_false_extension_is_counted(tmp_path):
    files = {f"{kind}.jpg": saved(kind) for kind in FORMATS}
    files |= {f"jpeg.{it}": saved("JPEG") for it in ("JPG", "Jpeg", "jfif", "png")}
    assert counted(assert_pillows(tmp_path, files), "extension") == len(FORMATS)


def test_cmyk_ycck_and_mpo_jpegs(tmp_path):
    files = {"cmyk.jpg": saved("JPEG", "CMYK"), "ycck.jpg": make.ycck()}
    assert opened(files["cmyk.jpg"]).tobytes() != opened(files["ycck.jpg"]).tobytes()
    report = assert_pillows(tmp_path, files | {"mpo.jpg": saved("MPO", frames=2)})
    assert (counted(report, "CMYK"), counted(report, "frames")) == (2, 1)


def test_stray_bytes_around_a_jpegs_markers_are_accepted(tmp_path):
    files, stray = {}, b"stray\0\0\1" * 9
    for progressive in (False, True):
        file = saved("JPEG", progressive=progressive)
        tables = file.index(b"\xff\xdb")
        for place in (tables, len(file) - 2, len(file)):
            files[f"{progressive}-{place}.jpg"] = file[:place] + stray + file[place:]
    assert assert_pillows(tmp_path, files)["converted"] == {}


def test_pngs_of_every_colour_type_and_depth_interlaced_or_not(tmp_path):
    kinds = [*product((0, 3), (1, 2, 4, 8)), *product((2, 4, 6), (8, 16))]
    files = {}
    for (colour, bits), interlaced, size in product(kinds, (0, 1), (1, 3, 71)):
        samples = noise(size + 1, size, make.PNG_CHANNELS[colour], bits=bits)
        name = f"{colour}-{bits}-{interlaced}-{size}.png"
        files[name] = make.png(samples, colour, bits, interlaced)
    report = assert_pillows(tmp_path, files)
    assert (counted(report, "16-bit"), counted(report, "alpha")) == (18, 24)


def test_megabytes_of_metadata_change_nothing(tmp_path):
    profile = noise(3 << 20).tobytes()
    text = chunk(b"tEXt", b"Comment\0" + b"x" * (70 << 20))
    samples = noise(9, 9, 3)
    files = {f"a.{kind}": saved(kind, icc_profile=profile) for kind in ("jpeg", "tiff")}
    files["text.png"] = make.png(samples, 2, 8, chunks=text)
    files["profile.png"] = saved("PNG", icc_profile=profile)
    _, images = pack(tmp_path, files)
    # Pillow refuses both PNG files, so it reads their twins.
    files |= {"text.png": make.png(samples, 2, 8), "profile.png": saved("PNG")}
    for name, file in files.items():
        assert np.array_equal(images[name], opened(file)), name


def palette_files():
    files = {f"8.{kind}": saved(kind, "P") for kind in ("png", "gif", "bmp", "tiff")}
    files["clear.gif"] = saved("GIF", "P", transparency=46, optimize=False)
    files["clear.png"] = saved("PNG", "P", transparency=bytes(range(200)))
    files["lzw.tiff"] = saved("TIFF", "P", compression="tiff_lzw")
    files["big.tiff"] = saved("TIFF", "P", big_tiff=True)
    # A screen of 90 x 70, of which the frame covers a part.
    files["margin.gif"] = patched(files["clear.gif"], 6, "<HH", 90, 70)
    for bits in (1, 2, 4):
        indices, colours = noise(70, 75, 1, bits=bits), noise(4 << bits, seed=2)
        files[f"{bits}.png"] = make.png(indices, 3, bits, interlaced=True)
        levels = {320: noise(3 << bits, bits=16)}
        files[f"{bits}.tiff"] = make.tiff(indices, 3, bits, levels)
        if bits != 2:
            rows = make.packed_rows(indices, bits)
            files[f"{bits}.bmp"] = make.bmp(rows, 75, bits, colours.tobytes())
    runs = [bytes([3, n, 2, n + 9, 1, 0, 0, 0]) for n in range(5)]
    files["runs.bmp"] = make.bmp(runs, 6, 8, noise(1024).tobytes(), compression=1)
    return files


@pytest.mark.filterwarnings("ignore:Palette images with Transparency")
@pytest.mark.parametrize("codec", ["auto", "raw"])
def test_palette_images_give_their_colours(tmp_path, codec):
    assert_pillows(tmp_path, palette_files(), codec=codec)


@pytest.mark.parametrize("mode", ["P", "RGBA"])
def test_palette_images_keep_their_indices_and_alpha(tmp_path, mode):
    files = palette_files()
    _, images = pack(tmp_path, files, mode)
    for name, file in files.items():
        assert opened(file).mode == "P"
        assert np.array_equal(images[name].squeeze(), opened(file).convert(mode)), name


@pytest.mark.parametrize("option", [{"max_side": 40}, {"jpeg_quality": 90}])
def test_a_lossy_option_takes_a_palette_image_as_its_colours(tmp_path, option):
    colours = np.asarray(make.picture("P").convert("RGB"))
    files = {"palette.png": saved("PNG", "P"), "rgb.png": make.png(colours, 2, 8)}
    report, images = pack(tmp_path, files, **option)
    assert np.array_equal(images["palette.png"], images["rgb.png"])
    assert counted(report, "palette indices") == 1


def test_tiffs_of_every_common_kind(tmp_path):
    modes = ["1", "L", "LA", "RGB", "RGBA", "CMYK"]
    methods = ["raw", "tiff_lzw", "tiff_adobe_deflate", "packbits"]
    files = {
        f"{mode}-{method}.tif": saved("TIFF", mode, compression=method)
        for mode, method in product(modes, methods)
    }
    files["fax.tif"] = saved("TIFF", "1", compression="group4")
    for bits, photometric in product((1, 2, 4, 8), (0, 1)):
        samples = noise(9, 13, 1, bits=bits)
        files[f"{bits}-{photometric}.tif"] = make.tiff(samples, photometric, bits)
    files["reversed.tif"] = make.tiff(noise(9, 13, 1, bits=1), 1, 1, {266: [2]})
    files["premultiplied.tif"] = make.tiff(noise(40, 40, 4), 2, 8, {338: [1]})
    files["padded.tif"] = make.tiff(noise(9, 13, 4), 2, 8, {338: [0]})
    files["cmyk-16.tif"] = make.tiff(noise(9, 13, 4, bits=16), 5, 16)
    assert_pillows(tmp_path, files)


def test_bmps_of_16_bits_round_as_pillow_does(tmp_path):
    rows = [row.tobytes() for row in noise(40, 41, bits=16)]
    masks = struct.pack("<3I", 0xF800, 0x7E0, 0x1F)
    files = {"555.bmp": make.bmp(rows, 41, 16)}
    assert_pillows(tmp_path, files | {"565.bmp": make.bmp(rows, 41, 16, masks, 3)})


def test_an_animation_gives_its_first_frame_and_is_counted(tmp_path):
    kinds = ["gif", "png", "tiff", "webp"]
    files = {f"{n}.{it}": saved(it, frames=n) for it in kinds for n in (1, 3)}
    assert counted(assert_pillows(tmp_path, files), "frames") == len(kinds)


def test_16_bits_are_scaled_and_never_clipped(tmp_path):
    grey = noise(70, 71, 1, bits=16)
    files = {"a.png": make.png(grey, 0, 16), "a.tif": make.tiff(grey, 1, 16)}
    report, images = pack(tmp_path, files)
    assert counted(report, "16-bit") == 2
    for name in files:
        assert np.array_equal(images[name], np.repeat(grey >> 8, 3, axis=2))


def test_a_file_of_any_format_that_is_cut_short_is_named(tmp_path):
    whole = {kind: saved(kind) for kind in FORMATS}
    whole["progressive"] = saved("JPEG", progressive=True)
    whole["lossless"] = saved("WEBP", lossless=True)
    whole["palette"] = saved("BMP", "P")
    whole["lzw"] = saved("TIFF", compression="tiff_lzw")
    files = {
        f"{name}-{end}.jpg": file[:end]
        for name, file in whole.items()
        for end in (30, len(file) // 2, len(file) * 9 // 10)
    }
    half = whole["JPEG"][: len(whole["JPEG"]) // 2]
    files |= {"stray.jpg": half + bytes(40), "ended.jpg": half + b"\xff\xd9"}
    found = causes(tmp_path, files)
    assert found.keys() == files.keys()
    assert {name: it for name, it in found.items() if "cut short" not in it} == {}
    for name, cause in found.items():
        is_mendable = name.startswith(("JPEG", "PNG", "progressive", "stray", "ended"))
        assert ("--allow-truncated" in cause) == (is_mendable and "-30." not in name)


def test_a_png_that_lacks_only_its_end_is_whole(tmp_path):
    assert assert_pillows(tmp_path, {"a.png": saved("PNG")[:-12]})["converted"] == {}


@pytest.mark.parametrize("allow_truncated", [False, True])
def test_what_is_no_image_is_named_with_its_cause(tmp_path, allow_truncated):
    file = saved("PNG")
    table = {
        "empty": b"",
        "HTML": b"\xef\xbb\xbf\n<!DOCTYPE html><title>404</title>",
        "Git LFS": b"version https://git-lfs.github.com/spec/v1\n",
        "HEIC": b"\0\0\0\x18ftypheic" + bytes(40),
        "not a JPEG": b"Access denied",
        "cut short": saved("JPEG")[:100],
        "does not decode": patched(file, 999, "B", file[999] ^ 1),
        "YCbCr": saved("TIFF", "YCbCr"),
    }
    files = {f"{words}.jpg": file for words, file in table.items()}
    found = causes(tmp_path, files, allow_truncated=allow_truncated)
    assert [words for words in table if words not in found[f"{words}.jpg"]] == []


def test_allow_truncated_gives_what_pillow_decodes(tmp_path, monkeypatch):
    monkeypatch.setattr(ImageFile, "LOAD_TRUNCATED_IMAGES", True)
    whole = {f"{mode}.jpg": saved("JPEG", mode) for mode in ("RGB", "L", "CMYK")}
    whole["progressive.jpg"] = saved("JPEG", progressive=True)
    whole["restart.jpg"] = saved("JPEG", restart_marker_blocks=2)
    whole |= {f"{mode}.png": saved("PNG", mode) for mode in ("RGB", "P", "LA", "1")}
    whole["interlaced.png"] = make.png(noise(70, 70, 3), 2, 8, interlaced=True)
    cut = {
        f"{tenths}-{name}": file[: len(file) * tenths // 10]
        for name, file in whole.items()
        for tenths in range(3, 10)
    }
    report = assert_pillows(tmp_path, whole | cut, allow_truncated=True)
    assert counted(report, "cut short") == len(cut)
    (warning,) = (it for it in report["warnings"] if "cut short" in it)
    assert f'"{min(cut)}"' in warning


def tagged_files():
    kinds = ["jpeg", "png", "webp"]
    files = {f"{n}.{it}": saved(it, exif=exif(n)) for it in kinds for n in range(10)}
    files["palette.png"] = saved("PNG", "P", exif=exif(6))
    files["xmp.jpg"] = saved("JPEG", xmp=b'<x tiff:Orientation="8"/>')
    files["both.jpg"] = saved("JPEG", exif=exif(1), xmp=b'<x tiff:Orientation="8"/>')
    return files


def test_turned_photographs_stay_as_stored_and_are_counted(tmp_path):
    report = assert_pillows(tmp_path, tagged_files())
    assert counted(report, "not applied") == 3 * 7 + 2
    (warning,) = (it for it in report["warnings"] if "--apply-exif" in it)
    assert '"2.jpeg"' in warning


def test_apply_exif_turns_them_as_pillow_does(tmp_path):
    def upright(file):
        return ImageOps.exif_transpose(opened(file))

    files = tagged_files()
    report = assert_pillows(tmp_path, files, upright, apply_exif=True)
    assert counted(report, "turned") == 3 * 7 + 2
    dataset = sl.Dataset(tmp_path / "packed")
    assert dataset.raw(dataset.keys().index("1.jpeg")) == files["1.jpeg"]


@pytest.mark.parametrize("apply_exif", [False, True])
def test_a_tiff_is_turned_once_with_or_without_the_option(tmp_path, apply_exif):
    files = {
        f"{n}.tif": make.tiff(noise(5, 9, 3), 2, 8, {274: [n]}) for n in range(1, 9)
    }
    assert_pillows(tmp_path, files, apply_exif=apply_exif)


def test_the_command_takes_both_options_and_prints_the_counts(tmp_path, capfd):
    files = {"cut.jpg": saved("JPEG")[:2000], "turned.jpg": saved("JPEG", exif=exif(6))}
    command = ["shardlens", "pack", *map(str, write(tmp_path, files))]
    assert _native.command(command) == 1
    assert "--allow-truncated" in capfd.readouterr().err
    assert _native.command([*command, "--allow-truncated", "--apply-exif"]) == 0
    printed = capfd.readouterr()
    assert "images: 1 cut short" in printed.out and "images: 1 turned" in printed.out
    assert '"cut.jpg"' in printed.err


def test_the_writer_takes_both_options(tmp_path):
    options = {"allow_truncated": True, "apply_exif": True}
    with sl.Writer(tmp_path / "out", fields={"image": "image"}, **options) as writer:
        writer.add("a", image=saved("JPEG", exif=exif(6))[:2000])
    assert np.asarray(sl.Dataset(tmp_path / "out")[0]["image"]).shape == (83, 67, 3)


CAPPED = """
import json, resource, sys
import shardlens as sl
resource.setrlimit(resource.RLIMIT_DATA, (1 << 30, 1 << 30))
report = sl.pack(*sys.argv[1:], skip_bad=True, allow_truncated=True, num_threads=2)
print(json.dumps(report["left_out"]))
"""


def claiming(side):
    jpeg, deep = saved("JPEG"), noise(2, 2, 4, bits=16)
    return {
        f"{side}.jpg": patched(jpeg, jpeg.index(b"\xff\xc0") + 5, ">HH", side, side),
        f"{side}.png": make.png(deep, 6, 16, claim=(side, side)),
        f"{side}.gif": patched(saved("GIF"), 6, "<HH", side, side),
        f"{side}.bmp": patched(saved("BMP"), 18, "<ii", side, side),
        f"{side}.tif": make.tiff(deep, 2, 16, {n: [side] for n in (256, 257, 278)}),
        f"{side}.ppm": f"P6 {side} {side} 65535 ".encode() + bytes(99),
    }


def test_impossible_sizes_are_refused_before_memory_is_taken(tmp_path):
    billions, within_limit = claiming(60_000), claiming(16_000)
    canvas = (59_999).to_bytes(3, "little") * 2
    billions["60000.webp"] = patched(saved("WEBP", frames=2), 24, "6s", canvas)
    paths = write(tmp_path, billions | within_limit | {"sound.png": saved("PNG")})
    command = [sys.executable, "-c", CAPPED, *paths]
    printed = subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout
    found = {Path(file["path"]).name: file["cause"] for file in json.loads(printed)}
    assert [name for name in billions if "2^28" not in found[name]] == []
    assert [name for name in within_limit if "far more" not in found[name]] == []
