//! The Rust side of the shim in `library.c`.

use std::ffi::{CStr, c_int, c_void};

// Links libjpeg-turbo, whose functions only the shim calls.
use turbojpeg_sys as _;

use crate::codec::Cause;
use crate::kernel::{Isa, Planes, Region, Size, colour};

/// libjpeg's `JMSG_LENGTH_MAX`.
const MESSAGE_LEN: usize = 200;

#[repr(u32)]
enum Task {
    Header,
    Check,
    Region,
}

/// What becomes of a file whose image data is cut short or does not parse.
#[repr(u32)]
enum Damage {
    Refused,
    Tolerated,
}

/// What three components are taken for. A TIFF says so for its tiles, whatever their markers do.
#[derive(Clone, Copy)]
#[repr(u32)]
pub(super) enum Colours {
    Stated,
    Rgb,
    YCbCr,
}

#[repr(C)]
struct Request {
    task: Task,
    damage: Damage,
    colours: Colours,
    region: [u32; 4],
    image_width: u32,
    image_height: u32,
    components: u32,
    max_pixels: u64,
    receive: unsafe extern "C" fn(*mut c_void, u32, *const u8),
    context: *mut c_void,
    message: [u8; MESSAGE_LEN],
}

unsafe extern "C" {
    safe static shardlens_jpeg_has_simd: c_int;
    fn shardlens_jpeg_decode(bytes: *const u8, len: usize, request: *mut Request) -> c_int;
}

/// What is slower than it could be in this build, and how to mend it. `None` for a full build.
pub fn slow_build() -> Option<&'static str> {
    (shardlens_jpeg_has_simd == 0).then_some(
        "shardlens was built without nasm, so libjpeg-turbo has no SIMD. Results are the same, but \
         it is slower to decode progressive and CMYK JPEG files and to pack with a JPEG quality. \
         Install nasm and build afresh: `cargo clean` where you built, then `pip install \
         --force-reinstall --no-cache-dir --no-deps` or `cargo install --force`",
    )
}

struct Receiver {
    image: Planes,
    components: usize,
    isa: Isa,
}

/// # Safety
/// `context` is a [`Receiver`], and `pixels` is one row of its width as the shim delivers it.
unsafe extern "C" fn receive(context: *mut c_void, y: u32, pixels: *const u8) {
    // SAFETY: by this function's contract.
    let Receiver {
        image,
        components,
        isa,
    } = unsafe { &mut *context.cast::<Receiver>() };
    let len = image.size().width * if *components == 1 { 1 } else { 4 };
    // SAFETY: the shim has checked that the file has these components and holds this region.
    let (pixels, y) = (
        unsafe { std::slice::from_raw_parts(pixels, len) },
        y as usize,
    );
    match components {
        1 => image.row_mut(0, y).copy_from_slice(pixels),
        3 => colour::split_rgbx(*isa, pixels, image.rgb_rows_mut(y)),
        _ => colour::split_inverted_cmyk(pixels, image.rgb_rows_mut(y)),
    }
}

impl Request {
    fn checking() -> Self {
        Self {
            task: Task::Check,
            damage: Damage::Refused,
            colours: Colours::Stated,
            region: [0; 4],
            image_width: 0,
            image_height: 0,
            components: 0,
            max_pixels: Size::MAX_AREA as u64,
            receive,
            context: std::ptr::null_mut(),
            message: [0; MESSAGE_LEN],
        }
    }

    fn run(&mut self, bytes: &[u8]) -> Result<(), Cause> {
        // SAFETY: the shim reads `len` bytes, and uses `context` only for `Task::Region`, for
        // which `decode` points it at a live receiver.
        if unsafe { shardlens_jpeg_decode(bytes.as_ptr(), bytes.len(), self) } == 0 {
            return Ok(());
        }
        let message = CStr::from_bytes_until_nul(&self.message).unwrap_or_default();
        Err(format!(
            "the JPEG does not decode: {}",
            message.to_string_lossy()
        ))
    }
}

/// Whether libjpeg takes the header and its tables, as those of one scan of grey or YCbCr.
pub(super) fn is_plain(bytes: &[u8]) -> bool {
    is_plain_as(bytes, Colours::Stated)
}

/// Like [`is_plain`], and takes RGB if that is asked for.
pub(super) fn is_plain_as(bytes: &[u8], colours: Colours) -> bool {
    Request {
        task: Task::Header,
        colours,
        ..Request::checking()
    }
    .run(bytes)
    .is_ok()
}

/// Parses all of a file's image data, and returns its size and its number of components.
pub(super) fn check(bytes: &[u8]) -> Result<(Size, usize), Cause> {
    measure(bytes, Damage::Refused)
}

/// Like [`check`], for a file that may lack some of its image data.
pub(in crate::codec) fn check_damaged(bytes: &[u8]) -> Result<(Size, usize), Cause> {
    measure(bytes, Damage::Tolerated)
}

fn measure(bytes: &[u8], damage: Damage) -> Result<(Size, usize), Cause> {
    let mut request = Request {
        damage,
        ..Request::checking()
    };
    request.run(bytes)?;
    let size = Size {
        width: request.image_width as usize,
        height: request.image_height as usize,
    };
    Ok((size, request.components as usize))
}

/// Decodes one region, to one plane for a grey file and else to three.
pub(super) fn decode(
    bytes: &[u8],
    size: Size,
    components: usize,
    region: Region,
) -> Result<Planes, Cause> {
    decode_as(bytes, Colours::Stated, size, components, region)
}

pub(super) fn decode_as(
    bytes: &[u8],
    colours: Colours,
    size: Size,
    components: usize,
    region: Region,
) -> Result<Planes, Cause> {
    read(bytes, colours, size, components, region, Damage::Refused)
}

/// Decodes the whole of a damaged file. A block that has no data is grey.
pub(in crate::codec) fn salvage(
    bytes: &[u8],
    size: Size,
    components: usize,
) -> Result<Planes, Cause> {
    read(
        bytes,
        Colours::Stated,
        size,
        components,
        size.whole(),
        Damage::Tolerated,
    )
}

fn read(
    bytes: &[u8],
    colours: Colours,
    size: Size,
    components: usize,
    region: Region,
    damage: Damage,
) -> Result<Planes, Cause> {
    assert!(
        size.is_allowed() && region.columns().end <= size.width && region.rows().end <= size.height
    );
    let image = Planes::new(if components == 1 { 1 } else { 3 }, region.size);
    let mut receiver = Receiver {
        image,
        components,
        isa: Isa::best(),
    };
    Request {
        task: Task::Region,
        damage,
        colours,
        region: [
            region.left,
            region.top,
            region.size.width,
            region.size.height,
        ]
        .map(|n| n as u32),
        image_width: size.width as u32,
        image_height: size.height as u32,
        components: components as u32,
        context: (&raw mut receiver).cast(),
        ..Request::checking()
    }
    .run(bytes)?;
    Ok(receiver.image)
}
