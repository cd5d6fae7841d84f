"""`shardlens bench` loads what it says, and counts what it loads. No speed is asserted."""

import json

import numpy as np
import pytest
import shardlens as sl
from shardlens import _native


@pytest.fixture
def bench(capfd):
    def run(path, *options, status=0):
        arguments = ["shardlens", "bench", str(path), "--seconds", "0.02", *options]
        assert _native.command(arguments) == status
        out, error = capfd.readouterr()
        return error if status else json.loads(out) if "--json" in options else out

    return run


@pytest.fixture
def bags(tmp_path):
    with sl.Writer(tmp_path / "bags", compress="bag") as writer:
        for number, rows in enumerate([3, 8192, 50]):
            extra = np.ones(2) if number else None
            bag = np.zeros((rows, 1024), np.float32)
            writer.add(number, bag=bag, extra=extra, label="abb"[number])
    return tmp_path / "bags"


def test_a_first_read_is_one_epoch_and_later_runs_go_round(small, bench, monkeypatch):
    monkeypatch.setenv("WORLD_SIZE", "4")
    report = bench(small.path, "--json", "--threads", "2,1", "--batch-size", "8")
    assert report["fields"] == [{"name": "image", "side": 24}]
    assert (report["first"]["samples"], report["first"]["threads"]) == (6, 2)
    assert [run["threads"] for run in report["again"]] == [2, 1]
    for run in report["again"]:
        assert run["samples"] % 8 == 0 and run["seconds"] >= 0.02
        assert run["rate"] == pytest.approx(run["samples"] / run["seconds"])
        assert sum(run["shares"].values()) == pytest.approx(1)
        assert run["shares"]["decoding"] > 0


def test_the_table_names_the_job_and_each_run(small, bench):
    lines = bench(small.path, "--side", "16", "--threads", "1").splitlines()
    assert "RandomResizedCrop(16)" in lines[1]
    assert [line[:10] for line in lines[4:6]] == ["first read", "read again"]
    assert len({len(line) for line in lines[3:6]}) == 1


def test_large_arrays_shrink_the_batch_and_absent_fields_are_named(bags, bench):
    report = bench(bags, "--json")
    assert (report["batch_size"], report["left_out"]) == (8, ["extra"])
    report = bench(bags, "--json", "--where", "label=b", "--field", "extra")
    assert (report["batch_size"], report["first"]["samples"]) == (128, 2)


@pytest.mark.parametrize(
    "options, message",
    [
        (["--field", "bga"], "bag"),
        (["--threads", "0"], "between 1 and"),
        (["--batch-size", "0"], "between 1 and"),
    ],
)
def test_wrong_options_are_named(bags, bench, options, message):
    assert message in bench(bags, *options, status=2)


def test_damage_stops_it(small, bench):
    small.damage("dog/1.jpg")
    assert "dog/1.jpg" in bench(small.path, status=1)
