"""Each module here defines `RECIPE`, and is found by its file name."""

import importlib
import pkgutil

from benches.recipe import Recipe


def names() -> list[str]:
    return sorted(module.name for module in pkgutil.iter_modules(__path__))


def load(name: str) -> Recipe:
    recipe: Recipe = importlib.import_module(f"{__name__}.{name}").RECIPE
    return recipe
