"""Appending, verifying and repairing by the options that a dataset has recorded."""

import shutil
from pathlib import Path

import pytest
import shardlens as sl
from archives import jpeg, tar, write_files
from changing import command, contents, files
from feature_trees import bag, noise, save, write_h5
from pictures import write_picture, write_tree
from test_forged import forge_manifest


def month(root, seed, keys=("cat/0.jpg", "cat/1.jpg", "dog/0.jpg")):
    for number, key in enumerate(keys):
        write_picture(root / key, seed=seed + number)
    return root


def pack(source, out, is_recorded=True, **options):
    """Without its record, a dataset is as the first release wrote it."""
    sl.pack(source, out, **options)
    if not is_recorded:
        forge_manifest(out, lambda manifest: manifest.pop("recipe"))


either = pytest.mark.parametrize("is_recorded", [True, False])


@either
def test_a_second_source_adds_only_its_own_samples(tmp_path, is_recorded):
    jan, feb, out = (
        month(tmp_path / "jan", 0),
        month(tmp_path / "feb", 10),
        tmp_path / "d",
    )
    pack(jan, out, is_recorded)
    before = sl.Dataset(out).keys()
    assert sl.pack([jan, feb], out, append=True, dry_run=True)["samples"] == 3
    assert sl.pack([jan, feb], out, append=True)["added"] == 3
    assert sl.Dataset(out).keys() == before + [f"feb/{key}" for key in before]
    for sources in ([jan, feb], [feb, jan], [feb], [jan]):
        assert sl.pack(sources, out, append=True)["added"] == 0, sources
    assert sl.verify(out, source=[feb, jan])["ok"]


@either
def test_sources_keep_their_prefixes_when_fewer_are_given(tmp_path, is_recorded):
    jan, feb, mar = (month(tmp_path / it, 10 * n) for n, it in enumerate("abc"))
    pack([jan, feb], out := tmp_path / "d", is_recorded)
    write_picture(feb / "dog/7.jpg", seed=70)
    assert sl.pack(feb, out, append=True)["added"] == 1
    assert sl.pack(jan.rename(tmp_path / "moved"), out, append=True)["added"] == 0
    assert sl.pack(mar, out, append=True)["added"] == 3
    assert sl.Dataset(out).counts("source") == {"a": 3, "b": 4, "c": 3}
    assert sl.Dataset(out).keys()[6:8] == ["b/dog/7.jpg", "c/cat/0.jpg"]


def test_other_content_under_old_keys_is_named(tmp_path):
    sl.pack(month(tmp_path / "jan", 0), out := tmp_path / "d")
    before = files(out)
    report = sl.pack(month(tmp_path / "feb", 10), out, append=True)
    assert "3 of 3 samples" in report["warnings"][0]
    assert "nothing was added" in report["warnings"][1]
    assert files(out) == before
    assert (
        "added 0 samples" in command("pack", tmp_path / "feb", out, "--append").stdout
    )


def test_lists_that_would_move_their_keys_are_refused(tmp_path):
    lists = []
    for seed, name in enumerate(["jan", "feb"]):
        lists.append(month(tmp_path / name, seed, ["0.jpg"]) / "list.csv")
        lists[-1].write_text("path,label\n0.jpg,cat\n")
    sl.pack(lists[0], tmp_path / "d")
    with pytest.raises(sl.UsageError, match="stored twice"):
        sl.pack(lists, tmp_path / "d", append=True)


@either
def test_a_new_split_is_not_taken_for_a_class(tmp_path, is_recorded):
    source = write_tree(tmp_path / "source", ["train/cat/0.jpg", "val/dog/1.jpg"])
    pack(source, out := tmp_path / "d", is_recorded)
    write_picture(source / "extra/cat/5.jpg", seed=5)
    report = sl.pack(source, out, append=True)
    assert sl.Dataset(out).counts() == {"cat": 2, "dog": 1}
    assert sl.Dataset(out).counts("split") == {"train": 1, "val": 1, "extra": 1}
    assert ("no record" in str(report["warnings"])) != is_recorded
    report = sl.pack(write_tree(tmp_path / "flat", ["cat/9.jpg"]), out, append=True)
    assert 'new samples lack ["split"]' in report["warnings"][-1]


def add_patch(root, number):
    write_picture(root / f"site/{number}_image.png", seed=number)
    save(root / f"site/{number}_grid.npy", noise((5, 16), number, "float32"))
    rows = "".join(f"{it},{it % 2},00{it}\n" for it in range(number + 1))
    (root / "table.csv").write_text(f"nr,grade,zip\n{rows}")


OPTIONS = {
    "pattern": ["{site}/{id:int}_{field}.png", "{site}/{id:int}_{field}.npy"],
    "on": "nr=id",
    "rename": {"grade": "label"},
    "types": {"zip": "category"},
    "max_side": 12,
    "cast": "f16",
    "pool": {"grid": 2},
    "pool_only": True,
    "compress": "grid",
    "shard_size": 1,
}


@pytest.fixture
def patches(tmp_path):
    for number in range(3):
        add_patch(tmp_path / "source", number)
    labels = tmp_path / "source/table.csv"
    sl.pack(tmp_path / "source", tmp_path / "d", labels=labels, **OPTIONS)
    return tmp_path / "source", tmp_path / "d"


def test_an_append_needs_no_option_again(patches, tmp_path):
    source, out = patches
    assert str(tmp_path) not in (out / "manifest.json").read_text()
    add_patch(source := source.rename(tmp_path / "moved"), 3)
    assert sl.pack(source, out, append=True)["warnings"] == []
    add_patch(source, 4)
    sl.pack(source, out, append=True, labels=source / "table.csv", **OPTIONS)
    sl.pack(source, tmp_path / "whole", labels=source / "table.csv", **OPTIONS)
    assert contents(sl.Dataset(out)) == contents(sl.Dataset(tmp_path / "whole"))


