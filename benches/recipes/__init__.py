"""Each module here defines `RECIPE`, and is found by its file name."""

import importlib
import pkgutil
import shutil
from pathlib import Path

from benches import ROOT, earlier, photos
from benches.recipe import Recipe


def names() -> list[str]:
    return sorted(module.name for module in pkgutil.iter_modules(__path__))


def load(name: str) -> Recipe:
    recipe: Recipe = importlib.import_module(f"{__name__}.{name}").RECIPE
    return recipe


def folder(name: str, pictures: list[Path]) -> Path:
    """The recipe's folder, emptied if it was made from other photographs."""
    path = ROOT / "build/bench" / name
    stamp = path / "photos.sha256"
    fingerprint = photos.fingerprint(pictures)
    if not stamp.exists() or stamp.read_text() != fingerprint:
        shutil.rmtree(path, ignore_errors=True)
        shutil.rmtree(earlier.twin_of(path), ignore_errors=True)
        path.mkdir(parents=True)
        stamp.write_text(fingerprint)
    return path
