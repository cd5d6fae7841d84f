"""Objects that only describe something for the library to build."""

from typing import Any


class Described:
    """A class whose name and attributes are all that the library needs."""

    def _describe(self) -> tuple[str, dict[str, Any]]:
        return type(self).__name__, dict(vars(self))

    def __repr__(self) -> str:
        arguments = ", ".join(f"{name}={value!r}" for name, value in vars(self).items())
        return f"{type(self).__name__}({arguments})"
