"""A `Loader` beside torch's `DataLoader`: the same samples, and the same attributes."""

import inspect
import itertools
import pickle
from collections import Counter
from functools import partial

import own_samplers as own
import pytest
import shardlens as sl
import torch
from own_samplers import flat, indices
from shardlens import transforms as T
from timm.data.distributed_sampler import OrderedDistributedSampler, RepeatAugSampler
from torch.utils import data

pytestmark = pytest.mark.filterwarnings("error")
each_world = pytest.mark.parametrize("world_size", [1, 2, 3, 4])
BATCH_SIZE = 4


@pytest.fixture(scope="module", params=[10, 37])
def dataset(request, tmp_path_factory):
    return own.numbers(tmp_path_factory.mktemp("numbers"), request.param)


def theirs(dataset, count=None, epochs=3, **options):
    """The batches of each epoch, in a loop that sets the epoch as torch's examples do."""
    loader = data.DataLoader(range(len(dataset)), **options)
    return [
        [batch.tolist() for batch in itertools.islice(loader, count)]
        for _ in setting_epochs(options, epochs)
    ]


def ours(dataset, count=None, epochs=3, **options):
    loader = sl.Loader(dataset, **options)
    return [indices(loader, count) for _ in setting_epochs(options, epochs)]


def setting_epochs(options, epochs):
    sampler = options.get("sampler")
    if "batch_sampler" in options:
        sampler = getattr(options["batch_sampler"], "sampler", options["batch_sampler"])
    for epoch in range(epochs):
        if hasattr(sampler, "set_epoch"):
            sampler.set_epoch(epoch)
        yield epoch


def together(run, dataset, make, world_size):
    """How often the ranks see each sample, in each epoch."""
    ranks = [
        run(dataset, batch_size=BATCH_SIZE, sampler=make(dataset, world_size, rank))
        for rank in range(world_size)
    ]
    return [Counter(flat(flat(epoch))) for epoch in zip(*ranks, strict=True)]


PADDING = {
    "torch's": data.DistributedSampler,
    "torch's, in order": partial(data.DistributedSampler, shuffle=False),
    "timm's ordered": OrderedDistributedSampler,
    "contiguous": own.Contiguous,
}
EXACT = {
    "torch's, dropping": partial(data.DistributedSampler, drop_last=True),
    "timm's repeating": RepeatAugSampler,
    "timm's repeating, whole": partial(RepeatAugSampler, selected_ratio=0.5),
    "oversampling": own.Oversampling,
    "uneven": own.Uneven,
    "decided": own.Decided,
    "drifting": own.Drifting,
    "strided": own.Strided,
}
ALL = PADDING | EXACT


@each_world
@pytest.mark.parametrize("make", EXACT.values(), ids=EXACT)
def test_the_ranks_together_see_what_they_would_have(dataset, make, world_size):
    found, expected = (together(it, dataset, make, world_size) for it in (ours, theirs))
    assert found == expected


@each_world
@pytest.mark.parametrize("make", PADDING.values(), ids=PADDING)
def test_only_padding_is_not_valid(dataset, make, world_size):
    found, expected = (together(it, dataset, make, world_size) for it in (ours, theirs))
    assert found == [Counter(set(epoch)) for epoch in expected]
    for rank in range(world_size):
        sampler = make(dataset, world_size, rank)
        sizes = [len(it["key"]) for it in sl.Loader(dataset, 4, sampler=sampler)]
        assert sizes == [len(it) for it in data.BatchSampler(sampler, 4, False)]


def seeded(rank):
    return torch.Generator().manual_seed(rank)


OWN_SHARES = ALL | {
    "secretive": own.Secretive,
    "list": lambda ds, world_size, rank: list(range(rank, len(ds), world_size)),
    "sequential": lambda ds, *_: data.SequentialSampler(ds),
    "random": lambda ds, _, rank: data.RandomSampler(ds, generator=seeded(rank)),
    "subset": lambda ds, world_size, rank: data.SubsetRandomSampler(
        range(rank, len(ds), world_size), seeded(rank)
    ),
    "weighted": lambda ds, _, rank: data.WeightedRandomSampler(
        range(len(ds)), 9, generator=seeded(rank)
    ),
}


