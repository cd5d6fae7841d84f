import itertools
import json
import math

import numpy as np
import pytest
import shardlens as sl
from shardlens import transforms as T

SAMPLERS = {
    "in order": None,
    "repeated": sl.Shuffle(repeats=3),
    "windowed": sl.Shuffle(window=32, block=4),
    "balanced": sl.Balanced("label"),
    "cycling": sl.Balanced("label", replacement=False),
    "weighted": sl.Weighted(np.arange(100)),
    "tuples": sl.Tuples("label", size=2),
    "listed": list(range(99, 2, -1)),
}
every_sampler = pytest.mark.parametrize("sampler", SAMPLERS.values(), ids=SAMPLERS)


@pytest.fixture
def hundred(skewed):
    return skewed.dataset.subset(range(0, 600, 6))


def ranks(dataset, sampler, world_size=1, step=12, **options):
    options |= {"transform": T.RandomResizedCrop(8), "world_size": world_size}
    options |= {"per_rank": False}
    return [
        sl.Loader(dataset, step // world_size, sampler=sampler, rank=rank, **options)
        for rank in range(world_size)
    ]


def samples(loaders, steps=None):
    """The index and the pixels of each valid sample, in the order of steps and ranks."""
    return [
        (index.tolist(), image.tobytes())
        for step in itertools.islice(zip(*loaders, strict=True), steps)
        for batch in step
        for index, image, valid in zip(
            batch["index"], batch["image"], batch["valid"], strict=True
        )
        if valid.all()
    ]


def state_after(loader, steps):
    batches = iter(loader)
    for _ in range(steps):
        next(batches)
    return json.loads(json.dumps(loader.state_dict()))


@every_sampler
@pytest.mark.parametrize("drop_last", [False, True])
def test_the_ranks_batches_join_to_those_of_one_process(hundred, sampler, drop_last):
    one, three = (ranks(hundred, sampler, n, drop_last=drop_last) for n in (1, 3))
    assert [len(loader) for loader in three] == [len(one[0])] * 3
    assert [samples(three), samples(three)] == [samples(one), samples(one)]


@pytest.mark.parametrize("size", [1, 2, 11, 12, 13, 16, 23])
def test_the_last_step_is_even_and_its_fillers_are_marked(hundred, size):
    loaders = ranks(hundred.subset(range(size)), sl.Shuffle(), 3)
    *steps, last = zip(*loaders, strict=True)
    rest = size - 12 * len(steps)
    assert [len(batch["key"]) for batch in last] == [math.ceil(rest / 3)] * 3
    valid = np.concatenate([batch["valid"] for batch in last]).tolist()
    assert valid == [True] * rest + [False] * (-rest % 3)
    assert sorted(index for index, _ in samples(loaders)) == list(range(size))


def test_torchruns_variables_are_the_default(hundred, monkeypatch):
    monkeypatch.setenv("RANK", "1")
    monkeypatch.setenv("WORLD_SIZE", "2")
    assert next(iter(sl.Loader(hundred, 3)))["index"].tolist() == [3, 4, 5]
    assert next(iter(sl.Loader(hundred, 3, world_size=1)))["index"].tolist() == [
        0,
        1,
        2,
    ]
    with pytest.raises(sl.UsageError, match="rank"):
        list(sl.Loader(hundred, 3, rank=2, world_size=2))


@every_sampler
@pytest.mark.parametrize(("world_size", "step"), [(1, 12), (3, 12), (2, 10)])
def test_a_state_resumes_on_any_ranks_and_threads(hundred, sampler, world_size, step):
    whole, (_, stopped) = ranks(hundred, sampler), ranks(hundred, sampler, 2)
    for loader in (*whole, stopped):
        loader.set_epoch(2)
    state = state_after(stopped, 3)
    resumed = ranks(hundred, sampler, world_size, step, num_threads=3, prefetch=1)
    for loader in resumed:
        loader.load_state_dict(state)
    assert samples(resumed) == samples(whole)[36:]
    assert samples(resumed) == samples(whole)


def test_a_state_survives_repacking(skewed, tmp_path):
    sl.pack(skewed.source, tmp_path / "repacked")
    repacked = sl.Dataset(tmp_path / "repacked")
    assert repacked.fingerprint != skewed.dataset.fingerprint
    (old,), (new,) = (ranks(it, sl.Balanced()) for it in (skewed.dataset, repacked))
    new.load_state_dict(state_after(old, 3))
    assert samples([new]) == samples(ranks(skewed.dataset, sl.Balanced()))[36:]


def test_a_state_is_refused_by_what_differs(hundred, small):
    sampler = sl.Weighted(np.arange(100))
    state = state_after(*ranks(hundred, sampler), 1)
    for cause, (loader,) in [
        ("dataset", ranks(small.dataset, sl.Weighted(np.arange(6)))),
        ("view", ranks(hundred.subset(range(99, -1, -1)), sampler)),
        ("sampler", ranks(hundred, sl.Shuffle())),
        ("sampler", ranks(hundred, sl.Weighted(np.arange(100)[::-1]))),
        ("seed", ranks(hundred, sampler, seed=1)),
    ]:
        with pytest.raises(sl.UsageError, match=cause):
            loader.load_state_dict(state)


def test_a_state_of_version_one_is_read_and_a_later_version_is_refused(hundred):
    loader, whole = (sl.Loader(hundred, 10, shuffle=True, seed=7) for _ in range(2))
    state = {
        "version": 1,
        "epoch": 2,
        "position": 90,
        "seed": 7,
        "sampler": "Shuffle()",
        "dataset": whole.state_dict()["dataset"],
    }
    loader.load_state_dict(state)
    assert loader.state_dict() == state
    whole.set_epoch(2)
    assert [batch["index"].tolist() for batch in loader] == [
        whole.indices(90, 10).tolist()
    ]
    with pytest.raises(sl.UsageError, match="version 2.*upgrade shardlens"):
        loader.load_state_dict({**state, "version": 2, "new": 0})


def test_a_state_of_the_last_batch_finishes_its_epoch_and_a_later_one_has(hundred):
    loader, inside, after = (ranks(hundred, sl.Shuffle())[0] for _ in range(3))
    states = [loader.state_dict() for _ in loader]
    inside.load_state_dict(states[-1])
    after.load_state_dict(loader.state_dict())
    assert (inside.epoch, after.epoch) == (0, 1)
    assert list(inside) == []
    assert samples([inside]) == samples([after]) == samples([loader])


def test_the_sampler_sets_the_epoch_even_after_iter(hundred):
    early, late = (ranks(hundred, sl.Shuffle())[0] for _ in range(2))
    early.set_epoch(4)
    batches = iter(late)
    late.sampler.set_epoch(4)
    assert samples([batches]) == samples([early])
    assert late.epoch == 5
