//! Steps on arrays.

use shardlens::DType;
use shardlens::transform::*;

use super::forms::*;
use super::{given, steps};

steps! {
    /// Gives channels x h x h from (channels, h*h), or from (h*h, channels).
    Grid(; token_first: bool = "False") => match token_first {
        true => Grid::token_first(),
        false => Grid::channel_first(),
    };

    /// Averages the last two axes down to `size` x `size`. It never enlarges.
    AdaptiveAvgPool(size: Side) => AdaptiveAvgPool::new(size);

    /// Gives each feature vector zero mean and unit deviation; a constant one gives 0.
    ///
    /// Vectors run across the channels after `Grid`, and else along the last axis.
    Standardize(eps: Single = "1e-8") => Standardize::new(eps);

    /// Converts an array to a floating-point type.
    Cast(dtype: DType) => Cast::new(dtype);

    /// Reads `count` random rows, with replacement only if there are too few.
    ///
    /// It is the first step. Fields that share their steps get the same rows.
    /// `squeeze` says whether a bag of 1 x N x D has N rows, or one. A field in which every
    /// bag has such a shape is refused without it.
    /// With `short="pad"`, a bag that has too few rows keeps each once. The batch is
    /// padded with zeros, and `<field>_mask` is true for the real rows.
    SampleRows(count: usize; squeeze: Option<bool> = "None", short: WhenShort = "\"repeat\"")
        => given(SampleRows::new(count).short(short), squeeze, SampleRows::squeeze);
}
