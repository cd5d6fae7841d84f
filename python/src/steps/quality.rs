//! Steps that blur and compress.

use shardlens::transform::*;

use super::forms::*;
use super::{refuse, steps};

steps! {
    /// Blurs with a `sigma` that is fixed, or drawn uniformly from (low, high).
    ///
    /// `kernel_size` is one odd number, or (width, height). `compat="scipy"` takes none,
    /// and gives the pixels of `scipy.ndimage.gaussian_filter` on each channel. Likewise
    /// "pillow" gives those of `ImageFilter.GaussianBlur(radius=sigma)`, as DINO uses it.
    GaussianBlur(
        kernel_size: MaybePair = "None",
        sigma: Spread = "(0.1, 2.0)";
        compat: String = "'torchvision'",
    ) => match (&compat[..], kernel_size) {
        ("torchvision", Some([width, height])) => GaussianBlur::new(height, width),
        ("torchvision", None) => refuse("GaussianBlur: give a kernel_size, or compat=\"scipy\" or \"pillow\"")?,
        ("scipy", None) => GaussianBlur::scipy(),
        ("pillow", None) => GaussianBlur::pillow(),
        ("scipy" | "pillow", Some(_)) => refuse(format!(
            "GaussianBlur: compat={compat:?} takes no kernel_size; give only sigma="
        ))?,
        _ => refuse(format!(
            "GaussianBlur: compat must be \"torchvision\", \"scipy\" or \"pillow\", not {compat:?}"
        ))?,
    }
    .sigma(sigma[0], sigma[1]);

    /// Gives the pixels of saving the image as a JPEG with Pillow, and opening it again.
    ///
    /// `quality` is from 1 to 100, or (lowest, highest) to draw from, both included.
    /// In its place, `choices` lists the qualities to draw from.
    JPEG(quality: Qualities = "None"; choices: Choices = "None") => match (quality, choices) {
        (Some([lowest, highest]), None) => Jpeg::between(lowest, highest),
        (None, Some(choices)) => Jpeg::one_of(&choices),
        _ => refuse("JPEG: give exactly one of quality and choices")?,
    };
}
