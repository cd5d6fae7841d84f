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
        size: SideOrPair,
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

    /// Resizes to the smallest size that covers `size`, and keeps the aspect ratio.
    ResizeToCover(size: Pair, interpolation: Filters = "'bilinear'", antialias: Option<bool> = "True")
        => ResizeToCover::new(size[0], size[1]).filters(&interpolation).antialias(antialias.unwrap_or(true));

    /// Resizes to the largest size that fits inside `size`, and pads the rest, as YOLO does.
    ///
    /// `centered=False` puts the image in the top left corner. With `upscale=False` one that
    /// fits already is only padded.
    Letterbox(
        size: Pair,
        fill: Fill = "114",
        interpolation: Filters = "'bilinear'",
        antialias: Option<bool> = "True";
        centered: bool = "True",
        upscale: bool = "True",
    ) => Letterbox::new(size[0], size[1])
        .fill(fill)
        .centered(centered)
        .upscale(upscale)
        .filters(&interpolation)
        .antialias(antialias.unwrap_or(true));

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

    /// Like `CenterCrop`, with the padding that timm's and open_clip's class can have.
    CenterCropOrPad(size: Pair, fill: Fill = "0", padding_mode: Mode = "'constant'")
        => CenterCrop::new(size[0], size[1]).fill(fill).padding_mode(padding_mode);

    /// Along each axis keeps a part at a uniform offset, or else pads at one, as timm does.
    RandomCropOrPad(size: Pair, fill: Fill = "0", padding_mode: Mode = "'constant'")
        => RandomCropOrPad::new(size[0], size[1]).fill(fill).padding_mode(padding_mode);

    /// Gives the square of `center_crop_arr` in ADM and DiT, bit for bit.
    ADMCenterCrop(size: Side) => AdmCenterCrop::new(size);

    /// Gives the four corners and the middle, as 5 x C x H x W for each sample.
    ///
    /// The steps after it are added to each. A Python step gets all five in a tuple.
    FiveCrop(size: Pair) => Views::five_crop(size[0], size[1]);

    /// Gives `FiveCrop` of the image, and then of the flipped image.
    TenCrop(size: Pair, vertical_flip: bool = "False") => Views::ten_crop(size[0], size[1], vertical_flip);

    /// Resizes until the image covers `size`, or with `longest=1` fits inside it.
    ///
    /// The arguments are those of timm's class.
    ResizeKeepRatio(
        size: Pair,
        longest: f64 = "0.0",
        interpolation: Filters = "'bilinear'",
        random_scale_prob: f64 = "0.0",
        random_scale_range: Span = "(0.85, 1.05)",
        random_scale_area: bool = "False",
        random_aspect_prob: f64 = "0.0",
        random_aspect_range: Span = "(0.9, 1.11)",
    ) => ResizeKeepRatio::new(size[0], size[1])
        .longest(longest)
        .filters(&interpolation)
        .random_scale(random_scale_prob, random_scale_range, random_scale_area)
        .random_aspect(random_aspect_prob, random_aspect_range);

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
