"""Bags of a patient's slides, small bags, and folds by several columns."""

import pickle
from collections import Counter

import numpy as np
import pytest
import shardlens as sl
from shardlens import transforms as T

# The patient and the rows of each slide.
SLIDES = [("pa", 5), ("pb", 40), ("pa", 3), ("pc", 1), ("pa", 30), ("pb", 2)]


def rows_of(slide):
    numbers = 1000 * (slide + 1) + np.arange(SLIDES[slide][1])
    return numbers[:, None].repeat(4, axis=1).astype(np.float32)


def joined(case):
    return np.concatenate([rows_of(n) for n, it in enumerate(SLIDES) if it[0] == case])


@pytest.fixture(params=[[], "features"], ids=["raw", "compressed"])
def slides(request, tmp_path):
    with sl.Writer(tmp_path, compress=request.param, shard_size=1024) as writer:
        for slide, (case, _) in enumerate(SLIDES):
            rows = rows_of(slide)
            arrays = {"features": rows, "coords": rows[:, :2].astype(np.int64)}
            writer.add(str(slide), **arrays, case_id=case, label=case[-1], number=slide)
    return sl.Dataset(tmp_path)


@pytest.fixture
def bags(slides):
    with pytest.warns(UserWarning, match="bags leaves out.*number"):
        return slides.bags(by="case_id")


def test_a_bag_has_the_rows_of_all_its_slides_and_the_columns_that_agree(bags):
    assert bags.keys() == ["pa", "pb", "pc"]
    assert list(bags.columns) == ["case_id", "label"]
    (batch,) = sl.Loader(bags, 3, collate={"features": "list", "coords": "list"})
    for number, case in enumerate(bags.keys()):
        np.testing.assert_array_equal(bags[number]["features"], joined(case))
        np.testing.assert_array_equal(batch["coords"][number], joined(case)[:, :2])
        assert bags.classes[batch["label"][number]] == case[-1]
    copy = pickle.loads(pickle.dumps(bags))
    np.testing.assert_array_equal(copy[0]["features"], joined("pa"))


def test_random_rows_come_from_every_slide_of_the_bag(bags):
    steps = {("features", "coords"): [T.SampleRows(8)]}
    loader = sl.Loader(bags.subset([0] * 100), 100, transform=steps, record=True)
    (batch,) = loader
    assert set(batch["features"].flat) == set(joined("pa").flat)
    np.testing.assert_array_equal(batch["coords"], batch["features"][..., :2])
    for rows, draws in zip(batch["features"], batch["draws"], strict=True):
        np.testing.assert_array_equal(rows, joined("pa")[draws["features"][0]["rows"]])


def test_a_short_bag_keeps_all_its_rows_under_a_mask(slides):
    steps = {("features", "coords"): [T.SampleRows(5, short="pad")]}
    (batch,) = sl.Loader(slides, 6, transform=steps)
    assert batch["features"].shape == (6, 5, 4)
    assert batch["features_mask"].sum(axis=1).tolist() == [5, 5, 3, 1, 5, 2]
    np.testing.assert_array_equal(batch["coords"], batch["features"][..., :2])
    for slide, (rows, mask) in enumerate(
        zip(batch["features"], batch["features_mask"], strict=True)
    ):
        assert len(set(rows[mask, 0]) & set(rows_of(slide)[:, 0])) == mask.sum()
        assert not rows[~mask].any()


def test_a_vector_is_one_row_unless_it_has_an_element_for_each_row(tmp_path):
    with sl.Writer(tmp_path) as writer:
        for rows in (3, 5):
            arrays = {"features": np.ones((rows, 2)), "mags": np.ones(rows)}
            writer.add(str(rows), **arrays, summary=np.ones(3), case_id="pa")
    bag = sl.Dataset(tmp_path).bags("case_id")[0]
    assert (bag["mags"].shape, bag["summary"].shape) == ((8,), (2, 3))
    with pytest.warns(UserWarning, match="joins it end to end"):
        sl.Dataset(tmp_path).subset([0]).bags("case_id")


def test_arrays_of_other_widths_make_no_bag(tmp_path):
    with sl.Writer(tmp_path) as writer:
        for width in (3, 4):
            writer.add(f"s{width}", features=np.ones((2, width)), case_id="pa")
    with pytest.raises(sl.DataError, match="s[34]"):
        sl.Dataset(tmp_path).bags("case_id")


def test_folds_keep_each_combination_of_several_columns_in_proportion(tmp_path):
    strata = {("a", "x"): 40, ("a", "y"): 10, ("b", "x"): 5, ("b", "y"): 25}
    with sl.Writer(tmp_path) as writer:
        for case, (label, site) in enumerate(Counter(strata).elements()):
            for slide in range(1 + case % 3):
                writer.add(f"{case}/{slide}", case_id=case, label=label, site=site)
    how = {"by": "case_id", "stratify": ["label", "site"]}
    dataset = sl.Dataset(tmp_path)
    fifths = [held_out for _, held_out in dataset.kfold(5, **how)]
    fifths.append(dataset.split({"train": 0.8, "val": 0.2}, **how)["val"])
    for fifth in fifths:
        for (label, site), cases in strata.items():
            own = fifth.where(label=label, site=site).column("case_id")
            assert len(set(own)) == cases // 5
