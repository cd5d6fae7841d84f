//! Steps that change colours.

use shardlens::transform::*;

use super::forms::*;
use super::{given, steps};

steps! {
    /// Changes brightness, contrast, saturation and hue, in a random order.
    ///
    /// Each is a spread around no change, or a range (low, high).
    ColorJitter(
        brightness: Jitter = "0",
        contrast: Jitter = "0",
        saturation: Jitter = "0",
        hue: Jitter = "0",
    ) => color_jitter([brightness, contrast, saturation, hue]);

    /// Turns an image grey, in one channel or three equal ones.
    Grayscale(num_output_channels: usize = "1") => Grayscale::new(num_output_channels);

    /// Repeats a grey image in three channels, and leaves one in colour as it is.
    RGB() => Rgb;

    /// Turns an image grey with probability `p`, keeping its number of channels.
    RandomGrayscale(p: f64 = "0.1") => RandomGrayscale::new(p);

    /// Inverts the values at or above `threshold`, on the scale of 0 to 255.
    Solarize(threshold: f64 = "128") => Solarize::new(threshold);

    /// With probability `p`, inverts the values at or above `threshold` (0 to 255).
    RandomSolarize(threshold: f64, p: f64 = "0.5") => RandomSolarize::new(threshold, p);

    /// With probability `p`, keeps only the highest `bits` bits of each value.
    RandomPosterize(bits: u8, p: f64 = "0.5") => RandomPosterize::new(bits, p);

    /// Takes the negative with probability `p`.
    RandomInvert(p: f64 = "0.5") => RandomInvert::new(p);

    /// With probability `p`, stretches each channel to reach from black to white.
    RandomAutocontrast(p: f64 = "0.5") => RandomAutocontrast::new(p);

    /// Equalizes each channel's histogram with probability `p`.
    RandomEqualize(p: f64 = "0.5") => RandomEqualize::new(p);

    /// With probability `p`, blurs (a factor below 1) or sharpens (above 1).
    RandomAdjustSharpness(sharpness_factor: f64, p: f64 = "0.5")
        => RandomAdjustSharpness::new(sharpness_factor, p);

    /// Scales and shifts the haematoxylin, eosin and DAB in a stained slide.
    ///
    /// Each stain is multiplied by a factor within `sigma` of 1, and up to `bias` (by
    /// default `sigma`) is added or taken. `bias` is an optical density in natural
    /// logarithms: multiply one that was meant for `skimage.color.rgb2hed` by 13.8.
    HEDJitter(sigma: f64 = "0.05", bias: Option<f64> = "None")
        => given(HedJitter::new(sigma), bias, HedJitter::bias);

    /// Finds an image's haematoxylin and eosin, and gives it those of `target`.
    ///
    /// `target` is an RGB image of tissue: a Pillow image, or uint8 of height x width x 3.
    /// Without one, the method's usual stains are taken. A blank image stays as it is.
    Macenko(target: MaybePixels = "None")
        => target.as_ref().map(Macenko::new).transpose()?.unwrap_or_default();

    /// Gives an image the mean and the spread of the colours of `target`, in CIELAB.
    ///
    /// `target` is an RGB image of tissue: a Pillow image, or uint8 of height x width x 3.
    /// A blank image stays as it is.
    Reinhard(target: Pixels) => Reinhard::new(&target)?;
}

fn color_jitter(amounts: [Jitter; 4]) -> ColorJitter {
    let [brightness, contrast, saturation, hue] = amounts.each_ref().map(|amount| match *amount {
        Jitter::Spread(spread) => spread,
        Jitter::Range(_) => 0.0,
    });
    let setters = [
        ColorJitter::brightness,
        ColorJitter::contrast,
        ColorJitter::saturation,
        ColorJitter::hue,
    ];
    let mut jitter = ColorJitter::new(brightness, contrast, saturation, hue);
    for (amount, set) in amounts.into_iter().zip(setters) {
        if let Jitter::Range([low, high]) = amount {
            jitter = set(jitter, low, high);
        }
    }
    jitter
}
