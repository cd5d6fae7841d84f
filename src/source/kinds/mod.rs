//! The kinds of source, one folder each. A new one implements `interface`, and gets a line in
//! `recognition`.

mod annotated;
mod classics;
mod conventions;
mod interface;
mod json_columns;
mod options;
mod parquet;
mod path_list;
mod photo_sets;
mod recognition;
mod tree;
mod unpacked;
mod webdataset;

pub(super) use interface::{Columns, Context, Source};
pub(crate) use options::Reading;
pub(super) use recognition::open_roots;
pub(crate) use tree::splits_of_classes;

#[cfg(fuzzing)]
pub(super) mod fuzz {
    pub use super::annotated::fuzz::annotations;
    pub use super::classics::fuzz::{idx, pickle};
    pub use super::path_list::fuzz::table;
    pub use super::photo_sets::fuzz::mat;
    pub use super::tree::fuzz::pattern;
}
