//! The classes of a set's objects, in the order of their labels.

use std::collections::BTreeSet;

use bstr::BString;
use indexmap::IndexSet;

use super::found::Found;
use crate::Result;
use crate::dataset::annotations::CLASSES;
use crate::error::require;
use crate::source::kinds::options::Reading;
use crate::wording::CLASSES_OPTION;

/// Gives the objects the labels that they are stored with, and returns the name of each.
///
/// They are the files' own, unless the classes are stated, or are those of a dataset that this
/// continues. A number that stands for no class is its own name.
pub(super) fn settle(found: &mut Found, reading: &Reading) -> Result<IndexSet<BString>> {
    let objects = found.photos.iter().flat_map(|photo| &photo.objects);
    let used = BTreeSet::from_iter(objects.map(|object| object.label));
    let count = used
        .iter()
        .chain(found.names.keys())
        .max()
        .map_or(0, |last| last + 1);
    let stated = reading.classes.get(CLASSES);
    let mut classes =
        IndexSet::<_>::from_iter(stated.unwrap_or(&reading.earlier_classes).iter().cloned());

    let in_use = BTreeSet::from_iter(used.iter().filter_map(|label| found.names.get(label)));
    let mut own = IndexSet::new();
    for label in 0..count {
        let unnamed = classes
            .get_index(label as usize)
            .filter(|_| found.names.is_empty());
        let mut name = found
            .names
            .get(&label)
            .or(unnamed)
            .cloned()
            .unwrap_or(label.to_string().into());
        // Roboflow names a project's supercategory as it does a class, which then has the objects.
        while own.contains(&name) || (!used.contains(&label) && in_use.contains(&name)) {
            name = format!("{name} ({label})").into();
        }
        own.insert(name);
    }
    if classes.is_empty() {
        return Ok(own);
    }
    for object in found.photos.iter_mut().flat_map(|photo| &mut photo.objects) {
        let name = &own[object.label as usize];
        require!(
            stated.is_none() || classes.contains(name),
            "an object is of the class {name:?}, which {CLASSES_OPTION} does not list; add it there"
        );
        object.label = match classes.get_index_of(name) {
            Some(label) => label,
            None => classes.insert_full(name.clone()).0,
        } as u32;
    }
    Ok(classes)
}
