"""Steps for `Loader(transform=...)`, with torchvision's names, arguments and defaults.

A step only describes what is to be done. The loader checks and runs it. It takes the
transforms of torchvision, timm and open_clip too, and runs any other callable in Python.
"""

import sys as _sys
from typing import TYPE_CHECKING as _TYPE_CHECKING

from . import _declared
from ._declared import *
from ._sizes import BUCKET, PerBatch, Schedule
from ._step import Compose, Step
from ._ways import missing_step as _missing_step

__all__ = ["BUCKET", "Compose", "PerBatch", "Schedule", "Step"]
__all__ += _declared.__all__

# Steps that the first release pickled name these modules.
for _family in (
    *("arrays", "augment", "blur", "colour", "floats"),
    *("geometry", "jpeg", "warp"),
):
    _sys.modules[f"{__name__}._{_family}"] = _declared
_sys.modules[f"{__name__}._structure"] = _sys.modules[__name__]

if not _TYPE_CHECKING:  # It would make every name a valid attribute.

    def __getattr__(name: str) -> object:
        raise _missing_step(name, __all__)
