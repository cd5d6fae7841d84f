"""Removing samples for good."""

import pytest
import shardlens as sl
from changing import command, contents, files, shards, slide, write_slides
from feature_trees import assert_same, bag, damage, write_h5
from pictures import write_picture, write_tree

WHO = {"case_id": "patient-02"}


@pytest.fixture
def path(tmp_path):
    write_slides(tmp_path / "d")
    return tmp_path / "d"


def assert_gone(folder, *traces):
    stored = b"".join(name.encode() + it for name, it in files(folder).items())
    assert [trace for trace in traces if trace in stored] == []


def test_no_trace_stays_and_the_rest_is_as_it_was(path):
    dataset, before = sl.Dataset(path), shards(path)
    rest = dataset.subset([0, 1, 2, 3, *range(6, 16)])
    expected, ids = contents(rest), rest.column("case_id")
    report = sl.remove(path, where=WHO)
    assert report["removed"] == ["key-04", "key-05"] and report["samples"] == 14
    assert len(before - shards(path)) == report["rewritten"] < 3
    assert "checkpoints" in report["warnings"][0]
    rows = [row.tobytes() for n in (4, 5) for row in slide(n)["features"]]
    assert_gone(path, b"key-04", b"key-05", b"patient-02", b"slide-04", *rows)

    dataset = sl.Dataset(path)
    assert contents(dataset) == expected and sl.verify(path)["ok"]
    assert_same(dataset.column("case_id"), ids)
    assert dataset.categories("case_id")[1:4] == [
        "patient-01",
        "(removed 2)",
        "patient-03",
    ]


def test_a_dry_run_reports_the_same_and_changes_nothing(path):
    before = files(path)
    run = command("remove", path, "--where", "case_id=patient-02", "--dry-run")
    assert "sample: key-04" in run.stdout and "would remove 2" in run.stdout
    planned = sl.remove(path, where=WHO, dry_run=True)
    assert files(path) == before
    assert sl.remove(path, where=WHO) == planned


@pytest.mark.parametrize(
    ("how", "named"),
    [
        ({}, "nothing says which"),
        ({"where": {}}, "nothing says which"),
        ({"keys": []}, "nothing was removed"),
        ({"where": {"case_id": "patient-2"}}, "patient-02"),
        ({"where": {"age": 7}}, "nothing was removed"),
        ({"keys": ["key-00", "key-0"]}, '"key-0"'),
    ],
)
def test_a_mistake_removes_nothing(path, how, named):
    before = files(path)
    with pytest.raises(sl.UsageError, match=named):
        sl.remove(path, **how)
    assert files(path) == before


def test_keys_ranges_and_everything_can_be_removed(path):
    assert command("remove", path, "--key", "key-00", "--key", "key-15").returncode == 0
    assert len(sl.remove(path, where={"age": range(41, 50)})["removed"]) == 9
    assert sl.remove(path, where={"tags": "all"})["samples"] == 0
    assert shards(path) == set() and sl.verify(path)["ok"]


def test_an_append_does_not_bring_them_back(tmp_path):
    source, out, table = tmp_path / "clam", tmp_path / "d", tmp_path / "t.csv"
    for number in range(4):
        write_h5(source / f"h5_files/TCGA-{number}.h5", bag(9, number))
    rows = "".join(f"TCGA-{n},case-{n},{'abcaa'[n]}{n % 3}x\n" for n in range(5))
    table.write_text(f"slide_id,case_id,label\n{rows}")
    classes = ["c2x", "b1x", "a0x", "a1x"]
    sl.pack(source, out, labels=table, classes=classes, shard_size=1000)
    sl.remove(out, where={"case_id": "case-1"})
    assert sl.verify(out, source=source, labels=table)["ok"]

    write_h5(source / "h5_files/TCGA-4.h5", bag(9, 4))
    report = sl.pack(source, out, append=True, labels=table, classes=classes)
    assert report["added"] == 1
    assert report["ignored"]["samples that were removed from the dataset"] == 1
    assert_gone(out, b"TCGA-1", b"case-1", b"b1x")
    assert sl.Dataset(out).column("label").tolist() == [2, 0, 2, 3]

    before = files(out)
    for shard in shards(out):
        (out / shard).unlink()
        assert sl.repair(out, source=source, labels=table)["ok"]
    (out / "manifest.json").unlink()
    assert sl.repair(out)["ok"] and files(out) == before


