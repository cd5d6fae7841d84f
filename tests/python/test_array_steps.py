"""Array steps against NumPy and torch, alone and in the magnifications example."""

import magnifications
import numpy as np
import pytest
import shardlens as sl
from feature_trees import (
    KEYS,
    as_grid,
    assert_close,
    assert_same,
    bag,
    damage,
    load,
    noise,
    one_batch,
    pack,
    pooled,
    save,
    standardised,
    write_patches,
    written,
)
from shardlens import transforms as T

each_float = pytest.mark.parametrize("dtype", ["float16", "float32"])


@pytest.fixture
def run(tmp_path):
    def run(arrays, *steps):
        samples = [{"x": array} for array in arrays]
        dataset = written(tmp_path / "out", samples, overwrite=True)
        return one_batch(dataset, transform={"x": steps}, collate={"x": "list"})["x"]

    return run


def test_grid_takes_the_layout_as_stated_where_either_would_fit(run):
    square, vector = noise((16, 16)), noise(16)
    grids = run([square, vector], T.Grid())
    assert_same(grids[0], square.reshape(16, 4, 4))
    assert_same(grids[1], vector.reshape(16, 1, 1))
    assert_same(run([square], T.Grid(token_first=True))[0], square.T.reshape(16, 4, 4))


def test_grid_refuses_positions_that_make_no_square(run):
    with pytest.raises(sl.Error, match="15"):
        run([noise((4, 15))], T.Grid())


@each_float
@pytest.mark.parametrize("target", [1, 3, 8])
def test_pooling_equals_torch_and_never_enlarges(run, dtype, target):
    sizes = [(side, side) for side in (1, 2, 8, 9, 12, 16, 31, 64, 128)] + [(20, 11)]
    grids = [noise((5, *size), seed, dtype) for seed, size in enumerate(sizes)]
    for actual, grid in zip(run(grids, T.AdaptiveAvgPool(target)), grids, strict=True):
        assert_close(actual, pooled(grid, target))


def test_pooling_sums_halves_in_float32_and_rounds_once(run):
    # Sums of these whole numbers are exact in float32, and overflow float16.
    grid = np.random.default_rng(0).integers(0, 2048, (3, 128, 128)).astype("float16")
    assert_same(run([grid], T.AdaptiveAvgPool(8))[0], pooled(grid, 8))


@each_float
def test_standardize_works_across_channels_or_else_the_last_axis(run, dtype):
    arrays = [noise(shape, 0, dtype) for shape in [(1024,), (1024, 64), (37, 9)]]
    for actual, array in zip(run(arrays, T.Standardize()), arrays, strict=True):
        assert_close(actual, standardised(array, -1))
    for array in arrays:
        (actual,) = run([array], T.Grid(), T.Standardize())
        assert_close(actual, standardised(as_grid(array), 0))


@each_float
def test_standardize_gives_zero_for_a_constant(run, dtype):
    arrays = [np.full(shape, 0.1, dtype) for shape in [(1000,), (1000, 9)]]
    for steps in ([T.Standardize()], [T.Grid(), T.Standardize()]):
        assert not any(actual.any() for actual in run(arrays, *steps))


def test_cast_equals_numpy(run):
    halves = np.arange(1 << 16, dtype="uint16").view("float16")
    assert_same(run([halves], T.Cast("float32"))[0], halves.astype("float32"))
    singles = noise(1001, dtype="float32")
    assert_same(run([singles], T.Cast("float16"))[0], singles.astype("float16"))


@pytest.mark.parametrize("pool_only", [False, True])
@pytest.mark.parametrize("token_first", [False, True])
def test_a_pooled_copy_gives_the_same_bytes(tmp_path, token_first, pool_only):
    source = tmp_path / "source"
    for side in (2, 8, 12, 32):
        shape = (side * side, 24) if token_first else (24, side * side)
        save(source / f"1x/0/{side}_grid.npy", noise(shape, side))
    layout = ["grid"] if token_first else []
    copied = pack(source, pool={"grid": 8}, pool_only=pool_only, token_first=layout)
    assert list(copied.fields) == ["grid"]
    positions = copied[3]["grid"].shape[0 if token_first else 1]
    assert positions == (64 if pool_only else 1024)

    steps = [T.Grid(token_first=token_first), T.AdaptiveAvgPool(8), T.Standardize()]
    actual, expected = (
        one_batch(dataset, transform={"grid": steps}, collate={"grid": "pad"})["grid"]
        for dataset in (copied, pack(source, "plain"))
    )
    assert actual.tobytes() == expected.tobytes()


