//! JPEG 2000, through OpenJPEG, which is Pillow's decoder too.

use jpeg2k::{ColorSpace, DecodeParameters, DumpImage, Image, ImageComponent};

use super::stated_size::checked_size;
use super::{Conversion, Findings, Pixels};
use crate::codec::Cause;
use crate::codec::image::Picture;
use crate::kernel::Size;

/// A blank image takes a few bytes for each level of each tile.
const MAX_PIXELS_PER_BYTE: usize = 1 << 16;

pub(super) fn has_signature(bytes: &[u8]) -> bool {
    bytes.starts_with(b"\0\0\0\x0cjP  \r\n\x87\n") || bytes.starts_with(b"\xff\x4f\xff\x51")
}

pub(super) fn read(bytes: &[u8], found: &mut Findings) -> Result<Pixels, Cause> {
    let failed = |_| "the JPEG 2000 image does not decode: it is cut short or damaged".to_owned();
    let file =
        DumpImage::from_bytes_with(bytes, DecodeParameters::new().strict(true)).map_err(failed)?;
    let (image, possible) = (&file.img, bytes.len() * MAX_PIXELS_PER_BYTE);
    let size = checked_size(image.orig_width(), image.orig_height(), possible)?;
    check(image)?;
    file.decode().map_err(failed)?;
    // A palette has become channels by now.
    check(image)?;

    let components = image.components();
    let is_wide = components.iter().any(|it| it.precision() > 8);
    let picture = Picture::new(size, components.len(), 1 + usize::from(is_wide));
    let mut samples = vec![0; size.area() * picture.channels * picture.depth];
    for (channel, component) in components.iter().enumerate() {
        let slots = samples.chunks_exact_mut(picture.depth).skip(channel);
        for (slot, level) in slots
            .step_by(picture.channels)
            .zip(levels(component, picture))
        {
            slot.copy_from_slice(&level.to_le_bytes()[..picture.depth]);
        }
    }
    let is_subsampled = |it: &ImageComponent| it.data().len() < components[0].data().len();
    match (image.color_space(), picture.channels, is_wide) {
        (ColorSpace::CMYK, 4, _) => {
            found.push(Conversion::Cmyk);
            return Ok(Pixels::of_cmyk(picture, &samples));
        }
        (ColorSpace::SRGB | ColorSpace::Gray, ..) => {}
        (ColorSpace::Unknown | ColorSpace::Unspecified, ..)
            if picture.channels < 3 || !components[1..3].iter().any(is_subsampled) => {}
        (ColorSpace::SYCC | ColorSpace::Unknown | ColorSpace::Unspecified, 3 | 4, false) => {
            samples.chunks_exact_mut(picture.channels).for_each(to_rgb);
        }
        (other, ..) => {
            return Err(format!(
                "it is a JPEG 2000 image in the colours {other:?} at this depth, which are not read; save it as PNG"
            ));
        }
    }
    Ok(Pixels::new(picture, &samples))
}

fn check(image: &Image) -> Result<(), Cause> {
    let is_usual = |it: &ImageComponent| {
        (1..=16).contains(&it.precision()) && it.width() > 0 && it.height() > 0
    };
    match (1..=4).contains(&image.num_components()) && image.components().iter().all(is_usual) {
        true => Ok(()),
        false => Err(
            "it is a JPEG 2000 image of more than 4 channels or 16 bits; save it as an array"
                .into(),
        ),
    }
}

/// A channel at the picture's size, with its bits moved to the top of the picture's depth.
fn levels(component: &ImageComponent, picture: Picture) -> impl Iterator<Item = u16> {
    let Size { width, height } = picture.size;
    let (own_width, own_height) = (component.width() as usize, component.height() as usize);
    let (across, down) = (width.div_ceil(own_width), height.div_ceil(own_height));
    let offset = i32::from(component.is_signed()) << (component.precision() - 1);
    let shift = 8 * picture.depth as u32 - component.precision();
    (0..height).flat_map(move |y| {
        let row = &component.data()[y / down * own_width..][..own_width];
        (0..width).map(move |x| (row[x / across].wrapping_add(offset) << shift) as u16)
    })
}

/// ITU-R BT.601, with each product rounded to 6 bits as in Pillow.
fn to_rgb(pixel: &mut [u8]) {
    let product =
        |level: u8, factor: f64| ((f64::from(level) - 128.0) * factor * 64.0 + 0.5) as i32;
    let (luma, blue, red) = (i32::from(pixel[0]), pixel[1], pixel[2]);
    let differences = [
        product(red, 1.402),
        product(blue, -0.34414) + product(red, -0.71414),
        product(blue, 1.772),
    ];
    for (level, difference) in pixel.iter_mut().zip(differences) {
        *level = (luma + (difference >> 6)).clamp(0, 255) as u8;
    }
}
