"""Samplers of the kinds that training code brings with it."""

import itertools
import math
import random

import numpy as np
import shardlens as sl
import torch


def numbers(path, count):
    """A dataset whose sample n has the image of one level, n, and the label n mod 3."""
    with sl.Writer(path, fields={"image": "image"}) as writer:
        for n in range(count):
            writer.add(n, image=np.full((8, 8, 3), n, np.uint8), label="abc"[n % 3])
    return sl.Dataset(path)


def indices(batches, count=None):
    """The valid indices of each batch."""
    some = itertools.islice(batches, count)
    return [batch["index"][batch["valid"]].tolist() for batch in some]


def flat(batches):
    return [index for batch in batches for index in batch]


def permutation(count, seed):
    return torch.randperm(count, generator=torch.Generator().manual_seed(seed)).tolist()


class Strided:
    """Has `rank` and `world_size`, and shares of unequal length, as mmengine's."""

    def __init__(self, dataset, world_size, rank):
        self.count, self.rank, self.world_size = len(dataset), rank, world_size
        self.epoch = 0

    def set_epoch(self, epoch):
        self.epoch = epoch

    def __len__(self):
        return len(range(self.rank, self.count, self.world_size))

    def __iter__(self):
        return iter(permutation(self.count, self.epoch)[self.rank :: self.world_size])


class Secretive:
    """Nothing in it tells its rank, or its epoch."""

    __slots__ = ("_order", "_share")

    def __init__(self, dataset, world_size, rank):
        self._share = slice(rank, None, world_size)
        self._order = permutation(len(dataset), 0)

    def set_epoch(self, epoch):
        self._order = permutation(len(self._order), epoch)

    def __len__(self):
        return len(self._order[self._share])

    def __iter__(self):
        return iter(self._order[self._share])


class Contiguous:
    """Has `num_replicas`, and pads its shares to one length."""

    def __init__(self, dataset, num_replicas, rank):
        self.dataset, self.num_replicas, self.rank = dataset, num_replicas, rank

    def __len__(self):
        return math.ceil(len(self.dataset) / self.num_replicas)

    def __iter__(self):
        start = self.rank * len(self)
        return (n % len(self.dataset) for n in range(start, start + len(self)))


class Uneven(Contiguous):
    def __len__(self):
        return len(list(iter(self)))

    def __iter__(self):
        shares = np.array_split(range(len(self.dataset)), self.num_replicas)
        return iter(shares[self.rank])


class Decided:
    """Has `num_replicas`, and took its share when it was made."""

    def __init__(self, dataset, num_replicas, rank):
        self.num_replicas, self.rank = num_replicas, rank
        self.share = range(rank, len(dataset), num_replicas)

    def __len__(self):
        return len(self.share)

    def __iter__(self):
        return iter(self.share)


class Oversampling(torch.utils.data.DistributedSampler):
    def __len__(self):
        return 2 * super().__len__()

    def __iter__(self):
        return itertools.chain(super().__iter__(), super().__iter__())


class Drifting:
    """Has `num_replicas`, and a generator that moves on in place of `set_epoch`."""

    def __init__(self, dataset, num_replicas, rank):
        self.count, self.num_replicas, self.rank = len(dataset), num_replicas, rank
        self.random = np.random.default_rng(0)

    def __len__(self):
        return len(range(self.rank, self.count, self.num_replicas))

    def __iter__(self):
        return iter(self.random.permutation(self.count)[self.rank :: self.num_replicas])


class Endless:
    def __init__(self, dataset, world_size, rank):
        self.count, self.rank, self.world_size = len(dataset), rank, world_size

    def __iter__(self):
        orders = (permutation(self.count, seed) for seed in itertools.count())
        stream = itertools.chain.from_iterable(orders)
        return itertools.islice(stream, self.rank, None, self.world_size)


class EndlessWithLength(Endless):
    """States a length, and keeps one stream for all passes, as mmengine's does."""

    def __init__(self, dataset, world_size, rank):
        super().__init__(dataset, world_size, rank)
        self.stream = (index for index in super().__iter__())

    def __len__(self):
        return self.count

    def __iter__(self):
        yield from self.stream


class Lengthless:
    """Speaks for all ranks, and draws from a global generator as it goes."""

    def __init__(self, count):
        self.count = count

    def __iter__(self):
        left = list(range(self.count))
        while left:
            yield left.pop(random.randrange(len(left)))


class Growing:
    """Batches of 1, 2, 3 and so on, for which it fills one list again and again."""

    def __init__(self, count):
        self.count, self.epoch = count, 0

    def set_epoch(self, epoch):
        self.epoch = epoch

    def __iter__(self):
        batch, size = [], 1
        for index in permutation(self.count, self.epoch):
            batch.append(index)
            if len(batch) == size:
                yield batch
                batch.clear()
                size += 1
        if batch:
            yield batch
