"""Users' own samplers: their ranks, their epochs, and resuming them."""

import copy
import dataclasses
import itertools
import pickle
import random
from functools import partial

import numpy as np
import own_samplers as own
import pytest
import shardlens as sl
import torch
from own_samplers import flat, indices
from shardlens import transforms as T
from timm.data.distributed_sampler import RepeatAugSampler
from torch.utils import data

pytestmark = pytest.mark.filterwarnings("error")
STEPS = [T.Pad(500), T.RandomCrop(2)]


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    return own.numbers(tmp_path_factory.mktemp("numbers"), 50)


def recording(dataset, **options):
    size = {} if "batch_sampler" in options else {"batch_size": 3}
    return sl.Loader(dataset, transform=STEPS, record=True, **size | options)


def drawn(batches, count=None):
    """The index and the crop of each valid sample."""
    return [
        (index, draws["image"][0]["top"], draws["image"][0]["left"])
        for batch in itertools.islice(batches, count)
        for index, draws, valid in zip(
            batch["index"].tolist(), batch["draws"], batch["valid"], strict=True
        )
        if valid
    ]


@pytest.mark.parametrize("make", [own.Secretive, lambda *_: range(0, 50, 4)])
def test_a_sampler_that_may_be_one_ranks_share_is_warned_of(dataset, make, monkeypatch):
    late = sl.Loader(dataset, sampler=make(dataset, 4, 0))
    monkeypatch.setenv("RANK", "0")
    monkeypatch.setenv("WORLD_SIZE", "4")
    with pytest.warns(UserWarning, match="per_rank=True"):
        assert len(indices(late)) == 4
    with pytest.warns(UserWarning, match="per_rank=True"):
        sl.Loader(
            dataset, batch_sampler=data.BatchSampler(make(dataset, 4, 0), 2, True)
        )
    for per_rank, seen in [(False, 4), (True, 13)]:
        loader = sl.Loader(dataset, sampler=make(dataset, 4, 0), per_rank=per_rank)
        assert len(indices(loader)) == seen


