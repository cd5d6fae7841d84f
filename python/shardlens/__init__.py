"""Checksummed, memory-mapped shards of images and features, and a fast, exact loader."""

from . import transforms
from ._native import __version__
from .collation import Pad
from .dataset import Dataset
from .errors import DamagedError, DataError, DeviceError, Error, UsageError
from .insight import duplicates, stats
from .integrity import repair, verify
from .loader import Loader
from .packing import merge, pack
from .preview import Preview
from .samplers import Balanced, Shuffle, Tuples, Weighted
from .unpacking import unpack
from .writer import Writer

__all__ = [
    "Balanced",
    "DamagedError",
    "DataError",
    "Dataset",
    "DeviceError",
    "Error",
    "Loader",
    "Pad",
    "Preview",
    "Shuffle",
    "Tuples",
    "UsageError",
    "Weighted",
    "Writer",
    "__version__",
    "duplicates",
    "merge",
    "pack",
    "repair",
    "stats",
    "transforms",
    "unpack",
    "verify",
]
