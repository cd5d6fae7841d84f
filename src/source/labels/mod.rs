//! A table of labels, joined to samples as new columns.
//!
//! `table` finds the header and the cells, and `columns` applies the options to the names. `link`
//! lists the columns that could name samples, and `ids` pairs the rows with the samples. `values`
//! and `numbers` give the other cells their types, and `join` puts it all together.
//! `unpacked` spells and reads the one table that needs no guessing: that of `unpack`.
//! `list` reads a table whose rows are the samples themselves, which `json_lines` may have given.

mod columns;
mod ids;
mod join;
mod json_lines;
mod link;
mod list;
mod numbers;
mod options;
mod table;
pub(crate) mod unpacked;
mod values;

pub(crate) use join::{Joinable, Joined};
pub(super) use list::List;
#[cfg(fuzzing)]
pub use list::table;
pub use options::Labels;
pub(super) use table::read_bytes;
