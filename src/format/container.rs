//! Reading the tables of a shard or a catalogue.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;

use rkyv::rancor;
use smallvec::SmallVec;

use super::FileId;
use super::access::Access;
use super::checksum::{CHUNK, Checked, digest};
use super::header::{ARCHIVE_ALIGNMENT, Header, offset_in};
use super::table::{ArchivedTables, Lists, TableLocation};
use super::version::{parse_json, too_new};
use crate::{Error, Result};

const MAX_LIST_LEN: u64 = 1 << 16;

/// A file whose tables are checked chunk by chunk, as they are first read.
pub(super) struct Container {
    pub access: Access,
    tables: Range<usize>,
    checked: Checked,
}

/// The tables of a file that no reader has claimed yet, and whether each is required.
#[derive(Clone)]
pub(super) struct Index<'a> {
    file: &'a Container,
    tables: BTreeMap<&'a [u8], (TableLocation, bool)>,
}

impl Container {
    /// Opens the file, and lets `claim` take the tables that it knows.
    pub fn open<T>(
        access: Access,
        id: &FileId,
        locate: impl FnOnce(&mut Index<'_>) -> Result<T>,
    ) -> Result<(Self, T)> {
        let header = Header::read(&access.path, &access.bytes, id)?;
        let tables = header.tables_start as usize..header.digests_start as usize;
        let checked = Checked::new(tables.len().div_ceil(CHUNK));
        let file = Self {
            access,
            tables,
            checked,
        };

        let mut index = file.index(header.index_start as usize)?;
        let located = locate(&mut index)?;
        if let Some((name, _)) = index.tables.iter().find(|(_, (_, required))| *required) {
            let cause = format!("it needs the table {:?}", bstr::BStr::new(name));
            return Err(too_new(file.path(), cause));
        }
        Ok((file, located))
    }

    fn index(&self, index_start: usize) -> Result<Index<'_>> {
        self.checked(index_start..self.tables.end)?;
        let archive = self.tables.start.next_multiple_of(ARCHIVE_ALIGNMENT)..self.tables.end;
        let root = rkyv::access::<ArchivedTables, rancor::Failure>(&self.access.bytes[archive])
            .map_err(|_| self.malformed())?;
        let mut tables = BTreeMap::new();
        let mut name_start = 0;
        for stored in root.tables.iter() {
            let name_end = stored.name_end.to_native() as usize;
            let name = root
                .names
                .get(name_start..name_end)
                .ok_or_else(|| self.malformed())?;
            name_start = name_end;
            let table = TableLocation {
                base: stored.base.into(),
                step: stored.step.into(),
                len: stored.len.into(),
                start: offset_in(&self.access.bytes, stored.cells.as_ptr()),
                width: stored.width.into(),
            };
            let filled =
                table.len.checked_mul(table.width as u64) == Some(stored.cells.len() as u64);
            if !filled || ![0, 1, 2, 4, 8].contains(&table.width) || table.len > u32::MAX.into() {
                return Err(self.malformed());
            }
            tables.insert(name, (table, stored.required != 0));
        }
        Ok(Index { file: self, tables })
    }

    pub fn path(&self) -> &Path {
        &self.access.path
    }

    pub fn payloads_end(&self) -> usize {
        self.tables.start
    }

    /// Refuses a count of things that each take a byte of the tables or more.
    pub fn plausible(&self, count: u64) -> Result<u64> {
        if count <= self.tables.len() as u64 {
            Ok(count)
        } else {
            Err(self.malformed())
        }
    }

    #[cold]
    pub fn malformed(&self) -> Error {
        Error::damaged(&self.access.path, "its tables contradict each other")
    }

    pub fn check_tables(&self) -> Result<()> {
        self.checked(self.tables.clone()).map(drop)
    }

    /// Bytes within the tables.
    #[inline(always)]
    fn checked(&self, range: Range<usize>) -> Result<&[u8]> {
        let start = self.tables.start;
        for chunk in (range.start - start) / CHUNK..(range.end - start).div_ceil(CHUNK) {
            if !self.checked.contains(chunk) {
                self.check_chunk(chunk)?;
            }
        }
        Ok(&self.access.bytes[range])
    }