def test_a_pooled_copy_spares_the_full_grid_for_its_own_size_alone(tmp_path):
    grid = noise((24, 1024))
    dataset = written(tmp_path / "out", [{"grid": grid}], pool={"grid": 8})
    damage(tmp_path / "out", grid)
    batch = one_batch(dataset, transform={"grid": [T.Grid(), T.AdaptiveAvgPool(8)]})
    assert_close(batch["grid"][0], pooled(as_grid(grid), 8))
    with pytest.raises(sl.DamagedError):
        one_batch(dataset, transform={"grid": [T.Grid(), T.AdaptiveAvgPool(4)]})


@pytest.mark.parametrize("mag", [None, "2.5x"])
def test_the_patch_loader_equals_torch(tmp_path, mag):
    tree = write_patches(tmp_path / "source")
    pack(tree, pool={"uni_grid": 8})
    (batch,) = magnifications.patch_loader(tmp_path / "packed", mag, drop_last=False)
    assert len(batch["key"]) == (2 if mag else 12)
    for row, key in enumerate(batch["key"]):
        assert key in KEYS and key.endswith(f"/{batch['id'][row]}")
        assert_same(batch["vae"][row], load(tree, key, "vae"))
        grid = standardised(pooled(as_grid(load(tree, key, "uni_grid")), 8), 0)
        real = batch["uni_grid"][row][:, batch["uni_grid_mask"][row]]
        np.testing.assert_allclose(real, grid.reshape(len(grid), -1), atol=0.005)


@pytest.mark.parametrize("compress", [[], ["features"]])
def test_the_bag_loader_takes_the_same_rows_of_both_fields(tmp_path, compress):
    bags = [bag(rows, seed) for seed, rows in enumerate([1, 100, 512, 3000])]
    written(tmp_path / "out", bags, compress=compress)
    loader = magnifications.bag_loader(tmp_path / "out", batch_size=4, record=True)
    (batch,), (later,) = loader, loader
    for place, index in enumerate(batch["index"]):
        rows = batch["coords"][place, :, 0].tolist()
        assert_same(batch["features"][place], bags[index]["features"][rows])
        draws = batch["draws"][place]["features"]
        assert draws == [{"step": "SampleRows", "rows": rows}]
        assert len(rows) == 512
        if len(bags[index]["coords"]) >= 512:
            assert len(set(rows)) == 512 and rows != sorted(rows)
            assert rows not in later["coords"][:, :, 0].tolist()

    whole = next(iter(magnifications.bag_loader(tmp_path / "out", None, shuffle=False)))
    assert_same(whole["features"][0], bags[0]["features"])


def test_sample_rows_reads_and_checks_only_the_rows_that_it_takes(tmp_path):
    arrays = bag(1024, width=1024)
    written(tmp_path / "out", [arrays])

    def sample():
        return next(iter(magnifications.bag_loader(tmp_path / "out", 4)))

    rows = sample()["coords"][0, :, 0]
    farthest = np.abs(np.arange(1024)[:, None] - rows).min(axis=1).argmax()
    damage(tmp_path / "out", arrays["features"][farthest])
    assert_same(sample()["features"][0], arrays["features"][rows])
    damage(tmp_path / "out", arrays["features"][rows[0]])
    with pytest.raises(sl.DamagedError):
        sample()


def test_a_field_has_steps_of_its_own_after_the_rows_that_it_shares(tmp_path):
    coords = np.arange(70_000, 70_040).reshape(20, 2)
    with sl.Writer(tmp_path) as writer:
        writer.add(0, features=coords.astype(np.float32), coords=coords)
    shared = {("features", "coords"): T.SampleRows(5)}
    own = {"features": T.Cast("float64")}
    (plain,) = sl.Loader(sl.Dataset(tmp_path), transform=shared)
    (batch,) = sl.Loader(sl.Dataset(tmp_path), transform=shared | own)
    np.testing.assert_array_equal(batch["coords"], plain["coords"], strict=True)
    expected = plain["coords"].astype(np.float64)
    np.testing.assert_array_equal(batch["features"], expected, strict=True)
    with pytest.raises(sl.UsageError, match="two lists of steps"):
        sl.Loader(sl.Dataset(tmp_path), transform=own | shared)