@each_world
@pytest.mark.parametrize("drop_last", [False, True])
@pytest.mark.parametrize("make", OWN_SHARES.values(), ids=OWN_SHARES)
def test_per_rank_gives_each_rank_its_very_batches(
    dataset, make, world_size, drop_last
):
    for rank in range(world_size):
        sampler = partial(make, dataset, world_size, rank)
        cuts = {"batch_size": 2, "drop_last": drop_last}
        ranks = {"per_rank": True, "rank": rank, "world_size": world_size}
        expected = theirs(dataset, sampler=sampler(), **cuts)
        assert ours(dataset, sampler=sampler(), **cuts, **ranks) == expected
        batches = data.BatchSampler(sampler(), **cuts)
        assert ours(dataset, batch_sampler=batches, **ranks) == expected
        assert len(sl.Loader(dataset, sampler=sampler(), **cuts, **ranks)) == len(
            batches
        )


@each_world
@pytest.mark.parametrize("make", [own.Endless, own.EndlessWithLength])
def test_an_endless_sampler_gives_each_rank_its_batches(dataset, make, world_size):
    for rank in range(world_size):
        found, expected = (
            run(dataset, 400, 1, batch_size=3, sampler=make(dataset, world_size, rank))
            for run in (ours, theirs)
        )
        assert found == expected


@each_world
@pytest.mark.parametrize("make", [data.DistributedSampler, own.Strided])
def test_a_batch_sampler_has_the_ranks_of_its_sampler(dataset, make, world_size):
    for rank in range(world_size):
        batches = data.BatchSampler(make(dataset, world_size, rank), 3, False)
        found, expected = (it(dataset, batch_sampler=batches) for it in (ours, theirs))
        assert found == expected


@each_world
@pytest.mark.parametrize("make", [data.SequentialSampler, data.RandomSampler])
def test_a_sampler_for_all_ranks_is_shared_out(dataset, make, world_size):
    ranks = [
        ours(dataset, sampler=make(dataset), rank=rank, world_size=world_size)
        for rank in range(world_size)
    ]
    for epoch in zip(*ranks, strict=True):
        assert sorted(flat(flat(epoch))) == list(range(len(dataset)))


@each_world
def test_the_ranks_take_the_batches_of_a_sampler_for_all_in_turn(dataset, world_size):
    (expected,) = theirs(dataset, epochs=1, batch_sampler=own.Growing(len(dataset)))
    options = {"epochs": 1, "per_rank": False, "world_size": world_size}
    ranks = [
        ours(dataset, batch_sampler=own.Growing(len(dataset)), rank=rank, **options)[0]
        for rank in range(world_size)
    ]
    found = flat(zip(*ranks, strict=True))
    assert found == expected + [[]] * (-len(expected) % world_size)


def test_a_sampler_that_changes_is_read_as_it_is_now(dataset):
    weights = data.WeightedRandomSampler([1] + [0] * 9, 4)
    listed = [0, 1]
    drawing, listing = (sl.Loader(dataset, 2, sampler=it) for it in (weights, listed))
    weights.weights = weights.weights.flip(0)
    assert indices(drawing) == [[9, 9]] * 2
    weights.num_samples = 7
    listed += [5]
    assert (len(drawing), flat(indices(drawing))) == (4, [9] * 7)
    assert (len(listing), indices(listing)) == (2, [[0, 1], [5]])
    drawing.sampler.num_samples = 1
    assert len(drawing) == len(drawing.sampler) == 1


OPTIONS = set(inspect.signature(data.DataLoader).parameters)
OWN_OPTIONS = set(inspect.signature(sl.Loader).parameters)


