"""What a file under recipes/ declares."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

PRODUCT = "shardlens"
THREADS = 2

Pass = Callable[[], int]
"""Does the whole job once, and returns the number of samples that it counted."""


class BenchmarkError(Exception):
    """The benchmark cannot give a figure that can be trusted."""


@dataclass(frozen=True)
class Contender:
    """One way to do a job."""

    name: str
    """Its name for `--only`."""
    title: str
    prepare: Callable[[Path], Pass]
    """Untimed set-up, in a process of its own, given the recipe's folder."""
    stored: str
    """The file or folder that it reads or writes, within the recipe's folder."""
    packages: tuple[str, ...]
    """Those whose versions are reported. With shardlens among them, it is no peer."""
    target: float | None = None
    """The least ratio of shardlens's rate to a peer's, on the row that shows it."""
    memory_limit: int | None = None
    """The bytes that its peak memory should stay under."""
    samples: int | None = None
    """What its passes must count, where the contest's would be too short to time."""
    bytes_read: float | None = None
    """The mean for a sample, with which its rate is shown as a share of memcpy's."""
    over_release: float | None = None
    """The least ratio of its rate to its own in the first release."""
    is_new: bool = False
    """Whether it needs what the first release lacks, and so has no earlier twin."""

    @property
    def is_peer(self) -> bool:
        return PRODUCT not in self.packages


@dataclass(frozen=True)
class Contest:
    """One job and one table."""

    title: str
    samples: int
    """What every pass must count."""
    contenders: tuple[Contender, ...]
    unit: str = "Images"
    writes: bool = False
    """Whether passes make `stored`, which is then removed before each of them."""
    reference: str | None = None
    """The peer that each row is compared with; without one, the only shardlens row."""
    chart: str | None = None
    """The name of a chart to draw beside the page."""

    def only(self, names: list[str]) -> "Contest":
        chosen = tuple(each for each in self.contenders if each.name in names)
        return replace(self, contenders=chosen)


@dataclass(frozen=True)
class Recipe:
    """The `RECIPE` of a file under recipes/. Contests run in order."""

    lay_out: Callable[[list[Path], Path], str]
    """Makes the inputs from photographs, in the recipe's folder, and describes them."""
    contests: tuple[Contest, ...]

    def contenders(self) -> dict[str, Contender]:
        return {
            each.name: each for contest in self.contests for each in contest.contenders
        }
