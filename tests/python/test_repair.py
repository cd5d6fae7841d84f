"""Verifying at each depth, repairing, and training past damage."""

import json
import shutil

import numpy as np
import pytest
import shardlens as sl
from conftest import packed
from pictures import channels_first, open_rgb, write_picture, write_tree
from shardlens import _native

KEYS = [f"{name}/{n}.jpg" for name in ("cat", "dog") for n in range(4)]


@pytest.fixture
def shards(tmp_path):
    """Four shards of two samples, and an empty class between the others."""
    (write_tree(tmp_path / "source", KEYS) / "cow").mkdir()
    return packed(tmp_path / "source", shard_size=1500)


def files(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def shard(shards, number):
    listed = json.loads((shards.path / "manifest.json").read_text())["shards"]
    assert len(listed) == 4
    return shards.path / f"{listed[number]['hash'][:32]}.shard"


def found(result):
    return sorted((problem["kind"], problem["key"]) for problem in result["problems"])


def test_quick_reads_the_tables_alone(shards):
    shards.damage("dog/1.jpg")
    assert sl.verify(shards.path, quick=True)["ok"]
    assert found(sl.verify(shards.path, decode=True)) == [("damaged", "dog/1.jpg")]
    shards.flip_byte(shard(shards, 0), shard(shards, 0).stat().st_size - 100)
    shard(shards, 1).unlink()
    assert found(sl.verify(shards.path, quick=True)) == [("damaged", None)] * 2
    assert len(sl.verify(shards.path)["problems"]) == 3


def test_expect_proves_that_a_copy_is_the_same(shards, tmp_path):
    copy = shutil.copytree(shards.path, tmp_path / "copy")
    assert sl.verify(copy, expect=shards.dataset.fingerprint.upper())["ok"]
    sl.pack(shards.source, copy, overwrite=True)
    result = sl.verify(copy, expect=shards.dataset.fingerprint)
    assert found(result) == [("unexpected", None)]
    with pytest.raises(sl.UsageError, match="64 hexadecimal"):
        sl.verify(copy, expect="")


def test_source_names_missing_new_and_changed_files(shards, capfd):
    assert sl.verify(shards.path, source=shards.source, decode=True)["ok"]
    (shards.source / "cat/0.jpg").unlink()
    write_picture(shards.source / "cat/1.jpg", seed=99)
    (shards.source / "dog/0.jpg").write_bytes(b"")
    write_picture(shards.source / "cow/0.jpg")
    command = ["shardlens", "verify", str(shards.path), "--source", str(shards.source)]
    assert _native.command([*command, "--json"]) == 1
    assert found(json.loads(capfd.readouterr().out)) == [
        ("changed", "cat/1.jpg"),
        ("changed", "dog/0.jpg"),
        ("missing", "cat/0.jpg"),
        ("new", "cow/0.jpg"),
    ]


def test_a_file_that_was_left_out_is_not_new(tmp_path):
    (write_tree(tmp_path / "source", KEYS) / "cat/bad.jpg").write_bytes(b"")
    shards = packed(tmp_path / "source", skip_bad=True)
    assert sl.verify(shards.path, source=shards.source)["ok"]


def lose(pattern):
    return lambda shards: [path.unlink() for path in shards.path.glob(pattern)]


@pytest.mark.parametrize(
    "harm",
    [
        lambda shards: [shards.damage(key) for key in KEYS[1:6]],
        lambda shards: shards.flip_byte(shard(shards, 1), 20),
        lambda shards: shard(shards, 2).write_bytes(
            shard(shards, 2).read_bytes()[:999]
        ),
        lose("*.shard"),
        lose("*.catalogue"),
        lose("manifest.json"),
        lambda shards: shards.flip_byte(shards.path / "manifest.json", 200),
    ],
)
def test_repair_from_the_source_gives_the_same_files(shards, harm):
    before = files(shards.path)
    harm(shards)
    assert sl.repair(shards.path, source=shards.source)["ok"]
    assert files(shards.path) == before


def test_repair_restores_arrays_with_the_options_of_the_pack(tmp_path):
    (tmp_path / "source").mkdir()
    for number in range(3):
        np.save(tmp_path / f"source/{number}_grid.npy", np.full((3, 16), number, "f4"))
    options = {"pattern": "{id:int}_{field}.npy", "cast": "f16", "pool": {"grid": 2}}
    shards = packed(tmp_path / "source", **options)
    before, (only,) = files(shards.path), shards.path.glob("*.shard")
    for offset in (130, 230, 260):
        shards.flip_byte(only, offset)
    with pytest.raises(sl.UsageError, match="cast"):
        sl.repair(shards.path, source=shards.source, cast="f32")
    assert sl.repair(shards.path, source=shards.source, **options)["restored"] == ["0"]
    assert files(shards.path) == before


def test_a_changed_source_restores_nothing_and_nothing_is_dropped_unasked(shards):
    shards.damage("dog/1.jpg")
    write_picture(shards.source / "dog/1.jpg", seed=99)
    before = files(shards.path)
    report = sl.repair(shards.path, source=shards.source)
    assert (found(report), report["restored"]) == ([("damaged", "dog/1.jpg")], [])
    assert files(shards.path) == before


def test_drop_removes_and_lists_only_what_is_damaged(shards, capfd):
    shards.damage("dog/1.jpg")
    shards.flip_byte(shard(shards, 0), 20)
    harmed = {shard(shards, number).read_bytes() for number in (0, 2)}
    assert _native.command(["shardlens", "repair", str(shards.path), "--drop"]) == 0
    printed = capfd.readouterr().out
    assert 'dropped: "dog/1.jpg"' in printed and "dropped: 2 samples whose" in printed
    assert {path.read_bytes() for path in shards.path.glob("*.damaged")} == harmed

    dataset = shards.dataset
    assert dataset.keys() == [key for key in KEYS[2:] if key != "dog/1.jpg"]
    assert dataset.counts() == {"cat": 2, "cow": 0, "dog": 3}
    for sample in dataset:
        np.testing.assert_array_equal(
            sample["image"], open_rgb(shards.source / sample["key"])
        )
    sl.pack(shards.source, shards.path, append=True)
    assert sorted(shards.dataset.keys()) == KEYS


def test_the_shards_alone_give_the_samples_back_with_a_warning(shards):
    write_tree(shards.source, ["ant/0.jpg"])
    sl.pack(shards.source, shards.path, append=True)
    for pattern in ("manifest.json", "*.catalogue"):
        lose(pattern)(shards)
    report = sl.repair(shards.path)
    assert report["ok"] and "sorted names" in report["warnings"][0]
    assert shards.dataset.keys() == [*KEYS, "ant/0.jpg"]
    assert shards.dataset.counts() == {"ant": 1, "cat": 4, "dog": 4}


def test_an_ambiguous_rebuild_is_refused_and_removes_nothing(shards, tmp_path):
    sl.pack(shards.source, tmp_path / "other")
    shutil.copytree(tmp_path / "other", shards.path, dirs_exist_ok=True)
    for pattern in ("manifest.json", "*.catalogue"):
        lose(pattern)(shards)
        before = files(shards.path)
        with pytest.raises(sl.DataError, match="cannot be rebuilt for certain"):
            sl.repair(shards.path, drop=True)
        assert files(shards.path) == before


def test_a_stand_in_is_of_the_same_class_and_the_same_on_any_rank(shards):
    shards.damage("dog/1.jpg")
    with pytest.raises(sl.DamagedError, match="dog/1.jpg"):
        list(sl.Loader(shards.dataset, 4))

    def delivered(batch_size, **options):
        loader = sl.Loader(shards.dataset, batch_size, on_error="replace", **options)
        with pytest.warns(UserWarning, match="stand-in.*dog/1.jpg"):
            batches = list(loader)
        (error,) = loader.errors
        assert (error["index"], error["key"], error["epoch"]) == (5, "dog/1.jpg", 0)
        return batches, error["stand_in"]

    (batch,), stand_in = delivered(8, num_threads=1)
    assert stand_in in (4, 6, 7)
    assert batch["index"].tolist() == [0, 1, 2, 3, 4, stand_in, 6, 7]
    assert batch["valid"].tolist() == [row != 5 for row in range(8)]
    for image, key in zip(batch["image"], batch["key"], strict=True):
        np.testing.assert_array_equal(
            image, channels_first(open_rgb(shards.source / key))
        )
    batches, same = delivered(1, num_threads=3, rank=1, world_size=2)
    assert (len(batches), same) == (4, stand_in)


@pytest.mark.filterwarnings("ignore:a stand-in")
def test_a_lost_shard_is_trained_past_but_a_lost_class_is_not(shards):
    for key in KEYS[:4]:
        shards.damage(key)
    with pytest.raises(sl.DamagedError, match="no sound sample of its stratum"):
        list(sl.Loader(shards.dataset, 8, on_error="replace"))
    sl.repair(shards.path, source=shards.source)
    shard(shards, 3).unlink()
    loader = sl.Loader(shards.dataset, 8, on_error="replace")
    assert next(iter(loader))["valid"].tolist() == [True] * 6 + [False] * 2
    assert [error["key"] for error in loader.errors] == [None, None]


@pytest.mark.filterwarnings("ignore:a stand-in")
@pytest.mark.parametrize(
    "sampler", [sl.Balanced(), sl.Balanced(replacement=False), sl.Tuples()]
)
def test_a_balancing_sampler_is_trained_past_a_lost_shard(shards, sampler):
    def delivered(batch_size, **options):
        loader = sl.Loader(
            shards.dataset, batch_size, sampler=sampler, on_error="replace", **options
        )
        rows = [(batch["index"], batch["valid"]) for batch in loader]
        indices, valid = np.concatenate(rows, axis=1).reshape(2, -1)
        return indices, valid.astype(bool), loader.errors

    intended, _, _ = delivered(8)
    shard(shards, 3).unlink()
    indices, valid, errors = delivered(8, num_threads=1)
    assert valid.tolist() == (intended < 6).tolist() and not valid.all()
    assert indices[valid].tolist() == intended[valid].tolist() and indices.max() < 6
    assert [(error["index"], error["stand_in"]) for error in errors] == [
        (None, index) for index in indices[~valid]
    ]
    assert delivered(3, num_threads=3)[0].tolist() == indices.tolist()


def test_source_names_what_cannot_be_listed_and_columns_that_are_new(shards, tmp_path):
    (shards.source / "cat/9.jpg").symlink_to("nowhere")
    assert found(sl.verify(shards.path, source=shards.source)) == [("new", "cat/9.jpg")]
    (shards.source / "cat/9.jpg").unlink()
    (tmp_path / "ages.csv").write_text("key,age\n" + "".join(f"{k},3\n" for k in KEYS))
    result = sl.verify(shards.path, source=shards.source, labels=tmp_path / "ages.csv")
    assert found(result) == [("changed", key) for key in KEYS]


def test_a_lost_shard_of_a_later_part_is_restored(shards, tmp_path):
    sl.pack(shards.source, tmp_path / "part", part=(1, 2))
    before, (only,) = files(tmp_path / "part"), (tmp_path / "part").glob("*.shard")
    only.unlink()
    assert sl.repair(tmp_path / "part", source=shards.source)["restored"] == KEYS[4:]
    assert files(tmp_path / "part") == before


def test_a_lost_shard_is_restored_with_the_schema_that_it_had(shards, tmp_path):
    first = shard(shards, 0)
    write_tree(shards.source, ["emu/0.jpg"])
    (tmp_path / "ages.csv").write_text("key,age\nemu/0.jpg,3\n")
    sl.pack(shards.source, shards.path, append=True, labels=tmp_path / "ages.csv")
    assert shards.dataset[8]["age"] == 3
    before = files(shards.path)
    first.unlink()
    assert sl.repair(shards.path, source=shards.source)["restored"] == KEYS[:2]
    assert files(shards.path) == before
