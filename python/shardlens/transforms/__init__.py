"""Steps for `Loader(transform=...)`, with torchvision's names, arguments and defaults.

A step only describes what is to be done. The loader checks and runs it. It takes
torchvision's own transforms too, where they have an equal here.
"""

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
