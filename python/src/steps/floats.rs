//! Steps that give floats, and those that follow them.

use shardlens::DType;
use shardlens::transform::*;

use super::forms::*;
use super::{given, steps};

steps! {
    /// Gives float32 in 0..1. Just before `Normalize` it changes nothing.
    ToTensor() => ToTensor;

    /// Gives (level / 255 - mean) / std: torchvision's `ToTensor`, then its `Normalize`.
    ///
    /// It follows the steps on 8-bit pixels. `dtype` rounds the float32 result to float16
    /// or bfloat16.
    Normalize(mean: Means, std: Floats, _inplace: InPlace = "False"; dtype: DType = "'float32'")
        => Normalize::new(&mean, &std).dtype(dtype);

    /// Fills a random rectangle with `value`, or with normal noise for "random".
    ///
    /// After `Normalize` or `ToTensor` the value is a float, and before them a level.
    /// As in timm, `count` rectangles can share the area, and `flat_noise` draws one value
    /// for each channel.
    RandomErasing(
        p: f64 = "0.5",
        scale: Span = "(0.02, 0.33)",
        ratio: Span = "(0.3, 3.3)",
        value: FloatsOrNoise = "0",
        _inplace: InPlace = "False";
        count: MaybePair = "None",
        flat_noise: Option<bool> = "False",
    ) => {
        let erasing = RandomErasing::new(p).scale(scale[0], scale[1]).ratio(ratio[0], ratio[1]);
        let erasing = given(erasing, count, |it, [least, most]| it.count(least, most));
        let erasing = given(erasing, flat_noise, RandomErasing::flat_noise);
        given(erasing.noise(), value.as_deref(), RandomErasing::value)
    };

    /// Appends the row and column of each pixel's centre, and its height and width.
    ///
    /// They are measured in the image as it was when the enclosing `Branch` began, whose
    /// sides count as 1. The step follows `Normalize` or `ToTensor`.
    AppendCoordinates() => AppendCoordinates::new();

    /// Blends each image with the one before it in the batch, and gives soft labels.
    ///
    /// It is the last step, alone or within a `RandomChoice` or `RandomApply`.
    MixUp(;
        alpha: f64 = "1.0",
        num_classes: Option<usize> = "None",
        label_smoothing: f64 = "0.0",
        column: String = "'label'",
    ) => given(MixUp::new(alpha), num_classes, MixUp::num_classes)
        .label_smoothing(label_smoothing)
        .column(column);

    /// Pastes a rectangle of the batch's previous image into each, and gives soft labels.
    ///
    /// It is the last step, alone or within a `RandomChoice` or `RandomApply`.
    CutMix(;
        alpha: f64 = "1.0",
        num_classes: Option<usize> = "None",
        label_smoothing: f64 = "0.0",
        column: String = "'label'",
    ) => given(CutMix::new(alpha), num_classes, CutMix::num_classes)
        .label_smoothing(label_smoothing)
        .column(column);
}
