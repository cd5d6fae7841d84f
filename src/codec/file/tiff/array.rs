//! A TIFF of measurements: signed, floating-point, wider than 16 bits, or of many bands.

use ::tiff::ColorType;
use ::tiff::tags::Tag;

use super::page::{self, MAX_RATIO, Page, first};
use crate::codec::array::MAX_BYTES;
use crate::codec::file::stream::Stream;
use crate::codec::image::Picture;
use crate::codec::{Array, Cause};
use crate::kernel::DType;

const WHITE_IS_ZERO: u16 = 0;
/// The bits of `NewSubfileType` that mark an overview and a transparency mask.
const DERIVED: u16 = 0b101;

/// Height × width, then the bands if there are several. Several pages are stacked in front.
///
/// `None` for what is no TIFF, or is one that an image can hold.
pub(crate) fn read_as_array(bytes: &[u8]) -> Option<Result<Array, Cause>> {
    (bytes.starts_with(b"II") || bytes.starts_with(b"MM")).then_some(())?;
    let stream = Stream::new(bytes, "TIFF");
    let mut page = page::open(&stream).ok()?;
    let dtype = dtype(&mut page)?;
    let has_bands = matches!(
        page.colortype(),
        Ok(ColorType::Multiband {
            num_samples: 3..,
            ..
        })
    );
    (has_bands || !matches!(dtype, DType::U8 | DType::U16)).then(|| read(&stream, &mut page, dtype))
}

fn dtype(page: &mut Page) -> Option<DType> {
    Some(
        match (
            first(page, Tag::SampleFormat).unwrap_or(1),
            first(page, Tag::BitsPerSample)?,
        ) {
            (1, 8) => DType::U8,
            (1, 16) => DType::U16,
            (1, 32) => DType::U32,
            (1, 64) => DType::U64,
            (2, 8) => DType::I8,
            (2, 16) => DType::I16,
            (2, 32) => DType::I32,
            (2, 64) => DType::I64,
            (3, 16) => DType::F16,
            (3, 32) => DType::F32,
            (3, 64) => DType::F64,
            _ => return None,
        },
    )
}

fn read(stream: &Stream, page: &mut Page, common: DType) -> Result<Array, Cause> {
    let (mut values, mut pages, mut sides, bits) = (Vec::new(), 0, None, 8 * common.size());
    loop {
        if sides.is_none() || first(page, Tag::NewSubfileType).unwrap_or(0) & DERIVED == 0 {
            let bands = usize::from(first(page, Tag::SamplesPerPixel).unwrap_or(1).max(1));
            let size = page::size(stream, page, bands, bits)?;
            let own = [size.height, size.width, bands];
            if *sides.get_or_insert(own) != own || dtype(page) != Some(common) {
                return Err(
                    "it is a TIFF whose pages differ in size or type; save each as a file".into(),
                );
            }
            // The decoder would invert such values.
            if first(page, Tag::PhotometricInterpretation) == Some(WHITE_IS_ZERO) {
                return Err(
                    "it is a TIFF of numbers in which zero is white; save it with zero as black"
                        .into(),
                );
            }
            let total = values.len() + size.area() * bands * common.size();
            if total > MAX_BYTES.min((stream.bytes.len() * MAX_RATIO).max(1 << 26)) {
                return Err(stream.cause(format!("it claims {total} bytes, more than it can hold")));
            }
            values.extend(page::samples(
                stream,
                page,
                Picture::new(size, bands, common.size()),
                bits,
            )?);
            pages += 1;
        }
        if !page.more_images() {
            break;
        }
        page.next_image().map_err(|error| stream.cause(error))?;
    }
    let [height, width, bands] = sides.unwrap_or_default();
    let several = |count: usize| Some(count).filter(|&count| count > 1);
    let shape = [several(pages), Some(height), Some(width), several(bands)];
    Array::from_bytes(
        common,
        &Vec::from_iter(shape.into_iter().flatten()),
        &values,
    )
    .map_err(|error| error.to_string())
}
