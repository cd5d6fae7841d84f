"""What to do about a transform of another library that is no step of ours."""

from .._hints import hint


class NoEqual(Exception):
    """The step runs in Python. It says why, and what would be native."""


class Refused(Exception):
    """The step would not do in Python what was meant. It says what to do instead."""


_NEAREST = {
    "RandomPhotometricDistort": "ColorJitter",
    "RandomOrder": "a RandomChoice between lists in each order",
}

_NEEDLESS = "leave it out: images come as uint8, channels first"
_FLOATS = "ToTensor gives float32 in 0..1, and Normalize takes a dtype"
_ABSENT = {
    "ConvertImageDtype": _FLOATS,
    "InterpolationMode": 'name the filter, as in interpolation="bicubic"',
    "Lambda": "put the function itself in the list, or use Python(function)",
    "PILToTensor": _NEEDLESS,
    "ToDtype": _FLOATS,
    "ToImage": _NEEDLESS,
    "ToPILImage": _NEEDLESS,
}


def missing_step(name: str, steps: list[str]) -> AttributeError:
    ways = {
        other: f"pass torchvision's, which runs in Python; {nearest(other)}"
        for other in _NEAREST
    }
    return AttributeError(
        f"shardlens.transforms has no {name!r}{hint(name, steps, _ABSENT | ways)}"
    )


def nearest(name: str | None) -> str:
    return f"the nearest native step is {_NEAREST[name]}" if name in _NEAREST else ""
