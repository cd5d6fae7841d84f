"""Layouts that no row knows: what is left out or doubtful is said, with a better command."""

import json
import os
import re
import shlex

import pytest
import shardlens as sl
from archives import jpeg, tar, write_files
from changing import command
from pictures import write_tree


def warnings_of(tmp_path, images, others=()):
    root = write_files(write_tree(tmp_path / "in", images), dict.fromkeys(others, b"1"))
    return sl.pack(root, tmp_path / "out")["warnings"]


def follow(tmp_path, warning):
    """Packs with the first options that a warning offers."""
    options = re.search(
        r"(--(field|pattern|optional) (\w+=)?('[^']*'|\w+) ?)+", warning
    )[0]
    run = command("pack", tmp_path / "in", tmp_path / "better", *shlex.split(options))
    assert run.returncode == 0, run.stderr
    return sl.Dataset(tmp_path / "better")


def each(*paths):
    return [path.format(name) for path in paths for name in ("ab", "cd.e", "fg")]


@pytest.mark.parametrize(
    ("images", "others", "fields"),
    [
        (each("{}.jpg", "{}.png"), [], ["image", "png"]),
        (each("sick/{}.png", "sick/{}_mask.png"), [], ["image", "mask"]),
        (each("{}_image.png", "{}_depth.png"), [], ["image", "depth"]),
        (each("photos/{}.jpg", "trimaps/{}.png"), [], ["image", "trimap"]),
        (each("set/Original/x/{}.jpg", "set/Outline/x/{}.png"), [], ["image", "png"]),
        (each("images/train/{}.jpg"), each("labels/train/{}.txt"), ["image", "text"]),
        (each("cat/{}.jpg"), each("cat/{}.xml"), ["image", "xml"]),
        (each("{}.jpg"), each("{}.jpg.json"), ["image", "json"]),
    ],
)
def test_the_offered_command_makes_one_sample_of_files_that_are_named_alike(
    tmp_path, images, others, fields
):
    (warning,) = (
        it for it in warnings_of(tmp_path, images, others) if "{id:join}" in it
    )
    better = follow(tmp_path, warning)
    assert len(better) == 3 and list(better.fields) == fields
    assert all(len(better.having(field)) == 3 for field in fields)


@pytest.mark.parametrize(
    ("images", "words", "columns"),
    [
        (
            ["seg_train/a/1.jpg", "seg_test/a/2.jpg"],
            "look like splits",
            ["split", "label"],
        ),
        (
            ["train/a/1.jpg", "test/a/2.jpg", "extra/a/3.jpg"],
            "look like splits",
            ["split", "label"],
        ),
        (["input/a.jpg", "target/b.jpg"], "parts of a sample", []),
        (["00000/a.jpg", "01000/b.jpg"], "numbers of shards", []),
        (["part-1/a.jpg", "part-2/b.jpg"], "numbers of shards", []),
        (
            ["train/a/1.jpg", "train/b/2.jpg", "test/unknown/3.jpg"],
            "share no class",
            ["split"],
        ),
    ],
)
def test_doubtful_classes_are_named_and_can_be_confirmed(
    tmp_path, images, words, columns
):
    (warning,) = warnings_of(tmp_path, images)
    assert words in warning
    better = follow(tmp_path, warning)
    assert len(better) == len(images) and list(better.columns) == columns
    layout = re.search(r"--layout (\S+) says so", warning)[1]
    report = sl.pack(tmp_path / "in", tmp_path / "confirmed", layout=layout)
    assert not report["warnings"]
    assert (
        sl.Dataset(tmp_path / "confirmed").classes
        == sl.Dataset(tmp_path / "out").classes
    )


@pytest.mark.parametrize(
    "classes",
    [
        ["cat", "dog"],
        ["0", "1", "2"],
        ["n01440764", "n01443537"],
        ["mask", "no_mask"],
        ["bus", "car", "ship", "train"],
    ],
)
def test_true_class_folders_give_no_warning(tmp_path, classes):
    images = [f"{name}/{n}.jpg" for name in classes for n in range(3)]
    assert warnings_of(tmp_path, images, ["README.txt", "LICENSE", "fetch.py"]) == []


@pytest.mark.parametrize(
    ("other", "words"),
    [
        ("cat/x.avif", "AVIF"),
        ("cat/x.HEIC", "HEIC"),
        ("x.nii.gz", "NIfTI"),
        ("labels.csv", "--labels"),
        ("instances.json", "may be data"),
        ("more.zip", "not opened"),
    ],
)
def test_data_that_is_left_out_is_named(tmp_path, other, words):
    (warning,) = warnings_of(tmp_path, ["cat/a.jpg", "dog/b.jpg"], [other])
    assert words in warning and other in warning


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("a.svs", "a.svs.*no format that OpenSlide knows"),
        ("a.avif", "AVIF"),
        ("a.xyz", "a.xyz"),
    ],
)
def test_a_folder_without_samples_says_what_it_holds(tmp_path, name, words):
    with pytest.raises(sl.DataError, match=words):
        sl.pack(write_files(tmp_path / "in", {name: b"1"}), tmp_path / "out")


@pytest.mark.parametrize("source", ["in", "in-000.tar"])
def test_the_files_that_an_error_names_exist(tmp_path, source):
    files = {"a.png": jpeg(0), "a.txt": b"x", "b.jpg": jpeg(1)}
    write_files(tmp_path / "in", files)
    (tmp_path / "in-000.tar").write_bytes(tar(files))
    options = {"pattern": ["{id}.{field}", "{id}.txt"]} if source == "in" else {}
    with pytest.raises(sl.BadFilesError) as caught:
        sl.pack(tmp_path / source, tmp_path / "out", **options)
    assert {os.path.basename(it["path"]) for it in caught.value.files} <= files.keys()


def test_skip_bad_is_not_advised_where_nothing_would_be_left(tmp_path):
    with pytest.raises(sl.BadFilesError, match="No sample is sound") as caught:
        sl.pack(
            write_files(tmp_path / "in", {"a.jpg": b"1"}),
            tmp_path / "out",
            skip_bad=True,
        )
    assert "--skip-bad" not in str(caught.value)


def test_options_may_stand_between_the_paths(small, tmp_path):
    run = command("pack", small.source, "--dry-run", tmp_path / "out")
    assert "would pack 6 samples" in run.stdout
    assert command("merge", small.path, "--json", tmp_path / "merged").returncode == 0


def test_odd_names_stay_apart_and_cannot_turn_a_line(tmp_path):
    names = [os.fsdecode(b"\xe9.jpg"), os.fsdecode(b"\xe8.jpg"), "a\u202egpj.jpg"]
    sl.pack(write_tree(tmp_path / "in", names), tmp_path / "out")
    listed = command("ls", tmp_path / "out", "--json").stdout
    assert "\u202e" not in listed + command("ls", tmp_path / "out").stdout
    keys = {json.loads(line)["key"] for line in listed.splitlines()}
    assert keys == {r"\xE9.jpg", r"\xE8.jpg", names[2]}


def test_a_lone_class_that_may_wrap_the_data_is_named(tmp_path):
    (warning,) = warnings_of(tmp_path, ["set/cover.jpg", "set/cat/a.jpg"])
    assert f"give {tmp_path}/in/set as the source" in warning
