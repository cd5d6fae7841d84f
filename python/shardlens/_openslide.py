"""Tells the library of the OpenSlide that `shardlens[slides]` installs."""

import importlib.util
import os

from . import _native


def find_openslide() -> None:
    """Nothing is loaded until a slide needs it."""
    spec = importlib.util.find_spec("openslide_bin")
    for folder in (spec and spec.submodule_search_locations) or ():
        for name in ("libopenslide.so.1", "libopenslide.1.dylib"):
            if os.path.exists(path := os.path.join(folder, name)):
                _native.use_openslide(path)
