//! One plane of a tile as bit-packed prediction errors. `format-spec.md` gives the bytes.
//!
//! A group is 8 columns of 2 rows, whose errors share one width. A cell is two groups side by side,
//! so that it fills a vector of 32 bytes or two of 16, and its widths one byte.

#[cfg(target_arch = "x86_64")]
mod avx2;
mod encode;
#[cfg(target_arch = "aarch64")]
mod neon;
mod portable;
#[cfg(test)]
mod tests;

pub(crate) use encode::pack;

use super::{Isa, Size, dispatch};

/// The longest side of a plane.
pub(crate) const SIDE: usize = 128;

/// The bytes that must follow the last plane, so that every group can be read by one load.
pub(crate) const PADDING: usize = 16;

/// A plane's rows, whatever its width.
pub(crate) type Rows = [[u8; SIDE]; SIDE];

const CELL: Size = Size {
    width: 16,
    height: 2,
};

/// A plane whose widths have been checked against its bytes.
pub(crate) struct Packed<'a> {
    /// Whether the prediction is left + above - above-left, and not the pixel above alone.
    is_gradient: bool,
    /// The cells in a row, at most `SIDE / 16`.
    across: usize,
    /// No half of a byte exceeds 8.
    widths: &'a [u8],
    /// Twice the widths' sum, and [`PADDING`].
    bits: &'a [u8],
}

impl<'a> Packed<'a> {
    /// Takes a plane of at most [`SIDE`] a side from the start of `bytes`, if they hold one.
    #[inline(always)]
    pub fn take(bytes: &mut &'a [u8], size: Size) -> Option<Self> {
        let cells = size.whole().cells(CELL).size;
        let predictor = *bytes.split_off_first().filter(|&&it| it <= 1)?;
        let widths = bytes.split_off(..cells.area())?;
        let (sum, widest) = widths.iter().fold((0u16, 0), |(sum, widest), byte| {
            let (low, high) = (byte & 15, byte >> 4);
            (sum + u16::from(low + high), low.max(high).max(widest))
        });
        let len = 2 * usize::from(sum);
        let bits = bytes.get(..len + PADDING).filter(|_| widest <= 8)?;
        *bytes = &bytes[len..];
        Some(Self {
            is_gradient: predictor == 1,
            across: cells.width,
            widths,
            bits,
        })
    }

    /// Restores at least the first `height` rows.
    pub fn unpack(&self, isa: Isa, height: usize, rows: &mut Rows) {
        let pairs = &mut rows.as_chunks_mut().0[..height.div_ceil(2)];
        dispatch!(isa, unpack(self, pairs))
    }
}

/// For each width, what brings each of a group's 16 errors to the top of a 16-bit word: the two
/// bytes that hold it, and a shift to the left.
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
const fn alignment(width: usize, error: usize) -> ([u8; 2], usize) {
    let (byte, bit) = (error * width / 8, error * width % 8);
    ([byte as u8, (byte as u8 + 1) % 16], 16 - width - bit)
}
