//! Masks: images whose values are ids, and so must come out as they are stored.

use crate::Result;
use crate::codec::image::Picture;
use crate::codec::modes;
use crate::error::require;
use crate::format::{Form, Mode};
use crate::transform::PipelineOptions;

/// The mode in which masks of these forms keep their ids.
pub(super) fn mode(forms: &[Form]) -> Result<Mode> {
    let pictures = || forms.iter().filter_map(Picture::from_form);
    let suits = |&mode: &Mode| pictures().all(|picture| modes::check(picture, mode).is_ok());
    let mode = [Mode::Palette, Mode::Grey16].into_iter().find(suits);
    require!(
        mode != Some(Mode::Grey16) || pictures().all(|picture| picture.depth == 2),
        "some masks have 8 bits and some 16, and widening would change their ids; \
         save them all with 16 bits, and pack again"
    );
    Ok(mode.unwrap_or_default())
}

/// What each plane holds where the mask is `outside`.
pub(super) fn fill(mode: Mode, outside: u16) -> Result<[u8; 3]> {
    let [high, low] = outside.to_be_bytes();
    if mode == Mode::Grey16 {
        return Ok([high, low, 0]);
    }
    require!(
        high == 0,
        "only a 16-bit grey mask can be {outside} outside; choose a value up to 255"
    );
    Ok([low; 3])
}

/// The inverse of [`fill`], and 0 for a field that is not a mask.
pub(super) fn outside(options: &PipelineOptions) -> u16 {
    let [first, second, _] = options.mask.unwrap_or_default();
    // Other wide modes have the value in both of their bytes.
    u16::from_be_bytes([if options.mode.is_wide() { first } else { 0 }, second])
}
