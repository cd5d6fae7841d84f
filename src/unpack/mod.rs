//! A dataset back to ordinary files, with a table of its columns.
//!
//! `paths` gives every value a path of its own inside the output, `files` turns a value into a
//! file, `table` writes the columns, and `job` runs them in turn.

mod files;
mod job;
mod paths;
mod report;
mod table;
mod unpacker;

pub use report::UnpackReport;
pub use unpacker::Unpack;
