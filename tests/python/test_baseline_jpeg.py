"""`--baseline-jpeg`: the same pixels and metadata, on the fast path."""

import io
import os
from pathlib import Path

import numpy as np
import pytest
import shardlens as sl
from conftest import packed
from pictures import open_rgb, write_picture
from PIL import Image
from replay import assert_steps_equal_torchvision, step
from shardlens import _native
from test_seekable_jpeg import field_info

REWRITTEN = "rewritten as baseline JPEG, without loss"
LEFT = "of JPEG that no rewrite puts on the fast path"


def assert_pixels_equal_pillow(shards):
    dataset = shards.dataset
    for index, key in enumerate(dataset.keys()):
        expected = np.asarray(open_rgb(shards.source / key))
        np.testing.assert_array_equal(dataset[index]["image"], expected, err_msg=key)
    assert_steps_equal_torchvision(shards, [step("RandomResizedCrop", size=32)], 0)


def test_progressive_files_get_entry_points_and_keep_their_metadata(tmp_path, capfd):
    source, out, exif = tmp_path / "source", tmp_path / "packed", Image.Exif()
    exif[0x010F] = "maker"
    for kind in range(4):
        write_picture(
            source / f"a/{kind}.jpg",
            (151, 133),
            kind,
            "L" if kind == 3 else "RGB",
            subsampling=kind % 3,
            progressive=True,
            exif=exif,
            comment="note",
        )
    command = ["shardlens", "pack", str(source), str(out), "--baseline-jpeg"]
    assert _native.command(command) == 0
    assert f"4 {REWRITTEN}" in "".join(capfd.readouterr())
    assert field_info(out, capfd)["seekable_share"] == 1
    assert_pixels_equal_pillow(packed(source, baseline_jpeg=True, overwrite=True))
    stored = Image.open(io.BytesIO(sl.Dataset(out).raw(0, "image")))
    assert (stored.getexif()[0x010F], stored.info["comment"]) == ("maker", b"note")
    assert "progressive" not in stored.info


def test_the_dataset_remembers_the_option_for_appending_and_verifying(tmp_path, capfd):
    write_picture(tmp_path / "source/a/0.jpg", (99, 99), progressive=True)
    shards = packed(tmp_path / "source", baseline_jpeg=True)
    write_picture(tmp_path / "source/a/1.jpg", (99, 99), 1, progressive=True)
    sl.pack(shards.source, shards.path, append=True)
    assert field_info(shards.path, capfd)["seekable_share"] == 1
    assert sl.verify(shards.path, source=shards.source, decode=True)["ok"]


def test_what_a_rewrite_would_change_or_cannot_help_keeps_its_bytes(tmp_path):
    source = tmp_path / "source"
    write_picture(source / "baseline.jpg", (99, 99))
    write_picture(source / "cmyk.jpg", (99, 99), mode="CMYK", progressive=True)
    write_picture(source / "rgb.jpg", (99, 99), keep_rgb=True)
    # libjpeg smooths the blocks of a file that has only its first scan.
    write_picture(source / "coarse.jpg", (400, 400), progressive=True, quality=95)
    scans = (source / "coarse.jpg").read_bytes().split(b"\xff\xda")
    (source / "coarse.jpg").write_bytes(b"\xff\xda".join(scans[:2]) + b"\xff\xd9")
    report = sl.pack(source, tmp_path / "out", baseline_jpeg=True)
    assert report["converted"][LEFT] == 3 and REWRITTEN not in report["converted"]
    dataset = sl.Dataset(tmp_path / "out")
    for index, key in enumerate(dataset.keys()):
        assert dataset.raw(index, "image") == (source / key).read_bytes()


def test_stray_bytes_between_markers_are_left_out(tmp_path, capfd):
    path = tmp_path / "source/stray.jpg"
    write_picture(path, (99, 99))
    path.write_bytes(path.read_bytes().replace(b"\xff\xdb", b"stray\xff\xdb", 1))
    shards = packed(path.parent, baseline_jpeg=True)
    assert field_info(shards.path, capfd)["seekable_share"] == 1
    assert_pixels_equal_pillow(shards)


@pytest.mark.parametrize(("progressive", "is_suggested"), [(1, False), (2, True)])
def test_it_is_suggested_above_five_percent(tmp_path, progressive, is_suggested):
    for number in range(20):
        path = tmp_path / f"source/a/{number}.jpg"
        write_picture(path, (80, 80), number, progressive=number < progressive)
    said = " ".join(sl.pack(tmp_path / "source", tmp_path / "out")["warnings"])
    assert (
        f"{progressive} of 20 JPEG files" in said and "--baseline-jpeg" in said
    ) == is_suggested


@pytest.mark.skipif("SHARDLENS_CORPUS" not in os.environ, reason="needs real files")
def test_every_real_jpeg_keeps_its_pixels(tmp_path):
    files = Path(os.environ["SHARDLENS_CORPUS"], "formats").rglob("*")
    files = [f for f in files if f.is_file() and f.read_bytes()[:3] == b"\xff\xd8\xff"]
    (tmp_path / "source").mkdir()
    for number, file in enumerate(files):
        (tmp_path / f"source/{number}-{file.stem}.jpg").symlink_to(file)
    options = {"skip_bad": True, "baseline_jpeg": True}
    assert sl.pack(tmp_path / "source", tmp_path / "out", **options)["converted"][
        REWRITTEN
    ]
    assert_pixels_equal_pillow(packed(tmp_path / "source", **options))
