import csv
import pickle
from collections import Counter

import numpy as np
import pytest
import shardlens as sl

FRACTIONS = {"train": 0.8, "val": 0.2}
BY_GROUP = {"by": "group", "stratify": "label"}
# Among the names are some that a spreadsheet would run as formulas.
GROUPS = ["=1+1", "-2", "@a", "+b", "007", 'a,"b"'] + [f"p{n}" for n in range(44)]


def written(path, rows, **options):
    with sl.Writer(path, **options) as writer:
        for key, row in rows.items():
            writer.add(key, **{"x": np.frombuffer(key.ljust(8).encode(), "u1"), **row})
    return sl.Dataset(path)


def patients(size=lambda number: 1 + number % 3):
    """50 groups, of which every fifth is ill."""
    return {
        f"{number}/{n}": {
            "group": group,
            "label": "well" if number % 5 else "ill",
            "age": number if number else None,
        }
        for number, group in enumerate(GROUPS)
        for n in range(size(number))
    }


@pytest.fixture(scope="module")
def cohort(tmp_path_factory):
    return written(tmp_path_factory.mktemp("cohort") / "packed", patients())


def names(dataset, column):
    known = list(dataset.counts(column))
    return [known[n] if n >= 0 else None for n in dataset.column(column)]


def groups(dataset):
    return set(names(dataset, "group"))


def table(path, text):
    path.write_text(text)
    return path


@pytest.mark.parametrize(
    ("conditions", "numbers"),
    [
        ({"label": "ill"}, range(0, 50, 5)),
        ({"group": ["007", "p0"]}, [4, 6]),
        ({"age": range(3, 6)}, [3, 4, 5]),
        ({"age": slice(47.5, None)}, [48, 49]),
        ({"age": None}, [0]),
        ({"label": "ill", "age": slice(5, 15)}, [5, 10]),
    ],
    ids=str,
)
def test_where_keeps_the_samples_that_meet_every_condition(cohort, conditions, numbers):
    keys = cohort.keys()
    expected = [key for key in keys if int(key.split("/")[0]) in numbers]
    assert cohort.where(**conditions).keys() == expected


def test_subset_takes_indices_in_their_order_or_a_mask(cohort):
    keys, mask = cohort.keys(), np.arange(len(cohort)) % 7 == 0
    assert cohort.subset([9, 2, 40]).keys() == [keys[9], keys[2], keys[40]]
    assert cohort.subset(mask).keys() == cohort.subset(list(mask)).keys() == keys[::7]
    assert cohort.subset([9, 2])[1]["index"] == 1
    for wrong in ([len(cohort)], mask[1:], [0.5]):
        with pytest.raises((IndexError, TypeError, sl.UsageError)):
            cohort.subset(wrong)


def test_a_split_keeps_groups_whole_and_labels_in_proportion(cohort):
    train, val = cohort.split(FRACTIONS, **BY_GROUP).values()
    assert sorted(train.keys() + val.keys()) == sorted(cohort.keys())
    assert (len(groups(train)), len(groups(val))) == (40, 10)
    assert len(groups(val.where(label="ill"))) == 2
    assert groups(cohort.split(FRACTIONS, **BY_GROUP, seed=1)["val"]) != groups(val)
    assert len(cohort.subset(range(90)).split(FRACTIONS)["val"]) == 18


def test_packs_of_the_same_patients_agree(cohort, tmp_path):
    rows = dict(reversed(patients(lambda number: 1 + number % 4).items()))
    other = written(tmp_path / "other", rows, classes=cohort.classes[::-1])
    ours, theirs = (
        [each.split(FRACTIONS, **BY_GROUP, seed=3)["val"]]
        + [val for _, val in each.kfold(5, **BY_GROUP, seed=3)]
        for each in (cohort, other)
    )
    assert list(map(groups, ours)) == list(map(groups, theirs))


def test_impossible_splits_are_refused(cohort, tmp_path):
    for fractions in ({"a": 0.5, "b": 0.4}, {"a": 1.5, "b": -0.5}, {"a": 1, "b": 0}):
        with pytest.raises(sl.UsageError):
            cohort.split(fractions)
    with pytest.raises(sl.Error):
        cohort.where(group="007").split(FRACTIONS, by="group")
    with pytest.raises(sl.Error):
        cohort.where(group=GROUPS[:4]).kfold(5, by="group")
    loose = written(tmp_path / "loose", {**patients(), "stray": {"label": "ill"}})
    with pytest.raises(sl.Error, match="stray"):
        loose.split(FRACTIONS, by="group")


