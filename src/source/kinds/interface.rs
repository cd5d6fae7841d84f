//! What packing asks of a source, and how a kind of source is recognised.

use std::path::PathBuf;

use bstr::BString;
use indexmap::{IndexMap, IndexSet};

use super::options::Reading;
use crate::Result;
use crate::codec::Cause;
use crate::format::{ColumnKind, Entry, RecordedLayout};
use crate::progress::{Observer, report};
use crate::source::arrays::Attributes;
use crate::source::listing::Listing;
use crate::source::notes::Notes;
use crate::source::sample::{Content, SourceSample};

/// Each column's type, and the names that it has even where no sample does.
pub(crate) type Columns = IndexMap<String, (ColumnKind, IndexSet<BString>)>;

/// Samples in their order. Any thread may read any of them, though mostly in that order.
pub(in crate::source) trait Source: Send + Sync {
    /// What it was taken to be.
    fn describe(&self) -> String;

    /// The patterns that were recognised, if it is read by such.
    fn layout(&self) -> Option<RecordedLayout> {
        None
    }

    /// The format of its annotation files, if it is read by such.
    fn annotations(&self) -> Option<&'static str> {
        None
    }

    fn len(&self) -> usize;

    /// The columns that are known before any sample is read. Ids follow the sorted names.
    fn columns(&self) -> Columns;

    /// The columns whose ids are the order of their names instead, because a publisher fixed them.
    fn published_ids(&self) -> Vec<String> {
        Vec::new()
    }

    /// Whether its images are grey by definition, and so are delivered with one channel.
    fn is_grey(&self) -> bool {
        false
    }

    /// Unique within the source, and fit to be a relative path.
    fn key(&self, sample: usize) -> BString;

    /// A sample's value in the column at `position` of [`Self::columns`].
    fn entry(&self, sample: usize, position: usize) -> Entry;

    fn read(&self, sample: usize) -> SourceSample;

    /// The bytes of one text field of a sample, if it has that.
    fn text(&self, sample: usize, field: &str) -> Option<Result<Vec<u8>, Cause>> {
        let mut contents = self.read(sample).contents.into_iter();
        match contents.find(|(name, ..)| name == field)?.1 {
            Content::Text(text) => Some(Ok(text.into())),
            _ => None,
        }
    }

    /// The attributes of a sample's array files, without reading the arrays.
    fn attributes(&self, _sample: usize) -> Attributes {
        Vec::new()
    }

    /// The files that a sample is read from, if they are its own. Otherwise any change among the
    /// source's files counts as a change of every sample.
    fn paths(&self, _sample: usize) -> Option<Vec<PathBuf>> {
        None
    }

    /// Adds what a sample holds that does not come from those files.
    fn stamp(&self, _sample: usize, _hasher: &mut blake3::Hasher) {}
}

/// What a [`Recogniser`] works with.
pub(in crate::source) struct Context<'a> {
    pub reading: &'a Reading,
    pub notes: &'a mut Notes,
    pub observer: Observer<'a>,
}

impl Context<'_> {
    /// Lets the user interrupt a long wait.
    pub fn tick(&mut self) -> Result<()> {
        report(self.observer, 0, None)
    }
}

/// Takes all of the listings and gives one source, or leaves them and gives none.
pub(super) type Recogniser =
    fn(&mut Vec<Listing>, &mut Context<'_>) -> Result<Option<Box<dyn Source>>>;
