"""Policies that draw from a list of changes to colour and geometry."""

from .._arguments import Filter, filter_name
from ._step import Step
from ._warp import Fill, fill_colour


class RandAugment(Step):
    """Makes `num_ops` random changes of one strength, as torchvision does."""

    def __init__(
        self,
        num_ops: int = 2,
        magnitude: int = 9,
        num_magnitude_bins: int = 31,
        interpolation: Filter = "nearest",
        fill: Fill = None,
    ) -> None:
        self.num_ops = num_ops
        self.magnitude = magnitude
        self.num_magnitude_bins = num_magnitude_bins
        self.interpolation = filter_name(interpolation)
        self.fill = fill_colour(fill)

    @staticmethod
    def timm(config: str, interpolation: Filter = "random", fill: Fill = 128) -> Step:
        """timm's form, from a string such as "rand-m7-mstd0.5-inc1".

        The keys are m, n, p, mstd, mmax and inc. "random" draws bilinear or bicubic for
        each change. timm's `create_transform` fills with the dataset's mean, which for
        ImageNet is (124, 116, 104).
        """
        return TimmRandAugment(config, interpolation, fill)


class TimmRandAugment(Step):
    """What `RandAugment.timm` gives."""

    def __init__(self, config: str, interpolation: Filter, fill: Fill) -> None:
        self.config = config
        self.interpolation = filter_name(interpolation)
        self.fill = fill_colour(fill)


class TrivialAugmentWide(Step):
    """Makes one random change of a random strength."""

    def __init__(
        self,
        num_magnitude_bins: int = 31,
        interpolation: Filter = "nearest",
        fill: Fill = None,
    ) -> None:
        self.num_magnitude_bins = num_magnitude_bins
        self.interpolation = filter_name(interpolation)
        self.fill = fill_colour(fill)
