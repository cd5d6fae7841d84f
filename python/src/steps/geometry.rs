//! Steps that resize, crop, pad and flip.

use shardlens::transform::*;

use super::forms::*;
use super::{given, refuse, steps};

steps! {
    /// Resizes the shorter side to `size`, or to exactly (height, width).
    ///
    /// Of several filters in `interpolation`, one is drawn for each image.
    /// `antialias=False` gives OpenCV's bilinear and bicubic, within one level.
    /// `upscale=False` makes no side longer than it was.
    /// `horizontal_first=True` gives the pixels of Pillow 12.0 and before.
    Resize(
        size: Counts,
        interpolation: Filters = "'bilinear'",
        max_size: Option<usize> = "None",
        antialias: Option<bool> = "True";
        upscale: bool = "True",
        horizontal_first: bool = "False",
    ) => {
        let resize = match size[..] {
            [side] => Resize::shorter_side(side),
            [height, width] => Resize::exact(height, width),
            _ => refuse(format!("Resize: size cannot be {size:?}; give 1 or 2 values"))?,
        };
        given(resize, max_size, Resize::max_size)
            .upscale(upscale)
            .filters(&interpolation)
            .antialias(antialias.unwrap_or(true))
            .horizontal_first(horizontal_first)
    };

    /// Resizes the shorter side to a length drawn from `min_size` to `max_size - 1`.
    ///
    /// `cap_at_source=True` draws nothing past the image's own shorter side, unless that is
    /// below `min_size`. The other arguments are those of `Resize`.
    RandomResize(
        min_size: usize,
        max_size: usize,
        interpolation: Filters = "'bilinear'",
        antialias: Option<bool> = "True";
        cap_at_source: bool = "False",
        horizontal_first: bool = "False",
    ) => RandomResize::new(min_size, max_size)
        .cap_at_source(cap_at_source)
        .filters(&interpolation)
        .antialias(antialias.unwrap_or(true))
        .horizontal_first(horizontal_first);

    /// Crops a random share of the area at a random aspect ratio, and resizes it.
    RandomResizedCrop(
        size: Pair,
        scale: Span = "(0.08, 1.0)",
        ratio: Span = "(3 / 4, 4 / 3)",
        interpolation: Filters = "'bilinear'",
        antialias: Option<bool> = "True";
        horizontal_first: bool = "False",
    ) => RandomResizedCrop::new(size[0], size[1])
        .scale(scale[0], scale[1])
        .ratio(ratio[0], ratio[1])
        .filters(&interpolation)
        .antialias(antialias.unwrap_or(true))
        .horizontal_first(horizontal_first);

    /// Adds a border: one width, (across, down), or (left, top, right, bottom).
    Pad(padding: Border, fill: Fill = "0", padding_mode: Mode = "'constant'")
        => Pad::new(padding).fill(fill).padding_mode(padding_mode);

    /// Keeps the middle of an image, padding with black one that is too small.
    CenterCrop(size: Pair) => CenterCrop::new(size[0], size[1]);

    /// Keeps a part at a uniform offset, perhaps after padding.
    RandomCrop(
        size: Pair,
        padding: MaybeBorder = "None",
        pad_if_needed: bool = "False",
        fill: Fill = "0",
        padding_mode: Mode = "'constant'",
    ) => RandomCrop::new(size[0], size[1])
        .padding(padding)
        .pad_if_needed(pad_if_needed)
        .fill(fill)
        .padding_mode(padding_mode);

    /// Swaps left and right with probability `p`.
    RandomHorizontalFlip(p: f64 = "0.5") => RandomHorizontalFlip::new(p);

    /// Swaps top and bottom with probability `p`.
    RandomVerticalFlip(p: f64 = "0.5") => RandomVerticalFlip::new(p);
}
