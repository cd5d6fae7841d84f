//! Pixels to the JPEG that Pillow's `save` makes of them.

use turbojpeg::{Image, PixelFormat, Subsamp};

use crate::codec::Cause;
use crate::kernel::write::{Layout, Levels, write};
use crate::kernel::{Isa, Mirror, Planes, Size};

/// libjpeg's `JPEG_MAX_DIMENSION`.
pub(in crate::codec) const MAX_SIDE: usize = 65_500;

/// Encodes one plane as grey, or three as colour with 4:2:0 subsampling.
pub(in crate::codec) fn encode(image: &Planes, quality: u8) -> Result<Vec<u8>, Cause> {
    let (format, subsampling) = match image.channels() {
        1 => (PixelFormat::GRAY, Subsamp::Gray),
        _ => (PixelFormat::RGB, Subsamp::Sub2x2),
    };
    let Size { width, height } = image.size();
    let pitch = width * image.channels();
    let mut pixels = vec![0; pitch * height];
    write(
        Isa::best(),
        image,
        Mirror::default(),
        Layout::ChannelsLast,
        &Levels::Unchanged,
        &mut pixels,
    );
    let image = Image {
        pixels: &pixels[..],
        width,
        pitch,
        height,
        format,
    };
    turbojpeg::compress(image, quality.into(), subsampling)
        .map(|bytes| bytes.to_vec())
        .map_err(|cause| format!("it cannot be encoded as JPEG: {cause}"))
}
