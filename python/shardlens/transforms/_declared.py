"""The steps.

Do not edit: `make declarations` writes this file from python/src/steps.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from .._arguments import Filter, as_list, dtype_name, filter_name, spread
from ._forms import (
    Size,
    angles,
    floats_or_noise,
    maybe,
    means,
    named_steps,
    pixels,
    shears,
)
from ._sizes import Varying, sized
from ._step import Step, Steps, WithTimm

__all__ = [
    "JPEG",
    "RGB",
    "ADMCenterCrop",
    "AdaptiveAvgPool",
    "AppendCoordinates",
    "AugMix",
    "AutoAugment",
    "Branch",
    "Cast",
    "CenterCrop",
    "CenterCropOrPad",
    "CheckSize",
    "ClampBoundingBoxes",
    "ColorJitter",
    "ConvertBoundingBoxFormat",
    "CutMix",
    "FiveCrop",
    "GaussianBlur",
    "Grayscale",
    "Grid",
    "HEDJitter",
    "Letterbox",
    "Macenko",
    "MixUp",
    "Normalize",
    "Pad",
    "Python",
    "RandAugment",
    "RandomAdjustSharpness",
    "RandomAffine",
    "RandomApply",
    "RandomAutocontrast",
    "RandomChoice",
    "RandomCrop",
    "RandomCropOrPad",
    "RandomEqualize",
    "RandomErasing",
    "RandomGrayscale",
    "RandomHorizontalFlip",
    "RandomInvert",
    "RandomIoUCrop",
    "RandomPerspective",
    "RandomPosterize",
    "RandomQuarterTurn",
    "RandomResize",
    "RandomResizedCrop",
    "RandomRotation",
    "RandomShortestSize",
    "RandomSolarize",
    "RandomVerticalFlip",
    "RandomZoomOut",
    "Reinhard",
    "Resize",
    "ResizeKeepRatio",
    "ResizeToCover",
    "SampleRows",
    "SanitizeBoundingBoxes",
    "ScaleJitter",
    "Solarize",
    "Standardize",
    "TenCrop",
    "ToTensor",
    "TrivialAugmentWide",
    "Views",
]


class Resize(Step):
    """Resizes the shorter side to `size`, or to exactly (height, width).

    Of several filters in `interpolation`, one is drawn for each image.
    `antialias=False` gives OpenCV's bilinear and bicubic, within one level.
    `upscale=False` makes no side longer than it was.
    `horizontal_first=True` gives the pixels of Pillow 12.0 and before.
    """

    def __init__(
        self,
        size: Size | Varying,
        interpolation: Filter | Sequence[Filter] = "bilinear",
        max_size: int | None = None,
        antialias: bool | None = True,
        *,
        upscale: bool = True,
        horizontal_first: bool = False,
    ) -> None:
        self.size = sized(size, as_list)
        self.interpolation = [*map(filter_name, as_list(interpolation))]
        self.max_size = max_size
        self.antialias = antialias
        self.upscale = upscale
        self.horizontal_first = horizontal_first


class RandomResize(Step):
    """Resizes the shorter side to a length drawn from `min_size` to `max_size - 1`.

    `cap_at_source=True` draws nothing past the image's own shorter side, unless that is
    below `min_size`. The other arguments are those of `Resize`.
    """

    def __init__(
        self,
        min_size: int,
        max_size: int,
        interpolation: Filter | Sequence[Filter] = "bilinear",
        antialias: bool | None = True,
        *,
        cap_at_source: bool = False,
        horizontal_first: bool = False,
    ) -> None:
        self.min_size = min_size
        self.max_size = max_size
        self.interpolation = [*map(filter_name, as_list(interpolation))]
        self.antialias = antialias
        self.cap_at_source = cap_at_source
        self.horizontal_first = horizontal_first


class ResizeToCover(Step):
    """Resizes to the smallest size that covers `size`, and keeps the aspect ratio."""

    def __init__(
        self,
        size: Size | Varying,
        interpolation: Filter | Sequence[Filter] = "bilinear",
        antialias: bool | None = True,
    ) -> None:
        self.size = sized(size, lambda it: spread(it, 2))
        self.interpolation = [*map(filter_name, as_list(interpolation))]
        self.antialias = antialias


class Letterbox(Step):
    """Resizes to the largest size that fits inside `size`, and pads the rest, as YOLO does.

    `centered=False` puts the image in the top left corner. With `upscale=False` one that
    fits already is only padded.
    """

    def __init__(
        self,
        size: Size | Varying,
        fill: int | Sequence[int] | None = 114,
        interpolation: Filter | Sequence[Filter] = "bilinear",
        antialias: bool | None = True,
        *,
        centered: bool = True,
        upscale: bool = True,
    ) -> None:
        self.size = sized(size, lambda it: spread(it, 2))
        self.fill = spread(0 if fill is None else fill, 3)
        self.interpolation = [*map(filter_name, as_list(interpolation))]
        self.antialias = antialias
        self.centered = centered
        self.upscale = upscale


class RandomResizedCrop(Step):
    """Crops a random share of the area at a random aspect ratio, and resizes it."""

    def __init__(
        self,
        size: Size | Varying,
        scale: Sequence[float] = (0.08, 1.0),
        ratio: Sequence[float] = (3 / 4, 4 / 3),
        interpolation: Filter | Sequence[Filter] = "bilinear",
        antialias: bool | None = True,
        *,
        horizontal_first: bool = False,
    ) -> None:
        self.size = sized(size, lambda it: spread(it, 2))
        self.scale = scale
        self.ratio = ratio
        self.interpolation = [*map(filter_name, as_list(interpolation))]
        self.antialias = antialias
        self.horizontal_first = horizontal_first


class Pad(Step):
    """Adds a border: one width, (across, down), or (left, top, right, bottom)."""

    def __init__(
        self,
        padding: Size,
        fill: int | Sequence[int] | None = 0,
        padding_mode: str = "constant",
    ) -> None:
        self.padding = spread(padding, 4)
        self.fill = spread(0 if fill is None else fill, 3)
        self.padding_mode = padding_mode


class CenterCrop(Step):
    """Keeps the middle of an image, padding with black one that is too small."""

    def __init__(self, size: Size | Varying) -> None:
        self.size = sized(size, lambda it: spread(it, 2))


class CenterCropOrPad(Step):
    """Like `CenterCrop`, with the padding that timm's and open_clip's class can have."""

    def __init__(
        self,
        size: Size | Varying,
        fill: int | Sequence[int] | None = 0,
        padding_mode: str = "constant",
    ) -> None:
        self.size = sized(size, lambda it: spread(it, 2))
        self.fill = spread(0 if fill is None else fill, 3)
        self.padding_mode = padding_mode


class RandomCropOrPad(Step):
    """Along each axis keeps a part at a uniform offset, or else pads at one, as timm does."""

    def __init__(
        self,
        size: Size | Varying,
        fill: int | Sequence[int] | None = 0,
        padding_mode: str = "constant",
    ) -> None:
        self.size = sized(size, lambda it: spread(it, 2))
        self.fill = spread(0 if fill is None else fill, 3)
        self.padding_mode = padding_mode


class ADMCenterCrop(Step):
    """Gives the square of `center_crop_arr` in ADM and DiT, bit for bit."""

    def __init__(self, size: int | Varying) -> None:
        self.size = size


class FiveCrop(Step):
    """Gives the four corners and the middle, as 5 x C x H x W for each sample.

    The steps after it are added to each. A Python step gets all five in a tuple.
    """

    def __init__(self, size: Size | Varying) -> None:
        self.size = sized(size, lambda it: spread(it, 2))


class TenCrop(Step):
    """Gives `FiveCrop` of the image, and then of the flipped image."""

    def __init__(self, size: Size | Varying, vertical_flip: bool = False) -> None:
        self.size = sized(size, lambda it: spread(it, 2))
        self.vertical_flip = vertical_flip


class ResizeKeepRatio(Step):
    """Resizes until the image covers `size`, or with `longest=1` fits inside it.

    The arguments are those of timm's class.
    """

    def __init__(
        self,
        size: Size | Varying,
        longest: float = 0.0,
        interpolation: Filter | Sequence[Filter] = "bilinear",
        random_scale_prob: float = 0.0,
        random_scale_range: Sequence[float] = (0.85, 1.05),
        random_scale_area: bool = False,
        random_aspect_prob: float = 0.0,
        random_aspect_range: Sequence[float] = (0.9, 1.11),
    ) -> None:
        self.size = sized(size, lambda it: spread(it, 2))
        self.longest = longest
        self.interpolation = [*map(filter_name, as_list(interpolation))]
        self.random_scale_prob = random_scale_prob
        self.random_scale_range = random_scale_range
        self.random_scale_area = random_scale_area
        self.random_aspect_prob = random_aspect_prob
        self.random_aspect_range = random_aspect_range


class RandomCrop(Step):
    """Keeps a part at a uniform offset, perhaps after padding."""

    def __init__(
        self,
        size: Size | Varying,
        padding: Size | None = None,
        pad_if_needed: bool = False,
        fill: int | Sequence[int] | None = 0,
        padding_mode: str = "constant",
    ) -> None:
        self.size = sized(size, lambda it: spread(it, 2))
        self.padding = spread(0 if padding is None else padding, 4)
        self.pad_if_needed = pad_if_needed
        self.fill = spread(0 if fill is None else fill, 3)
        self.padding_mode = padding_mode


class RandomHorizontalFlip(Step):
    """Swaps left and right with probability `p`."""

    def __init__(self, p: float = 0.5) -> None:
        self.p = p


class RandomVerticalFlip(Step):
    """Swaps top and bottom with probability `p`."""

    def __init__(self, p: float = 0.5) -> None:
        self.p = p


class ScaleJitter(Step):
    """Fits the image inside `target_size`, and scales it by a uniform factor.

    As in torchvision, and unlike every other size, `target_size` is (width, height).
    """

    def __init__(
        self,
        target_size: Size | Varying,
        scale_range: Sequence[float] = (0.1, 2.0),
        interpolation: Filter | Sequence[Filter] = "bilinear",
        antialias: bool | None = True,
    ) -> None:
        self.target_size = sized(target_size, lambda it: spread(it, 2))
        self.scale_range = scale_range
        self.interpolation = [*map(filter_name, as_list(interpolation))]
        self.antialias = antialias


class RandomShortestSize(Step):
    """Resizes the shorter side to one of `min_size`, with the longer at most `max_size`."""

    def __init__(
        self,
        min_size: int | Sequence[int],
        max_size: int | None = None,
        interpolation: Filter | Sequence[Filter] = "bilinear",
        antialias: bool | None = True,
    ) -> None:
        self.min_size = as_list(min_size)
        self.max_size = max_size
        self.interpolation = [*map(filter_name, as_list(interpolation))]
        self.antialias = antialias


class RandomZoomOut(Step):
    """With probability `p`, puts the image at a random place on a larger canvas."""

    def __init__(
        self,
        fill: int | Sequence[int] | None = 0,
        side_range: Sequence[float] = (1.0, 4.0),
        p: float = 0.5,
    ) -> None:
        self.fill = spread(0 if fill is None else fill, 3)
        self.side_range = side_range
        self.p = p


class RandomIoUCrop(Step):
    """SSD's crop: a random part that overlaps some box by one of `sampler_options`.

    Boxes whose centres it leaves out become zeros, so `SanitizeBoundingBoxes` should follow.
    """

    def __init__(
        self,
        min_scale: float = 0.3,
        max_scale: float = 1.0,
        min_aspect_ratio: float = 0.5,
        max_aspect_ratio: float = 2.0,
        sampler_options: Sequence[float] | None = None,
        trials: int = 40,
    ) -> None:
        self.min_scale = min_scale
        self.max_scale = max_scale
        self.min_aspect_ratio = min_aspect_ratio
        self.max_aspect_ratio = max_aspect_ratio
        self.sampler_options = maybe(as_list, sampler_options)
        self.trials = trials


class SanitizeBoundingBoxes(Step):
    """Drops boxes that are too small or reach beyond the image, and the rows that `follow` them."""

    def __init__(self, min_size: float = 1.0, min_area: float = 1.0) -> None:
        self.min_size = min_size
        self.min_area = min_area


class ClampBoundingBoxes(Step):
    """Clips boxes to the image."""


class ConvertBoundingBoxFormat(Step):
    """Gives the boxes as "xyxy", "xywh" or "cxcywh", however they are stored."""

    def __init__(self, format: object) -> None:
        self.format = str(getattr(format, "value", format))


class RandomRotation(Step):
    """Rotates counter-clockwise by an angle within `degrees`.

    With `expand` the output holds the whole image, so its size depends on the angle.
    """

    def __init__(
        self,
        degrees: float | Sequence[float],
        interpolation: Filter = "nearest",
        expand: bool = False,
        center: Sequence[float] | None = None,
        fill: int | Sequence[int] | None = 0,
    ) -> None:
        self.degrees = angles(degrees)
        self.interpolation = filter_name(interpolation)
        self.expand = expand
        self.center = center
        self.fill = spread(0 if fill is None else fill, 3)


class RandomAffine(Step):
    """Shears, scales, rotates and shifts at random, keeping the size."""

    def __init__(
        self,
        degrees: float | Sequence[float],
        translate: Sequence[float] | None = None,
        scale: Sequence[float] | None = None,
        shear: float | Sequence[float] | None = None,
        interpolation: Filter = "nearest",
        fill: int | Sequence[int] | None = 0,
        center: Sequence[float] | None = None,
    ) -> None:
        self.degrees = angles(degrees)
        self.translate = translate
        self.scale = scale
        self.shear = shears(shear)
        self.interpolation = filter_name(interpolation)
        self.fill = spread(0 if fill is None else fill, 3)
        self.center = center


class RandomQuarterTurn(Step):
    """Turns counter-clockwise by one of `turns` quarters, as `np.rot90` does."""

    def __init__(self, turns: int | Sequence[int] = (0, 1, 2, 3)) -> None:
        self.turns = as_list(turns)


class RandomPerspective(Step):
    """With probability `p`, moves each corner up to `distortion_scale` of the way inwards."""

    def __init__(
        self,
        distortion_scale: float = 0.5,
        p: float = 0.5,
        interpolation: Filter = "bilinear",
        fill: int | Sequence[int] | None = 0,
    ) -> None:
        self.distortion_scale = distortion_scale
        self.p = p
        self.interpolation = filter_name(interpolation)
        self.fill = spread(0 if fill is None else fill, 3)


class ColorJitter(Step):
    """Changes brightness, contrast, saturation and hue, in a random order.

    Each is a spread around no change, or a range (low, high).
    """

    def __init__(
        self,
        brightness: float | Sequence[float] | None = 0,
        contrast: float | Sequence[float] | None = 0,
        saturation: float | Sequence[float] | None = 0,
        hue: float | Sequence[float] | None = 0,
    ) -> None:
        self.brightness = brightness
        self.contrast = contrast
        self.saturation = saturation
        self.hue = hue


class Grayscale(Step):
    """Turns an image grey, in one channel or three equal ones."""

    def __init__(self, num_output_channels: int = 1) -> None:
        self.num_output_channels = num_output_channels


class RGB(Step):
    """Repeats a grey image in three channels, and leaves one in colour as it is."""


class RandomGrayscale(Step):
    """Turns an image grey with probability `p`, keeping its number of channels."""

    def __init__(self, p: float = 0.1) -> None:
        self.p = p


class Solarize(Step):
    """Inverts the values at or above `threshold`, on the scale of 0 to 255."""

    def __init__(self, threshold: float = 128) -> None:
        self.threshold = threshold


class RandomSolarize(Step):
    """With probability `p`, inverts the values at or above `threshold` (0 to 255)."""

    def __init__(self, threshold: float, p: float = 0.5) -> None:
        self.threshold = threshold
        self.p = p


class RandomPosterize(Step):
    """With probability `p`, keeps only the highest `bits` bits of each value."""

    def __init__(self, bits: int, p: float = 0.5) -> None:
        self.bits = bits
        self.p = p


class RandomInvert(Step):
    """Takes the negative with probability `p`."""

    def __init__(self, p: float = 0.5) -> None:
        self.p = p


class RandomAutocontrast(Step):
    """With probability `p`, stretches each channel to reach from black to white."""

    def __init__(self, p: float = 0.5) -> None:
        self.p = p


class RandomEqualize(Step):
    """Equalizes each channel's histogram with probability `p`."""

    def __init__(self, p: float = 0.5) -> None:
        self.p = p


