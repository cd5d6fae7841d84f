"""Gaussian blur."""

from collections.abc import Sequence

from .._arguments import spread
from ._step import Size, Step


class GaussianBlur(Step):
    """Blurs with a `sigma` that is fixed, or drawn uniformly from (low, high).

    `kernel_size` is one odd number, or (width, height). `compat="scipy"` takes none,
    and gives the pixels of `scipy.ndimage.gaussian_filter` on each channel.
    """

    def __init__(
        self,
        kernel_size: Size | None = None,
        sigma: float | Sequence[float] = (0.1, 2.0),
        *,
        compat: str = "torchvision",
    ) -> None:
        self.kernel_size = None if kernel_size is None else spread(kernel_size, 2)
        self.sigma = spread(sigma, 2)
        self.compat = compat