def test_verify_and_repair_need_no_option_again(patches):
    source, out = patches
    before = files(out)
    assert sl.verify(out, source=source)["ok"]
    next(out.glob("*.shard")).unlink()
    assert command("repair", out, "--source", source).returncode == 0
    assert files(out) == before


@pytest.mark.parametrize(
    "other",
    [
        {"pattern": "{label}/*"},
        {"max_side": 13},
        {"jpeg_quality": 90},
        {"cast": "f32"},
        {"pool": {"grid": 3}},
        {"token_first": "grid"},
        {"codec": "raw"},
        {"apply_exif": True},
        {"classes": ["1", "0"]},
    ],
    ids=lambda other: next(iter(other)),
)
def test_an_option_that_contradicts_the_record_is_refused_by_name(patches, other):
    (source, out), (name,) = patches, other
    before = files(out)
    with pytest.raises(sl.UsageError, match=f"{name}=(True)? in Python"):
        sl.pack(source, out, append=True, **other)
    assert files(out) == before


def test_a_table_outside_the_source_must_be_given_again(tmp_path):
    source, table = write_tree(tmp_path / "s", ["a/0.jpg"]), tmp_path / "t.csv"
    table.write_text("file,label\n0.jpg,cat\n1.jpg,dog\n")
    sl.pack(source, out := tmp_path / "d", labels=table)
    assert sl.verify(out, source=source)["ok"]
    write_picture(source / "a/1.jpg", seed=1)
    with pytest.raises(sl.UsageError, match="label.*--labels"):
        sl.pack(source, out, append=True)
    sl.pack(source, out, append=True, labels=table)
    assert sl.Dataset(out).counts() == {"cat": 1, "dog": 1}


def test_a_dataset_of_the_release_reveals_its_lossy_options(tmp_path):
    out = tmp_path / "d"
    shutil.copytree(Path(__file__).parents[1] / "golden/v1/lossy.shards", out)
    old = contents(sl.Dataset(out))
    write_picture(tmp_path / "s/new/big.png", (900, 700))
    with pytest.raises(sl.UsageError, match="max_side"):
        sl.pack(tmp_path / "s", out, append=True, max_side=800)
    report = sl.pack(tmp_path / "s", out, append=True)
    assert "no record" in report["warnings"][0]
    assert max(sl.Dataset(out)[-1]["image"].shape) == report["lossy"][0]["max_side"]
    assert contents(sl.Dataset(out))[:-1] == old


def test_a_second_encoder_is_no_append_and_keeps_its_name(tmp_path):
    source, out = tmp_path / "20x_256px_0px_overlap", tmp_path / "d"
    for encoder in ("uni", "virchow"):
        for number in range(2):
            path = source / f"features_{encoder}/s{number}.h5"
            write_h5(path, bag(5, number, len(encoder)), encoder=encoder)
        report = sl.pack(source, out, append=True)
    assert report["added"] == 0 and "Dataset.join" in report["warnings"][0]
    sl.pack(source, tmp_path / "both")
    both = sl.Dataset(tmp_path / "both")
    assert both.counts("encoder") == {"uni": 2}
    assert both.counts("encoder_virchow") == {"virchow": 2}


@pytest.mark.parametrize("io", ["mmap", "pread"])
def test_a_reader_that_has_read_nothing_yet_keeps_the_old_samples(small, io):
    expected, dataset = contents(small.dataset), sl.Dataset(small.path, io=io)
    write_picture(small.source / "ant/0.jpg")
    assert command("pack", small.source, small.path, "--append").returncode == 0
    assert contents(dataset) == expected and len(small.dataset) == 7


def test_another_source_with_some_of_the_old_names_loses_nothing(tmp_path):
    jan, out = month(tmp_path / "jan", 0), tmp_path / "d"
    feb = month(tmp_path / "feb", 10, ["cat/0.jpg", "cat/9.jpg"])
    sl.pack(jan, out)
    with pytest.raises(sl.UsageError, match="cat/0.jpg.*together with the earlier"):
        sl.pack(feb, out, append=True)
    sl.remove(out, keys="cat/0.jpg")
    sl.pack([jan, feb], out, append=True)
    assert sl.Dataset(out).keys()[2:] == ["feb/cat/0.jpg", "feb/cat/9.jpg"]


def test_samples_whose_keys_have_grown_are_not_stored_twice(tmp_path):
    sl.pack(month(tmp_path / "s/train", 0), tmp_path / "folders")
    month(tmp_path / "s/val", 10)
    for number in range(2):
        members = {f"{n}.jpg": jpeg(2 * number + n) for n in range(2)}
        members |= {f"{n}.cls": b"0" for n in range(2)}
        write_files(
            tmp_path / "w", {f"a-00{number}.tar": tar(dict(sorted(members.items())))}
        )
        if number == 0:
            sl.pack(tmp_path / "w", tmp_path / "tars")
    for source, out in [("s", "folders"), ("w", "tars")]:
        with pytest.raises(sl.UsageError, match="stored twice"):
            sl.pack(tmp_path / source, tmp_path / out, append=True)


def test_a_copy_beside_its_original_is_added_and_a_subfolder_is_no_source(tmp_path):
    source, out = month(tmp_path / "s", 0), tmp_path / "d"
    sl.pack(source, out)
    shutil.copytree(source / "cat", source / "dog/cat")
    assert sl.pack(source, out, append=True)["added"] == 2
    write_picture(source / "cat/7.jpg", seed=7)
    assert sl.pack(source / "cat", out, append=True)["added"] == 1
    assert list(sl.Dataset(out).columns) == ["label"]