class RandomAdjustSharpness(Step):
    """With probability `p`, blurs (a factor below 1) or sharpens (above 1)."""

    def __init__(self, sharpness_factor: float, p: float = 0.5) -> None:
        self.sharpness_factor = sharpness_factor
        self.p = p


class HEDJitter(Step):
    """Scales and shifts the haematoxylin, eosin and DAB in a stained slide.

    Each stain is multiplied by a factor within `sigma` of 1, and up to `bias` (by
    default `sigma`) is added or taken. `bias` is an optical density in natural
    logarithms: multiply one that was meant for `skimage.color.rgb2hed` by 13.8.
    """

    def __init__(self, sigma: float = 0.05, bias: float | None = None) -> None:
        self.sigma = sigma
        self.bias = bias


class Macenko(Step):
    """Finds an image's haematoxylin and eosin, and gives it those of `target`.

    `target` is an RGB image of tissue: a Pillow image, or uint8 of height x width x 3.
    Without one, the method's usual stains are taken. A blank image stays as it is.
    """

    def __init__(self, target: object = None) -> None:
        self.target = None if target is None else pixels(target)


class Reinhard(Step):
    """Gives an image the mean and the spread of the colours of `target`, in CIELAB.

    `target` is an RGB image of tissue: a Pillow image, or uint8 of height x width x 3.
    A blank image stays as it is.
    """

    def __init__(self, target: object) -> None:
        self.target = pixels(target)


