//! The causes that every array format shares.

use std::fs::File;

use crate::codec::Cause;
use crate::codec::array::MAX_BYTES;
use crate::source::span::unreadable;

pub(super) fn len(file: &File) -> Result<u64, Cause> {
    match file.metadata().map_err(unreadable)?.len() {
        0 => Err("it is empty".into()),
        len => Ok(len),
    }
}

pub(super) fn in_member(name: &str, cause: Cause) -> Cause {
    format!("its member {name:?} is refused: {cause}")
}

/// Checks that `found` bytes are enough for a part of the file, such as its header.
pub(super) fn require_bytes(part: &str, expected: u64, found: u64) -> Result<(), Cause> {
    if found < expected {
        return Err(format!(
            "it is cut short: expected {expected} bytes of {part}, found {found}"
        ));
    }
    Ok(())
}

/// A file's members are all in memory at once, so their sum has the limit of one array.
pub(super) fn check_total(bytes: u64) -> Result<(), Cause> {
    if bytes > MAX_BYTES as u64 {
        return Err("it exceeds the limit of 16 GiB of arrays in one file".into());
    }
    Ok(())
}