@pytest.mark.parametrize("name", sorted(OPTIONS - OWN_OPTIONS))
def test_an_option_of_torchs_that_has_no_meaning_here_says_so(dataset, name):
    with pytest.raises(TypeError, match=f"'{name}'; (?!choose from|did you mean)"):
        sl.Loader(dataset, **{name: None})


def test_every_attribute_of_a_dataloader_can_be_read(dataset):
    torchs, loader = data.DataLoader(range(3), 2), sl.Loader(dataset, 2)
    names = {name for name in dir(torchs) if not name.startswith("_")}
    differing = {it for it in names if getattr(loader, it, 1) != getattr(torchs, it)}
    objects = {"dataset", "sampler", "batch_sampler", "collate_fn"}
    assert differing == objects | {"check_worker_number_rationality"}


@pytest.mark.parametrize("name", sorted(OPTIONS | OWN_OPTIONS | {"indices", "epoch"}))
def test_setting_an_option_afterwards_is_refused(dataset, name):
    with pytest.raises(AttributeError, match=f"setting {name} would have no effect"):
        setattr(sl.Loader(dataset), name, [0])


def test_a_loader_keeps_a_scripts_own_attributes(dataset):
    class Subclass(sl.Loader):
        pass

    loader, subclass = sl.Loader(dataset), Subclass(dataset)
    loader.num_samples = subclass.num_workers = subclass.batch_sampler = 7
    assert loader.num_samples == subclass.num_workers == subclass.batch_sampler == 7
    with pytest.raises(AttributeError, match="no effect"):
        loader.sampler.epoch = 3


@each_world
def test_the_samplers_describe_this_ranks_epoch_and_move_nothing(dataset, world_size):
    loader = sl.Loader(dataset, 3, shuffle=True, rank=0, world_size=world_size)
    loader.batch_sampler.set_epoch(2)
    batches, samples = list(loader.batch_sampler), list(loader.sampler)
    assert len(loader.sampler) == len(data.DistributedSampler(dataset, world_size, 0))
    assert (len(batches), len(samples)) == (len(loader), len(loader.sampler))
    assert loader.epoch == 2
    assert batches == pickle.loads(pickle.dumps(batches)) == indices(loader)
    assert samples == flat(batches)


SKIPPED = {
    "ours": lambda ds: {"batch_size": 3, "shuffle": True},
    "listed": lambda ds: {
        "batch_size": 2,
        "sampler": data.DistributedSampler(ds, 2, 1),
    },
    "per rank": lambda ds: {"batch_size": 1, "sampler": own.Strided(ds, 2, 1)},
    "batches": lambda ds: {"batch_sampler": own.Growing(len(ds))},
}


@pytest.mark.parametrize("options", SKIPPED.values(), ids=SKIPPED)
def test_accelerate_skips_the_first_batches(dataset, options):
    from accelerate import skip_first_batches

    steps = [T.Pad(4), T.RandomCrop(8)]
    whole, resumed = (
        sl.Loader(dataset, transform=steps, output="image", **options(dataset))
        for _ in range(2)
    )
    for loader in whole, resumed:
        loader.set_epoch(1)
    expected = [images.tolist() for _ in range(2) for images in whole]
    rest = itertools.chain(skip_first_batches(resumed, 2), resumed)
    assert [images.tolist() for images in rest] == expected[2:]
    assert resumed.stats()["batches"] == len(expected) - 2


def test_a_dataloader_of_a_loaders_parts_reads_samples_or_says_why_not(dataset):
    loader = sl.Loader(dataset, 3, shuffle=True)
    plain = data.DataLoader(dataset, batch_sampler=loader.batch_sampler)
    assert [batch["index"].tolist() for batch in plain] == indices(loader)
    with pytest.raises(sl.UsageError, match="iterate over the loader itself"):
        list(data.DataLoader(dataset, collate_fn=loader.collate_fn))
