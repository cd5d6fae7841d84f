//! The members of a zip archive.

use std::io::BufReader;

use bstr::ByteSlice;
use zip::result::ZipError;
use zip::{CompressionMethod, ZipArchive};

use super::{Item, Kind, Member};
use crate::codec::Cause;
use crate::source::span::Span;

pub(super) fn list(span: &Span, items: &mut Vec<Item>) -> Result<(), Cause> {
    let damaged =
        |cause: ZipError| format!("it is damaged or cut short ({cause}); download it again");
    let mut archive =
        ZipArchive::new(BufReader::with_capacity(1 << 10, span.clone())).map_err(damaged)?;
    for index in 0..archive.len() {
        let file = archive.by_index_raw(index).map_err(damaged)?;
        let refused = |what| {
            Kind::Refused(format!(
                "it is {what}; extract the archive, and pack the folder"
            ))
        };
        let is_deflated = file.compression() == CompressionMethod::DEFLATE;
        // Some programs on Windows write its own separator.
        let path = file.name_raw().replace("\\", "/");
        let kind = match span.part(
            file.data_start().unwrap_or(u64::MAX),
            file.compressed_size(),
        ) {
            _ if path.ends_with(b"/") => Kind::Folder,
            _ if file.encrypted() => refused("encrypted".into()),
            _ if file.is_symlink() => refused("a link".into()),
            _ if !is_deflated && file.compression() != CompressionMethod::STORE => {
                refused(format!("compressed by {}", file.compression()))
            }
            Err(cause) => Kind::Refused(cause),
            Ok(stored) => Kind::File(Member {
                offset: stored.range.start,
                stored_len: stored.len(),
                len: file.size(),
                is_deflated,
                crc: Some(file.crc32()),
            }),
        };
        items.push((path.into(), kind));
    }
    Ok(())
}