class GaussianBlur(Step):
    """Blurs with a `sigma` that is fixed, or drawn uniformly from (low, high).

    `kernel_size` is one odd number, or (width, height). `compat="scipy"` takes none,
    and gives the pixels of `scipy.ndimage.gaussian_filter` on each channel. Likewise
    "pillow" gives those of `ImageFilter.GaussianBlur(radius=sigma)`, as DINO uses it.
    """

    def __init__(
        self,
        kernel_size: Size | None = None,
        sigma: float | Sequence[float] = (0.1, 2.0),
        *,
        compat: str = "torchvision",
    ) -> None:
        self.kernel_size = maybe(spread, kernel_size, 2)
        self.sigma = spread(sigma, 2)
        self.compat = compat


class JPEG(Step):
    """Gives the pixels of saving the image as a JPEG with Pillow, and opening it again.

    `quality` is from 1 to 100, or (lowest, highest) to draw from, both included.
    In its place, `choices` lists the qualities to draw from.
    """

    def __init__(
        self,
        quality: int | Sequence[int] | None = None,
        *,
        choices: Sequence[int] | None = None,
    ) -> None:
        self.quality = maybe(spread, quality, 2)
        self.choices = choices


class RandAugment(WithTimm):
    """Makes `num_ops` random changes of one strength, as torchvision does."""

    def __init__(
        self,
        num_ops: int = 2,
        magnitude: int = 9,
        num_magnitude_bins: int = 31,
        interpolation: Filter = "nearest",
        fill: int | Sequence[int] | None = None,
        *,
        v2: bool | None = False,
    ) -> None:
        self.num_ops = num_ops
        self.magnitude = magnitude
        self.num_magnitude_bins = num_magnitude_bins
        self.interpolation = filter_name(interpolation)
        self.fill = spread(0 if fill is None else fill, 3)
        self.v2 = v2