    #[cold]
    fn check_chunk(&self, chunk: usize) -> Result<()> {
        let start = self.tables.start + chunk * CHUNK;
        let (expected, _) = self.access.bytes[self.tables.end..].as_chunks();
        if digest(&self.access.bytes[start..self.tables.end.min(start + CHUNK)]) != expected[chunk]
        {
            let cause = format!("its tables do not match their checksum from byte {start}");
            return Err(Error::damaged(&self.access.path, cause));
        }
        self.checked.insert(chunk);
        Ok(())
    }

    #[inline(always)]
    pub fn get(&self, table: &TableLocation, position: u64) -> Result<u64> {
        if position >= table.len {
            return Err(self.malformed());
        }
        let line = table.base.wrapping_add(table.step.wrapping_mul(position));
        if table.width == 0 {
            return Ok(line);
        }
        let start = table.start + position as usize * table.width;
        self.checked(start..start + table.width)?;
        // The digests follow the tables, so a whole word can always be loaded.
        let word: u64 = bytemuck::pod_read_unaligned(&self.access.bytes[start..start + 8]);
        Ok(line.wrapping_add(word & (u64::MAX >> (64 - 8 * table.width))))
    }

    /// A stretch of a table of bytes.
    pub fn bytes(&self, table: &TableLocation, range: Range<u64>) -> Result<&[u8]> {
        match range.is_empty() {
            true => Ok(&[]),
            false if table.width != 1 || range.end > table.len => Err(self.malformed()),
            false => {
                self.checked(table.start + range.start as usize..table.start + range.end as usize)
            }
        }
    }

    /// Where list `position` lies among the items.
    #[inline]
    pub fn span(&self, lists: &Lists, position: u64) -> Result<Range<u64>> {
        let span = self.get(&lists.bounds, position)?..self.get(&lists.bounds, position + 1)?;
        match span.start <= span.end && span.end <= lists.items.len {
            true => Ok(span),
            false => Err(self.malformed()),
        }
    }

    pub fn list(&self, lists: &Lists, position: u64) -> Result<SmallVec<[u64; 8]>> {
        let span = self.span(lists, position)?;
        // Evenly spaced items take no room, so a length alone could ask for any amount of memory.
        if span.end - span.start > MAX_LIST_LEN.max(self.tables.len() as u64) {
            return Err(self.malformed());
        }
        let mut items = SmallVec::new();
        for item in span {
            items.push(self.get(&lists.items, item)?);
        }
        Ok(items)
    }

    /// Item `item` of list `position`.
    #[inline]
    pub fn item(&self, lists: &Lists, position: u64, item: u64) -> Result<u64> {
        self.get(
            &lists.items,
            self.get(&lists.bounds, position)?.saturating_add(item),
        )
    }

    pub fn string(&self, lists: &Lists, position: u64) -> Result<&[u8]> {
        self.bytes(&lists.items, self.span(lists, position)?)
    }
}

impl Index<'_> {
    pub fn table(&mut self, name: &str) -> Result<TableLocation> {
        let absent = || {
            too_new(
                self.file.path(),
                format_args!("it does without the table {name:?}"),
            )
        };
        self.tables
            .remove(name.as_bytes())
            .map(|(table, _)| table)
            .ok_or_else(absent)
    }

    /// A table of bytes that holds JSON.
    pub fn json<T: serde::de::DeserializeOwned>(&mut self, name: &str) -> Result<T> {
        let table = self.table(name)?;
        parse_json(self.file.path(), self.file.bytes(&table, 0..table.len)?)
    }

    pub fn lists(&mut self, name: &str) -> Result<Lists> {
        let bounds = self.table(&format!("{name}.bounds"))?;
        Ok(Lists {
            bounds,
            items: self.table(&format!("{name}.items"))?,
        })
    }
}
