//! Where samples come from: folders, the path patterns that read them, their files, label tables.

mod arrays;
mod content;
mod folders;
mod labelled;
mod labels;
mod layout;
mod listing;
mod notes;
mod path_column;
mod pattern;
mod sample;
mod tree;

pub use content::Content;
pub(crate) use folders::{Folders, Reading};
pub(crate) use labels::Joined;
pub use labels::Labels;
pub(crate) use notes::{Examples, Notes};
pub(crate) use sample::SourceSample;