class TimmRandAugment(Step):
    """What `RandAugment.timm` gives."""

    def __init__(
        self, config: str, interpolation: Filter, fill: int | Sequence[int] | None
    ) -> None:
        self.config = config
        self.interpolation = filter_name(interpolation)
        self.fill = spread(0 if fill is None else fill, 3)


class TrivialAugmentWide(Step):
    """Makes one random change of a random strength."""

    def __init__(
        self,
        num_magnitude_bins: int = 31,
        interpolation: Filter = "nearest",
        fill: int | Sequence[int] | None = None,
        *,
        v2: bool | None = False,
    ) -> None:
        self.num_magnitude_bins = num_magnitude_bins
        self.interpolation = filter_name(interpolation)
        self.fill = spread(0 if fill is None else fill, 3)
        self.v2 = v2


class AutoAugment(Step):
    """Draws a pair of changes from a learnt `policy`: "imagenet", "cifar10" or "svhn"."""

    def __init__(
        self,
        policy: object = "imagenet",
        interpolation: Filter = "nearest",
        fill: int | Sequence[int] | None = None,
        *,
        v2: bool = False,
    ) -> None:
        self.policy = str(getattr(policy, "value", policy))
        self.interpolation = filter_name(interpolation)
        self.fill = spread(0 if fill is None else fill, 3)
        self.v2 = v2