def test_a_removed_source_stays_out_of_the_record(tmp_path):
    sources = [tmp_path / name for name in ("clinic", "hospital")]
    for seed, source in enumerate(sources):
        write_picture(source / "cat/0.jpg", seed=seed)
    sl.pack(sources, out := tmp_path / "d")
    sl.remove(out, where={"source": "hospital"})
    write_picture(sources[0] / "cat/1.jpg", seed=7)
    assert sl.pack(sources, out, append=True)["added"] == 1
    assert_gone(out, b"hospital")


def test_writers_saves_and_merges_remember_it(path, tmp_path):
    sl.remove(path, where=WHO)
    sl.Dataset(path).subset([0]).save(tmp_path / "saved")
    sl.merge([path], tmp_path / "merged")
    for folder in (path, tmp_path / "saved", tmp_path / "merged"):
        with sl.Writer(folder, resume=True) as writer:
            assert "key-04" in writer
            with pytest.raises(sl.UsageError, match="was removed"):
                writer.add("key-04", **slide(4))


def test_damaged_shards_and_work_that_was_set_aside_are_purged(path):
    damage(path, slide(5)["features"])
    sl.repair(path, drop=True)
    with pytest.raises(MemoryError), sl.Writer(path, append=True) as writer:
        writer.add("again", **slide(4))
        writer.commit()
        raise MemoryError
    with pytest.raises(sl.UsageError, match="unfinished work"):
        sl.remove(path, where=WHO)
    with pytest.warns(UserWarning, match="set aside"):
        sl.Writer(path, overwrite=True)
    assert len(sl.remove(path, where=WHO)["purged"]) == 2
    assert_gone(path, b"patient-02", b"key-04", slide(4)["features"].tobytes())


def test_a_bad_file_of_theirs_is_no_longer_listed(tmp_path):
    source = write_tree(tmp_path / "s", ["ann/0.jpg", "joanna/0.jpg"])
    for name in ("ann", "joanna"):
        (source / name / "bad.jpg").write_text("<html>")
    sl.pack(source, out := tmp_path / "d", skip_bad=True)
    sl.remove(out, where={"label": "ann"})
    assert_gone(out, b"ann/")
    assert b"joanna/bad.jpg" in b"".join(files(out).values())


def test_a_dataset_that_links_the_shards_is_named_and_unharmed(path, tmp_path):
    sl.merge([path], tmp_path / "merged")
    before = files(tmp_path / "merged")
    assert "also linked" in sl.remove(path, where=WHO)["warnings"][1]
    assert files(tmp_path / "merged") == before


def test_an_earlier_checkpoint_is_refused(path):
    state = sl.Loader(sl.Dataset(path), 2, fields=[]).state_dict()
    sl.remove(path, keys="key-03")
    with pytest.raises(sl.Error, match="dataset"):
        sl.Loader(sl.Dataset(path), 2, fields=[]).load_state_dict(state)


def test_a_bad_file_that_only_resembles_them_can_be_added_once_mended(tmp_path):
    source = write_tree(tmp_path / "s", ["1/a.jpg", "2/b.jpg"])
    (source / "2/img-1.jpg").write_text("<html>")
    sl.pack(source, out := tmp_path / "d", skip_bad=True)
    sl.remove(out, where={"label": "1"})
    write_picture(source / "2/img-1.jpg")
    assert sl.pack(source, out, append=True)["added"] == 1


def test_a_new_sample_of_a_removed_patient_gets_a_warning(path):
    sl.remove(path, where=WHO)
    with sl.Writer(path, append=True) as writer:
        writer.add("again", **slide(4))
    assert "removed from the dataset" in writer.close()["warnings"][0]
