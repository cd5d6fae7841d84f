"""Putting another dataset's fields and columns beside a dataset's own."""

import pickle

import pytest
import shardlens as sl
from changing import slide, write_slides
from feature_trees import assert_same, noise, one_batch, written


@pytest.fixture
def own(tmp_path):
    return write_slides(tmp_path / "own", range(6))


def encoded(path, numbers):
    samples = [
        slide(n) | {"features": noise(4, n), "site": f"s{n % 2}"} for n in numbers
    ]
    return written(path, samples)


def test_partners_are_found_in_any_order(own, tmp_path):
    other = encoded(tmp_path / "other", [5, 3, 1, 0, 2, 4])
    both = pickle.loads(pickle.dumps(own.join(other, on="slide", prefix="v_")))
    assert both.keys() == own.keys() and "v_slide" not in both.columns
    assert both.where(v_site="s1").keys() == own.keys()[1::2]
    batch = one_batch(both, collate={"features": "list"})
    for number in range(6):
        assert_same(batch["v_features"][number], noise(4, number))
        assert_same(batch["features"][number], slide(number)["features"])


def test_several_samples_share_a_partner_by_its_key(own, tmp_path):
    with sl.Writer(tmp_path / "cases") as writer:
        for number, label in enumerate(["tumour", "normal", None]):
            writer.add(f"patient-{number:02}", genes=noise(3, number), label=label)
    both = own.join(tmp_path / "cases", on="case_id=key")
    assert both.columns == own.columns
    for index in range(6):
        assert_same(both[index]["genes"], noise(3, index // 2))


def test_the_key_is_the_default_and_a_clash_asks_for_a_prefix(own):
    with pytest.raises(sl.UsageError, match='"features".*prefix'):
        own.join(own)
    assert own.join(own.subset(range(5, -1, -1)), prefix="b_")[2]["b_age"] == 42


def test_a_column_on_which_partners_differ_is_never_dropped(own, tmp_path):
    other = written(tmp_path / "o", [{"age": 40 + n, "label": "x"} for n in range(6)])
    with pytest.raises(sl.UsageError, match='"label".*prefix'):
        own.join(other, on="age")


def test_unmatched_and_repeated_ids_are_named(own, tmp_path):
    how, other = (
        {"on": "slide", "prefix": "v_"},
        encoded(tmp_path / "a", [0, 1, 2, 3, 9]),
    )
    with pytest.raises(sl.DataError, match="2 sample.*slide-04.*05.*drop_incomplete"):
        own.join(other, **how)
    with pytest.warns(UserWarning) as caught:
        assert len(own.join(other, drop_incomplete=True, **how)) == 4
    assert "slide-04" in str(caught[0].message) and "slide-09" in str(caught[1].message)
    with pytest.raises(sl.DataError, match="repeat.*slide-01"):
        own.join(encoded(tmp_path / "b", [0, 1, 1]), **how)
    with pytest.raises(sl.DataError, match='no sample has a partner.*key-00.*"0"'):
        own.join(other, prefix="v_", drop_incomplete=True)


def test_a_state_of_another_join_is_refused(own, tmp_path):
    other = encoded(tmp_path / "other", range(6))
    first, second = (
        sl.Loader(own.join(other, on=on, prefix="v_"), 2, fields=[])
        for on in ("slide", "age")
    )
    with pytest.raises(sl.Error, match="dataset"):
        second.load_state_dict(first.state_dict())