class AugMix(Step):
    """Mixes an image with `mixture_width` chains of random changes to it.

    With `v2`, this and the other policies round as `torchvision.transforms.v2` does.
    """

    def __init__(
        self,
        severity: int = 3,
        mixture_width: int = 3,
        chain_depth: int = -1,
        alpha: float = 1.0,
        all_ops: bool = True,
        interpolation: Filter = "bilinear",
        fill: int | Sequence[int] | None = None,
        *,
        v2: bool = False,
    ) -> None:
        self.severity = severity
        self.mixture_width = mixture_width
        self.chain_depth = chain_depth
        self.alpha = alpha
        self.all_ops = all_ops
        self.interpolation = filter_name(interpolation)
        self.fill = maybe(spread, fill, 3)
        self.v2 = v2


class TimmChange(Step):
    """What timm's `AugmentOp` becomes."""

    def __init__(
        self,
        name: str,
        p: float,
        magnitude: float,
        deviation: float,
        ceiling: float,
        shift: float,
        interpolation: Filter | Sequence[Filter],
        fill: int | Sequence[int] | None,
    ) -> None:
        self.name = name
        self.p = p
        self.magnitude = magnitude
        self.deviation = deviation
        self.ceiling = ceiling
        self.shift = shift
        self.interpolation = [*map(filter_name, as_list(interpolation))]
        self.fill = spread(0 if fill is None else fill, 3)


