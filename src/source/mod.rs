//! Where samples come from: folders, the path patterns that read them, and the files in them.

mod content;
mod folders;
mod layout;
mod listing;
mod notes;
mod pattern;
mod tree;

pub(crate) use content::Content;
pub(crate) use folders::{Folders, SourceSample};
pub(crate) use notes::{Examples, Notes};
