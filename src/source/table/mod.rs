//! Tables as people save them, read as typed columns.
//!
//! `text` decodes the file, and `rows` or `json_lines` splits it into `cells`. `columns` applies the
//! `options` to the names, `values` and `numbers` give the cells their types, and `spellings`
//! looks for slips among the names.

mod cells;
mod columns;
mod json_lines;
mod numbers;
mod options;
mod rows;
mod spellings;
mod text;
mod values;

pub(super) use cells::Table;
pub(super) use columns::{Columns, KEY_NAMES, names_classes};
pub(super) use numbers::{DecimalMark, whole_number};
pub use options::Labels;
pub(super) use spellings::spelling_warning;
pub(super) use text::{at_line, composed, normalise, read_bytes};
pub(super) use values::{Reader, Values};
