"""How a loader's batches pass through a `DataLoader` that is built from its attributes.

To resume, Hugging Face's `skip_first_batches` builds one from the loader's `dataset`,
`batch_sampler` and `collate_fn`. The batch sampler yields tickets, the dataset hands
each on unread, and the collate function exchanges it for the loader's own batch.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from .errors import UsageError


class Ticket(list[int]):
    """A batch's indices, with the means to load that batch until the next is drawn."""

    def __init__(self, indices: Iterable[int], load: Callable[[], Any]) -> None:
        super().__init__(indices)
        self.load: Callable[[], Any] | None = load

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (list(self),)


class Unread(Sequence[Any]):
    """A ticket's samples, which are read only if another collate function looks."""

    def __init__(self, dataset: Any, ticket: Ticket) -> None:
        self._dataset, self.ticket = dataset, ticket

    def __len__(self) -> int:
        return len(self.ticket)

    def __getitem__(self, at: Any) -> Any:
        if isinstance(at, slice):
            return [self._dataset[index] for index in self.ticket[at]]
        return self._dataset[self.ticket[at]]


def redeem(samples: object) -> Any:
    """A loader's `collate_fn`."""
    if not isinstance(samples, Unread) or samples.ticket.load is None:
        raise UsageError(
            "a Loader's collate_fn gives only the batches of its own batch_sampler, one "
            "after the other and without workers; iterate over the loader itself"
        )
    load, samples.ticket.load = samples.ticket.load, None
    return load()
