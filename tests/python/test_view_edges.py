"""Views and columns on the names, numbers and sizes that cohorts really have."""

import collections
import os
import pickle
import warnings

import numpy as np
import pytest
import shardlens as sl
import torch
from changing import files
from feature_trees import assert_same, noise, one_batch, written
from shardlens import _dataset
from test_forged import forge, replace

HALVES = {"train": 0.5, "val": 0.5}
ODD = ["patient 1 ", "patient 1", r"scans\p1", "scans/p1", os.fsdecode(b"caf\xe9")]
ODD += ["e\u0301", "\xe9", "", "%", "%41", "A", "a\r\nb", "=1+1", "-2", '"q"', "'=x"]


@pytest.mark.parametrize(
    "names", [ODD, ["a,b", "=c", "007", "7", "a.svs", "a", "NA", '"q"'], ['="1"', "1"]]
)
def test_a_saved_split_gives_every_name_its_part(tmp_path, names):
    dataset = written(tmp_path / "d", [{"group": name} for name in names * 2])
    parts = dataset.split(HALVES, by="group", save=tmp_path / "split.csv")
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        again = dataset.with_columns(tmp_path / "split.csv", on="group")
    for name, part in parts.items():
        assert again.where(split=name).keys() == part.keys()


def test_a_split_without_groups_warns_of_a_leak(tmp_path):
    dataset = written(tmp_path, [{"slide": f"s{n // 2}"} for n in range(8)])
    with pytest.warns(UserWarning, match='leak.*by="slide"'):
        folds = dataset.kfold(2)
    with pytest.warns(UserWarning, match="leak"):
        dataset.split(HALVES)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert dataset.kfold(2, by="key")[0][0].keys() == folds[0][0].keys()


def test_unpickling_folds_divides_once(tmp_path, monkeypatch):
    folds = written(tmp_path, [{"id": n} for n in range(40)]).kfold(20)
    calls, call = [], _dataset._call
    monkeypatch.setattr(_dataset, "_call", lambda *it: calls.append(it) or call(*it))
    again = pickle.loads(pickle.dumps(folds))
    assert [val.keys() for _, val in again] == [val.keys() for _, val in folds]
    assert len(calls) == 1


def test_ranges_of_large_integers_are_exact(tmp_path):
    start = 1_700_000_000_000_000_000
    dataset = written(tmp_path, [{"id": start + n} for n in range(-5, 15)])
    for wanted, count in [
        (range(start, start + 10), 10),
        (slice(np.int64(start + 1), None), 14),
        (slice(-0.5, start + 1), 6),
        (slice(None, 10**30), 20),
        (range(start + 1, start), 0),
    ]:
        assert len(dataset.where(id=wanted)) == count


def test_a_pivot_keeps_what_one_side_lacks_and_names_what_it_drops(tmp_path):
    def side(mag, **columns):
        samples = [
            {"x": noise(2), "slide": f"s{n}", "mag": mag, "rows": mag} for n in (0, 1)
        ]
        return written(tmp_path / str(mag), [it | columns for it in samples])

    with pytest.warns(UserWarning, match=r"leaves out \['rows'\]"):
        view = sl.Dataset([side(20), side(5, label="tumour")]).pivot("mag", "slide")
    assert view.counts() == {"tumour": 2}


def test_datasets_with_two_types_for_a_name_say_which(tmp_path):
    parts = [
        written(tmp_path / it, [{"coords": np.ones(2, it)}]) for it in ("i4", "i8")
    ]
    with pytest.raises(sl.UsageError, match='"coords".*int64 array here.*int32 array'):
        sl.Dataset(parts)


def test_integer_labels_are_balanced(tmp_path):
    dataset = written(tmp_path, [{"label": it} for it in [7] * 50 + [-3, 1000, None]])
    sampler = sl.Balanced(
        "label", weights={1000: 2}, replacement=False, num_samples=400
    )
    (batch,) = sl.Loader(dataset, 400, sampler=sampler)
    assert collections.Counter(batch["label"].tolist()) == {7: 100, -3: 100, 1000: 200}


@pytest.mark.filterwarnings("ignore:The given NumPy array is not writable")
@pytest.mark.parametrize("size", [99, 1 << 20])
def test_a_write_through_torch_changes_no_file_and_no_later_read(tmp_path, size):
    dataset = written(tmp_path, [{"x": noise(size)}])
    before = files(tmp_path)
    assert torch.from_numpy(dataset[0]["x"]).zero_().sum() == 0
    assert_same(dataset[0]["x"], noise(size))
    assert files(tmp_path) == before


def test_ten_thousand_columns_pass_through_every_job(tmp_path):
    genes = {f"gene{n}": float(n) for n in range(10_000)}
    parts = [written(tmp_path / name, [genes] * 3) for name in "ab"]
    parts[0].join(parts[1]).subset([2, 0]).save(tmp_path / "saved")
    batch = one_batch(sl.Dataset([sl.Dataset(tmp_path / "saved"), parts[1]]))
    assert batch["gene9999"].tolist() == [9999] * 5


def test_a_catalogue_that_repeats_a_name_is_damaged(tmp_path):
    written(tmp_path / "d", [{"id": 0, "label": "cat"}, {"id": 1, "label": "dog"}])
    forge(tmp_path / "d", "catalogue", replace(b"catdog", b"catcat"))
    (tmp_path / "t.csv").write_text("id,label\n0,fox\n1,dog\n")
    with pytest.raises(sl.DamagedError, match="catalogue"):
        sl.Dataset(tmp_path / "d").with_columns(tmp_path / "t.csv", on="id=id")
