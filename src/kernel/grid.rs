//! Grids of feature vectors, and the two ways in which they are stored.

use super::{Shape, Size};

#[derive(Clone, Copy)]
pub(crate) struct GridShape {
    pub channels: usize,
    pub size: Size,
}

impl GridShape {
    /// Reads `(C,)`, `(C, h²)` or `(C, h, w)`; token-first, `(C,)`, `(h², C)` or `(h, w, C)`.
    pub fn parse(shape: &[usize], token_first: bool) -> Result<Self, String> {
        let (channels, positions) = match (shape, token_first) {
            ([channels, positions @ ..], false) | ([positions @ .., channels], true) => {
                (*channels, positions)
            }
            _ => (0, shape),
        };
        let size = match *positions {
            [] => Size::square(1),
            [area] if area.isqrt().pow(2) == area => Size::square(area.isqrt()),
            [height, width] => Size { width, height },
            _ => Size::square(0),
        };
        if channels == 0 || size.area() == 0 {
            let expected = if token_first {
                "(h*h, channels)"
            } else {
                "(channels, h*h)"
            };
            return Err(format!(
                "shape {shape:?} is not a grid of the form {expected}; check token_first"
            ));
        }
        Ok(Self { channels, size })
    }

    pub fn channels_first(self) -> Shape {
        Shape::from_slice(&[self.channels, self.size.height, self.size.width])
    }
}

/// Transposes a matrix of `rows` rows, whose elements have `size` bytes.
pub(crate) fn transpose(size: usize, rows: usize, input: &[u8], output: &mut [u8]) {
    match size {
        1 => transpose_elements::<1>(rows, input, output),
        2 => transpose_elements::<2>(rows, input, output),
        4 => transpose_elements::<4>(rows, input, output),
        _ => transpose_elements::<8>(rows, input, output),
    }
}

fn transpose_elements<const SIZE: usize>(rows: usize, input: &[u8], output: &mut [u8]) {
    /// Few enough rows at a time that their lines stay in cache, whatever the stride.
    const BAND: usize = 8;
    let (input, output) = (
        input.as_chunks::<SIZE>().0,
        output.as_chunks_mut::<SIZE>().0,
    );
    let columns = input.len() / rows;
    for (band, source) in input.chunks(BAND * columns).enumerate() {
        for (column, line) in output.chunks_exact_mut(rows).enumerate() {
            let values = source[column..].iter().step_by(columns);
            line[band * BAND..]
                .iter_mut()
                .zip(values)
                .for_each(|(slot, value)| *slot = *value);
        }
    }
}
