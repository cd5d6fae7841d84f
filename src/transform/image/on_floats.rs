//! The steps on floats, where a function has made the floats.

use crate::codec::Array;
use crate::kernel::canvas::Canvas;
use crate::kernel::floats::cast;
use crate::kernel::write::Layout;
use crate::kernel::{DType, Isa, Size};
use crate::transform::draws::Draws;
use crate::transform::{Kind, Step};
use crate::wording::ON_FLOATS;
use crate::{Error, Result};

/// `image` ends in channels × height × width. Nothing scales it, as in torchvision.
pub(in crate::transform) fn apply_to_floats(
    steps: &[Step],
    mut image: Array,
    draws: &mut Draws,
) -> Result<Array> {
    let sides = &image.shape()[image.shape().len() - 3..];
    let (channels, height, width) = (sides[0], sides[1], sides[2]);
    let size = Size { width, height };
    for step in steps {
        match &step.0 {
            Kind::ToTensor => {}
            Kind::Normalize(step) => {
                step.check_channels(channels)?;
                image = converted(image, DType::F32);
                let scalings = Vec::from_iter(step.channels().take(channels));
                let values: &mut [f32] = bytemuck::cast_slice_mut(image.bytes_mut());
                for (plane, &(mean, std)) in values
                    .chunks_mut(size.area().max(1))
                    .zip(scalings.iter().cycle())
                {
                    plane
                        .iter_mut()
                        .for_each(|value| *value = (*value - mean) / std);
                }
                image = converted(image, step.parameters().2);
            }
            Kind::Erase(step) => {
                step.check_channels(channels)?;
                if image.dtype() == DType::F64 {
                    image = converted(image, DType::F32);
                }
                let (dtype, layout) = (image.dtype(), Layout::ChannelsFirst);
                let (erasures, len) = (
                    step.draw(size, draws),
                    channels * size.area() * dtype.size(),
                );
                for bytes in image.bytes_mut().chunks_mut(len.max(1)) {
                    let canvas = &mut Canvas {
                        bytes,
                        dtype,
                        layout,
                        channels,
                        size,
                    };
                    erasures.iter().for_each(|erasure| erasure.paint(canvas));
                }
            }
            _ => {
                return Err(Error::Usage(format!(
                    "a function gave floats, and a step after it works on 8-bit pixels; move that \
                     step before the function, or {ON_FLOATS}"
                )));
            }
        }
    }
    Ok(image)
}

fn converted(array: Array, dtype: DType) -> Array {
    if array.dtype() == dtype {
        return array;
    }
    let mut output = Array::zeros(dtype, array.shape().into());
    cast(
        Isa::best(),
        array.dtype(),
        array.bytes(),
        dtype,
        output.bytes_mut(),
    );
    output
}
