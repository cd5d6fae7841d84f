//! Columns from the lists that some layouts come with, such as VOC's splits.

use std::collections::{BTreeSet, HashMap};

use bstr::ByteSlice;

use super::accounting::stem;
use super::path_column::MISSING;
use super::samples::Tree;
use crate::examples::Examples;
use crate::source::notes::Notes;

impl Tree {
    /// Gives samples the values that the layout's lists state, where their paths give none.
    pub fn fill_from_lists(&mut self, notes: &mut Notes) {
        let width = self.columns.len();
        for list in self.layout.lists() {
            let is_list = |&file: &usize| {
                list.path.as_bytes().strip_prefix(self.listing.folder(file))
                    == Some(self.listing.name(file))
            };
            let Some(file) = (0..self.listing.len()).find(is_list) else {
                continue;
            };
            let bytes = self
                .listing
                .read(file)
                .map_err(|cause| notes.refuse(self.listing.shown(file), cause));
            let bytes = bytes.unwrap_or_default();
            let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
            let mut values = HashMap::<_, _>::from_iter(text.lines().filter_map(|line| {
                let mut words = line.split_whitespace();
                Some((
                    stem(words.next()?.as_bytes()),
                    (list.value.or(words.next())?, false),
                ))
            }));
            let (at, _, column) = self
                .columns
                .get_full_mut(list.column)
                .expect("a list's column is there");
            for &file in &self.order {
                if let Some((value, is_used)) =
                    values.get_mut(stem(self.listing.name(file as usize)))
                {
                    let code = &mut self.codes[file as usize * width + at];
                    *code = if *code == MISSING {
                        column.encode(value.as_bytes()).unwrap_or(MISSING)
                    } else {
                        *code
                    };
                    *is_used = true;
                }
            }
            let mut spare = Examples::default();
            let unused = values.into_iter().filter(|(_, (_, is_used))| !is_used);
            BTreeSet::from_iter(unused.map(|(name, _)| name.as_bstr()))
                .into_iter()
                .for_each(|name| spare.add(name));
            let what = format_args!("line(s) of {:?} name no image", self.listing.shown(file));
            notes.warnings.extend(spare.warning(what));
        }
    }
}
