//! Where samples come from. In the order in which a source is read:
//!
//! - `listing` finds its files, and with `archive` those within archives.
//! - `kinds` recognises what the files are, and makes samples of them, which `sources` concatenates.
//! - `labels` joins the columns of a `table` to the samples.
//! - `sample` reads a sample's files, and with `arrays` those that hold arrays.

mod archive;
mod arrays;
mod kinds;
mod labels;
mod listing;
mod notes;
mod parquet;
mod sample;
mod sources;
mod span;
mod table;

pub(crate) use arrays::ArrayFormat;
pub(crate) use kinds::{Reading, splits_of_classes};
pub(crate) use labels::{Joined, escapes};
pub(crate) use listing::{FileKind, expand_braces};
pub(crate) use notes::Notes;
pub use sample::Content;
pub(crate) use sample::{Objects, SourceSample, Units};
pub(crate) use sources::{SOURCE_COLUMN, Sources};
pub use table::Labels;

/// The bodies of the fuzz targets.
#[cfg(fuzzing)]
pub(crate) mod fuzz {
    pub use super::archive::fuzz::archive;
    pub use super::arrays::fuzz::arrays;
    pub use super::kinds::fuzz::*;
}
