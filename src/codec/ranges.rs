//! Which of an image's stored bytes a region needs.

use std::ops::Range;

use smallvec::SmallVec;

use super::image::Picture;
use super::{jpeg, slide, tiles};
use crate::Result;
use crate::format::{Codec, Value};
use crate::kernel::Region;

/// A disk gives this much as quickly as a part of it.
const SMALL: usize = 64 << 10;

/// How the bytes of a region are found.
pub(crate) enum Ranges {
    Known(SmallVec<[Range<usize>; 4]>),
    /// These bytes must be read first, by [`from_index`].
    InIndex(Range<usize>),
}

/// What can be said without reading any of the value.
pub(crate) fn of_region(value: &Value, region: Region) -> Ranges {
    if value.form.codec == Codec::Patch {
        return Ranges::InIndex(slide::index_range(value, region));
    }
    let whole = || Ranges::Known(std::iter::once(0..value.len()).collect());
    let picture = Picture::from_form(&value.form);
    let Some(picture) = picture.filter(|it| value.len() > SMALL && region != it.size.whole())
    else {
        return whole();
    };
    let size = picture.size;
    match value.form.codec {
        Codec::SeekableJpeg => Ranges::InIndex(jpeg::index_range(value)),
        Codec::Tiles | Codec::PackedTiles => Ranges::InIndex(tiles::index_range(size)),
        Codec::Raw => {
            let starts = (0..picture.planes()).map(|at| at * size.area() + region.top * size.width);
            let len = region.size.height * size.width;
            Ranges::Known(starts.map(|start| start..start + len).collect())
        }
        _ => whole(),
    }
}

/// Reads the index that [`of_region`] has named.
pub(crate) fn from_index(value: &Value, region: Region) -> Result<Vec<Range<usize>>> {
    let picture = Picture::of(value)?;
    match value.form.codec {
        Codec::SeekableJpeg => Ok(vec![jpeg::scan_range(value, picture, region)?]),
        Codec::Patch => slide::ranges(value, region),
        _ => tiles::ranges(value, picture.size, region),
    }
}

/// Asks the kernel for all that a value is made of. A patch is left until its region is known.
pub(crate) fn will_need_all(value: &Value) {
    if value.window().is_none() {
        value
            .parts()
            .iter()
            .for_each(|part| part.will_need(0..part.len()));
    }
}
