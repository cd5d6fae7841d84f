//! The files of a source: the names in its folders and archives, and reading what they hold.

mod braces;
mod expansion;
mod file_kind;
mod files;
mod listed;
mod members;
mod opening;
mod roots;
mod slides;
mod stamp;
mod walk;

pub(crate) use braces::expand_braces;
pub(crate) use file_kind::FileKind;
pub(super) use files::Listing;
pub(super) use listed::{At, Listed};
pub(super) use members::REPLACED;
pub(super) use roots::{possible_names, prefixes, source_names};
pub(super) use stamp::{WholeStamp, stamp_file};
