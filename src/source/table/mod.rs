//! Tables as people save them, read as typed columns.
//!
//! `rows` splits a `text` or a `workbook`, and `header` finds the names in it; `json_lines` and
//! `parquet` have their own. That gives `cells`. `columns` applies the `options` to the names,
//! `values` reads each `column` with its type, and `spellings` looks for slips among the names.

mod cells;
mod column;
mod columns;
mod header;
mod json_lines;
mod numbers;
mod options;
mod parquet;
mod rows;
mod spellings;
mod text;
mod values;
mod workbook;

pub(super) use cells::CellTable;
pub(super) use columns::{Columns, KEY_NAMES, is_prose, names_classes};
pub(super) use header::{Purpose, is_path};
pub(super) use json_lines::cell as json_cell;
pub(super) use numbers::{DecimalMark, whole_number};
pub use options::Labels;
pub(super) use spellings::spelling_warning;
pub(super) use text::{at_line, composed, normalise, read_bytes};
pub(super) use values::{Reader, Values};
