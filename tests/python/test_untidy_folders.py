"""Folders as people really have them."""

import json
import os
import resource
import shutil
import subprocess
import sys

import numpy as np
import pytest
import shardlens as sl
from pictures import write_picture, write_tree
from shardlens import _native


def command(*arguments):
    return _native.command(["shardlens", *map(str, arguments)])


def pack(source, **options):
    report = sl.pack(source, source.with_name("out"), **options)
    return sl.Dataset(source.with_name("out")), report


def test_the_summary_says_what_is_unlabelled_and_what_is_ignored(tmp_path, capfd):
    source = write_tree(tmp_path / "source", ["1.jpg", "__MACOSX/._1.jpg"])
    (source / "README").touch()
    os.mkfifo(source / "pipe.jpg")
    assert command("pack", source, tmp_path / "out") == 0
    printed = "".join(capfd.readouterr())
    for words in ["unlabelled", "hidden or system", "other types", "pipes"]:
        assert words in printed


def test_a_class_that_holds_only_junk_is_empty_and_is_never_drawn(small):
    (small.source / "bee").mkdir()
    (small.source / "bee/.DS_Store").touch()
    dataset, report = pack(small.source)
    assert dataset.counts("label") == {"bee": 0, "cat": 3, "dog": 3}
    assert "bee" in report["warnings"][0]
    (batch,) = sl.Loader(dataset, batch_size=6, sampler=sl.Balanced("label"))
    assert set(batch["label"].tolist()) == {1, 2}


@pytest.mark.parametrize(
    "splits", [("test", "train"), ("Train", "Valid"), ("ref", "src")]
)
def test_every_usual_name_of_a_split_is_no_class(tmp_path, splits):
    keys = [f"{split}/{label}/1.jpg" for split in splits for label in "ab"]
    dataset, _ = pack(write_tree(tmp_path / "source", keys))
    assert dataset.counts("split") == dict.fromkeys(splits, 2)
    assert dataset.classes == ["a", "b"]


def test_a_class_called_test_is_no_split(tmp_path):
    dataset, _ = pack(write_tree(tmp_path / "source", ["exam/1.jpg", "test/1.jpg"]))
    assert dataset.classes == ["exam", "test"]


def test_links_are_labelled_by_their_own_paths(small):
    (small.source / "cat/linked.jpg").symlink_to("../dog/0.jpg")
    (small.source / "puppy").symlink_to("dog")
    dataset, _ = pack(small.source)
    assert dataset.counts("label") == {"cat": 4, "dog": 3, "puppy": 3}
    linked = dataset.raw(dataset.keys().index("cat/linked.jpg"))
    assert linked == (small.source / "dog/0.jpg").read_bytes()


def test_loops_and_dangling_links_are_reported(small):
    (small.source / "cat/back").symlink_to("..")
    (small.source / "moved").symlink_to("nowhere")
    (small.source / "dog/gone.jpg").symlink_to("nowhere.jpg")
    (small.source / "dog/itself.jpg").symlink_to("itself.jpg")
    dataset, report = pack(small.source, skip_bad=True)
    assert dataset.keys() == small.dataset.keys()
    assert "cat/back" in str(report["warnings"])
    assert "moved" in str(report["warnings"])
    left_out = {os.path.basename(it["path"]): it["cause"] for it in report["left_out"]}
    assert set(left_out) == {"gone.jpg", "itself.jpg"}
    assert "dangling" in left_out["gone.jpg"]


@pytest.mark.parametrize("inside", ["packed", "cat/packed", "new/packed"])
def test_an_output_inside_the_source_is_no_class_and_is_never_packed(small, inside):
    for _ in range(2):
        report = sl.pack(small.source, small.source / inside, overwrite=True)
        assert report["fingerprint"] == small.dataset.fingerprint
        assert (report["ignored"], report["warnings"]) == ({}, [])


def test_an_earlier_dataset_inside_the_source_is_no_class(small):
    shutil.copytree(small.path, small.source / "before")
    dataset, report = pack(small.source)
    assert dataset.classes == ["cat", "dog"]
    assert sum(report["ignored"].values()) == 1


def test_overwrite_never_replaces_what_is_no_dataset(small):
    before = sorted(small.source.rglob("*"))
    for taken in [small.source, small.source / "cat", small.source / "cat/0.jpg"]:
        with pytest.raises(sl.UsageError, match="choose"):
            sl.pack(small.source, taken, overwrite=True)
    assert sorted(small.source.rglob("*")) == before


