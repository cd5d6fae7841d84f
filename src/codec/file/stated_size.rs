//! The size that a header claims, held against the limit and the file before memory is taken.

use crate::codec::Cause;
use crate::kernel::Size;
use crate::wording::LAYOUT;

/// Up to this many pixels, it is cheap to find out by decoding.
const TRUSTED_AREA: usize = 1 << 24;

/// The size, if it is allowed and no more than `possible` pixels, which is all that a file of this
/// length and format could hold.
pub(super) fn checked_size(width: u32, height: u32, possible: usize) -> Result<Size, Cause> {
    let size = Size {
        width: width as usize,
        height: height as usize,
    };
    if !size.is_allowed() {
        return Err(format!(
            "it is {size}, and an image must have between 1 and 2^28 pixels ({LAYOUT:+} slides \
             packs a tiled TIFF as a whole slide)"
        ));
    }
    if size.area() > possible.max(TRUSTED_AREA) {
        return Err(format!(
            "it is cut short: its header says {size}, which is far more than its bytes can hold"
        ));
    }
    Ok(size)
}
