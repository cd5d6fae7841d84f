//! A table of labels, joined to samples as new columns.
//!
//! `table` finds the header and the cells, and `columns` applies the options to the names. `link`
//! lists the columns that could name samples, and `ids` pairs the rows with the samples. `values`
//! and `numbers` give the other cells their types, and `join` puts it all together.
//! `unpacked` spells and reads the one table that needs no guessing: that of `unpack`.

mod columns;
mod ids;
mod join;
mod link;
mod numbers;
mod options;
mod table;
pub(crate) mod unpacked;
mod values;

pub(crate) use join::{Joinable, Joined};
pub use options::Labels;
