//! What the fuzzer, and a quick seeded test, ask of the decoder.

use std::borrow::Cow;

use super::header::Header;
use super::seekable::{Seekable, file_start};
use super::stored::Checked;
use super::tile;
use crate::format::{Codec, Level};
use crate::kernel::{Isa, Planes, Region, Size};

/// Larger images only slow the search down.
const MAX_AREA: usize = 1 << 16;

/// `None` if the bytes are not taken.
pub(super) fn decode(
    isa: Isa,
    stored: &[u8],
    region: impl FnOnce(Size) -> Region,
    reduction: usize,
) -> Option<Planes> {
    let read = &mut |range| stored.get(range).map(Cow::Borrowed);
    let header = Header::parse(stored.get(file_start(read)?..)?)
        .filter(|header| header.size.area() <= MAX_AREA)?;
    let opened = Seekable::open(read, stored.len())?;
    let header = opened.header(header.size, header.components.len())?;
    let region = region(header.size.reduced(reduction));
    match reduction {
        1 => opened.decode(isa, read, &header, region),
        _ => opened.decode_reduced(isa, read, &header, region, reduction),
    }
}

/// Five bytes choose a region and a scale. The rest is a stored value with any index, or else a
/// file, which must give libjpeg-turbo's pixels if packing indexes it.
pub fn jpeg(input: &[u8]) {
    let Some((&[a, b, c, d, scale], bytes)) = input.split_first_chunk() else {
        return;
    };
    let span = |start: u8, len: u8, side: usize| {
        let start = usize::from(start) % side;
        start..side.min(start + 1 + usize::from(len))
    };
    let region = |size: Size| Region::new(span(a, b, size.width), span(c, d, size.height));
    decode(Isa::best(), bytes, region, 1 << (scale % 4));

    if Header::parse(bytes).is_some_and(|header| header.size.area() <= MAX_AREA)
        && let Ok(checked) = Checked::new(bytes.into())
        && let Some(stored) = &checked.indexed
    {
        let expected = checked
            .pixels()
            .expect("libjpeg-turbo decodes what was indexed");
        assert!(
            decode(Isa::best(), stored, region, 1)
                == Some(expected.crop(region(checked.picture.size)))
        );
    }
    if scale >= 128 {
        as_tile(bytes, scale & 64 != 0, region);
    }
}

/// The same for a slide's tile, whose tables are the segments in front of its frame.
fn as_tile(file: &[u8], rgb: bool, region: impl Fn(Size) -> Region) -> Option<()> {
    let header = Header::parse(file).filter(|header| header.size.area() <= MAX_AREA)?;
    let frame = file.windows(2).position(|marker| marker == [0xff, 0xc0])?;
    let level = Level {
        channels: header.components.len(),
        tables: [&file[..frame], &[0xff, 0xd9]].concat(),
        rgb,
        ..Level::new(header.size, header.size, 1.0)
    };
    let original = [&file[..2], &file[frame..]].concat();
    let (codec, stored) = tile::store(&level, original.clone()).ok()?;
    (codec == Codec::SeekableJpeg).then_some(())?;
    let expected = tile::decode(&level, Codec::Jpeg, &original, header.size.whole());
    let expected = expected.expect("libjpeg-turbo decodes what was indexed");
    let region = region(header.size);
    assert!(tile::decode(&level, codec, &stored, region) == Ok(expected.crop(region)));
    Some(())
}
