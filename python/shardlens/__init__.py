"""Checksummed, memory-mapped shards of images and features, and a fast, exact loader."""

from . import transforms
from ._calls import current_seed
from ._changes import remove
from ._collation import Pad
from ._dataset import Dataset
from ._insight import duplicates, stats
from ._integrity import repair, verify
from ._loader import Loader
from ._native import __version__
from ._openslide import find_openslide as _find_openslide
from ._packing import merge, pack
from ._preview import Preview
from ._remote import copy
from ._samplers import Balanced, Buckets, Sampler, Shuffle, Tuples, Weighted
from ._unpacking import unpack
from ._writer import Writer
from .errors import (
    BadFilesError,
    DamagedError,
    DataError,
    DeviceError,
    Error,
    LockedError,
    PackWarning,
    UsageError,
    WorkerError,
)

__all__ = [
    "BadFilesError",
    "Balanced",
    "Buckets",
    "DamagedError",
    "DataError",
    "Dataset",
    "DeviceError",
    "Error",
    "Loader",
    "LockedError",
    "PackWarning",
    "Pad",
    "Preview",
    "Sampler",
    "Shuffle",
    "Tuples",
    "UsageError",
    "Weighted",
    "WorkerError",
    "Writer",
    "__version__",
    "copy",
    "current_seed",
    "duplicates",
    "merge",
    "pack",
    "remove",
    "repair",
    "stats",
    "transforms",
    "unpack",
    "verify",
]

_find_openslide()
