//! The body of the fuzz target for tables.

use super::files::key_of;
use super::list::List;
use crate::source::table::Labels;

/// Reads any bytes as a list, with and without options, and looks at every cell.
pub fn table(input: &[u8]) {
    let plain = Labels::of_list();
    let set = plain
        .clone()
        .set("flags", &["a", "b"])
        .rename("label", "target");
    for list in [plain, set]
        .iter()
        .filter_map(|options| List::parse(input, "list.csv".as_ref(), options).ok())
    {
        for row in 0..list.table.len() {
            assert_eq!(list.difference(row, row), None);
            key_of(list.table.cell(row, list.files[0].1), "/data".as_ref());
        }
    }
}
