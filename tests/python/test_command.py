import json
import math
import subprocess
import sys

import pytest
import shardlens as sl
from pictures import write_tree


def shardlens(*arguments, status=0):
    command = [sys.executable, "-m", "shardlens", *map(str, arguments)]
    run = subprocess.run(
        command, capture_output=True, text=True, timeout=60, check=False
    )
    assert run.returncode == status, run.stderr
    return run


def test_the_command_packs_what_the_library_packs(small, tmp_path):
    out = tmp_path / "out"
    report = json.loads(
        shardlens("pack", small.source, out, "--threads", 1, "--json").stdout
    )
    info = json.loads(shardlens("info", out, "--json").stdout)
    assert report["samples"] == info["samples"] == 6
    assert report["fingerprint"] == info["fingerprint"] == small.dataset.fingerprint
    assert "image" in json.dumps(info["fields"])
    assert "label" in json.dumps(info["columns"])


def test_ls_prints_one_object_a_line_with_categories_by_name(small):
    lines = shardlens("ls", small.path, "--json", "--limit", 4).stdout.splitlines()
    assert len(lines) == 4
    assert json.loads(lines[3]) == {"index": 3, "key": "dog/0.jpg", "label": "dog"}


def test_pack_names_the_classes_that_it_found(small, tmp_path):
    printed = shardlens("pack", small.source, tmp_path / "out").stdout
    assert "classes: cat (3), dog (3)" in printed
    assert sl.Dataset(tmp_path / "out").categories("label") == ["cat", "dog"]


def test_ls_tells_an_infinite_float_from_a_missing_one(tmp_path):
    with sl.Writer(tmp_path) as writer:
        for key, score in {"a": -math.inf, "b": None}.items():
            writer.add(key, blob=b"", score=score)
    lines = shardlens("ls", tmp_path).stdout.splitlines()
    assert lines[1:] == ["0\ta\t-inf", "1\tb\t"]


def test_one_flipped_byte_makes_verify_exit_1_naming_the_sample(small):
    shardlens("verify", small.path)
    small.damage("dog/1.jpg")
    run = shardlens("verify", small.path, status=1)
    assert "dog/1.jpg" in run.stdout + run.stderr
    report = json.loads(shardlens("verify", small.path, "--json", status=1).stdout)
    assert [problem["key"] for problem in report["problems"]] == ["dog/1.jpg"]


def test_a_bad_file_exits_1_and_an_existing_output_exits_2(small):
    pack = ["pack", small.source, small.path]
    assert "--overwrite" in shardlens(*pack, status=2).stderr
    (small.source / "cat/empty.jpg").touch()
    assert "cat/empty.jpg" in shardlens(*pack, "--overwrite", status=1).stderr
    shardlens("verify", small.path)
    shardlens(*pack, "--overwrite", "--skip-bad")


@pytest.mark.parametrize("name", ["info", "ls", "verify"])
def test_a_path_that_does_not_exist_exits_2(tmp_path, name):
    assert "nowhere" in shardlens(name, tmp_path / "nowhere", status=2).stderr


def test_control_characters_in_names_never_reach_the_terminal(tmp_path):
    source = write_tree(tmp_path / "source", ["a\x1b[31mred/bell\a.jpg", "b/1.jpg"])
    (source / "b/bad\x1b[2J.jpg").touch()
    out = tmp_path / "out"
    runs = [shardlens("pack", source, out, status=1)]
    runs += [shardlens("pack", source, out, "--skip-bad")]
    runs += [shardlens("info", out), shardlens("ls", out)]
    assert "[31mred" in runs[-1].stdout
    for run in runs:
        assert not {"\x1b", "\a"} & set(run.stdout + run.stderr)
