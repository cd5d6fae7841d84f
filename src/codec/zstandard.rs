//! zstd with one context a thread, since making a context costs more than a small frame does.

use std::cell::RefCell;

use zstd::bulk::{Compressor, Decompressor};

use super::Cause;

/// Higher levels gain little on predicted pixels or shuffled floats, and decode more slowly.
const LEVEL: i32 = 1;

/// A block of four bytes stands for at most 128 KiB.
pub(super) const MAX_RATIO: usize = 32 << 10;

thread_local! {
    static COMPRESSOR: RefCell<Compressor<'static>> = RefCell::default();
    static DECOMPRESSOR: RefCell<Decompressor<'static>> = RefCell::default();
}

pub(super) fn compress(bytes: &[u8]) -> Result<Vec<u8>, Cause> {
    let frame = COMPRESSOR.with_borrow_mut(|compressor| {
        compressor.set_compression_level(LEVEL)?;
        compressor.compress(bytes)
    });
    frame.map_err(|cause| format!("zstd cannot compress it: {cause}"))
}

/// Decompresses a frame that must fill `output` exactly.
pub(super) fn decompress(frame: &[u8], output: &mut [u8]) -> Result<(), Cause> {
    let expected = output.len();
    match DECOMPRESSOR.with_borrow_mut(|context| context.decompress_to_buffer(frame, output)) {
        Ok(found) if found == expected => Ok(()),
        Ok(found) => Err(format!("a zstd frame holds {found} bytes, not {expected}")),
        Err(cause) => Err(format!("a zstd frame does not decode: {cause}")),
    }
}
