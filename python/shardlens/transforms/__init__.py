"""Steps for `Loader(transform=...)`, with torchvision's names, arguments and defaults.

A step only describes what is to be done. The loader checks and runs it. It takes
torchvision's own transforms too, where they have an equal here.
"""

from typing import TYPE_CHECKING as _TYPE_CHECKING

from ._arrays import AdaptiveAvgPool, Cast, Grid, SampleRows, Standardize
from ._augment import RandAugment, TrivialAugmentWide
from ._blur import GaussianBlur
from ._colour import (
    RGB,
    ColorJitter,
    Grayscale,
    HEDJitter,
    RandomAdjustSharpness,
    RandomAutocontrast,
    RandomEqualize,
    RandomGrayscale,
    RandomInvert,
    RandomPosterize,
    RandomSolarize,
    Solarize,
)
from ._floats import (
    AppendCoordinates,
    CutMix,
    MixUp,
    Normalize,
    RandomErasing,
    ToTensor,
)
from ._geometry import (
    CenterCrop,
    Pad,
    RandomCrop,
    RandomHorizontalFlip,
    RandomResize,
    RandomResizedCrop,
    RandomVerticalFlip,
    Resize,
)
from ._jpeg import JPEG
from ._step import Step
from ._structure import Branch, CheckSize, Compose, RandomApply, RandomChoice
from ._warp import RandomAffine, RandomQuarterTurn, RandomRotation
from ._ways import missing_step as _missing_step

__all__ = [
    "JPEG",
    "RGB",
    "AdaptiveAvgPool",
    "AppendCoordinates",
    "Branch",
    "Cast",
    "CenterCrop",
    "CheckSize",
    "ColorJitter",
    "Compose",
    "CutMix",
    "GaussianBlur",
    "Grayscale",
    "Grid",
    "HEDJitter",
    "MixUp",
    "Normalize",
    "Pad",
    "RandAugment",
    "RandomAdjustSharpness",
    "RandomAffine",
    "RandomApply",
    "RandomAutocontrast",
    "RandomChoice",
    "RandomCrop",
    "RandomEqualize",
    "RandomErasing",
    "RandomGrayscale",
    "RandomHorizontalFlip",
    "RandomInvert",
    "RandomPosterize",
    "RandomQuarterTurn",
    "RandomResize",
    "RandomResizedCrop",
    "RandomRotation",
    "RandomSolarize",
    "RandomVerticalFlip",
    "Resize",
    "SampleRows",
    "Solarize",
    "Standardize",
    "Step",
    "ToTensor",
    "TrivialAugmentWide",
]

if not _TYPE_CHECKING:  # It would make every name a valid attribute.

    def __getattr__(name: str) -> object:
        raise _missing_step(name, __all__)
