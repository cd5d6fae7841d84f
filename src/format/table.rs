//! Tables: named, flat lists of integers, in one rkyv archive.

use std::ops::Range;

use rkyv::{Archive, Serialize};

/// The archive's root. rkyv writes the cells first, so that all but the cells forms one short tail.
#[derive(Archive, Serialize, Default)]
pub(super) struct Tables {
    pub tables: Vec<StoredTable>,
    pub names: Vec<u8>,
}

/// Entry `i` is `base + step * i + cell(i)`, modulo 2^64. A cell has `width` bytes, possibly none.
#[derive(Archive, Serialize)]
pub(super) struct StoredTable {
    pub base: u64,
    pub step: u64,
    pub len: u64,
    pub cells: Vec<u8>,
    pub name_end: u32,
    pub width: u8,
    /// Zero if a reader that does not know the table may ignore it.
    pub required: u8,
}

/// Where an opened table lies in its file.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct TableLocation {
    pub base: u64,
    pub step: u64,
    pub len: u64,
    pub start: usize,
    pub width: usize,
}

/// A list of lists: the items end to end, and where each list starts and the last one ends.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Lists {
    pub bounds: TableLocation,
    pub items: TableLocation,
}

impl Lists {
    pub fn len(&self) -> u64 {
        self.bounds.len.saturating_sub(1)
    }
}

/// [`Lists`] that are still growing.
#[derive(Clone, Debug)]
pub(super) struct ListsBuilder<T> {
    pub bounds: Vec<u64>,
    pub items: Vec<T>,
}

impl<T> Default for ListsBuilder<T> {
    fn default() -> Self {
        Self {
            bounds: vec![0],
            items: Vec::new(),
        }
    }
}

impl<T> ListsBuilder<T> {
    pub fn len(&self) -> usize {
        self.bounds.len() - 1
    }

    pub fn push(&mut self, list: impl IntoIterator<Item = T>) {
        self.items.extend(list);
        self.bounds.push(self.items.len() as u64);
    }
}

impl<T, List: IntoIterator<Item = T>> FromIterator<List> for ListsBuilder<T> {
    fn from_iter<I: IntoIterator<Item = List>>(lists: I) -> Self {
        let mut builder = Self::default();
        lists.into_iter().for_each(|list| builder.push(list));
        builder
    }
}

impl Tables {
    fn push(&mut self, name: &str, base: u64, step: u64, len: usize, cells: Vec<u8>) {
        self.names.extend(name.as_bytes());
        self.tables.push(StoredTable {
            base,
            step,
            len: len as u64,
            width: cells.len().checked_div(len).unwrap_or(0) as u8,
            cells,
            name_end: self.names.len() as u32,
            required: 1,
        });
    }

    /// Stores `values` in the narrowest cells that hold them.
    pub fn add(&mut self, name: &str, values: &[u64]) {
        let first = values.first().copied().unwrap_or(0);
        let step = values.get(1).map_or(0, |second| second.wrapping_sub(first));
        if values
            .windows(2)
            .all(|pair| pair[1].wrapping_sub(pair[0]) == step)
        {
            return self.push(name, first, step, values.len(), Vec::new());
        }
        // Signed, so that small integers around zero stay narrow.
        let base = values
            .iter()
            .copied()
            .min_by_key(|&value| value as i64)
            .unwrap_or(0);
        let widest = values
            .iter()
            .map(|value| value.wrapping_sub(base))
            .max()
            .unwrap_or(0);
        let width = (widest.ilog2() as usize / 8 + 1).next_power_of_two();
        let mut cells = Vec::with_capacity(width * values.len());
        for value in values {
            cells.extend_from_slice(&value.wrapping_sub(base).to_le_bytes()[..width]);
        }
        self.push(name, base, 0, values.len(), cells);
    }

    pub fn add_bytes(&mut self, name: &str, bytes: Vec<u8>) {
        self.push(name, 0, 0, bytes.len(), bytes);
    }

    /// Bytes that a reader which does not know them may pass over.
    pub fn add_optional_bytes(&mut self, name: &str, bytes: Vec<u8>) {
        self.add_bytes(name, bytes);
        self.tables.last_mut().expect("it was just added").required = 0;
    }

    pub fn add_lists(&mut self, name: &str, lists: &ListsBuilder<u64>) {
        self.add(&format!("{name}.bounds"), &lists.bounds);
        self.add(&format!("{name}.items"), &lists.items);
    }

    pub fn add_strings(&mut self, name: &str, strings: ListsBuilder<u8>) {
        self.add(&format!("{name}.bounds"), &strings.bounds);
        self.add_bytes(&format!("{name}.items"), strings.items);
    }
}

/// The first position in `range` at which `reached` holds. It holds from there to the end.
#[inline(always)]
pub(super) fn bisect(
    mut range: Range<u64>,
    mut reached: impl FnMut(u64) -> crate::Result<bool>,
) -> crate::Result<u64> {
    // Without a branch on the outcome, which random draws would make unpredictable.
    let mut len = range.end - range.start;
    while len > 1 {
        let half = len / 2;
        range.start += half * u64::from(!reached(range.start + half - 1)?);
        len -= half;
    }
    Ok(range.start)
}
