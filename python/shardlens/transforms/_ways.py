"""What to do about a transform of another library that is no step of ours."""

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


def way_for(name: str) -> str:
    nearest = _NEAREST.get(name)
    return f"the nearest is {nearest}. Or else {ELSEWHERE}" if nearest else ELSEWHERE
