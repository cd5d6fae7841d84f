//! What is read from a sample's files.

mod content;
mod fields;
mod objects;

pub use content::Content;
pub(crate) use fields::SourceSample;
pub(crate) use objects::{Extras, Object, Objects, Units};