class TimmChoice(Step):
    """What timm's `RandAugment` becomes if no string describes it."""

    def __init__(
        self, changes: Sequence[Step], layers: int, weights: Sequence[float] | None
    ) -> None:
        self.changes = as_list(changes)
        self.layers = layers
        self.weights = maybe(as_list, weights)


class TimmAugMix(Step):
    """What timm's `AugMixAugment` becomes."""

    def __init__(
        self,
        changes: Sequence[Step],
        alpha: float,
        width: int,
        depth: int,
        blended: bool,
    ) -> None:
        self.changes = as_list(changes)
        self.alpha = alpha
        self.width = width
        self.depth = depth
        self.blended = blended


class ToTensor(Step):
    """Gives float32 in 0..1. Just before `Normalize` it changes nothing."""


class Normalize(Step):
    """Gives (level / 255 - mean) / std: torchvision's `ToTensor`, then its `Normalize`.

    It follows the steps on 8-bit pixels. `dtype` rounds the float32 result to float16
    or bfloat16.
    """

    def __init__(
        self,
        mean: float | Sequence[float],
        std: float | Sequence[float],
        inplace: bool = False,
        *,
        dtype: object = "float32",
    ) -> None:
        self.mean = means(mean)
        self.std = as_list(std)
        self.dtype = dtype_name(dtype)


class RandomErasing(Step):
    """Fills a random rectangle with `value`, or with normal noise for "random".

    After `Normalize` or `ToTensor` the value is a float, and before them a level.
    As in timm, `count` rectangles can share the area, and `flat_noise` draws one value
    for each channel.
    """

    def __init__(
        self,
        p: float = 0.5,
        scale: Sequence[float] = (0.02, 0.33),
        ratio: Sequence[float] = (0.3, 3.3),
        value: float | Sequence[float] | str = 0,
        inplace: bool = False,
        *,
        count: Size | None = None,
        flat_noise: bool | None = False,
    ) -> None:
        self.p = p
        self.scale = scale
        self.ratio = ratio
        self.value = floats_or_noise(value)
        self.count = maybe(spread, count, 2)
        self.flat_noise = flat_noise


class AppendCoordinates(Step):
    """Appends the row and column of each pixel's centre, and its height and width.

    They are measured in the image as it was when the enclosing `Branch` began, whose
    sides count as 1. The step follows `Normalize` or `ToTensor`.
    """


class MixUp(Step):
    """Blends each image with the one before it in the batch, and gives soft labels.

    It is the last step, alone or within a `RandomChoice` or `RandomApply`.
    """

    def __init__(
        self,
        *,
        alpha: float = 1.0,
        num_classes: int | None = None,
        label_smoothing: float = 0.0,
        column: str = "label",
    ) -> None:
        self.alpha = alpha
        self.num_classes = num_classes
        self.label_smoothing = label_smoothing
        self.column = column


