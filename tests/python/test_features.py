"""Feature trees and slide folders: packing them, and reading them back."""

import gc
import json
import pickle
import sys
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
import shardlens as sl
from feature_trees import (
    KEYS,
    assert_same,
    bag,
    damage,
    load,
    noise,
    one_batch,
    pack,
    save,
    write_h5,
    write_patches,
    written,
)
from pictures import open_rgb, write_picture
from safetensors.numpy import save_file
from test_command import shardlens

COUNTS = {"20x": 12, "10x": 5, "5x": 3, "2.5x": 2, "1.25x": 2}


@pytest.fixture
def tree(tmp_path):
    return write_patches(tmp_path / "source")


@pytest.mark.parametrize(
    "options",
    [{}, {"pattern": "{mag}/*/{id:int}_{field}.npy"}, {"compress": ["uni_grid"]}],
)
def test_a_tree_reads_back_in_order_of_magnification_then_id(tree, options):
    dataset = pack(tree, **options)
    assert dataset.keys() == KEYS
    assert list(dataset.counts("mag").items()) == list(COUNTS.items())
    assert list(dataset.magnifications) == list(COUNTS)
    assert list(dataset.magnifications.values()) == [20, 10, 5, 2.5, 1.25]
    assert dataset.column("id").tolist() == [int(key.split("/")[2]) for key in KEYS]
    for index, key in enumerate(KEYS):
        for field in ("vae", "uni_grid"):
            assert_same(dataset[index][field], load(tree, key, field))


def test_the_command_packs_what_the_library_packs(tree, tmp_path):
    mags = ["40x", *COUNTS]
    flags = [
        "--cast",
        "f16",
        "--shape",
        "vae=3,8,8",
        "--compress",
        "vae",
        "--pool",
        "uni_grid=8",
    ]
    shardlens("pack", tree, tmp_path / "out", *flags, "--mags", ",".join(mags))
    options = {"shape": {"vae": (3, 8, 8)}, "pool": {"uni_grid": 8}, "mags": mags}
    dataset = pack(tree, cast="f16", compress=["vae"], **options)
    assert sl.Dataset(tmp_path / "out").fingerprint == dataset.fingerprint


def test_a_dry_run_describes_the_dataset_and_writes_nothing(tree, tmp_path):
    plan = sl.pack(tree, tmp_path / "out", dry_run=True)
    assert (plan["samples"], plan["counts"]["mag"]) == (len(KEYS), COUNTS)
    assert plan["examples"][0]["key"] in KEYS
    assert {"layout", "fields", "columns", "ignored", "warnings"} <= set(plan)
    assert "uni_grid" in shardlens("pack", tree, tmp_path / "out", "--dry-run").stdout
    assert list(tmp_path.iterdir()) == [tree]


def test_mags_fixes_ids_in_any_spelling_and_refuses_an_unlisted_name(tree):
    dataset = pack(tree, mags=["40x", "20X", "10x", "x5", "2_5x", "1.25x"])
    assert list(dataset.magnifications) == ["40x", *COUNTS]
    assert dataset[0]["mag"] == 1
    with pytest.raises(sl.UsageError, match="1[._]25x"):
        pack(tree, "short", mags=["20x", "10x", "5x", "2.5x"])


def test_classes_fixes_ids_and_patterns_name_a_lone_field(tmp_path):
    for label in ("a", "b"):
        save(tmp_path / f"source/{label}/0.npy", noise(4))
    dataset = pack(tmp_path / "source", pattern="{label}/*.npy", classes=["b", "a"])
    assert (list(dataset.fields), dataset.classes) == (["array"], ["b", "a"])
    assert dataset[dataset.keys().index("a/0.npy")]["label"] == 1


def test_cast_rounds_as_numpy_does(tmp_path):
    tree = write_patches(tmp_path / "source", "float32")
    expected = np.stack([load(tree, key, "vae") for key in KEYS]).astype("float16")
    assert_same(one_batch(pack(tree, cast="f16"), fields=["vae"])["vae"], expected)


@pytest.mark.parametrize(
    ("array", "options"),
    [
        (None, {}),
        (noise((3, 8, 7)), {"shape": {"vae": (3, 8, 8)}}),
        (np.full((3, 8, 8), 70_000, "float32"), {"cast": "f16"}),
    ],
    ids=["missing", "misshapen", "overflowing"],
)
def test_a_bad_file_is_named_and_nothing_stands_in_for_it(tree, array, options):
    bad = tree / "10x/0/3_vae.npy"
    if array is None:
        bad.unlink()
    else:
        save(bad, array)
    named = '10x/0/3_uni_grid.npy.*"vae"' if array is None else "10x/0/3_vae.npy"
    with pytest.raises(sl.DataError, match=named):
        pack(tree, **options)
    assert not tree.with_name("packed").joinpath("manifest.json").exists()
    kept = pack(tree, skip_bad=True, **options).keys()
    assert kept == [key for key in KEYS if key != "10x/0/3"]


def test_stray_shapes_and_values_that_are_not_finite_are_reported(tree, tmp_path):
    save(tree / "10x/0/3_vae.npy", noise((3, 8, 7)))
    save(tree / "20x/0/1_vae.npy", np.full((3, 8, 8), np.nan, "float16"))
    warnings = json.dumps(sl.pack(tree, tmp_path / "out")["warnings"])
    assert "10x/0/3" in warnings
    assert "finite" in warnings