@pytest.mark.parametrize("make", [data.DistributedSampler, own.Strided])
def test_tensor_parallel_partners_get_the_same_batches(dataset, make, monkeypatch):
    monkeypatch.setenv("WORLD_SIZE", "4")
    ranks = []
    for rank in range(4):
        monkeypatch.setenv("RANK", str(rank))
        ranks.append(drawn(recording(dataset, sampler=make(dataset, 2, rank // 2))))
    assert ranks[0] == ranks[1] and ranks[2] == ranks[3]
    assert sorted(index for index, *_ in ranks[0] + ranks[2]) == list(range(50))


@pytest.mark.parametrize("name", ["sampler", "batch_sampler"])
def test_no_two_ranks_share_their_draws(dataset, name):
    same = {name: [[0] * 3] * 4 if name == "batch_sampler" else [0] * 12}
    ranks = [
        drawn(recording(dataset, per_rank=True, rank=rank, world_size=4, **same))
        for rank in range(4)
    ]
    assert len(set(flat(ranks))) == 48


def test_torchs_random_samplers_differ_by_rank_and_others_are_warned_of(dataset):
    def on_rank(rank, sampler):
        options = {"per_rank": True, "rank": rank, "world_size": 2}
        return indices(sl.Loader(dataset, 50, sampler=sampler, **options))

    first, again, second = (
        on_rank(it, data.RandomSampler(dataset)) for it in (0, 0, 1)
    )
    assert first == again != second
    with pytest.warns(UserWarning, match="seeds alike on every rank"):
        on_rank(0, own.Lengthless(50))


def with_generator(dataset, _, rank):
    return data.RandomSampler(dataset, generator=torch.Generator().manual_seed(rank))


RESUMED = {
    "strided": own.Strided,
    "secretive": own.Secretive,
    "endless": own.Endless,
    "drifting": own.Drifting,
    "with a generator": with_generator,
    "global generator": lambda ds, *_: data.RandomSampler(ds),
}


@pytest.mark.parametrize("is_batched", [False, True])
@pytest.mark.parametrize("make", RESUMED.values(), ids=RESUMED)
def test_one_ranks_state_resumes_every_rank(dataset, make, is_batched):
    def loader(rank, world_size=3, **options):
        sampler = make(dataset, world_size, rank)
        order = {"sampler": sampler}
        if is_batched:
            order = {"batch_sampler": data.BatchSampler(sampler, 3, False)}
        options |= {"per_rank": True, "rank": rank, "world_size": world_size}
        return recording(dataset, **order, **options)

    states, expected = [], []
    for rank in range(3):
        whole = loader(rank)
        # These epochs are left early, as by Lightning's `limit_train_batches`.
        for _ in range(2):
            drawn(whole, 1)
        batches = iter(whole)
        drawn(batches, 2)
        states.append(whole.state_dict())
        expected.append(drawn(batches, 9))
        del batches
        expected[-1] += drawn(whole, 9)

    assert states[0] == states[1] == states[2]
    assert [states[0][it] for it in ("epoch", "position", "world_size")] == [2, 2, 3]
    for rank in range(3):
        resumed = loader(rank, num_threads=3, prefetch=1)
        resumed.load_state_dict(states[0])
        assert drawn(resumed, 9) + drawn(resumed, 9) == expected[rank]
    with pytest.raises(sl.UsageError, match="world size 3.*has 2"):
        loader(0, world_size=2).load_state_dict(states[0])


def test_a_state_that_counts_batches_needs_their_size_and_its_ranks(
    dataset, monkeypatch
):
    first, other, late = (
        sl.Loader(dataset, size, sampler=range(20), per_rank=True) for size in (2, 3, 2)
    )
    next(iter(first))
    with pytest.raises(sl.UsageError, match="batch size: 2"):
        other.load_state_dict(first.state_dict())
    late.load_state_dict(first.state_dict())
    monkeypatch.setenv("RANK", "0")
    monkeypatch.setenv("WORLD_SIZE", "2")
    with pytest.raises(sl.UsageError, match="world size 1"):
        list(late)


@pytest.mark.parametrize("world_size", [1, 2, 3])
@pytest.mark.parametrize(
    "order",
    [
        lambda ranks: {"sampler": own.Lengthless(50), "batch_size": 6 // ranks},
        lambda ranks: {"batch_sampler": own.Growing(50)},
    ],
)
def test_a_stream_for_all_ranks_resumes_on_any_number(dataset, order, world_size):
    def ranks(count):
        options = {"per_rank": False, "world_size": count}
        return [
            recording(dataset, rank=rank, **order(count), **options)
            for rank in range(count)
        ]

    def steps(loaders):
        return drawn(flat(zip(*loaders, strict=True)))

    before, stopped = random.getstate(), ranks(2)
    head = drawn(flat(itertools.islice(zip(*stopped, strict=True), 2)))
    whole, resumed = ranks(1), ranks(world_size)
    for loader in resumed:
        loader.load_state_dict(stopped[1].state_dict())
    first, second = steps(whole), steps(whole)
    assert (head + steps(resumed), steps(resumed)) == (first, second)
    assert sorted(index for index, *_ in first) == list(range(50))
    assert first != second and random.getstate() == before
    with pytest.raises(TypeError, match="no length"):
        len(whole[0])


def test_a_rank_with_an_empty_share_stays_in_step(dataset):
    loader = sl.Loader(dataset, sampler=[], per_rank=True)
    assert (list(loader), loader.epoch) == ([], 1)


EPOCHS = {
    "listed": lambda ds: {"sampler": data.DistributedSampler(ds, 2, 1)},
    "per rank": lambda ds: {"sampler": own.Strided(ds, 2, 1)},
    "no attribute": lambda ds: {"sampler": own.Secretive(ds, 1, 0)},
    "batches": lambda ds: {"batch_sampler": own.Growing(50)},
    "within batches": lambda ds: {
        "batch_sampler": data.BatchSampler(own.Strided(ds, 2, 1), 3, False)
    },
}


def innermost(options):
    (sampler,) = options.values()
    return getattr(sampler, "sampler", sampler)


@pytest.mark.parametrize("make", EPOCHS.values(), ids=EPOCHS)
def test_set_epoch_on_the_users_sampler_chooses_order_and_draws(dataset, make):
    reference = recording(dataset, **make(dataset))
    reference.set_epoch(30)
    expected = drawn(reference)
    loader = recording(dataset, **(options := make(dataset)))
    for _ in range(2):
        innermost(options).set_epoch(epoch=30)
        assert (loader.epoch, drawn(loader)) == (30, expected)
    assert drawn(loader) == drawn(reference) != expected


@pytest.mark.parametrize("make", EPOCHS.values(), ids=EPOCHS)
def test_set_epoch_keeps_a_loaded_state_and_reaches_a_pickled_loader(dataset, make):
    whole, resumed = (recording(dataset, **make(dataset)) for _ in range(2))
    whole.set_epoch(4)
    batches = iter(whole)
    next(batches)
    resumed = pickle.loads(pickle.dumps(resumed))
    resumed.load_state_dict(whole.state_dict())
    resumed.sampler.set_epoch(4)
    assert drawn(resumed) == drawn(batches)
    resumed.sampler.set_epoch(9)
    assert (resumed.epoch, whole.epoch) == (9, 5)


def test_an_epoch_counts_that_was_set_before_or_assigned_but_not_a_loaders(dataset):
    sampler = data.DistributedSampler(dataset, 1, 0)
    sampler.set_epoch(30)
    loader = sl.Loader(dataset, 50, sampler=sampler)
    assert loader.sampler is sampler
    assert indices(loader) == [own.permutation(50, 30)]
    sampler.epoch = 7
    assert indices(loader) == [own.permutation(50, 7)]
    assert sl.Loader(dataset, sampler=sampler).epoch == 0
    copy.copy(sampler).set_epoch(99)
    assert (loader.epoch, sampler.epoch) == (8, 7)


def test_an_override_of_set_epoch_is_heard_once(dataset):
    class Shifted(own.Strided):
        def set_epoch(self, epoch):
            super().set_epoch(epoch + 100)

    sl.Loader(dataset, sampler=own.Strided(dataset, 1, 0))
    loader = sl.Loader(dataset, 50, sampler=(sampler := Shifted(dataset, 1, 0)))
    sampler.set_epoch(3)
    assert (loader.epoch, indices(loader)) == (3, [own.permutation(50, 103)])


@pytest.mark.parametrize("per_rank", [None, True])
def test_looking_does_not_move_a_sampler_that_has_a_state(dataset, per_rank, capsys):
    looked_at, untouched = (
        recording(dataset, sampler=own.Drifting(dataset, 1, 0), per_rank=per_rank)
        for _ in range(2)
    )
    for _ in range(3):
        expected = flat(indices(untouched))
        assert looked_at.preview(count=2).indices == expected[:2]
        looked_at.explain()
        assert f'of "{expected[0]}"' in capsys.readouterr().out
        found = []
        for batch in looked_at:
            found += batch["index"].tolist()
            assert looked_at.indices(4, 5).tolist() == expected[4:9]
            next(iter(looked_at))
        assert found == expected


def test_an_iterator_is_read_once_and_says_so(dataset):
    loader = sl.Loader(dataset, 2, sampler=(index for index in range(30)))
    with pytest.raises(sl.UsageError, match="would take indices from training"):
        loader.indices(0, 2)
    for batch in loader:
        with pytest.raises(sl.UsageError, match="would take indices from training"):
            next(iter(loader))
        last = batch["index"].tolist()
    assert last == [28, 29]
    with pytest.warns(UserWarning, match="used up"):
        assert list(loader) == []


def test_an_epoch_that_a_sampler_cannot_be_brought_to_is_warned_of(dataset):
    loader = sl.Loader(dataset, sampler=own.EndlessWithLength(dataset, 2, 0))
    loader.set_epoch(3)
    with pytest.warns(UserWarning, match="cannot be brought to epoch 3"):
        next(iter(loader))


def test_what_a_sampler_raises_reaches_the_loop(dataset):
    def failing():
        yield from range(20)
        raise KeyError("its own")

    with pytest.raises(KeyError, match="its own") as raised:
        list(sl.Loader(dataset, 2, sampler=failing()))
    assert raised.traceback[-1].name == "failing"


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"batch_sampler": [[0]], "batch_size": 2}, sl.UsageError, "drop batch_size"),
        ({"batch_sampler": [[0]], "shuffle": True}, sl.UsageError, "drop shuffle"),
        ({"batch_sampler": [[0]], "sampler": [0]}, sl.UsageError, "drop sampler"),
        ({"batch_sampler": [[0]], "drop_last": True}, sl.UsageError, "drop_last to it"),
        ({"batch_sampler": [[0], []]}, sl.UsageError, "batch 1 .* has 0 indices"),
        ({"batch_sampler": [0, 1]}, sl.UsageError, "flat list of integers"),
        ({"batch_sampler": sl.Shuffle()}, sl.UsageError, "pass it as sampler="),
        ({"batch_sampler": [[50]]}, IndexError, "50"),
        ({"sampler": [[0, 1]]}, sl.UsageError, "batch_sampler="),
        ({"sampler": [-1], "per_rank": True}, IndexError, "negative"),
        ({"shuffle": True, "per_rank": True}, sl.UsageError, "world_size=1"),
        ({"sampler": [0], "per_rank": "yes"}, sl.UsageError, "True or False"),
    ],
)
def test_options_that_do_not_go_together(dataset, options, error, message):
    with pytest.raises(error, match=message):
        list(sl.Loader(dataset, **options))


# From version 0.1.0, on the last of its ranks: the sampler's name in a state, and the
# first sample after one step of epoch 1.
RELEASED = [
    (
        partial(data.DistributedSampler, num_replicas=4, rank=3),
        4,
        "Indices(length=50, hash=61f855a9783ae853)",
        (7, 718, 957),
    ),
    (
        partial(RepeatAugSampler, num_replicas=3, rank=2),
        3,
        "Indices(length=50, hash=06e7989b90fefcab)",
        (4, 457, 873),
    ),
    (
        partial(own.Contiguous, num_replicas=4, rank=3),
        4,
        "Indices(length=50, hash=ffe8618d408bd70c)",
        (18, 701, 441),
    ),
    (
        partial(own.Strided, world_size=1, rank=0),
        1,
        "Indices(length=50, hash=61f855a9783ae853)",
        (31, 108, 207),
    ),
    (
        data.RandomSampler,
        2,
        "Indices(length=50, hash=544b2496180da4b5)",
        (39, 979, 400),
    ),
]


@pytest.mark.parametrize(("make", "world_size", "name", "sample"), RELEASED)
def test_a_released_state_resumes_with_the_same_draws(
    dataset, make, world_size, name, sample
):
    ranks = {"rank": world_size - 1, "world_size": world_size}
    loader = recording(dataset, sampler=make(dataset), **ranks)
    place = {"epoch": 1, "position": 3 * world_size, "sampler": name}
    loader.load_state_dict(sl.Loader(dataset).state_dict() | place)
    assert drawn(loader)[0] == sample


class OnDevice(torch.Tensor):
    """Refuses NumPy, as a CUDA tensor does, until it is asked to come to the host."""

    def __array__(self, *_, **__):
        raise TypeError("can't convert this device's tensor to numpy")


def test_indices_and_weights_may_be_tensors_on_a_device(dataset):
    chosen = torch.tensor([4, 2]).as_subclass(OnDevice)
    for given in chosen, list(chosen):
        assert dataset.subset(given).keys() == ["4", "2"]
        assert indices(sl.Loader(dataset, 2, sampler=given)) == [[4, 2]]
    is_seven = (torch.arange(50) == 7).as_subclass(OnDevice)
    assert dataset.subset(is_seven).keys() == ["7"]
    for losses in is_seven.float().requires_grad_(), is_seven.bfloat16():
        loader = sl.Loader(dataset, sampler=sl.Weighted(losses))
        np.testing.assert_array_equal(loader.indices(0, 50), 7)


@dataclasses.dataclass(slots=True)
class InPlace:
    """Shuffles what it holds, with a generator of its own."""

    order: object
    random: object = dataclasses.field(default_factory=lambda: np.random.default_rng(0))

    def __len__(self):
        return 50

    def __iter__(self):
        part = self.order[0] if isinstance(self.order, tuple) else self.order
        self.random.shuffle(part.numpy() if torch.is_tensor(part) else part)
        return iter(np.ravel(part).tolist())


class Forwarding:
    def __init__(self, sampler):
        self.sampler = sampler

    def __getattr__(self, name):
        return getattr(self.sampler, name)

    def __len__(self):
        return len(self.sampler)

    def __iter__(self):
        return iter(self.sampler)


class Cycling:
    def __init__(self):
        self.stream = itertools.cycle(range(50))

    def __len__(self):
        return 21

    def __iter__(self):
        return itertools.islice(self.stream, 21)


MOVING = {
    "list": lambda: InPlace(list(range(50))),
    "rows": lambda: InPlace(np.arange(50).reshape(10, 5)),
    "tensor": lambda: InPlace(torch.arange(50)),
    "tuple": lambda: InPlace((list(range(50)),)),
    "forwarding": lambda: Forwarding(InPlace(list(range(50)))),
    "cycle": Cycling,
}


@pytest.mark.parametrize("per_rank", [None, True])
@pytest.mark.parametrize("make", MOVING.values(), ids=MOVING)
def test_a_sampler_that_moves_gives_each_epoch_in_any_order(dataset, make, per_rank):
    sampler = make()
    expected = [list(sampler) for _ in range(5)]
    loader = sl.Loader(dataset, 7, sampler=make(), per_rank=per_rank)
    next(iter(loader))
    for epoch in 0, 1, 3, 3, 0, 2, 4:
        loader.set_epoch(epoch)
        assert flat(indices(loader)) == expected[epoch]


def test_set_epoch_is_called_once_an_epoch_with_the_users_arguments(dataset):
    class Shuffling(own.Strided):
        def set_epoch(self, epoch, start=0):
            self.order = getattr(self, "order", list(range(50)))[start:]
            random.Random(epoch).shuffle(self.order)

        def __iter__(self):
            return iter(self.order)

    sampler, reference = Shuffling(dataset, 2, 0), Shuffling(dataset, 2, 0)
    loader = sl.Loader(dataset, 50, sampler=sampler)
    for epoch in range(2):
        for each in sampler, reference:
            each.set_epoch(start=5, epoch=float(epoch))
        assert (loader.epoch, indices(loader)) == (epoch, [reference.order])
    for each in sampler, reference:
        each.set_epoch(-1)
    assert indices(loader) == [reference.order]
    loader.set_epoch(7)
    with pytest.warns(UserWarning, match="cannot be brought to epoch 7"):
        list(loader)


def test_lightnings_wrapper_of_a_seeded_sampler_loses_nothing(dataset):
    from lightning.fabric.utilities.distributed import DistributedSamplerWrapper

    samplers = [
        DistributedSamplerWrapper(
            with_generator(dataset, 4, 0), num_replicas=4, rank=rank
        )
        for rank in range(4)
    ]
    loaders = [sl.Loader(dataset, 4, sampler=sampler) for sampler in samplers]
    for _ in range(2):
        assert sorted(flat(flat(map(indices, loaders)))) == list(range(50))


class Asserting(own.Uneven):
    """Knows its own share's length, as the usual sampler for evaluation does."""

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.length = len(list(super().__iter__()))

    def __iter__(self):
        share = list(super().__iter__())
        assert len(share) == self.length
        return iter(share)


def test_a_sampler_that_refuses_another_rank_gives_its_own_share(dataset):
    for rank in range(4):
        sampler = Asserting(dataset, 4, rank)
        assert flat(indices(sl.Loader(dataset, sampler=sampler))) == list(sampler)


def test_shares_that_may_not_bear_sharing_out_again_are_warned_of(dataset):
    class SeededByRank(own.Contiguous):
        def __iter__(self):
            return iter(
                np.random.default_rng(self.seed).permutation(list(super().__iter__()))
            )

    class Independent(own.Contiguous):
        def __iter__(self):
            return iter(torch.randint(50, (len(self),)))

    seeded, grouped = (
        SeededByRank(dataset, 2, 1),
        data.DistributedSampler(dataset, 2, 1),
    )
    seeded.seed = grouped.batch_size = 4
    for sampler, sign in [
        (seeded, "seed differs by rank"),
        (grouped, "will be parted"),
    ]:
        with pytest.warns(UserWarning, match=f"{sign}.*per_rank=True"):
            sl.Loader(dataset, sampler=sampler)
        sl.Loader(dataset, sampler=sampler, per_rank=False)
    with pytest.warns(UserWarning, match="ranks may get the same indices"):
        list(sl.Loader(dataset, sampler=Independent(dataset, 2, 1)))
