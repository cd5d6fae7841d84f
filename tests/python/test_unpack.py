"""Datasets written back as files."""

import csv
import json
import os

import numpy as np
import pytest
import shardlens as sl
import torch
from pictures import write_picture, write_tree
from PIL import Image
from shardlens import _native
from test_labels import values

ODD_NAMES = ["=1+1", "<script>", "a\x1b[31mred", "007", "a,b", "two\nlines", "a\rb"]
ODD_NAMES += ["NA", "a|b", " padded ", "'quoted'", '="7"', "50%41", "1e5", "-3", "7"]
ODD_NAMES += ["café", "cafe\u0301", "猫 [1]*?", "back\\slash", "a;b", "@home"]


def tree(root):
    """Each file's bytes, and None for each folder."""
    return {
        str(path.relative_to(root)): path.read_bytes() if path.is_file() else None
        for path in root.rglob("*")
    }


def table(report):
    with open(report["table"], newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def columns(dataset):
    return {
        name: (kind, dict(zip(dataset.keys(), values(dataset, name), strict=True)))
        for name, kind in dataset.columns.items()
    }


def command(*arguments):
    return _native.command(["shardlens", *map(str, arguments)])


@pytest.mark.parametrize("parent", ["", "train/"])
def test_class_folders_come_back_as_they_were(tmp_path, parent):
    names = [*ODD_NAMES, os.fsdecode(b"caf\xe9")]
    keys = [f"{parent}{name}/{name}.jpg" for name in names]
    keys += [f"{parent}7/deep/er/A.JPEG", f"{parent}7/{'n' * 251}.jpg"]
    source = write_tree(tmp_path / "source", keys)
    (source / parent / "empty").mkdir()
    sl.pack(source, tmp_path / "packed")
    report = sl.unpack(tmp_path / "packed", tmp_path / "out")
    written = tree(tmp_path / "out")
    assert written.pop("samples.csv")
    assert written == tree(source)
    assert (report["files"], report["warnings"]) == (len(keys), [])

    again = sl.pack(tmp_path / "out", tmp_path / "again", labels=report["table"])
    assert again["fingerprint"] == sl.Dataset(tmp_path / "packed").fingerprint


def test_every_encoding_keeps_its_bytes_or_its_pixels(encodings, tmp_path):
    rows = table(sl.unpack(encodings.path, tmp_path / "out"))
    assert [row["key"] for row in rows] == encodings.dataset.keys()
    for row in rows:
        before = Image.open(encodings.source / row["key"])
        path = tmp_path / "out" / row["image (file)"]
        if before.format == "JPEG":
            assert path.read_bytes() == (encodings.source / row["key"]).read_bytes()
        else:
            after = Image.open(path)
            assert (after.format, path.suffix) == ("PNG", ".png")
            assert np.array_equal(after.convert("RGBA"), before.convert("RGBA"))


@pytest.mark.parametrize("side", [9, 80])
@pytest.mark.parametrize("mode", ["LA", "RGBA", "I;16", "P", "P with alpha"])
def test_alpha_16_bits_and_palette_indices_are_kept(tmp_path, mode, side):
    rng, mode_name = np.random.default_rng(0), mode.split()[0]
    before = Image.frombytes(mode_name, (side, side + 1), rng.bytes(5 * side * side))
    if mode_name == "P":
        before.putpalette(rng.bytes(768))
    options = {"transparency": rng.bytes(200)} if "alpha" in mode else {}
    (tmp_path / "source").mkdir()
    before.save(tmp_path / "source/a.png", **options)
    sl.pack(tmp_path / "source", tmp_path / "packed")
    sl.unpack(tmp_path / "packed", tmp_path / "out")
    before, after = (Image.open(tmp_path / it / "a.png") for it in ("source", "out"))
    assert after.mode == before.mode
    assert np.array_equal(after, before)
    assert np.array_equal(after.convert("RGBA"), before.convert("RGBA"))


def test_arrays_text_and_bytes_become_files(tmp_path):
    types = ["?", "u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f2", "f4", "f8"]
    block = np.random.default_rng(0).uniform(0, 99, (2, 3, 4))
    arrays = {np.dtype(it).name: block.astype(it) for it in types}
    arrays |= {"scalar": np.array(2.5), "row": block[0, 0], "none": np.zeros((0, 3))}
    brain = torch.tensor(block).bfloat16()
    with sl.Writer(tmp_path / "packed", fields={"note": "text"}, compress="row") as out:
        out.add("x/1", **arrays, brain=brain, note="猫\n", blob=b"\0\xff")
        out.add("x/2", note="alone")
    report = sl.unpack(tmp_path / "packed", tmp_path / "out")
    for name, array in {**arrays, "brain": brain.float().numpy()}.items():
        found = np.load(tmp_path / f"out/x/1_{name}.npy")
        np.testing.assert_array_equal(found, array, strict=True)
    assert "bfloat16" in report["warnings"][0]
    assert (tmp_path / "out/x/1_note.txt").read_text() == "猫\n"
    assert (tmp_path / "out/x/1_blob.bin").read_bytes() == b"\0\xff"
    assert [row["blob (file)"] for row in table(report)] == ["x/1_blob.bin", ""]


def test_a_feature_tree_packs_again_without_its_pooled_copies(tmp_path):
    rng = np.random.default_rng(0)
    for name in ["20x/0/1_uni", "20x/0/1_vae", "5x/0/2_uni", "5x/0/2_vae"]:
        (tmp_path / "source" / name).parent.mkdir(parents=True, exist_ok=True)
        np.save(tmp_path / "source" / name, rng.random((3, 8, 8), np.float32))
    first = sl.pack(tmp_path / "source", tmp_path / "packed", pool={"uni": 2})
    report = sl.unpack(tmp_path / "packed", tmp_path / "out")
    assert set(tree(tmp_path / "out")) == {*tree(tmp_path / "source"), "samples.csv"}
    options = {"labels": report["table"], "pool": {"uni": 2}}
    again = sl.pack(tmp_path / "out", tmp_path / "again", **options)
    assert again["fingerprint"] == first["fingerprint"]


def test_a_new_extension_never_takes_another_files_name(tmp_path):
    keys = ["a/1.bmp", "a/1.png", "a/1.tif", "a/1~0.png", "a/2.bmp", "a/2.png/3.png"]
    source = write_tree(tmp_path / "source", keys)
    sl.pack(source, tmp_path / "packed")
    rows = table(sl.unpack(tmp_path / "packed", tmp_path / "out"))
    files = {row["key"]: row["image (file)"] for row in rows}
    assert [key for key in keys if files[key] == key] == [k for k in keys if "png" in k]
    for key in keys:
        after = Image.open(tmp_path / "out" / files[key])
        assert np.array_equal(after, Image.open(source / key))


@pytest.mark.parametrize("fields", [["a"], ["a", "b_a", "../c", "d" * 300]])
def test_no_key_leaves_the_output_or_is_lost(tmp_path, fields):
    keys = ["../up", "a/../../../up", f"{tmp_path}/absolute", "nul\0", "nul_", "", "."]
    keys += ["..", "a//b", "a/b", "a/b/", "a/./b", "é" * 200, "é" * 201, "x", "x_b"]
    keys += ["x.bin", "x.bin/y", "x_a.bin/y", "p" * 300 + "/q", "d/" * 3000 + "e"]
    keys += ["samples.csv", "samples.csv/z"]
    with sl.Writer(tmp_path / "packed") as out:
        for number, key in enumerate(keys):
            out.add(key, **{it: f"{number} {it}".encode() for it in fields})
    target = tmp_path / "one/two/out"
    report = sl.unpack(tmp_path / "packed", target)
    for number, row in enumerate(table(report)):
        for field in fields:
            path = (target / row[f"{field} (file)"].removeprefix("'")).resolve()
            assert path.is_relative_to(target.resolve())
            assert path.read_bytes() == f"{number} {field}".encode()
    assert report["files"] == len(keys) * len(fields)
    assert '"../up"' in report["warnings"][0]
    assert sorted(os.listdir(tmp_path)) == ["one", "packed"]
    assert [os.listdir(it) for it in target.parents[:2]] == [["out"], ["two"]]


def test_the_table_stays_text_and_packs_into_the_same_columns(tmp_path):
    floats = [0.1, -2.0, 1e300, float("-inf"), None]
    with sl.Writer(tmp_path / "packed") as out:
        for n, name in enumerate(ODD_NAMES):
            cells = {"label": name, "=Odd, Name": name, "code": str(n), "id": -n}
            cells |= {"tags": ODD_NAMES[n : n + n % 3], "file": floats[n % 5]}
            out.add(f"{n}.npy", array=np.zeros(2), **cells)
        out.add("bare.npy", array=np.zeros(2))
    report = sl.unpack(tmp_path / "packed", tmp_path / "out")
    rows = table(report)
    labels = [row["label (category)"] for row in rows]
    assert labels[:5] == ["'=1+1", "<script>", "a%1B[31mred", "'007", "a,b"]
    for cell in [*rows[0], *labels, *(row["tags (set)"] for row in rows)]:
        assert cell.isprintable()
        assert not cell.startswith(tuple("=+-@"))
    sl.pack(tmp_path / "out", tmp_path / "again", labels=report["table"])
    before, after = (sl.Dataset(tmp_path / it) for it in ("packed", "again"))
    assert columns(after) == columns(before)


def test_a_damaged_sample_is_named_and_the_rest_is_written(small, tmp_path, capfd):
    small.damage("dog/1.jpg")
    assert command("unpack", small.path, tmp_path / "out") == 1
    assert "dog/1.jpg" in capfd.readouterr().err
    expected, written = tree(small.source), tree(tmp_path / "out")
    assert b"dog/1.jpg,,dog" in written.pop("samples.csv")
    del expected["dog/1.jpg"]
    assert written == expected
    with pytest.raises(sl.DamagedError, match="dog/1.jpg"):
        sl.unpack(small.path, tmp_path / "other")


def test_the_output_must_be_new_or_empty(small, tmp_path):
    before = tree(tmp_path)
    for taken in [small.source, small.path, small.source / "cat/0.jpg"]:
        with pytest.raises(sl.UsageError, match="new or empty"):
            sl.unpack(small.path, taken)
    assert tree(tmp_path) == before
    (tmp_path / "empty").mkdir()
    assert sl.unpack(small.dataset.where(label="cat"), tmp_path / "empty")["files"] == 3


def test_the_command_selects_samples_and_fields(tmp_path, capfd):
    for name in ["a/1_image.jpg", "a/1_mask.png", "b/1_image.jpg", "b/1_mask.png"]:
        write_picture(tmp_path / "source" / name)
    sl.pack(tmp_path / "source", tmp_path / "packed", pattern="{label}/1_{field}.*")
    options = ["--where", "label=b", "--field", "mask", "--json"]
    assert command("unpack", tmp_path / "packed", tmp_path / "out", *options) == 0
    assert json.loads(capfd.readouterr().out)["files"] == 1
    assert set(tree(tmp_path / "out")) == {"a", "b", "b/1_mask.png", "samples.csv"}
