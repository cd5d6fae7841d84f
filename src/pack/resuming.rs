//! Taking up a dataset, and the work of an earlier [`Writer`](super::Writer), where they ended.

use std::path::Path;

use super::commits::{Frame, Log, Progress, open_name};
use super::journal::State;
use super::keys::KeySet;
use super::registry::Registry;
use super::repair::if_sound;
use super::sink::Sink;
use super::unfinished::Unfinished;
use crate::format::{Io, Record, Shard, ShardEntry, ShardWriter, Staged};
use crate::{Error, Result};

/// The parts of a writer that earlier work goes into.
pub(super) struct Resuming<'a> {
    pub sink: &'a mut Sink,
    pub registry: &'a mut Registry,
    pub keys: &'a mut KeySet,
    pub warnings: &'a mut Vec<String>,
}

impl Resuming<'_> {
    /// Returns the log of the shard that is still open, if there is one.
    pub fn take_up(&mut self, unfinished: Unfinished) -> Result<Option<Staged>> {
        let mut loose = Vec::new();
        for path in &unfinished.loose {
            loose.push(Shard::describe(path)?);
        }
        loose.sort_by_key(|(entry, _)| entry.order);
        for (entry, schema) in loose {
            self.registry.restore(&State {
                schema,
                ..State::default()
            })?;
            self.adopt(&entry)?;
        }
        let (mut open_log, count) = (None, unfinished.logs.len());
        for (at, (path, log)) in unfinished.logs.into_iter().enumerate() {
            if log.is_damaged {
                return Err(lost(&path, "it does not match its checksums"));
            }
            open_log = self.take_up_shard(&path, log, at + 1 == count)?;
        }
        Ok(open_log)
    }

    fn take_up_shard(&mut self, path: &Path, log: Log, is_last: bool) -> Result<Option<Staged>> {
        let Some(Frame {
            order,
            state,
            progress,
            ..
        }) = log.frames.last()
        else {
            return Ok(None);
        };
        self.registry.restore(state)?;
        let (order, open) = (*order, path.with_file_name(open_name(*order)));
        let len = match progress {
            Progress::Rows(_, len) if is_last => *len,
            Progress::Rows(..) => {
                return Err(lost(path, "it is open, and later shards are finished"));
            }
            Progress::Finished(entry) => {
                let name = entry.file.name(Shard::EXTENSION);
                if open.exists() {
                    Staged::reopen(&open, entry.file.bytes)?.publish(&name)?;
                    self.sink.destination.keep.insert(name.into());
                }
                return self.adopt(entry).map(|()| None);
            }
        };
        self.sink.order = order;
        let file = Staged::reopen(&open, len).map_err(|error| lost(&open, error))?;
        self.sink.reopen(ShardWriter::again(file, order));
        for Frame {
            state, progress, ..
        } in log.frames
        {
            let Progress::Rows(rows, _) = progress else {
                continue;
            };
            for row in rows {
                let record = row.into_record(&state.schema);
                let record = record.ok_or_else(|| lost(path, "a row has an unknown field"))?;
                self.keys.insert(&record.key);
                self.sink.add(&state.schema, record)?;
            }
        }
        let mut file = Staged::reopen(path, log.len)?;
        file.pass_over(log.len);
        Ok(Some(file))
    }

    /// The keys of a shard that is lost stay unknown, so that its samples are added again.
    fn adopt(&mut self, entry: &ShardEntry) -> Result<()> {
        self.sink.order = entry.order;
        self.sink.order.number += 1;
        let schema = &self.registry.schema;
        let opened = Shard::open(self.sink.folder(), entry, schema, Io::Pread);
        if if_sound(opened.and_then(|shard| shard.check_tables()))?.is_none() {
            self.warnings.push(format!(
                "the finished shard {:?} is lost or damaged, so its {} samples have to be added again",
                entry.name(),
                entry.samples
            ));
            return Ok(());
        }
        self.sink.adopt(entry, schema, |record: Record| {
            Ok(_ = self.keys.insert(&record.key))
        })
    }
}

fn lost(path: &Path, cause: impl std::fmt::Display) -> Error {
    Error::Data(format!(
        "the committed samples of {} cannot be read: {cause}; restore the file, or delete that \
         shard's .commits file to go on without them",
        path.display()
    ))
}
