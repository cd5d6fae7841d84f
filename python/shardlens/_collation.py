"""Options for joining samples of different shapes."""

from collections.abc import Sequence

from ._arguments import as_list
from ._described import Described


class Pad(Described):
    """Pads with zeros and adds `<field>_mask`, which is true where values are real.

    A field that `masks=` names is padded with the value that lies outside it.
    `size` is one length for all padded axes or one for each; by default the batch's
    longest. `centered` pads on both sides, and not at the end alone.
    """

    def __init__(
        self, size: int | Sequence[int] | None = None, *, centered: bool = False
    ) -> None:
        self.size = [] if size is None else as_list(size)
        self.centered = centered
