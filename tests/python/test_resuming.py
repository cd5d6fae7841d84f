"""Packing again, appending, and packing in parts."""

import json
import os
import shutil

import numpy as np
import pytest
import shardlens as sl
from pictures import open_rgb, write_picture, write_tree
from PIL import Image

KEYS = [f"{name}/{n}.png" for name in ("cat", "dog", "emu") for n in range(4)]
# Each picture takes 1,440 bytes, so a shard holds two.
SMALL = {"shard_size": 2000}


@pytest.fixture
def source(tmp_path):
    return write_tree(tmp_path / "source", KEYS)


def files(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def inodes(folder):
    return {path.stat().st_ino for path in folder.glob("*.shard")}


def fail_once(source, out, **options):
    (source / "dog/2.png").write_bytes(b"<html>")
    with pytest.raises(sl.DataError, match="dog/2.png"):
        sl.pack(source, out, **SMALL, **options)
    assert not (out / "manifest.json").exists()
    with pytest.raises(sl.DataError, match="interrupted"):
        sl.repair(out)


def assert_as_undisturbed(source, out, **options):
    sl.pack(source, out.with_name("undisturbed"), **SMALL, **options)
    assert files(out) == files(out.with_name("undisturbed"))


@pytest.mark.parametrize("options", [{}, {"max_side": 23}])
def test_adding_skip_bad_continues_from_the_finished_shards(source, tmp_path, options):
    fail_once(source, tmp_path / "out", **options)
    finished = inodes(tmp_path / "out")
    with pytest.raises(sl.DataError, match="dog/2.png"):
        sl.pack(source, tmp_path / "out", **SMALL, **options)
    report = sl.pack(source, tmp_path / "out", skip_bad=True, **SMALL, **options)
    assert (report["samples"], report["resumed"], len(report["left_out"])) == (
        11,
        10,
        1,
    )
    assert finished < inodes(tmp_path / "out")
    assert_as_undisturbed(source, tmp_path / "out", skip_bad=True, **options)


def rewrite_keeping_size_and_time(source):
    path = source / "cat/3.png"
    before = path.stat()
    write_picture(path, seed=99)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


@pytest.mark.parametrize(
    ("change", "resumed"),
    [
        (lambda source: write_picture(source / "dog/2.png"), 6),
        (rewrite_keeping_size_and_time, 2),
        (lambda source: (source / "dog/1.png").unlink(), 4),
        (lambda source: write_picture(source / "ant/0.png"), 0),
    ],
)
def test_a_source_that_changed_is_packed_again_from_there(
    source, tmp_path, change, resumed
):
    fail_once(source, tmp_path / "out")
    change(source)
    report = sl.pack(source, tmp_path / "out", skip_bad=True, **SMALL)
    assert report["resumed"] == resumed
    assert any("have changed" in warning for warning in report["warnings"])
    assert_as_undisturbed(source, tmp_path / "out", skip_bad=True)


def test_other_options_start_again(source, tmp_path):
    fail_once(source, tmp_path / "out")
    options = {"skip_bad": True, "max_side": 23}
    assert sl.pack(source, tmp_path / "out", **SMALL, **options)["resumed"] == 0
    assert_as_undisturbed(source, tmp_path / "out", **options)


def test_a_renamed_column_starts_again_and_does_not_merge(source, tmp_path):
    (tmp_path / "ages.csv").write_text("key,age\n" + "".join(f"{k},3\n" for k in KEYS))
    first = {"labels": tmp_path / "ages.csv"}
    second = {**first, "rename": {"age": "years"}, "skip_bad": True}
    fail_once(source, tmp_path / "out", **first)
    assert sl.pack(source, tmp_path / "out", **SMALL, **second)["resumed"] == 0
    assert_as_undisturbed(source, tmp_path / "out", **second)

    sl.pack(source, tmp_path / "0", part=(0, 2), **first)
    sl.pack(source, tmp_path / "1", part=(1, 2), **second)
    with pytest.raises(sl.DataError, match="other files or options"):
        sl.merge([tmp_path / "0", tmp_path / "1"], tmp_path / "merged")


def test_a_stale_journal_is_passed_over_without_blaming_the_source(source, tmp_path):
    out, older = tmp_path / "out", tmp_path / "older"
    fail_once(source, out)
    with pytest.raises(sl.DataError):
        sl.pack(source, older, shard_size=4000)
    for path in [older / "shard-1.journal", *older.glob("*.shard")]:
        shutil.copy(path, out)
    report = sl.pack(source, out, skip_bad=True, **SMALL)
    assert (report["resumed"], report["warnings"]) == (2, [])
    assert_as_undisturbed(source, out, skip_bad=True)


def test_a_finished_shard_that_is_lost_is_packed_again(source, tmp_path):
    out = tmp_path / "out"
    fail_once(source, out)
    entry = json.loads((out / "shard-2.journal").read_text()[64:])["shard"]
    (out / f"{entry['hash'][:32]}.shard").unlink()
    report = sl.pack(source, out, skip_bad=True, **SMALL)
    assert report["resumed"] == 4 and "lost or damaged" in report["warnings"][0]
    assert_as_undisturbed(source, out, skip_bad=True)


@pytest.mark.parametrize("is_replaced", [False, True])
def test_an_archive_continues_unless_it_changed(source, tmp_path, is_replaced):
    (source / "dog/2.png").write_bytes(b"")
    archive = shutil.make_archive(tmp_path / "all", "zip", source)
    with pytest.raises(sl.DataError):
        sl.pack(archive, tmp_path / "out", **SMALL)
    if is_replaced:
        write_picture(source / "cat/0.png", seed=99)
        shutil.make_archive(tmp_path / "all", "zip", source)
    report = sl.pack(archive, tmp_path / "out", skip_bad=True, **SMALL)
    assert report["resumed"] == (0 if is_replaced else 10)
    assert_as_undisturbed(archive, tmp_path / "out", skip_bad=True)


def test_append_adds_what_is_new_and_keeps_every_id(source, tmp_path):
    out = tmp_path / "out"
    (source / "cat/9.png").write_bytes(b"")
    sl.pack(source, out, skip_bad=True, **SMALL)
    before, reader = inodes(out), sl.Dataset(out)
    reader[0]
    new = ["ant/0.png", "cat/9.png", "bee/0.png"]
    write_tree(source, new)
    report = sl.pack(source, out, append=True, **SMALL)
    assert report["ignored"] == {"samples that the dataset has already": 12}

    dataset = sl.Dataset(out)
    assert dataset.keys() == KEYS + sorted(new)
    assert dataset.classes == ["cat", "dog", "emu", "ant", "bee"]
    for sample in dataset:
        assert dataset.classes[sample["label"]] == sample["key"][:3]
        np.testing.assert_array_equal(sample["image"], open_rgb(source / sample["key"]))
    assert before < inodes(out)
    assert [sample["key"] for sample in reader] == KEYS
    assert sl.verify(out, source=source)["ok"]
    assert sl.pack(source, out, append=True)["fingerprint"] == dataset.fingerprint


def test_append_matches_columns_by_name_and_refuses_another_type(tmp_path):
    write_tree(tmp_path / "first", ["cat/0.png"])
    write_tree(tmp_path / "second", ["val/cat/1.png", "val/ant/1.png"])
    sl.pack(tmp_path / "first", tmp_path / "out")
    sl.pack(tmp_path / "second", tmp_path / "out", append=True)
    dataset = sl.Dataset(tmp_path / "out")
    assert dataset.column("label").tolist() == [0, 1, 0]
    assert dataset.column("split").tolist() == [-1, 0, 0]

    (tmp_path / "third").mkdir()
    np.save(tmp_path / "third/0_image.npy", np.zeros(3))
    with pytest.raises(sl.DataError, match="of type"):
        sl.pack(
            tmp_path / "third", tmp_path / "out", append=True, pattern="*_{field}.npy"
        )
    assert sl.Dataset(tmp_path / "out").fingerprint == dataset.fingerprint


@pytest.mark.parametrize("io", ["mmap", "pread"])
def test_a_reader_keeps_its_view_or_is_told_of_an_overwrite(source, tmp_path, io):
    sl.pack(source, tmp_path / "out", **SMALL)
    reader = sl.Dataset(tmp_path / "out", io=io)
    first = reader[0]["image"]
    for key in KEYS:
        Image.new("RGB", (24, 20)).save(source / key)
    sl.pack(source, tmp_path / "out", overwrite=True, **SMALL)
    np.testing.assert_array_equal(reader[0]["image"], first)
    with pytest.raises(sl.DamagedError, match="replaced after it was opened"):
        reader[11]


def test_a_second_writer_is_refused(source, tmp_path):
    sl.pack(source, tmp_path / "out")
    sl.pack(source, tmp_path / "other")
    with sl.Writer(tmp_path / "out", overwrite=True):
        for job in (
            lambda: sl.pack(source, tmp_path / "out", append=True),
            lambda: sl.merge([tmp_path / "other"], tmp_path / "out", overwrite=True),
            lambda: sl.repair(tmp_path / "out"),
        ):
            with pytest.raises(sl.UsageError, match="another process is writing"):
                job()


@pytest.mark.parametrize("count", [1, 5, 15])
def test_merged_parts_equal_a_single_pack(source, tmp_path, count):
    (source / "bat").mkdir()
    (source / "emu/1.png").write_bytes(b"")
    whole = sl.pack(source, tmp_path / "whole", skip_bad=True)
    parts = [tmp_path / f"part-{index}" for index in range(count)]
    for index, part in enumerate(parts):
        sl.pack(source, part, part=(index, count), skip_bad=True)
    report = sl.merge(parts[::-1], tmp_path / "out")
    assert [file["path"] for file in report["left_out"]] == ["emu/1.png"]
    assert inodes(tmp_path / "out") == set().union(*map(inodes, parts))
    for part in parts:
        shutil.rmtree(part)

    merged, single = sl.Dataset(tmp_path / "out"), sl.Dataset(tmp_path / "whole")
    assert (merged.classes, len(merged)) == (single.classes, whole["samples"])
    np.testing.assert_equal(list(merged), list(single))
    assert sl.Loader(merged).state_dict() == sl.Loader(single).state_dict()


def test_merge_matches_categories_by_name(tmp_path):
    for name, keys in [
        ("a", ["dog/0.png", "emu/0.png"]),
        ("b", ["ant/0.png", "dog/1.png"]),
    ]:
        sl.pack(write_tree(tmp_path / name, keys), tmp_path / f"{name}.shards")
    sl.merge([tmp_path / "a.shards", tmp_path / "b.shards"], tmp_path / "out")
    merged = sl.Dataset(tmp_path / "out")
    assert merged.counts() == {"ant": 1, "dog": 2, "emu": 1}
    assert merged.column("label").tolist() == [1, 2, 0, 1]


def test_merge_refuses_what_would_lose_or_repeat_samples(source, tmp_path):
    parts = [tmp_path / f"part-{index}" for index in range(3)]
    for index, part in enumerate(parts):
        sl.pack(source, part, part=(index, 3))
    sl.pack(source, tmp_path / "whole")
    for datasets, cause in [
        (parts[::2], r"parts \[1\] are missing"),
        ([*parts, parts[0]], "given twice"),
        ([*parts, tmp_path / "whole"], "cat/0.png.*earlier dataset"),
    ]:
        with pytest.raises(sl.Error, match=cause):
            sl.merge(datasets, tmp_path / "out")
        assert not (tmp_path / "out").exists()
    with pytest.raises(sl.UsageError, match="both merged and written"):
        sl.merge(parts, parts[0], overwrite=True)
    with pytest.raises(sl.UsageError, match="count from 0"):
        sl.pack(source, tmp_path / "out", part=(3, 3))


@pytest.mark.parametrize("append", [False, True])
def test_a_dataset_that_lost_its_manifest_is_not_packed_over(source, tmp_path, append):
    sl.pack(source, tmp_path / "out", **SMALL)
    (tmp_path / "out/manifest.json").unlink()
    other = write_tree(tmp_path / "other", ["ant/0.png"])
    with pytest.raises(sl.UsageError, match="manifest is lost.*repair"):
        sl.pack(other, tmp_path / "out", append=append)
    assert sl.repair(tmp_path / "out")["samples"] == len(KEYS)


def test_parts_that_were_packed_differently_do_not_merge(source, tmp_path):
    sl.pack(source, tmp_path / "0", part=(0, 2))
    sl.pack(source, tmp_path / "1", part=(1, 2), max_side=8)
    with pytest.raises(sl.DataError, match="other files or options"):
        sl.merge([tmp_path / "0", tmp_path / "1"], tmp_path / "out")


def test_colour_that_is_appended_to_a_grey_set_stays_colour(source, tmp_path):
    np.savez(tmp_path / "grey.npz", x=np.zeros((2, 5, 5), np.uint8), y=[0, 1])
    sl.pack(tmp_path / "grey.npz", tmp_path / "out")
    assert sl.Dataset(tmp_path / "out")[0]["image"].shape == (5, 5, 1)
    sl.pack(source, tmp_path / "out", append=True)
    image = sl.Dataset(tmp_path / "out")[2]["image"]
    np.testing.assert_array_equal(image, open_rgb(source / KEYS[0]))


def test_the_parts_of_a_list_merge_wherever_its_files_lay(source, tmp_path):
    (tmp_path / "list.csv").write_text("\n".join(["path", *KEYS]))
    for index, root in enumerate([source, shutil.copytree(source, tmp_path / "copy")]):
        sl.pack(
            tmp_path / "list.csv", tmp_path / f"{index}", part=(index, 2), root=root
        )
    assert sl.merge([tmp_path / "0", tmp_path / "1"], tmp_path / "out")["samples"] == 12


def test_a_merge_records_the_options_that_lose_most(source, tmp_path):
    parts = [tmp_path / "first", tmp_path / "second"]
    sl.pack(source, parts[0], jpeg_quality=90)
    more = write_tree(tmp_path / "more", ["ant/0.png"])
    sl.pack(more, parts[1], jpeg_quality=50, max_side=8)
    (loss,) = sl.merge(parts, tmp_path / "out")["lossy"]
    assert (loss["max_side"], loss["shrunk"], loss["jpeg_quality"]) == (8, 1, 50)