def test_each_group_validates_in_one_fold(cohort, tmp_path):
    folds = cohort.kfold(5, **BY_GROUP, save=tmp_path / "folds.csv")
    assert Counter(name for _, val in folds for name in groups(val)) == Counter(GROUPS)
    for train, val in folds:
        assert sorted(train.keys() + val.keys()) == sorted(cohort.keys())
        assert (len(groups(val)), len(groups(val.where(label="ill")))) == (10, 2)
    saved = cohort.with_columns(tmp_path / "folds.csv", on="group")
    again = [saved.where(fold=name).keys() for name in sorted(saved.counts("fold"))]
    assert again == [val.keys() for _, val in folds]


@pytest.mark.parametrize("by", ["group", None])
def test_a_saved_split_applies_to_a_grown_dataset(cohort, tmp_path, by):
    path, on = tmp_path / "split.csv", by or "key"
    parts = cohort.split(FRACTIONS, by=by, save=path)
    header, *rows = csv.reader(path.read_text().splitlines())
    assert header == [on, "split"]
    assert by is None or "'=1+1" in dict(rows)
    grown = written(tmp_path / "grown", {**patients(), "new": {"group": "new"}})
    with pytest.warns(UserWarning, match="new"):
        grown = grown.with_columns(path, on=on)
    assert grown.where(split=None).keys() == ["new"]
    for name, part in parts.items():
        assert grown.where(split=name).keys() == part.keys()


def test_a_table_overrides_only_what_it_states(cohort, tmp_path):
    text = "case,label,dose,p,q\n0/0,cured,1,1,0\n1/0,,2,1,1\n1/1,ill,,0,0\nghost,,,,\n"
    options = {"types": {"dose": "float"}, "sets": {"tags": ["p", "q"]}}
    path = table(tmp_path / "labels.csv", text)
    with pytest.warns(UserWarning) as warned:
        view = cohort.with_columns(path, on="key", rename={"case": "key"}, **options)
    assert all(
        word in str([str(w.message) for w in warned]) for word in ("ghost", "2/")
    )
    assert view.classes == [*cohort.classes, "cured"]
    assert names(view, "label") == ["cured", "well", "ill", *names(cohort, "label")[3:]]
    assert view.counts("label") == Counter(names(view, "label"))
    batch = next(iter(sl.Loader(view, 4)))
    np.testing.assert_array_equal(batch["dose"], [1, 2, np.nan, np.nan])
    assert batch["tags"][:3].tolist() == [[1, 0], [1, 1], [0, 0]]
    assert "dose" not in cohort.columns


@pytest.mark.parametrize(("added", "classes"), [("a", "ca"), ("b", "abc")])
def test_several_datasets_meet_by_name(tmp_path, added, classes):
    rows = {"0": {"label": "c"}, "1": {"label": "a"}}
    first = written(tmp_path / "first", rows, classes=["c", "a"])
    written(tmp_path / "second", {"2": {"age": 7, "label": added, "y": b"only"}})
    both = sl.Dataset([first, tmp_path / "second"])
    assert both.classes == list(classes)
    assert names(both, "label") == ["c", "a", added]
    assert [both[n]["label"] for n in range(3)] == both.column("label").tolist()
    assert both.where(age=7).keys() == both.having("y").keys() == ["2"]
    assert (both[0]["y"], both[2]["y"]) == (None, b"only")


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    "sampler",
    [
        None,
        sl.Shuffle(window=8, block=2),
        sl.Balanced("label", within="group"),
        sl.Balanced("label", replacement=False),
        sl.Weighted("age"),
        sl.Tuples("label", size=2),
        [3, 1],
    ],
    ids=lambda sampler: type(sampler).__name__,
)
def test_views_compose_pickle_and_serve_every_sampler(cohort, tmp_path, sampler):
    path = table(tmp_path / "labels.csv", "group,label\np1,cured\np2,cured\n")
    joined = sl.Dataset([cohort.where(age=range(25, 50)), cohort.where(age=range(25))])
    view = joined.with_columns(path, on="group").subset(range(90, 2, -1))
    view = view.split(FRACTIONS, by="group")["train"].kfold(4)[1][0]
    copy = pickle.loads(pickle.dumps(view))
    (batch,), (twin,) = (sl.Loader(each, 99, sampler=sampler) for each in (view, copy))
    np.testing.assert_equal(batch, twin)
    keys = np.array(view.keys())[batch["index"]].ravel().tolist()
    assert np.ravel(batch["key"]).tolist() == keys
    assert batch["x"].tobytes().decode().split() == keys
    rows = [patients()[key] for key in keys]
    labels = ["cured" if r["group"] in ("p1", "p2") else r["label"] for r in rows]
    assert [view.classes[n] for n in batch["label"].ravel()] == labels