class CutMix(Step):
    """Pastes a rectangle of the batch's previous image into each, and gives soft labels.

    It is the last step, alone or within a `RandomChoice` or `RandomApply`.
    """

    def __init__(
        self,
        *,
        alpha: float = 1.0,
        num_classes: int | None = None,
        label_smoothing: float = 0.0,
        column: str = "label",
    ) -> None:
        self.alpha = alpha
        self.num_classes = num_classes
        self.label_smoothing = label_smoothing
        self.column = column


class Grid(Step):
    """Gives channels x h x h from (channels, h*h), or from (h*h, channels)."""

    def __init__(self, *, token_first: bool = False) -> None:
        self.token_first = token_first


class AdaptiveAvgPool(Step):
    """Averages the last two axes down to `size` x `size`. It never enlarges."""

    def __init__(self, size: int | Varying) -> None:
        self.size = size


class Standardize(Step):
    """Gives each feature vector zero mean and unit deviation; a constant one gives 0.

    Vectors run across the channels after `Grid`, and else along the last axis.
    """

    def __init__(self, eps: float = 1e-8) -> None:
        self.eps = eps


class Cast(Step):
    """Converts an array to a floating-point type."""

    def __init__(self, dtype: object) -> None:
        self.dtype = dtype_name(dtype)


class SampleRows(Step):
    """Reads `count` random rows, with replacement only if there are too few.

    It is the first step. Fields that share their steps get the same rows.
    `squeeze` says whether a bag of 1 x N x D has N rows, or one. A field in which every
    bag has such a shape is refused without it.
    With `short="pad"`, a bag that has too few rows keeps each once. The batch is
    padded with zeros, and `<field>_mask` is true for the real rows.
    """

    def __init__(
        self, count: int, *, squeeze: bool | None = None, short: str = "repeat"
    ) -> None:
        self.count = count
        self.squeeze = squeeze
        self.short = short


class RandomApply(Step):
    """Runs all of its steps with probability `p`, and else none."""

    def __init__(self, transforms: Steps, p: float = 0.5) -> None:
        self.transforms = transforms
        self.p = p


class RandomChoice(Step):
    """Runs one step or list of steps, each as likely as its share of the weights `p`."""

    def __init__(
        self, transforms: Sequence[Steps], p: Sequence[float] | None = None
    ) -> None:
        self.transforms = as_list(transforms)
        self.p = maybe(as_list, p)


class Branch(Step):
    """Gives several outputs from one decoded image, each under its name in the batch.

    The steps before it run once. Each branch makes its own draws, and the steps after
    it are added to every branch.
    """

    def __init__(self, outputs: Mapping[str, Steps]) -> None:
        self.outputs = named_steps(outputs)


class CheckSize(Step):
    """Changes nothing, but the loader refuses an image that reaches it in another size."""

    def __init__(self, *, square: bool = False, min_size: int | None = None) -> None:
        self.square = square
        self.min_size = min_size


class Views(Step):
    """Runs its steps `count` times on one decoded image, and gives count x C x H x W.

    Each view makes its own draws, and the steps after it are added to every view.
    """

    def __init__(self, transforms: Steps, count: int) -> None:
        self.transforms = transforms
        self.count = count


class _ByBucket(Step):
    """One step for each bucket's size, as `BUCKET` stands for."""

    def __init__(self, sizes: Sequence[Sequence[int]], transforms: Steps) -> None:
        self.sizes = sizes
        self.transforms = transforms


class _ByEpoch(Step):
    """One step from each epoch on, as a `Schedule` stands for."""

    def __init__(self, epochs: int | Sequence[int], transforms: Steps) -> None:
        self.epochs = as_list(epochs)
        self.transforms = transforms


class _ByDraw(Step):
    """One step for each size of a `PerBatch`."""

    def __init__(self, transforms: Steps) -> None:
        self.transforms = transforms


class Python(Step):
    """Runs a function of yours in worker processes. Any other callable in a list does too.

    It gets a Pillow image before `ToTensor` and a tensor after it, or with `numpy` an
    array: H x W x C before, and C x H x W after. `masks` says whether it is called on
    masks too, with their image's seed; if not, it must move no pixel.
    """

    def __init__(
        self,
        function: Callable[..., Any],
        *,
        numpy: bool = False,
        masks: bool | None = None,
    ) -> None:
        self.function = function
        self.numpy = numpy
        self.masks = masks
