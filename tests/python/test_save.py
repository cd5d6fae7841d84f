"""Saving a view as a dataset."""

import json

import pytest
import shardlens as sl
import spec_reader
from changing import command, contents, files, shards, write_slides
from feature_trees import assert_same, damage, noise, one_batch, written
from shardlens import transforms as T


@pytest.fixture
def whole(tmp_path):
    return write_slides(tmp_path / "whole")


VIEWS = {
    "where": lambda ds: ds.where(label="tumour"),
    "reversed": lambda ds: ds.subset(range(15, -1, -1)),
    "concat": lambda ds: sl.Dataset([ds.subset(range(9, 16)), ds.subset(range(3))]),
    "join": lambda ds: ds.join(ds, prefix="b_").where(age=range(43, 50)),
    "pivot": lambda ds: ds.subset([0, 2]).pivot("label", "age", drop_incomplete=True),
    "nothing": lambda ds: ds.subset([]),
}


@pytest.mark.parametrize("name", VIEWS)
def test_a_saved_view_has_the_same_samples_and_ids(whole, tmp_path, name):
    view = VIEWS[name](whole)
    assert view.save(tmp_path / "out")["samples"] == len(view)
    saved = sl.Dataset(tmp_path / "out")
    assert contents(saved) == contents(view) and sl.verify(tmp_path / "out")["ok"]
    for column in view.columns:
        assert_same(saved.column(column), view.column(column))


def test_only_unchanged_shards_are_linked(whole, tmp_path):
    before = shards(tmp_path / "whole")
    assert whole.save(tmp_path / "all")["fingerprint"] == whole.fingerprint
    report = whole.subset([*range(5), *range(6, 16)]).save(tmp_path / "most")
    assert (
        report["linked"] == len(before & shards(tmp_path / "most")) == len(before) - 1
    )
    for name in before & shards(tmp_path / "most"):
        assert (tmp_path / "most" / name).samefile(tmp_path / "whole" / name)

    (tmp_path / "fix.csv").write_text("slide,label\nslide-05,unsure\n")
    with pytest.warns(UserWarning, match="no row"):
        corrected = whole.with_columns(tmp_path / "fix.csv")
    assert corrected.save(tmp_path / "fixed")["linked"] == len(before) - 1
    assert contents(sl.Dataset(tmp_path / "fixed")) == contents(corrected)


def test_nothing_is_encoded_again(encodings, tmp_path):
    sl.pack(encodings.source, tmp_path / "lossy", max_side=64)
    for path in (encodings.path, tmp_path / "lossy"):
        view = sl.Dataset(path).where(label="whole")
        report = view.save(tmp_path / "out", overwrite=True)
        assert contents(sl.Dataset(tmp_path / "out")) == contents(view)
        assert sl.Dataset(tmp_path / "out").raw(0) == view.raw(0)
    assert report["lossy"][0]["max_side"] == 64
    assert len(spec_reader.Reader(tmp_path / "out").samples) == len(view)


def test_pooled_copies_come_along_under_new_names(tmp_path):
    samples = [
        {"grid": noise((3, 16), n), "mag": 5 * (1 + n % 2), "id": n // 2}
        for n in range(4)
    ]
    view = written(tmp_path / "in", samples, pool={"grid": 2}).pivot("mag", "id")
    view.save(tmp_path / "out")
    assert "grid_5x pooled to 2" in (tmp_path / "out/manifest.json").read_text()
    steps = {"grid_5x": [T.Grid(), T.AdaptiveAvgPool(2)]}
    saved, wanted = (
        one_batch(it, transform=steps) for it in (sl.Dataset(tmp_path / "out"), view)
    )
    assert_same(saved["grid_5x"], wanted["grid_5x"])


def test_the_command_leaves_no_name_of_the_other_samples(whole, tmp_path):
    paths = tmp_path / "whole", tmp_path / "out"
    run = command("save", *paths, "--where", "case_id=patient-03", "--json")
    assert json.loads(run.stdout)["samples"] == 2
    stored = b"".join(files(tmp_path / "out").values())
    assert b"patient-03" in stored and b"patient-02" not in stored
    assert "already holds" in command("save", *paths).stderr


def test_repeated_keys_are_refused_and_nothing_is_left(whole, tmp_path):
    for view in (whole.subset([0, 1, 0]), sl.Dataset([whole, whole])):
        with pytest.raises(sl.DataError, match='"key-00" twice'):
            view.save(tmp_path / "out")
        assert not (tmp_path / "out").exists()


def test_a_view_can_replace_its_own_dataset(whole, tmp_path):
    view = whole.subset(range(1, 16))
    expected = contents(view)
    view.save(tmp_path / "whole", overwrite=True)
    assert contents(sl.Dataset(tmp_path / "whole")) == expected


def test_damage_stays_visible_in_the_copy(whole, tmp_path):
    damage(tmp_path / "whole", whole[1]["features"])
    sl.Dataset(tmp_path / "whole").subset([1, 0]).save(tmp_path / "out")
    assert [it["key"] for it in sl.verify(tmp_path / "out")["problems"]] == ["key-01"]
