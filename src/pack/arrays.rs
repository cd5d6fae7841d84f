//! What the storage options do to an array before it is stored: casting and pooling.

use crate::codec::{Array, Cause};
use crate::format::Pooled;
use crate::kernel::floats::{self, Pooling};
use crate::kernel::grid::{GridShape, transpose};
use crate::kernel::{DType, Isa};

/// `non_finite` counts the values that are so already.
pub(super) fn cast(array: &Array, dtype: DType, non_finite: u64) -> Result<Array, Cause> {
    let mut result = Array::zeros(dtype, array.shape().into());
    floats::cast(
        Isa::best(),
        array.dtype(),
        array.bytes(),
        dtype,
        result.bytes_mut(),
    );
    match floats::count_non_finite(dtype, result.bytes()) - non_finite {
        0 => Ok(result),
        count => Err(format!(
            "{count} value(s) overflow {dtype}; cast to a wider type"
        )),
    }
}

/// What `Grid` and `AdaptiveAvgPool` give, or `None` if the grid is small enough already.
pub(super) fn pool(array: &Array, how: &Pooled) -> Result<Option<Array>, Cause> {
    let (dtype, grid) = (
        array.dtype(),
        GridShape::parse(array.shape(), how.token_first)?,
    );
    if !floats::is_supported(dtype) {
        return Err(format!(
            "pooling takes float16, bfloat16 or float32, not {dtype}; cast it"
        ));
    }
    let pooling = Pooling::to_side(grid.size, how.side);
    if pooling.to == pooling.from {
        return Ok(None);
    }
    let planes = how
        .token_first
        .then(|| transposed(array, grid.size.area(), grid.channels_first().to_vec()));
    let mut pooled = Array::zeros(
        dtype,
        GridShape {
            size: pooling.to,
            ..grid
        }
        .channels_first()
        .to_vec(),
    );
    floats::pool(
        Isa::best(),
        dtype,
        pooling,
        planes.as_ref().unwrap_or(array).bytes(),
        pooled.bytes_mut(),
    );
    Ok(Some(pooled))
}

/// Gives a pooled grid the axes of the array that it was made from.
pub(super) fn in_layout_of(original: &Array, pooled: Array, token_first: bool) -> Array {
    let (channels, sides) = pooled.shape().split_at(1);
    let area = [sides.iter().product()];
    let positions = if original.shape().len() == 2 {
        &area[..]
    } else {
        sides
    };
    match token_first {
        true => transposed(&pooled, channels[0], [positions, channels].concat()),
        false => transposed(&pooled, 1, [channels, positions].concat()),
    }
}

fn transposed(array: &Array, rows: usize, shape: Vec<usize>) -> Array {
    let mut result = Array::zeros(array.dtype(), shape);
    transpose(
        array.dtype().size(),
        rows,
        array.bytes(),
        result.bytes_mut(),
    );
    result
}
