//! A stored value as a file that other tools read.

use std::borrow::Cow;
use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;

use png::{BitDepth, ColorType};

use crate::codec::image::{self, Picture};
use crate::codec::{Array, array, slide};
use crate::format::{FieldKind, Value};
use crate::kernel::{DType, Planes};
use crate::{Error, Result};

/// The extension, without its dot, of the file that [`write`] makes.
pub(super) fn extension(value: &Value, kind: FieldKind) -> &'static str {
    match kind {
        FieldKind::Image if value.form.codec.is_jpeg() => "jpg",
        FieldKind::Image => "png",
        FieldKind::Array(_) => "npy",
        FieldKind::Text => "txt",
        FieldKind::Bytes => "bin",
        FieldKind::Slide => "tif",
    }
}

/// Returns the size of the file, which `path` names in messages.
pub(super) fn write(value: &Value, kind: FieldKind, file: File, path: &Path) -> Result<u64> {
    let mut file = BufWriter::new(file);
    let contents = match kind {
        FieldKind::Image => {
            image::original_file(value).unwrap_or_else(|| Ok(png(value)?.into()))?
        }
        FieldKind::Array(dtype) => npy(&array::decode(value, dtype)?).into(),
        FieldKind::Text | FieldKind::Bytes => value.read()?,
        // It is too large for memory.
        FieldKind::Slide => slide::export(value, &mut file, path).map(|()| Cow::default())?,
    };
    let written = file.write_all(&contents).and_then(|()| file.flush());
    Ok(written
        .and_then(|()| file.get_ref().metadata())
        .map_err(Error::io("write", path))?
        .len())
}

fn png(value: &Value) -> Result<Vec<u8>> {
    let picture = Picture::of(value)?;
    let planes = image::decode_planes(value, picture.size.whole(), picture.planes())?;
    let (mut file, size) = (Vec::new(), picture.size);
    let mut encoder = png::Encoder::new(&mut file, size.width as u32, size.height as u32);
    encoder.set_compression(png::Compression::Fast);
    let samples = if picture.indexed {
        let indices = &planes.plane(picture.planes() - 1)[..size.area()];
        let (colours, alphas) = palette(picture, &planes, indices);
        encoder.set_color(ColorType::Indexed);
        encoder.set_palette(colours);
        if !alphas.is_empty() {
            encoder.set_trns(alphas);
        }
        indices.to_vec()
    } else {
        use ColorType::{Grayscale, GrayscaleAlpha, Rgb, Rgba};
        encoder.set_color([Grayscale, GrayscaleAlpha, Rgb, Rgba][picture.channels - 1]);
        encoder.set_depth([BitDepth::Eight, BitDepth::Sixteen][picture.depth - 1]);
        interleaved(picture, &planes)
    };
    let written = encoder.write_header().and_then(|mut writer| {
        writer.write_image_data(&samples)?;
        writer.finish()
    });
    written.map_err(|cause| Error::Data(format!("it cannot be written as PNG: {cause}")))?;
    Ok(file)
}

/// Pixel by pixel, with each sample's high byte first.
fn interleaved(picture: Picture, planes: &Planes) -> Vec<u8> {
    let step = picture.channels * picture.depth;
    let mut samples = vec![0; step * picture.size.area()];
    for number in 0..step {
        let offset = number % picture.channels * picture.depth + number / picture.channels;
        for (pixel, byte) in samples.chunks_exact_mut(step).zip(planes.plane(number)) {
            pixel[offset] = *byte;
        }
    }
    samples
}

/// The colour of each index, and its alpha if the image has any. Unused indices are opaque black.
fn palette(picture: Picture, planes: &Planes, indices: &[u8]) -> (Vec<u8>, Vec<u8>) {
    let len = usize::from(indices.iter().copied().max().unwrap_or(0)) + 1;
    let by_index = |channel, unused| {
        let mut levels = vec![unused; len];
        for (&index, &level) in indices.iter().zip(planes.plane(channel)) {
            levels[usize::from(index)] = level;
        }
        levels
    };
    let channels = if picture.channels < 3 {
        [0; 3]
    } else {
        [0, 1, 2]
    };
    let levels = channels.map(|channel| by_index(channel, 0));
    let colours = (0..len).flat_map(|index| levels.iter().map(move |levels| levels[index]));
    let has_alpha = picture.channels.is_multiple_of(2);
    let alphas = has_alpha.then(|| by_index(picture.channels - 1, u8::MAX));
    (colours.collect(), alphas.unwrap_or_default())
}

/// NumPy has no bfloat16, so that is widened to float32, which changes no value.
fn npy(array: &Array) -> Vec<u8> {
    let (dtype, bytes) = match array.dtype() {
        DType::BF16 => {
            let halves = array.bytes().chunks_exact(2);
            let widened = halves.flat_map(|half| [0, 0, half[0], half[1]]);
            (DType::F32, Cow::Owned(widened.collect()))
        }
        dtype => (dtype, Cow::Borrowed(array.bytes())),
    };
    // NumPy's codes are the initials of bool, int, uint and float.
    let (code, size) = (&dtype.name()[..1], dtype.size());
    let order = if size == 1 { '|' } else { '<' };
    let shape = Vec::from_iter(array.shape().iter().map(usize::to_string)).join(", ");
    let comma = if array.shape().len() == 1 { "," } else { "" };
    let header = format!(
        "{{'descr': '{order}{code}{size}', 'fortran_order': False, 'shape': ({shape}{comma}), }}"
    );
    // Version 2 differs only in having four bytes for the header's length.
    let (version, width) = if header.len() < 65_000 {
        (1, 2)
    } else {
        (2, 4)
    };
    let len = (8 + width + header.len() + 1).next_multiple_of(64) - 8 - width;
    let padding = " ".repeat(len - header.len() - 1);
    [
        &b"\x93NUMPY"[..],
        &[version, 0],
        &len.to_le_bytes()[..width],
        header.as_bytes(),
        padding.as_bytes(),
        b"\n",
        &bytes,
    ]
    .concat()
}
