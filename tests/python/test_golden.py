"""What the first release stored still opens whole, and still gives the same batches."""

import json
import shutil

import pytest
import shardlens as sl
import spec_reader as spec
from golden_batches import (
    CASES,
    DTYPES,
    FOLDER,
    hash_batches,
    hash_divisions,
)
from golden_contents import describe_samples, describe_tables
from pictures import write_tree
from shardlens import transforms as T
from write import APPENDED, PICTURES, add_visits, loader_of_state, save_pictures

CONTENTS, BATCHES, STATES = (
    json.loads((FOLDER / f"{name}.json").read_text())
    for name in ("contents", "batches", "state")
)


def copy_of(name, folder):
    return shutil.copytree(FOLDER / f"{name}.shards", folder / name)


@pytest.mark.parametrize("io", ["mmap", "pread"])
@pytest.mark.parametrize("name", CONTENTS)
def test_each_dataset_opens_whole(name, io):
    path = FOLDER / f"{name}.shards"
    assert sl.verify(path, decode=True)["problems"] == []
    dataset = sl.Dataset(path, io=io)
    assert describe_tables(dataset) == CONTENTS[name]["tables"]
    assert describe_samples(dataset) == CONTENTS[name]["samples"]


def test_the_datasets_hold_every_codec_and_type_of_the_specification():
    codecs, kinds, dtypes = set(), set(), set()
    for name in CONTENTS:
        path = FOLDER / f"{name}.shards"
        reader = spec.Reader(path)
        schema = json.loads((path / "manifest.json").read_text())["schema"]
        kinds |= {it["kind"] for it in schema["fields"] + schema["columns"]}
        for number, field in enumerate(schema["fields"]):
            forms = reader.catalogue.lists(f"field.{number}.forms")
            codecs |= {(field["kind"], form[0]) for form in forms}
            dtypes.add(field.get("dtype"))
    assert codecs == {
        *(("image", it) for it in (spec.RAW, spec.JPEG, spec.TILES, spec.SEEKABLE)),
        ("image", spec.PACKED),
        ("slide", spec.PYRAMID),
        *(("array", it) for it in (spec.RAW, spec.SHUFFLED)),
        *((kind, spec.RAW) for kind in ("text", "bytes")),
    }
    assert kinds >= {"category", "set", "integer", "float"}
    assert dtypes >= set(DTYPES)


def test_a_golden_dataset_takes_an_append(tmp_path):
    path = copy_of("images", tmp_path)
    sl.pack(write_tree(tmp_path / "more", ["jpeg/new.jpg"]), path, append=True)
    samples = describe_samples(sl.Dataset(path))
    assert samples.pop("jpeg/new.jpg")["label"] == "jpeg"
    assert samples == CONTENTS["images"]["samples"]


def test_removed_samples_stay_removed(tmp_path):
    path = copy_of("removed", tmp_path)
    with sl.Writer(path, append=True) as writer:
        assert [f"visit-{n}" in writer for n in (2, 3, 6)] == [True, True, False]
    assert sl.Dataset(path).categories("case") == ["p0", "(removed 1)", "p2"]


def test_a_writers_committed_work_is_resumed(tmp_path):
    path = shutil.copytree(FOLDER / "unfinished", tmp_path / "resumed")
    with sl.Writer(path, resume=True) as writer:
        add_visits(writer, [3, 4])
    with sl.Writer(tmp_path / "unbroken") as writer:
        add_visits(writer, range(5))
    unbroken = describe_samples(sl.Dataset(tmp_path / "unbroken"))
    assert describe_samples(sl.Dataset(path)) == unbroken


@pytest.mark.parametrize("harm", ["a tile", "the tables"])
def test_tiles_of_the_first_codec_are_verified_and_repaired_from_their_source(
    tmp_path, harm
):
    path, source = copy_of("images", tmp_path), tmp_path / "source"
    save_pictures(source, PICTURES)
    problems = sl.verify(path, source=source)["problems"]
    assert {it["key"] for it in problems} == {key for key, *_ in APPENDED}

    magic = b"\x28\xb5\x2f\xfd"
    shard = max(path.glob("*.shard"), key=lambda it: it.read_bytes().count(magic))
    original = shard.read_bytes()
    shard.unlink()
    if harm == "a tile":
        shard.write_bytes(original.replace(magic, bytes(4), 1))
    assert not sl.verify(path)["ok"]
    assert sl.repair(path, source=source)["ok"]
    assert shard.read_bytes() == original


@pytest.mark.parametrize("name", CONTENTS)
def test_a_lost_manifest_is_restored(tmp_path, name):
    path = copy_of(name, tmp_path)
    (path / "manifest.json").unlink()
    assert sl.repair(path)["ok"]
    assert describe_tables(sl.Dataset(path)) == CONTENTS[name]["tables"]


@pytest.mark.parametrize("case", CASES)
def test_batches_have_not_drifted(case):
    assert hash_batches(case).items() >= BATCHES[case].items()


def test_splits_and_folds_have_not_drifted():
    assert hash_divisions() == BATCHES["divisions"]


def test_no_recorded_case_has_been_dropped():
    assert BATCHES.keys() == {*CASES, "divisions"}


def test_every_step_has_a_case():
    used = repr([options.get("transform") for _, options in CASES.values()])
    steps = [name for name, it in vars(T).items() if isinstance(it, type)]
    assert [name for name in steps if f"{name}(" not in used] == ["Step"]


@pytest.mark.filterwarnings("error:.*other indices")
@pytest.mark.parametrize("case", STATES)
def test_a_saved_state_continues_where_it_stopped(case):
    loader = loader_of_state(case)
    loader.load_state_dict(STATES[case]["state"])
    assert [batch["index"].tolist() for batch in loader] == STATES[case]["rest"]
