import itertools
import math

import numpy as np
import pytest
import shardlens as sl
import torch
from scipy import stats
from shardlens import transforms as T

SIGNIFICANCE = 1e-4


def written(path, rows, **options):
    with sl.Writer(path, **options) as writer:
        for key, row in enumerate(rows):
            writer.add(key, x=np.array([key]), **row)
    return sl.Dataset(path)


@pytest.fixture(scope="module")
def lopsided(tmp_path_factory):
    """One rare sample, 10,000 common ones, an empty class and 9 with no label."""
    rows = [{"label": name} for name in ["rare"] + ["common"] * 10_000 + [None] * 9]
    path = tmp_path_factory.mktemp("lopsided") / "packed"
    return written(path, rows, classes=["common", "empty", "rare"])


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    """60 samples: 45 of a, 13 of b and 2 of c. The first 40 are one group."""
    rows = [
        {
            "label": label,
            "site": "xy"[n % 2],
            "group": "large" if n < 40 else f"small-{n}",
            "tags": ["often"] * (n < 50) + ["seldom"] * (45 <= n < 55),
            "weight": float(n % 4),
            "gappy": 1.0 if n else None,
        }
        for n, label in enumerate("a" * 45 + "b" * 13 + "c" * 2)
    ]
    return written(tmp_path_factory.mktemp("mixed") / "packed", rows)


def loading(dataset, sampler, batch_size=64, **options):
    return sl.Loader(dataset, batch_size, sampler=sampler, fields=[], **options)


def order(batches):
    return [index for batch in batches for index in batch["index"].tolist()]


def drawn(dataset, sampler, count=60_000, **options):
    return loading(dataset, sampler, **options).indices(0, count)


def epochs(dataset, sampler, count, length=None):
    loader, orders = loading(dataset, sampler), []
    for epoch in range(count):
        loader.set_epoch(epoch)
        orders.append(loader.indices(0, length or len(dataset)))
    return np.array(orders)


def assert_frequencies(values, weights):
    weights = np.asarray(weights, float)
    counts = np.bincount(values, minlength=len(weights))
    assert not counts[weights == 0].any()
    expected = weights[weights > 0] / weights.sum() * len(values)
    assert stats.chisquare(counts[weights > 0], expected).pvalue > SIGNIFICANCE


@pytest.mark.parametrize("size", [2, 3, 4, 5])
def test_every_order_of_a_few_samples_is_equally_likely(mixed, size):
    ranks = {each: n for n, each in enumerate(itertools.permutations(range(size)))}
    orders = epochs(mixed.subset(range(size)), sl.Shuffle(), 3000)
    assert_frequencies([ranks[tuple(each)] for each in orders], [1] * len(ranks))


