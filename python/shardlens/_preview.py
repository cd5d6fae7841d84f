"""Contact sheets."""

from . import _native
from ._arguments import Path, as_path


class Preview:
    """A contact sheet, as `Loader.preview` returns it. Notebooks display it."""

    def __init__(self, native: _native.Preview) -> None:
        self._native = native

    @property
    def png(self) -> bytes:
        """The sheet as a PNG file."""
        return self._native.png()

    @property
    def indices(self) -> list[int]:
        """The samples that are shown, row by row."""
        return self._native.indices()

    def save(self, path: Path) -> None:
        """Writes the PNG. It replaces another PNG, and nothing else."""
        self._native.save(as_path(path))

    def _repr_png_(self) -> bytes:
        return self.png

    def __repr__(self) -> str:
        return f"<Preview of {len(self.indices)} samples>"
