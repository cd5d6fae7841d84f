"""Several passes over one loader at once, and which of them its state describes."""

import itertools
import threading
from concurrent.futures import ThreadPoolExecutor

import own_samplers as own
import pytest
import shardlens as sl
from own_samplers import indices
from torch.utils.data import RandomSampler

BATCHES = 6
ORDERS = {
    "ours": lambda ds: {"shuffle": True},
    "listed": lambda ds: {"sampler": RandomSampler(ds)},
    "streamed": lambda ds: {"sampler": own.Drifting(ds, 1, 0), "per_rank": True},
}


@pytest.fixture(scope="module", params=ORDERS)
def make(request, tmp_path_factory):
    dataset = own.numbers(tmp_path_factory.mktemp("numbers"), 4 * BATCHES)
    return lambda: sl.Loader(dataset, 4, **ORDERS[request.param](dataset))


def with_states(loader, epochs):
    """Each batch's indices, with the state after it."""
    return [
        (batch["index"].tolist(), loader.state_dict())
        for _ in range(epochs)
        for batch in loader
    ]


def epochs(make, count):
    loader = make()
    return [indices(loader) for _ in range(count)]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("step", range(BATCHES))
def test_a_look_from_within_the_loop_changes_nothing(make, step):
    loader, found = make(), []
    for _ in range(3):
        for number, batch in enumerate(loader):
            if number == step:
                next(iter(loader))
            found.append((batch["index"].tolist(), loader.state_dict()))
    assert found == with_states(make(), 3)


@pytest.mark.filterwarnings("ignore:several passes")
@pytest.mark.parametrize("is_kept", [False, True])
@pytest.mark.parametrize("count", [1, 2, None])
def test_an_evaluation_from_within_the_loop_changes_nothing(make, count, is_kept):
    loader, found, kept = make(), [], []
    for _ in range(3):
        for number, batch in enumerate(loader):
            if number == 3:
                kept.append(iter(loader))
                indices(kept[-1] if is_kept else kept.pop(), count)
            found.append((batch["index"].tolist(), loader.state_dict()))
    assert found == with_states(make(), 3)


def test_the_loop_leads_an_iterator_that_was_left_after_a_look(make):
    loader = make()
    left = iter(loader)
    next(left)
    with pytest.warns(UserWarning, match="delete any iterator") as warned:
        found = with_states(loader, 3)
    del left
    expected = with_states(make(), 4)[BATCHES:]
    assert [batch for batch, _ in found] == [batch for batch, _ in expected]
    # At the loop's first batch nothing tells it from a second look.
    wrong = sum(it != other for it, other in zip(found, expected, strict=True))
    assert wrong == len(warned) == 1
    assert loader.epoch == 4


def test_epochs_go_on_beside_an_iterator_that_is_used_now_and_then(make):
    loader, found = make(), []
    beside = iter(loader)
    indices(beside, 2)
    for _ in range(3):
        found.append(indices(loader))
        next(beside)
    assert found == epochs(make, 4)[1:]


def test_a_loader_zipped_with_itself_gives_two_epochs(make):
    loader, found = make(), []
    for _ in range(2):
        found += map(indices, zip(*zip(loader, loader, strict=False), strict=True))
    assert found == epochs(make, 4)


@pytest.mark.parametrize("in_step", [False, True])
def test_two_threads_never_repeat_an_epoch(make, in_step):
    loader, barrier = make(), threading.Barrier(2 if in_step else 1, timeout=60)

    def train(_):
        return [
            [(barrier.wait(), batch["index"].tolist())[1] for batch in loader]
            for _ in range(3)
        ]

    with ThreadPoolExecutor(2) as pool:
        found = list(itertools.chain(*pool.map(train, range(2))))
    assert sorted(found) == sorted(epochs(make, 6))
    assert loader.epoch == 6