def test_an_optional_image_inside_npy_is_absent_where_it_has_no_file(tree, tmp_path):
    picture = tmp_path / "picture.png"
    write_picture(picture)
    save(tree / "20x/0/2_img.npy", np.fromfile(picture, np.uint8))
    dataset = pack(tree, optional=["img"])
    assert dataset[0]["img"] is None
    assert_same(dataset[2]["img"], np.asarray(open_rgb(picture)))
    with pytest.raises(sl.Error, match="having"):
        sl.Loader(dataset, fields=["img"])
    assert one_batch(dataset.having("img"), fields=["img"])["key"] == ["20x/0/2"]


def test_where_selects_by_any_spelling_and_its_views_pickle(tree):
    dataset = pack(tree)
    for spelling in ("2_5x", "2.5x", "2.5X", "x2.5", "2.5x_256px_0px_overlap"):
        assert dataset.where(mag=spelling).keys() == ["2_5x/0/0", "2_5x/0/1"]
    view = dataset.where(mag=["10x", "5x"]).where(id=range(2, 4))
    view = pickle.loads(pickle.dumps(view))
    assert view.keys() == ["10x/0/2", "10x/0/3", "5x/0/2"]
    assert one_batch(view, fields=["vae"])["index"].tolist() == [0, 1, 2]
    assert_same(view[2]["vae"], load(tree, "5x/0/2", "vae"))


def test_balanced_draws_each_magnification_equally_often(tree):
    sampler = sl.Balanced("mag", num_samples=5000)
    (batch,) = sl.Loader(pack(tree), 5000, sampler=sampler, fields=["vae"])
    # Five standard deviations.
    assert np.abs(np.bincount(batch["mag"], minlength=5) - 1000).max() < 142
    assert set(batch["key"]) == set(KEYS)


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc/self/maps")
def test_a_raw_array_is_a_view_of_the_map_that_outlives_its_dataset(tmp_path):
    original = noise((1024, 1024))
    dataset = written(tmp_path / "out", [{"grid": original}])
    tracemalloc.start()
    array = dataset[0]["grid"]
    _, allocated = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    del dataset
    gc.collect()

    maps = Path("/proc/self/maps").read_text().splitlines()
    spans = [line.split()[0].split("-") for line in maps if str(tmp_path) in line]
    assert any(int(low, 16) <= array.ctypes.data < int(high, 16) for low, high in spans)
    assert allocated < original.nbytes // 16
    assert array.ctypes.data % 64 == 0
    assert not array.flags.writeable
    assert_same(array, original)


def test_a_field_that_is_not_asked_for_is_not_touched(tree):
    dataset = pack(tree)
    damage(tree.with_name("packed"), load(tree, "5x/0/1", "uni_grid"))
    batch = one_batch(dataset, fields=["vae"])
    assert "uni_grid" not in batch
    assert_same(batch["vae"], np.stack([load(tree, key, "vae") for key in KEYS]))
    with pytest.raises(sl.DamagedError, match="5x/0/1"):
        one_batch(dataset, collate={"uni_grid": "list"})


def test_a_clam_folder_is_recognised_and_an_empty_bag_is_a_bad_file(tmp_path):
    source = tmp_path / "source"
    write_h5(source / "h5_files/a.h5", bag(70), patch_size=256)
    write_h5(source / "patches/a.h5", {"coords": bag(70)["coords"]})
    dataset = pack(source)
    assert (dataset.counts("slide"), dataset[0]["patch_size"]) == ({"a": 1}, 256)
    for field, array in bag(70).items():
        assert_same(dataset[0][field], array)

    write_h5(source / "h5_files/blank.h5", bag(0), patch_size=256)
    with pytest.raises(sl.DataError, match="blank.h5"):
        pack(source, "again")


@pytest.mark.parametrize(
    "fields", [{"uni": "features"}, {"uni": "features_uni", "v2": "features_v2"}]
)
def test_a_trident_folder_has_a_field_for_each_encoder(tmp_path, fields):
    folder = tmp_path / "source/20x_256px_0px_overlap"
    bags = {name: bag(40, width=len(name)) for name in fields}
    for encoder, arrays in bags.items():
        write_h5(folder / f"features_{encoder}/a.h5", arrays)
    write_h5(folder / "patches/a_patches.h5", {"coords": bags["uni"]["coords"]})
    write_h5(folder / "slide_features_titan/a.h5", {"features": noise(8)})
    dataset = pack(folder.parent)
    assert set(dataset.fields) == {"coords", "slide_features_titan", *fields.values()}
    assert (dataset.counts("mag"), dataset.counts("slide")) == ({"20x": 1}, {"a": 1})
    for encoder, field in fields.items():
        assert_same(dataset[0][field], bags[encoder]["features"])


def test_only_a_few_of_a_samples_missing_files_are_named(tmp_path):
    for number in range(100):
        save(tmp_path / f"source/20x/0/{number}_v{number}.npy", noise(4))
    with pytest.raises(sl.DataError, match=f"^{100 * 8} bad file"):
        sl.pack(tmp_path / "source", tmp_path / "out")


def test_a_file_with_an_array_for_each_sample_is_refused(tmp_path):
    arrays = {f"image{number}": np.zeros(1, "u1") for number in range(2**14 + 1)}
    save_file(arrays, tmp_path / "all.safetensors")
    with pytest.raises(sl.DataError, match="all.safetensors.*16385 arrays.*Writer"):
        sl.pack(tmp_path / "all.safetensors", tmp_path / "out")
