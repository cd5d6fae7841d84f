"""Steps for `Loader(transform=...)`, with torchvision's names, arguments and defaults.

A step only describes what is to be done. The loader checks and runs it.
"""

from ._arrays import AdaptiveAvgPool as AdaptiveAvgPool
from ._arrays import Cast as Cast
from ._arrays import Grid as Grid
from ._arrays import SampleRows as SampleRows
from ._arrays import Standardize as Standardize
from ._augment import RandAugment as RandAugment
from ._augment import TrivialAugmentWide as TrivialAugmentWide
from ._blur import GaussianBlur as GaussianBlur
from ._colour import ColorJitter as ColorJitter
from ._colour import Grayscale as Grayscale
from ._colour import HEDJitter as HEDJitter
from ._colour import RandomAdjustSharpness as RandomAdjustSharpness
from ._colour import RandomAutocontrast as RandomAutocontrast
from ._colour import RandomEqualize as RandomEqualize
from ._colour import RandomGrayscale as RandomGrayscale
from ._colour import RandomInvert as RandomInvert
from ._colour import RandomPosterize as RandomPosterize
from ._colour import RandomSolarize as RandomSolarize
from ._colour import Solarize as Solarize
from ._floats import AppendCoordinates as AppendCoordinates
from ._floats import CutMix as CutMix
from ._floats import MixUp as MixUp
from ._floats import Normalize as Normalize
from ._floats import RandomErasing as RandomErasing
from ._floats import ToTensor as ToTensor
from ._geometry import CenterCrop as CenterCrop
from ._geometry import Pad as Pad
from ._geometry import RandomCrop as RandomCrop
from ._geometry import RandomHorizontalFlip as RandomHorizontalFlip
from ._geometry import RandomResize as RandomResize
from ._geometry import RandomResizedCrop as RandomResizedCrop
from ._geometry import RandomVerticalFlip as RandomVerticalFlip
from ._geometry import Resize as Resize
from ._jpeg import JPEG as JPEG
from ._step import Step as Step
from ._structure import Branch as Branch
from ._structure import CheckSize as CheckSize
from ._structure import Compose as Compose
from ._structure import RandomApply as RandomApply
from ._structure import RandomChoice as RandomChoice
from ._warp import RandomAffine as RandomAffine
from ._warp import RandomQuarterTurn as RandomQuarterTurn
from ._warp import RandomRotation as RandomRotation
