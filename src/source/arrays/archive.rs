//! The zip archives that `.npz` and `.pt` files are.

use std::fs::File;
use std::io;
use std::io::{BufReader, Read};

use zip::result::ZipError;
use zip::{CompressionMethod, ZipArchive};

use super::file::check_total;
use crate::codec::Cause;
use crate::source::archive::MAX_DEFLATE_RATIO;
use crate::source::span::unreadable;

/// An archive whose members' sizes are known to be plausible.
pub(super) struct Archive {
    zip: ZipArchive<BufReader<File>>,
    /// Every member but the folders.
    names: Vec<String>,
}

impl Archive {
    pub fn open(file: File, len: u64) -> Result<Self, Cause> {
        let mut zip = ZipArchive::new(BufReader::new(file)).map_err(damaged)?;
        let (mut names, mut total) = (Vec::new(), 0_u64);
        for index in 0..zip.len() {
            let member = zip.by_index_raw(index).map_err(damaged)?;
            total = total.saturating_add(member.size());
            if !member.is_dir() {
                names.push(member.name().map_err(damaged)?.into_owned());
            }
        }
        if total > len.saturating_mul(MAX_DEFLATE_RATIO) {
            return Err(format!(
                "it is damaged: its {len} bytes cannot hold the {total} that it claims"
            ));
        }
        check_total(total)?;
        Ok(Self { zip, names })
    }

    pub fn names(&self) -> &[String] {
        &self.names
    }

    /// Gives `parse` a member and its length, then verifies the member's checksum.
    pub fn parse<T>(
        &mut self,
        name: &str,
        parse: impl FnOnce(&mut dyn Read, u64) -> Result<T, Cause>,
    ) -> Result<T, Cause> {
        let mut member = self.zip.by_name(name).map_err(damaged)?;
        let len = member.size();
        let parsed = parse(&mut member, len)?;
        // The checksum is compared only once a read finds the end.
        match io::copy(&mut member.take(len + 1), &mut io::sink()).map_err(unreadable)? {
            rest if rest > len => Err("it is longer than the archive says".into()),
            _ => Ok(parsed),
        }
    }

    /// torch can be told to write no checksums, and then writes zeros.
    pub fn bytes(&mut self, name: &str) -> Result<Vec<u8>, Cause> {
        let read = |reader: &mut dyn Read, len| {
            let mut bytes = vec![0; len as usize];
            reader.read_exact(&mut bytes).map_err(unreadable)?;
            Ok(bytes)
        };
        if let Some(index) = self.zip.index_for_name(name) {
            let mut member = self.zip.by_index_raw(index).map_err(damaged)?;
            if member.crc32() == 0 && member.compression() == CompressionMethod::Stored {
                let len = member.size();
                return read(&mut member, len);
            }
        }
        self.parse(name, read)
    }
}

fn damaged(cause: ZipError) -> Cause {
    format!("it cannot be read as a zip archive: {cause}")
}
