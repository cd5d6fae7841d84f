//! What is read from a sample's files.

mod content;
mod fields;

pub use content::Content;
pub(crate) use fields::SourceSample;
