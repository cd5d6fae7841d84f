"""One sample for each slide, with a field for each magnification."""

import pickle

import numpy as np
import pytest
import shardlens as sl
from feature_trees import assert_same, noise, one_batch, written
from shardlens import transforms as T

# Partners are found by name: the two runs of slides are in different orders.
PAIRS = [("20x", "ann"), ("20x", "bob"), ("20x", "cyd"), ("2.5x", "cyd")]
PAIRS += [("2.5x", "ann"), ("2.5x", "bob"), ("10x", "cyd"), ("10x", "ann")]
FEATURES = {pair: noise((2 + seed, 4), seed) for seed, pair in enumerate(PAIRS)}
GRADES = {"ann": 1, "bob": 2, "cyd": 3}


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    samples = [
        {"features": array, "mag": mag, "slide": slide}
        | {"grade": GRADES[slide], "rows": len(array)}
        for (mag, slide), array in FEATURES.items()
    ]
    return written(tmp_path_factory.mktemp("pivot") / "out", samples)


@pytest.fixture
def slides(dataset):
    return dataset.where(mag=["20x", "2_5x"]).pivot("mag", on="slide")


def test_a_slide_has_each_magnification_and_the_columns_that_agree(slides):
    assert set(slides.fields) == {"features_20x", "features_2_5x"}
    assert set(slides.columns) == {"slide", "grade"}
    for view in (slides, pickle.loads(pickle.dumps(slides))):
        assert view.keys() == list(GRADES)
        for index, slide in enumerate(GRADES):
            assert view[index]["grade"] == GRADES[slide]
            assert_same(view[index]["features_20x"], FEATURES["20x", slide])
            assert_same(view[index]["features_2_5x"], FEATURES["2.5x", slide])


def test_a_loader_treats_each_magnification_as_a_field_of_its_own(slides):
    steps = {"features_20x": [T.SampleRows(2)]}
    options = {"transform": steps, "collate": {"features_2_5x": "concat"}}
    batch = one_batch(slides, shuffle=True, **options)
    expected = np.concatenate([FEATURES["2.5x", slide] for slide in batch["key"]])
    assert_same(batch["features_2_5x"], expected)
    assert batch["grade"].tolist() == [GRADES[slide] for slide in batch["key"]]
    for rows, slide in zip(batch["features_20x"].tolist(), batch["key"], strict=True):
        assert all(row in FEATURES["20x", slide].tolist() for row in rows)


def test_a_missing_partner_is_named_unless_dropping_is_asked_for(dataset):
    with pytest.raises(sl.DataError, match="(?s)bob.*10x|10x.*bob"):
        dataset.pivot("mag", on="slide")
    complete = dataset.pivot("mag", on="slide", drop_incomplete=True)
    assert complete.keys() == ["ann", "cyd"]
    assert_same(complete[1]["features_10x"], FEATURES["10x", "cyd"])


def test_two_samples_for_one_place_are_an_error(tmp_path):
    twins = [{"features": noise(4), "mag": "20x", "slide": "ann"}] * 2
    with pytest.raises(sl.Error, match="ann"):
        written(tmp_path / "out", twins).pivot("mag", on="slide")
