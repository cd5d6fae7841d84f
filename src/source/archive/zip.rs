//! The members of a zip archive.

use std::io::{BufReader, Read};

use bstr::ByteSlice;
use zip::result::ZipError;
use zip::{CompressionMethod, ZipArchive};

use super::items::{Item, Kind, MAX_PATH_BYTES, link};
use super::member::{Container, Member};
use crate::codec::Cause;
use crate::source::span::{Span, unreadable};

/// The last record with the longest comment.
const MAX_END_BYTES: u64 = 22 + 65535;
/// Deflate cannot do better.
pub(in crate::source) const MAX_DEFLATE_RATIO: u64 = 1032;

pub(super) fn list(span: &Span, items: &mut Vec<Item>) -> Result<(), Cause> {
    let damaged =
        |cause: ZipError| format!("it is damaged or cut short ({cause}); download it again");
    let cut = || Err("it is cut short; download it again".into());
    // The crate would search the whole file for an end, and settle for that of an inner zip.
    let tail = span.len().min(MAX_END_BYTES);
    if !(span.part(span.len() - tail, tail)?.to_vec()?).contains_str("PK\x05\x06") {
        return cut();
    }
    let mut archive =
        ZipArchive::new(BufReader::with_capacity(1 << 10, span.clone())).map_err(damaged)?;
    if archive.offset() != 0 {
        return cut();
    }
    let mut outcome = Ok(());
    for index in 0..archive.len() {
        match item(&mut archive, index, span) {
            Ok(item) => items.push(item),
            Err(cause) => outcome = Err(damaged(cause)),
        }
    }
    outcome
}

fn item(
    archive: &mut ZipArchive<BufReader<Span>>,
    index: usize,
    span: &Span,
) -> Result<Item, ZipError> {
    let file = archive.by_index_raw(index)?;
    let refused = |what: &str| {
        Kind::Refused(format!(
            "it is {what}; extract the archive, and pack the folder"
        ))
    };
    let is_deflated = file.compression() == CompressionMethod::DEFLATE;
    let ratio = if is_deflated { MAX_DEFLATE_RATIO } else { 1 };
    // Some programs on Windows write its own separator.
    let path = file.name_raw().replace("\\", "/");
    let start = file.data_start().unwrap_or(u64::MAX);
    let kind = match span.part(start, file.compressed_size()) {
        _ if path.ends_with(b"/") => Kind::Folder,
        _ if file.encrypted() => refused("encrypted"),
        _ if !is_deflated && file.compression() != CompressionMethod::STORE => {
            refused("compressed by another method than deflate")
        }
        Err(cause) => Kind::Refused(cause),
        Ok(stored) if file.size() > stored.len().saturating_mul(ratio) => Kind::Refused(format!(
            "it claims {} bytes, which its {} cannot hold; download the archive again",
            file.size(),
            stored.len()
        )),
        Ok(stored) => {
            let member = Member {
                offset: stored.range.start,
                stored_len: stored.len(),
                len: file.size(),
                is_deflated,
                crc: Some(file.crc32()),
            };
            match file.is_symlink() {
                true => target(member, span).map_or_else(Kind::Refused, |to| link(&path, &to)),
                false => Kind::File(member),
            }
        }
    };
    Ok((path.into(), kind))
}

/// A link's bytes are the path that it leads to.
fn target(member: Member, span: &Span) -> Result<Vec<u8>, Cause> {
    let mut target = Vec::new();
    member
        .reader(&Container::Spool(span.file.clone()))?
        .take(MAX_PATH_BYTES as u64)
        .read_to_end(&mut target)
        .map_err(unreadable)?;
    Ok(target)
}
