"""JPEG files that are decoded from entry points, against Pillow."""

import json
import os
import shutil
from itertools import product
from pathlib import Path

import numpy as np
import pytest
import shardlens as sl
from conftest import packed
from pictures import channels_first, open_rgb, write_picture
from PIL import Image
from replay import assert_steps_equal_torchvision, step
from shardlens import _native
from shardlens import transforms as T


def field_info(path, capfd):
    capfd.readouterr()
    assert _native.command(["shardlens", "info", "--json", str(path)]) == 0
    return json.loads(capfd.readouterr().out)["fields"][0]


def assert_whole_and_cropped_equal_pillow(shards):
    dataset = shards.dataset
    for index, key in enumerate(dataset.keys()):
        assert dataset.raw(index, "image") == (shards.source / key).read_bytes()
        expected = np.asarray(open_rgb(shards.source / key))
        np.testing.assert_array_equal(dataset[index]["image"], expected, err_msg=key)
    for seed in range(3):
        crop = step("RandomResizedCrop", size=64, scale=(0.01, 1))
        assert_steps_equal_torchvision(shards, [crop], seed)


def test_every_sampling_and_restart_interval_is_on_the_fast_path(tmp_path, capfd):
    cases = product(range(4), (0, 1, 3, 7, 40), (False, True))
    for seed, (kind, restart, optimize) in enumerate(cases):
        write_picture(
            tmp_path / f"source/{kind}-{restart}-{optimize}.jpg",
            (150 + seed, 131 - seed),
            seed,
            "L" if kind == 3 else "RGB",
            subsampling=kind % 3,
            quality=60 + seed,
            optimize=optimize,
            restart_marker_blocks=restart,
        )
    shards = packed(tmp_path / "source")
    assert field_info(shards.path, capfd)["seekable_share"] == 1
    assert_whole_and_cropped_equal_pillow(shards)


def test_other_kinds_stay_with_the_library_and_are_counted(tmp_path, capfd):
    kinds = [("RGB", {}), ("RGB", {"progressive": True}), ("RGB", {"keep_rgb": True})]
    for number, (mode, options) in enumerate([*kinds, ("CMYK", {})]):
        write_picture(tmp_path / f"source/{number}.jpg", (90, 90), 0, mode, **options)
    shards = packed(tmp_path / "source")
    assert field_info(shards.path, capfd)["seekable_share"] == 0.25
    assert_whole_and_cropped_equal_pillow(shards)


def test_much_padding_before_a_restart_marker_changes_no_pixel(tmp_path, capfd):
    path = tmp_path / "source/padded.jpg"
    write_picture(path, (96, 96), mode="L", restart_marker_blocks=2)
    head, marker, scan = path.read_bytes().partition(b"\xff\xda")
    for restart in (b"\xff\xd1", b"\xff\xd2", b"\xff\xd3"):
        scan = scan.replace(restart, bytes(40_000) + restart, 1)
    path.write_bytes(head + marker + scan)
    shards = packed(tmp_path / "source")
    assert field_info(shards.path, capfd)["seekable_share"] == 1
    assert_whole_and_cropped_equal_pillow(shards)


@pytest.mark.skipif("SHARDLENS_CORPUS" not in os.environ, reason="needs real files")
def test_every_real_jpeg_equals_pillow_for_an_index_of_three_percent(tmp_path, capfd):
    files = Path(os.environ["SHARDLENS_CORPUS"]).rglob("*")
    files = [f for f in files if f.is_file() and f.read_bytes()[:3] == b"\xff\xd8\xff"]
    (tmp_path / "source").mkdir()
    for number, file in enumerate(files):
        shutil.copyfile(file, tmp_path / f"source/{number}-{file.stem}.jpg")
    shards = packed(tmp_path / "source", skip_bad=True)
    assert len(shards.dataset) > 0.95 * len(files)
    assert field_info(shards.path, capfd)["seekable_share"] > 0.8
    assert_whole_and_cropped_equal_pillow(shards)


def test_the_index_is_under_the_checksum(tmp_path):
    write_picture(tmp_path / "source/noise.jpg", (200, 200), quality=95)
    shards = packed(tmp_path / "source")
    original = (shards.source / "noise.jpg").read_bytes()
    (shard,) = shards.path.glob("*.shard")
    start = shard.read_bytes().index(original)
    assert 0 < start - 128 <= 0.03 * len(original)
    shards.flip_byte(shard, start - 3)
    with pytest.raises(sl.DamagedError, match="noise.jpg"):
        shards.dataset[0]


@pytest.mark.parametrize(("side", "divisor"), [(200, 1), (150, 2), (70, 4), (30, 8)])
def test_scaled_decoding_is_opt_in_and_near_the_exact_pixels(
    tmp_path, capsys, side, divisor
):
    rows, columns = np.mgrid[:320, :480]
    waves = [np.sin(rows / 31), np.cos(columns / 43), np.sin((rows + columns) / 57)]
    picture = Image.fromarray((128 + 100 * np.stack(waves, -1)).astype(np.uint8))
    (tmp_path / "source").mkdir()
    for kind in range(4):
        saved = picture.convert("L") if kind == 3 else picture
        saved.save(tmp_path / f"source/{kind}.jpg", quality=95, subsampling=kind % 3)
    shards = packed(tmp_path / "source")
    transform = [T.CenterCrop([304, 400]), T.Resize([side, side])]
    loader = sl.Loader(
        shards.dataset, 4, transform=transform, inexact_jpeg_scaling=True
    )
    loader.explain()
    assert (f"1/{divisor}, inexact" in capsys.readouterr().out) == (divisor > 1)
    (batch,) = loader
    for image, key in zip(batch["image"], batch["key"], strict=True):
        exact = open_rgb(shards.source / key).crop((40, 8, 440, 312))
        error = image.astype(int) - channels_first(exact.resize((side, side), 2))
        assert error.any() == (divisor > 1)
        assert abs(error).mean() < 1
