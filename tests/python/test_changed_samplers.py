"""Resuming an epoch with a sampler that no longer gives what it gave."""

import itertools
import json

import own_samplers as own
import pytest
import shardlens as sl
import torch
from own_samplers import flat, indices
from torch.utils import data

pytestmark = pytest.mark.filterwarnings("error")
COUNT = 50
STRAYED = "other indices for epoch 1 than it did"


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    return own.numbers(tmp_path_factory.mktemp("numbers"), COUNT)


class WithoutLength:
    def __init__(self, sampler):
        self.sampler = sampler

    def __iter__(self):
        return iter(self.sampler)


FORMS = {
    "listed": lambda it: {"sampler": it, "batch_size": 4},
    "streamed": lambda it: {"sampler": WithoutLength(it), "batch_size": 4},
    "batched": lambda it: {"batch_sampler": data.BatchSampler(it, 4, False)},
    "one rank's": lambda it: {"sampler": it, "batch_size": 4, "per_rank": True},
    "with a function": lambda it: {"sampler": it, "batch_size": 4, "map_sample": dict},
}


@pytest.fixture(params=FORMS)
def start(request, dataset):
    """Starts a run that, like hard example mining, sets its weights as it goes."""

    def start(weights, state=None):
        sampler = data.WeightedRandomSampler(torch.ones(COUNT), COUNT, False)
        loader = sl.Loader(dataset, fields=[], **FORMS[request.param](sampler))
        sampler.weights = weights
        if state is None:
            loader.set_epoch(1)
        else:
            loader.load_state_dict(json.loads(json.dumps(state)))
        return loader

    return start


EARLY = torch.arange(1.0, COUNT + 1) ** 4
LATE = EARLY.flip(0)


def stopped(loader, count):
    """The state after so many batches, and the rest of the epoch."""
    batches = iter(loader)
    assert len(list(itertools.islice(batches, count))) == count
    return loader.state_dict(), indices(batches)


def test_it_is_warned_of_and_both_remedies_work(start):
    unbroken = start(EARLY)
    state, rest = stopped(unbroken, 3)
    with pytest.warns(UserWarning, match=STRAYED) as caught:
        assert indices(start(LATE, state)) != rest
    assert [it.filename for it in caught] == [own.__file__]

    assert indices(start(EARLY, state)) == rest
    moved_on = start(LATE, state)
    moved_on.set_epoch(2)
    assert sorted(flat(indices(moved_on))) == list(range(COUNT))


def test_a_resumed_runs_state_is_checked_too(start):
    state, rest = stopped(start(EARLY), 3)
    assert start(LATE, state).state_dict() == state
    state, _ = stopped(start(EARLY, state), 2)
    assert state == stopped(start(EARLY), 5)[0]
    assert indices(start(EARLY, state)) == rest[2:]
    with pytest.warns(UserWarning, match=STRAYED):
        indices(start(LATE, state))


def test_a_change_between_epochs_is_not_warned_of(start):
    loader = start(EARLY)
    on_last_batch, rest = stopped(loader, 13)
    assert rest == indices(start(LATE, on_last_batch)) == []
    assert len(indices(start(LATE, loader.state_dict()))) == 13