def test_a_failed_write_is_named_and_publishes_nothing(small, tmp_path):
    def run(*arguments):
        done = subprocess.run(
            [sys.executable, "-B", "-m", "shardlens", *map(str, arguments)],
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500)),
            capture_output=True,
            text=True,
            check=False,
        )
        assert done.returncode == 1
        assert f"cannot write {arguments[2]}" in done.stderr
        assert "another disk" in done.stderr

    before = sorted(small.path.iterdir())
    run("pack", small.source, tmp_path / "new")
    assert not (tmp_path / "new").exists()
    run("pack", small.source, small.path, "--overwrite")
    assert sorted(small.path.iterdir()) == before
    assert sl.verify(small.path)["ok"]
    run("unpack", small.path, tmp_path / "files")
    assert list(tmp_path.glob("files/*/*")) == []


def test_one_pass_names_bad_files_of_every_kind_and_info_keeps_them(tmp_path, capfd):
    source, out = tmp_path / "source", tmp_path / "out"
    (source / "20x").mkdir(parents=True)
    for number in range(300):
        np.save(source / f"20x/{number}_uni.npy", np.ones(4, np.float32))
    bad = [source / f"20x/{number}_uni.npy" for number in range(0, 300, 2)]
    for path in bad:
        path.write_bytes(path.read_bytes()[:-1])
    np.save(bad[0], np.array([{}]))
    np.save(bad[1], np.full(4, 1e5, np.float32))
    bad[2].write_bytes(b"")
    bad[3].unlink()
    bad[3].symlink_to("nowhere")

    assert command("pack", source, out, "--cast", "f16") == 1
    printed = capfd.readouterr().err
    assert [path for path in bad if str(path) not in printed] == []
    assert not out.exists()

    assert command("pack", source, out, "--cast", "f16", "--skip-bad") == 0
    assert sl.Dataset(out).column("id").tolist() == list(range(1, 300, 2))
    capfd.readouterr()
    assert command("info", out, "--json") == 0
    left_out = json.loads(capfd.readouterr().out)["left_out"]
    names = sorted(os.path.basename(entry["path"]) for entry in left_out)
    assert names == sorted(path.name for path in bad)
    assert all(entry["cause"] for entry in left_out)


def test_folders_that_spell_a_magnification_differently_agree(tmp_path):
    for name in ["2_5x", "2.5x", "2.5X", "x2.5", "2.5x_256px_0px_overlap"]:
        (tmp_path / "source" / name).mkdir(parents=True)
        np.save(tmp_path / "source" / name / "1_uni.npy", np.ones(2))
    assert pack(tmp_path / "source")[0].counts("mag") == {"2.5x": 5}


def test_escape_codes_in_a_table_or_a_warning_never_reach_the_terminal(tmp_path, capfd):
    source, code = tmp_path / "source", "\x1b[2J\x9b\a"
    write_picture(source / f"a/{code}.jpg")
    (source / f"empty{code}").mkdir()
    labels = tmp_path / f"{code}.csv"
    labels.write_text(f"file,x{code}\n{code}.jpg,{code}\nspare{code},1\n")
    for options in [["--dry-run"], []]:
        assert (
            command("pack", source, tmp_path / "out", "--labels", labels, *options) == 0
        )
    for options in [[], ["--json"]]:
        assert command("info", tmp_path / "out", *options) == 0
        assert command("ls", tmp_path / "out", *options) == 0
    assert command("unpack", tmp_path / "out", tmp_path / code) == 0
    printed = "".join(capfd.readouterr())
    assert "[2J" in printed
    assert not set("\x1b\x9b\a") & set(printed)


@pytest.mark.parametrize("above", ["Details,Values", "Cohort,", ",Outcome"])
def test_names_of_column_groups_are_not_the_header(tmp_path, above):
    source = write_tree(tmp_path / "source", ["1.jpg", "2.jpg"])
    (tmp_path / "t.csv").write_text(f"{above}\nfile,age\n1.jpg,61\n2.jpg,7\n")
    dataset, report = pack(source, labels=tmp_path / "t.csv")
    assert dataset.column("age").tolist() == [61, 7]
    assert "above the header" in str(report["warnings"])


def test_a_header_with_merged_cells_is_explained(tmp_path):
    (tmp_path / "t.csv").write_text("file,Size,\n,width,height\n1.jpg,24,20\n")
    with pytest.raises(sl.DataError, match="line 1: column 3.*merged"):
        pack(write_tree(tmp_path / "source", ["1.jpg"]), labels=tmp_path / "t.csv")
