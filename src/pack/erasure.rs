//! Erasing the names of categories that no sample has, while every id stays.

use bstr::BString;
use indexmap::IndexSet;

use crate::Result;
use crate::dataset::Dataset;
use crate::format::Magnification;

/// What a category is called once its name is erased.
pub(super) fn placeholder(id: usize) -> BString {
    format!("(removed {id})").into()
}

/// For each column, whether some sample has each id.
pub(super) fn used_ids(dataset: &Dataset) -> Result<Vec<Vec<bool>>> {
    let of_column = |column| {
        let mut is_used = vec![false; dataset.view.names(column)?.len()];
        let samples = if is_used.is_empty() { 0 } else { dataset.len() };
        for index in 0..samples {
            let cell = dataset.view.cell(index, column)?;
            cell.ids()
                .iter()
                .for_each(|&id| is_used[id as usize] = true);
        }
        Ok(is_used)
    };
    (0..dataset.schema().columns.len()).map(of_column).collect()
}

pub(super) struct Erasure {
    /// Each column's names by id, as they are afterwards.
    pub names: Vec<IndexSet<BString>>,
    /// Each name that went, after its column's.
    pub erased: Vec<(String, BString)>,
}

impl Erasure {
    /// `goes` is asked for each column and id. A magnification stays, since its name is its number.
    pub fn new(dataset: &Dataset, goes: impl Fn(usize, usize) -> bool) -> Result<Self> {
        let (mut all, mut erased) = (Vec::new(), Vec::new());
        for (position, column) in dataset.schema().columns.iter().enumerate() {
            let mut names = IndexSet::<_>::from_iter(dataset.view.names(position)?);
            let count = if column.name == Magnification::COLUMN {
                0
            } else {
                names.len()
            };
            for id in (0..count).filter(|&id| goes(position, id)) {
                if names[id].starts_with(b"(removed ") {
                    continue;
                }
                // A merge may have brought the same placeholder under another id.
                let mut name = placeholder(id);
                while names.contains(&name) {
                    name.push(b'\'');
                }
                let old = names.replace_index(id, name).expect("the name is new");
                erased.push((column.name.clone(), old));
            }
            all.push(names);
        }
        Ok(Self { names: all, erased })
    }
}
