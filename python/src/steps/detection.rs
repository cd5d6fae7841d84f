//! The steps of detection, and those on boxes alone.

use shardlens::transform::*;

use super::forms::*;
use super::{given, steps};

steps! {
    /// Fits the image inside `target_size`, and scales it by a uniform factor.
    ///
    /// As in torchvision, and unlike every other size, `target_size` is (width, height).
    ScaleJitter(
        target_size: Pair,
        scale_range: Span = "(0.1, 2.0)",
        interpolation: Filters = "'bilinear'",
        antialias: Option<bool> = "True",
    ) => ScaleJitter::new(target_size[1], target_size[0])
        .scale(scale_range[0], scale_range[1])
        .filters(&interpolation)
        .antialias(antialias.unwrap_or(true));

    /// Resizes the shorter side to one of `min_size`, with the longer at most `max_size`.
    RandomShortestSize(
        min_size: Counts,
        max_size: Option<usize> = "None",
        interpolation: Filters = "'bilinear'",
        antialias: Option<bool> = "True",
    ) => given(RandomShortestSize::new(&min_size), max_size, RandomShortestSize::max_size)
        .filters(&interpolation)
        .antialias(antialias.unwrap_or(true));

    /// With probability `p`, puts the image at a random place on a larger canvas.
    RandomZoomOut(fill: Fill = "0", side_range: Span = "(1.0, 4.0)", p: f64 = "0.5")
        => RandomZoomOut::new(p).side_range(side_range[0], side_range[1]).fill(fill);

    /// SSD's crop: a random part that overlaps some box by one of `sampler_options`.
    ///
    /// Boxes whose centres it leaves out become zeros, so `SanitizeBoundingBoxes` should follow.
    RandomIoUCrop(
        min_scale: f64 = "0.3",
        max_scale: f64 = "1.0",
        min_aspect_ratio: f64 = "0.5",
        max_aspect_ratio: f64 = "2.0",
        sampler_options: Weights = "None",
        trials: usize = "40",
    ) => given(RandomIoUCrop::new(), sampler_options.as_deref(), RandomIoUCrop::options)
        .scale(min_scale, max_scale)
        .ratio(min_aspect_ratio, max_aspect_ratio)
        .trials(trials);

    /// Drops boxes that are too small or reach beyond the image, and the rows that `follow` them.
    SanitizeBoundingBoxes(min_size: f64 = "1.0", min_area: f64 = "1.0")
        => SanitizeBoundingBoxes::new().min_size(min_size).min_area(min_area);

    /// Clips boxes to the image.
    ClampBoundingBoxes() => ClampBoundingBoxes;

    /// Gives the boxes as "xyxy", "xywh" or "cxcywh", however they are stored.
    ConvertBoundingBoxFormat(format: Format) => ConvertBoundingBoxFormat(format);
}
