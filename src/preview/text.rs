//! Any text as one line of a fixed-width Latin font.

use noto_sans_mono_bitmap::{
    FontWeight, RasterHeight, RasterizedChar, get_raster, get_raster_width,
};
use unicode_normalization::UnicodeNormalization;

use crate::kernel::Size;

pub(super) const GLYPH: Size = Size {
    width: get_raster_width(FontWeight::Regular, RasterHeight::Size16),
    height: RasterHeight::Size16.val(),
};

fn glyph(letter: char) -> Option<RasterizedChar> {
    get_raster(letter, FontWeight::Regular, RasterHeight::Size16).filter(|_| !letter.is_control())
}

/// The glyphs of `line`, in at most `width` pixels.
pub(super) fn glyphs(line: &str, width: usize) -> impl Iterator<Item = RasterizedChar> {
    spell(line, width / GLYPH.width)
        .into_iter()
        .filter_map(glyph)
}

/// Letters that the font lacks become their code, so that different names still look different.
/// A long line loses its middle, because names tend to differ at either end.
fn spell(line: &str, room: usize) -> Vec<char> {
    const GAP: [char; 3] = ['.'; 3];
    let mut letters = Vec::new();
    for letter in line.nfc() {
        match glyph(letter) {
            Some(_) => letters.push(letter),
            None => letters.extend(format!("<{:X}>", u32::from(letter)).chars()),
        }
    }
    if letters.len() > room {
        let kept = room.saturating_sub(GAP.len());
        letters.splice(kept.div_ceil(2)..letters.len() - kept / 2, GAP);
        letters.truncate(room);
    }
    letters
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_line_is_spelt_in_the_font_and_fits_its_room() {
        let spelt = |line, room| String::from_iter(spell(line, room));
        assert_eq!(spelt("cafe\u{301} \u{732b}\n", 20), "caf\u{e9} <732B><A>");
        assert_eq!(spelt("0123456789", 10), "0123456789");
        assert_eq!(spelt("0123456789", 8), "012...89");
        assert_eq!(spelt("0123456789", 2), "..");
    }
}