@pytest.mark.parametrize("size", [7, 17, 33, 257])
def test_shuffles_of_odd_sizes_show_no_pattern(lopsided, size):
    orders = epochs(lopsided.subset(range(size)), sl.Shuffle(), 3000)
    assert (np.sort(orders) == np.arange(size)).all()
    for position in (0, size // 2, size - 2):
        here, following = orders[:, position], orders[:, position + 1]
        assert_frequencies(here, [1] * size)
        assert_frequencies((following - here) % size, [0] + [1] * (size - 1))


@pytest.mark.parametrize("sampler", [sl.Shuffle(), sl.Balanced(power=0)], ids=repr)
def test_neighbouring_seeds_and_epochs_share_no_stream(lopsided, sampler):
    successions = []
    for seed, epoch in itertools.product(range(3), repeat=2):
        loader = loading(lopsided, sampler, seed=seed)
        loader.set_epoch(epoch)
        successions.append(set(itertools.pairwise(loader.indices(0, 2000).tolist())))
    assert all(len(a & b) < 4 for a, b in itertools.combinations(successions, 2))


def test_different_samplers_with_one_seed_are_independent(mixed):
    samplers = [
        sl.Shuffle(endless=True),
        sl.Balanced("site", endless=True),
        sl.Balanced("site", power=0.5, endless=True),
        sl.Weighted(np.ones(60), endless=True),
        sl.Weighted(np.linspace(1, 1.1, 60), endless=True),
    ]
    streams = [drawn(mixed, sampler) for sampler in samplers]
    for pair in itertools.combinations(streams, 2):
        table = stats.contingency.crosstab(*pair).count
        assert stats.chi2_contingency(table).pvalue > SIGNIFICANCE


def test_repeats_are_successive_and_augmented_apart(skewed):
    options = {"transform": T.RandomResizedCrop(8), "record": True}
    (batch,) = sl.Loader(skewed.dataset, 999, sampler=sl.Shuffle(repeats=3), **options)
    triples = batch["index"].reshape(200, 3)
    assert (triples == triples[:, :1]).all()
    assert len(set(triples[:, 0])) == 200
    draws = np.array([repr(each) for each in batch["draws"]]).reshape(200, 3)
    assert sum(len(set(triple)) == 3 for triple in draws) > 180


@pytest.mark.parametrize("size", [1, 15, 257, 10_007])
def test_windows_hold_few_blocks_and_each_sample_once(lopsided, size):
    sampler = sl.Shuffle(window=256, block=16)
    first, second = epochs(lopsided.subset(range(size)), sampler, 2)
    assert sorted(first) == sorted(second) == list(range(size))
    if size > 10_000:
        assert set(first[:256]) != set(second[:256])
        assert np.mean(np.diff(first) == 1) < 0.05
        assert np.ptp(first[:256]) > size / 2
        # Each of 16 blocks may straddle a boundary, and one may wrap around the end.
        assert all(
            len(set(first[n : n + 256] // 16)) <= 33 for n in range(0, size, 256)
        )


@pytest.mark.parametrize("replacement", [True, False])
def test_a_class_of_one_in_ten_thousand_is_drawn_half_the_time(lopsided, replacement):
    sampler = sl.Balanced("label", replacement=replacement, num_samples=200_000)
    indices = drawn(lopsided, sampler, 200_000)
    assert_frequencies(indices, [10_000] + [1] * 10_000 + [0] * 9)


@pytest.mark.parametrize("power", [0, 0.5, 1])
@pytest.mark.parametrize("weights", [{}, {"b": 3}, {"a": 0, "c": 0.5}], ids=str)
def test_power_and_weights_set_each_classs_share(mixed, power, weights):
    sampler = sl.Balanced("label", power=power, weights=weights or None, endless=True)
    counts = mixed.counts("label")
    each = [weights.get(name, 1) * count**-power for name, count in counts.items()]
    assert_frequencies(drawn(mixed, sampler), np.array(each)[mixed.column("label")])


def test_several_columns_balance_their_combinations(mixed):
    sampler = sl.Balanced(["label", "site"], weights={("c", "y"): 4}, endless=True)
    cells = 2 * mixed.column("label") + mixed.column("site")
    assert_frequencies(cells[drawn(mixed, sampler)], [1, 1, 1, 1, 1, 4])


def test_a_large_group_does_not_dominate_its_class(mixed):
    indices = drawn(mixed, sl.Balanced("label", within="group", endless=True))
    shares = [1 / 240] * 40 + [1 / 6] * 5 + [1 / 13] * 13 + [1 / 2] * 2
    assert_frequencies(indices, shares)


def test_a_set_draws_a_label_and_then_a_sample_that_has_it(mixed):
    indices = drawn(mixed, sl.Balanced("tags", endless=True))
    assert_frequencies(indices, [1] * 45 + [6] * 5 + [5] * 5 + [0] * 5)


def test_cycling_is_exact_and_even_at_the_end_of_every_epoch(mixed):
    labels, visits = mixed.column("label"), np.zeros(60, int)
    orders = epochs(mixed, sl.Balanced("label", replacement=False), 12)
    for indices in orders:
        assert np.bincount(labels[indices]).tolist() == [20, 20, 20]
        visits += np.bincount(indices, minlength=60)
        assert all(np.ptp(visits[labels == label]) <= 1 for label in range(3))
    assert len({tuple(labels[indices]) for indices in orders}) == 12


def assert_cycles(indices, classes):
    """No sample comes again before the others of its class have."""
    for number in set(classes):
        visits, size = indices[classes[indices] == number], (classes == number).sum()
        cycles = np.split(visits, range(size, len(visits), size))
        assert [len(set(cycle)) for cycle in cycles] == list(map(len, cycles))


def test_cycling_repeats_nothing_in_a_round_of_many_epochs(tmp_path):
    sizes = {"a": 20000, "b": 5000, "c": 500, "d": 50, "e": 1}
    dataset = written(
        tmp_path, [{"label": it} for it in sizes for _ in range(sizes[it])]
    )
    loader = sl.Loader(dataset, sampler=sl.Balanced(replacement=False, power=0.1))
    orders = [(loader.set_epoch(n), loader.indices(0, 10**6))[1] for n in range(3)]
    labels = dataset.column("label")
    assert_cycles(np.concatenate(orders), labels)
    shares = np.array(list(sizes.values())) ** 0.9
    expected = len(dataset) * shares / shares.sum()
    np.testing.assert_allclose(np.bincount(labels[orders[0]]), expected, 0.01, 2)


@pytest.mark.parametrize("within", [None, "group"])
@pytest.mark.parametrize("power", [0, 0.4, 1])
@pytest.mark.parametrize("length", [None, 7, 39, 200])
def test_cycling_repeats_nothing_before_a_class_is_used_up(
    mixed, length, power, within
):
    options = {"power": power, "within": within, "num_samples": length}
    loader = loading(mixed, sl.Balanced("label", replacement=False, **options))
    orders = [order(loader) for _ in range(12)]
    classes = mixed.column("label") + (3 * mixed.column("group") if within else 0)
    assert_cycles(np.concatenate(orders), classes)


@pytest.mark.parametrize("weights", ["weight", np.arange(60) % 4], ids=type)
def test_weighted_draws_follow_an_array_or_a_column(mixed, weights):
    indices = drawn(mixed, sl.Weighted(weights, endless=True))
    assert_frequencies(indices, np.arange(60) % 4)


BAD = (-1, math.nan, math.inf)


@pytest.mark.parametrize(
    "weights", [{"z": 1}, dict.fromkeys("abc", 0), *({"a": w} for w in BAD)], ids=str
)
def test_bad_class_weights_are_refused(mixed, weights):
    for sampler in (sl.Balanced, lambda *a, **k: sl.Tuples(*a, size=2, **k)):
        with pytest.raises(sl.UsageError):
            loading(mixed, sampler("label", weights=weights))


@pytest.mark.parametrize(
    "weights", [[1] * 59, [0] * 60, "gappy", "absent", *([w] + [1] * 59 for w in BAD)]
)
def test_bad_sample_weights_are_refused(mixed, weights):
    with pytest.raises(sl.UsageError):
        loading(mixed, sl.Weighted(weights))


@pytest.mark.parametrize(
    "make",
    [
        sl.Shuffle,
        lambda **length: sl.Balanced("label", replacement=False, **length),
        lambda **length: sl.Weighted("weight", **length),
        lambda **length: sl.Tuples("label", size=2, **length),
    ],
)
def test_an_epoch_has_any_length_or_no_end(mixed, make):
    loader = loading(mixed, make(num_samples=150))
    assert len(loader) == 3
    assert [len(batch["index"]) for batch in loader] == [64, 64, 22]
    endless = loading(mixed, make(endless=True))
    assert len(order(itertools.islice(endless, 20))) == 20 * 64
    with pytest.raises(TypeError):
        len(endless)


def test_tuples_share_a_balanced_value_and_repeat_only_in_small_classes(mixed):
    sampler = sl.Tuples("label", size=3, weights={"b": 2}, num_samples=4000)
    (batch,) = sl.Loader(mixed, 4000, sampler=sampler)
    indices, labels = batch["index"], batch["label"]
    assert indices.shape == labels.shape == batch["valid"].shape == (4000, 3)
    np.testing.assert_array_equal(batch["x"], indices[..., None], strict=True)
    assert batch["key"] == indices.astype(str).tolist()
    assert (labels == labels[:, :1]).all()
    assert_frequencies(labels[:, 0], [1, 2, 1])
    assert_frequencies(indices[labels[:, 0] == 0, 2], [1] * 45)
    assert [len(set(each)) for each in indices] == [(3, 3, 2)[n] for n in labels[:, 0]]


def test_members_of_a_tuple_are_augmented_apart_and_listed_in_nests(small):
    (batch,) = sl.Loader(
        small.dataset.subset([0]),
        5,
        sampler=sl.Tuples("label", size=2, num_samples=5),
        transform=T.RandomResizedCrop(8),
        collate={"image": "list"},
        record=True,
    )
    assert [len(pair) for pair in batch["image"] + batch["draws"]] == [2] * 10
    assert len({image.tobytes() for pair in batch["image"] for image in pair}) == 10


@pytest.mark.parametrize("kind", [list, tuple, np.array, torch.tensor])
def test_a_sequence_of_indices_is_the_order_of_every_epoch(mixed, kind):
    loader = loading(mixed, kind([5, 59, 5, 0]), 3)
    assert len(loader) == 2
    assert order(loader) == order(loader) == [5, 59, 5, 0]
    with pytest.raises(IndexError, match="60"):
        list(loading(mixed, kind([0, 60])))


def test_a_torch_sampler_resumes_and_leaves_the_global_generator_alone(mixed):
    def shuffling(**options):
        return loading(mixed, torch.utils.data.RandomSampler(range(60)), 10, **options)

    before, loader, resumed = torch.get_rng_state(), shuffling(), shuffling()
    first, batches = order(loader), iter(loader)
    head = order([next(batches)])
    assert torch.equal(torch.get_rng_state(), before)
    torch.rand(1)
    resumed.load_state_dict(loader.state_dict())
    rest = order(batches)
    assert order(resumed) == rest
    assert sorted(first) == sorted(head + rest) == list(range(60))
    assert head + rest != first != order(shuffling(seed=1))
    ranks = [shuffling(rank=rank, world_size=2) for rank in range(2)]
    assert order(itertools.chain(*zip(*ranks, strict=True))) == first


def test_a_distributed_sampler_is_not_sharded_twice(mixed):
    distributed = torch.utils.data.DistributedSampler
    ranks = [
        loading(mixed, distributed(mixed, 2, rank), 7, rank=rank, world_size=2)
        for rank in range(2)
    ]
    whole = distributed(mixed, 1, 0)
    for epoch in range(2):
        whole.set_epoch(epoch)
        assert order(itertools.chain(*zip(*ranks, strict=True))) == list(whole)


def test_indices_are_any_stretch_of_the_current_epochs_global_order(mixed):
    whole = loading(mixed, sl.Balanced("label"))
    part = loading(mixed, sl.Balanced("label"), rank=1, world_size=2)
    for epoch in range(2):
        part.set_epoch(epoch)
        expected = np.array(order(whole), np.int64)[7:27]
        np.testing.assert_array_equal(part.indices(7, 20), expected, strict=True)


def test_all_the_indices_of_an_endless_epoch_are_refused(mixed):
    loader = sl.Loader(mixed, sampler=sl.Shuffle(endless=True), fields=[])
    with pytest.raises(sl.UsageError, match="too many to list"):
        loader.indices(0, 10**14)
