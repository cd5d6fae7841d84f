"""Steps that change colours."""

from collections.abc import Sequence

from ._step import Step

Spread = float | Sequence[float] | None


class ColorJitter(Step):
    """Changes brightness, contrast, saturation and hue, in a random order.

    Each is a spread around no change, or a range (low, high).
    """

    def __init__(
        self,
        brightness: Spread = 0,
        contrast: Spread = 0,
        saturation: Spread = 0,
        hue: Spread = 0,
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
