//! Steps that rotate, shear and turn.

use shardlens::transform::*;

use super::forms::*;
use super::{given, steps};

steps! {
    /// Rotates counter-clockwise by an angle within `degrees`.
    ///
    /// With `expand` the output holds the whole image, so its size depends on the angle.
    RandomRotation(
        degrees: Angles,
        interpolation: OneFilter = "'nearest'",
        expand: bool = "False",
        center: MaybeSpan = "None",
        fill: Fill = "0",
    ) => given(RandomRotation::new(degrees[0], degrees[1]), center, |it, [x, y]| it.center(x, y))
        .expand(expand)
        .filter(interpolation)
        .fill(fill);

    /// Shears, scales, rotates and shifts at random, keeping the size.
    RandomAffine(
        degrees: Angles,
        translate: MaybeSpan = "None",
        scale: MaybeSpan = "None",
        shear: Shears = "None",
        interpolation: OneFilter = "'nearest'",
        fill: Fill = "0",
        center: MaybeSpan = "None",
    ) => {
        let affine = RandomAffine::new(degrees[0], degrees[1]);
        let affine = given(affine, translate, |it, [across, down]| it.translate(across, down));
        let affine = given(affine, scale, |it, [low, high]| it.scale(low, high));
        given(affine, center, |it, [x, y]| it.center(x, y))
            .shear_x(shear[0], shear[1])
            .shear_y(shear[2], shear[3])
            .filter(interpolation)
            .fill(fill)
    };

    /// Turns counter-clockwise by one of `turns` quarters, as `np.rot90` does.
    RandomQuarterTurn(turns: Counts = "(0, 1, 2, 3)") => RandomQuarterTurn::new(&turns);

    /// With probability `p`, moves each corner up to `distortion_scale` of the way inwards.
    RandomPerspective(
        distortion_scale: f64 = "0.5",
        p: f64 = "0.5",
        interpolation: OneFilter = "'bilinear'",
        fill: Fill = "0",
    ) => RandomPerspective::new(distortion_scale, p).filter(interpolation).fill(fill);
}
