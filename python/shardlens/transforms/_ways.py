"""What to do about a transform of another library that is no step of ours."""

from .._hints import hint

ELSEWHERE = (
    "apply it to the batch, or run it in torch's DataLoader over the Dataset, whose "
    'samples hold the pixels in sample["image"]'
)

_NEAREST = {
    "AugMix": "RandAugment",
    "AutoAugment": "RandAugment or TrivialAugmentWide",
    "FiveCrop": "a Branch of crops",
    "RandomPerspective": "RandomAffine",
    "RandomPhotometricDistort": "ColorJitter",
    "RandomOrder": "a RandomChoice between lists in each order",
    "RandomShortestSize": "RandomResize",
    "RandomZoomOut": "RandomAffine(0, scale=...)",
    "ScaleJitter": "RandomResize",
    "TenCrop": "a Branch of crops",
    "timm.AugMixAugment": "RandAugment.timm",
    "timm.AutoAugment": "RandAugment.timm",
    "timm.CenterCropOrPad": "CenterCrop",
    "timm.RandomCropOrPad": "RandomCrop(pad_if_needed=True)",
    "timm.ResizeKeepRatio": "Resize",
}


_NEEDLESS = "leave it out: images come as uint8, channels first"
_FLOATS = "ToTensor gives float32 in 0..1, and Normalize takes a dtype"
_ABSENT = {
    "ConvertImageDtype": _FLOATS,
    "InterpolationMode": 'name the filter, as in interpolation="bicubic"',
    "Lambda": f"the loader runs no Python code, so {ELSEWHERE}",
    "PILToTensor": _NEEDLESS,
    "ToDtype": _FLOATS,
    "ToImage": _NEEDLESS,
    "ToPILImage": _NEEDLESS,
}


def missing_step(name: str, steps: list[str]) -> AttributeError:
    ways = {**_ABSENT, **{other: way_for(other) for other in _NEAREST}}
    return AttributeError(
        f"shardlens.transforms has no {name!r}{hint(name, steps, ways)}"
    )


def way_for(name: str) -> str:
    nearest = _NEAREST.get(name)
    return f"the nearest is {nearest}. Or else {ELSEWHERE}" if nearest else ELSEWHERE
