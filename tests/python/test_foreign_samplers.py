"""Samplers that bring their own randomness, and other ways to lose one's place."""

import numpy as np
import pytest
import shardlens as sl
import torch
from torch.utils.data import DistributedSampler, RandomSampler, SubsetRandomSampler


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    path = tmp_path_factory.mktemp("twenty") / "packed"
    with sl.Writer(path) as writer:
        for number in range(20):
            group = "small" if number == 0 else "large"
            writer.add(f"k{number}", label="a", group=group, split="train")
    return sl.Dataset(path)


def seen(loader):
    return [index for batch in loader for index in batch["index"][batch["valid"]]]


class NumpySampler:
    def __len__(self):
        return 20

    def __iter__(self):
        return iter(np.random.permutation(20))


@pytest.mark.parametrize(
    "make",
    [
        lambda data: RandomSampler(data, generator=torch.Generator().manual_seed(0)),
        lambda data: NumpySampler(),
        lambda data: DistributedSampler(data, num_replicas=3, rank=1),
    ],
)
def test_ranks_and_restarts_agree_on_a_foreign_order(dataset, make):
    def loader(**options):
        return sl.Loader(dataset, 2, sampler=make(dataset), **options)

    shares = [seen(loader(rank=rank, world_size=3)) for rank in range(3)]
    assert sorted(np.concatenate(shares)) == list(range(20))

    first, resumed = loader(), loader()
    seen(first)
    batches = iter(first)
    next(batches)
    resumed.load_state_dict(first.state_dict())
    assert seen(resumed) == seen(batches)


def test_a_state_of_a_sampler_over_other_indices_is_refused(dataset):
    first, other = (
        sl.Loader(dataset, sampler=SubsetRandomSampler(range(start, start + 10)))
        for start in (0, 10)
    )
    with pytest.raises(sl.UsageError, match="sampler"):
        other.load_state_dict(first.state_dict())


def test_set_epoch_holds_beside_an_abandoned_pass(dataset):
    loader = sl.Loader(dataset, 2, shuffle=True)
    peeked = iter(loader)
    next(peeked)
    loader.set_epoch(0)
    assert seen(loader) == seen(sl.Loader(dataset, 2, shuffle=True))


def test_a_small_group_does_not_repeat_within_a_tuple(dataset):
    sampler = sl.Tuples("label", size=4, within="group")
    for members in sl.Loader(dataset, sampler=sampler).indices(0, 20):
        assert len(set(members)) == 4 and 0 in members


def test_a_saved_split_can_replace_the_column_of_that_name(dataset, tmp_path):
    table = tmp_path / "split.csv"
    parts = dataset.subset(range(4)).split({"train": 0.5, "val": 0.5}, save=table)
    with pytest.warns(UserWarning):
        applied = dataset.with_columns(table, replace=True)
    assert applied.where(split="train").keys() == parts["train"].keys()
