"""Sources that could be taken for something that they are not."""

import h5py
import numpy as np
import pytest
import shardlens as sl


def write_bags(root, *paths):
    for path in paths:
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        with h5py.File(root / path, "w") as file:
            file["features"] = np.ones((2, 3), np.float32)


def test_encoders_of_different_sources_stay_different_fields(tmp_path):
    write_bags(tmp_path, "a/20x/features_uni/1.h5", "b/20x/features_conch/2.h5")
    sl.pack([tmp_path / "a", tmp_path / "b"], tmp_path / "out")
    assert set(sl.Dataset(tmp_path / "out").fields) == {
        "features_uni",
        "features_conch",
    }


def test_a_stray_file_does_not_decide_the_layout_and_is_named(tmp_path):
    write_bags(tmp_path / "in", "tumor/1.h5", "normal/2.h5", "test.h5")
    report = sl.pack(tmp_path / "in", tmp_path / "out")
    assert sl.Dataset(tmp_path / "out").classes == ["normal", "tumor"]
    assert any("test.h5" in warning for warning in report["warnings"])


def test_a_misplaced_bag_is_named_and_by_products_are_not(tmp_path):
    write_bags(tmp_path / "in", "h5_files/1.h5", "h5_files/more/2.h5", "patches/3.h5")
    (warning,) = sl.pack(tmp_path / "in", tmp_path / "out")["warnings"]
    assert "2.h5" in warning and "3.h5" not in warning


def test_patterns_that_gather_must_agree_on_the_columns(tmp_path):
    write_bags(tmp_path / "in", "a/0_vae.h5")
    patterns = ["{label}/{id:int}_{field}.h5", "{label}/*.jpg"]
    with pytest.raises(sl.UsageError, match="same placeholders"):
        sl.pack(tmp_path / "in", tmp_path / "out", pattern=patterns)


def test_skipping_most_samples_is_a_warning(tmp_path):
    (source := tmp_path / "in").mkdir()
    for number, dtype in enumerate(["float64", "float32", "float32"]):
        np.save(source / f"{number}.npy", np.zeros(2, dtype))
    report = sl.pack(source, tmp_path / "out", skip_bad=True)
    assert any("only 1 of 3" in warning for warning in report["warnings"])
