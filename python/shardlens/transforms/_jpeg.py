"""The step that compresses as a JPEG."""

from collections.abc import Sequence

from .._arguments import spread
from ._step import Step


class JPEG(Step):
    """Gives the pixels of saving the image as a JPEG with Pillow, and opening it again.

    `quality` is from 1 to 100, or (lowest, highest) to draw from, both included.
    In its place, `choices` lists the qualities to draw from.
    """

    def __init__(
        self,
        quality: int | Sequence[int] | None = None,
        *,
        choices: Sequence[int] | None = None,
    ) -> None:
        self.quality = None if quality is None else spread(quality, 2)
        self.choices = choices
