//! Rows for threads that ask nearly in order, from a reader that only goes forward.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use ::parquet::record::Field;

use crate::codec::Cause;
use crate::source::parquet::Rows;
use crate::source::sample::Content;

/// Rows that were read ahead of their turn are dropped beyond this size, and read again if wanted.
const MAX_WAITING_BYTES: usize = 256 << 20;

/// Each column's contents: one, or those of a list. A null has none.
type Row = Vec<Vec<Option<Content>>>;

/// A cursor for each row group that is being read.
#[derive(Default)]
pub(super) struct Cursors(Mutex<HashMap<usize, Arc<Mutex<Cursor>>>>);

#[derive(Default)]
struct Cursor {
    /// After a failure, no later row of the group can be trusted.
    rows: Option<Result<Rows, Cause>>,
    next: usize,
    waiting: BTreeMap<usize, Row>,
    waiting_bytes: usize,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Cursors {
    pub fn read(
        &self,
        group: usize,
        row: usize,
        open: impl Fn() -> Result<Rows, Cause>,
    ) -> Result<Row, Cause> {
        lock(&self.of(group)).read(row, open)
    }

    /// Older groups are let go even if some of their rows were never asked for, as in a repair.
    fn of(&self, group: usize) -> Arc<Mutex<Cursor>> {
        let mut cursors = lock(&self.0);
        cursors.retain(|&other, _| other + 1 >= group);
        cursors.entry(group).or_default().clone()
    }
}

impl Cursor {
    fn read(
        &mut self,
        wanted: usize,
        open: impl Fn() -> Result<Rows, Cause>,
    ) -> Result<Row, Cause> {
        if let Some(row) = self.waiting.remove(&wanted) {
            self.waiting_bytes -= size(&row);
            return Ok(row);
        }
        if wanted < self.next {
            *self = Self::default();
        }
        loop {
            let rows = self
                .rows
                .get_or_insert_with(&open)
                .as_mut()
                .map_err(|cause| cause.clone())?;
            let values = rows
                .read()
                .inspect_err(|cause| self.rows = Some(Err(cause.clone())))?;
            let row = Row::from_iter(values.into_iter().map(contents));
            self.next += 1;
            if self.next > wanted {
                return Ok(row);
            }
            self.waiting_bytes += size(&row);
            self.waiting.insert(self.next - 1, row);
            while self.waiting_bytes > MAX_WAITING_BYTES
                && let Some((_, oldest)) = self.waiting.pop_first()
            {
                self.waiting_bytes -= size(&oldest);
            }
        }
    }
}

fn contents(value: Field) -> Vec<Option<Content>> {
    match value {
        Field::ListInternal(list) => list.elements().iter().cloned().map(content).collect(),
        value => vec![content(value)],
    }
}

/// A copy, so that a waiting row does not keep its whole page.
fn content(value: Field) -> Option<Content> {
    match value {
        Field::Str(text) => Some(Content::Text(text)),
        Field::Bytes(bytes) => Some(Content::ImageFile(bytes.data().into())),
        Field::Group(parts) => content(
            parts
                .into_columns()
                .into_iter()
                .find(|(name, _)| name == "bytes")?
                .1,
        ),
        _ => None,
    }
}

fn size(row: &Row) -> usize {
    let len = |content: &Option<Content>| match content {
        Some(Content::ImageFile(bytes)) => bytes.len(),
        Some(Content::Text(text)) => text.len(),
        _ => 0,
    };
    row.iter()
        .flatten()
        .map(|content| size_of_val(content) + len(content))
        .sum()
}
