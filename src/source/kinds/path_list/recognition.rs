//! Whether listings are lists of paths, or folders that such lists describe.

use super::part::{ListFile, METADATA};
use super::samples::PathList;
use crate::error::require;
use crate::examples::Examples;
use crate::source::kinds::interface::{Context, Source};
use crate::source::kinds::options::Reading;
use crate::source::listing::Listing;
use crate::source::table::CellTable;
use crate::wording::LABELS_OPTION;
use crate::{Error, Result};

pub(in crate::source) fn recognise(
    listings: &mut Vec<Listing>,
    context: &mut Context<'_>,
) -> Result<Option<Box<dyn Source>>> {
    let (found, mut parts) = (Vec::from_iter(listings.iter().map(candidates)), Vec::new());
    if found.iter().any(Vec::is_empty) {
        return Ok(None);
    }
    for (number, (listing, files)) in listings.iter().zip(found).enumerate() {
        let read = |file| ListFile::read(listing, number, file, context.reading).transpose();
        let own = files
            .into_iter()
            .filter_map(read)
            .collect::<Result<Vec<_>>>()?;
        let paths: usize = own
            .iter()
            .map(|part| part.list.table.len() * part.list.files.len())
            .sum();
        if own.is_empty()
            || (2 * paths < listing.samples().count() && context.reading.list.is_none())
        {
            return Ok(None);
        }
        parts.extend(own);
    }
    if let Some(root) = &context.reading.list_root {
        std::fs::read_dir(root).map_err(Error::io("list the folder", root))?;
        let lists = listings.iter_mut().filter(|listing| listing.is_single_file);
        lists.for_each(|listing| listing.root = root.clone());
    }
    let source = PathList::new(std::mem::take(listings), parts, context)?;
    Ok(Some(Box::new(source)))
}

/// Refuses the options of a list where there is none.
pub(in crate::source) fn check_options(listings: &[Listing], reading: &Reading) -> Result<()> {
    let mut lists = listings
        .iter()
        .filter(|listing| !candidates(listing).is_empty());
    require!(
        reading.list.is_none()
            || !reading.json_columns.is_empty()
            || lists.clone().next().is_some(),
        "rename, types, sets, na and the like describe a table; pass labels too, or give a list of paths as the source"
    );
    require!(
        reading.list_root.is_none() || lists.any(|listing| listing.is_single_file),
        "root says where the paths of a list start, and no source is a table; leave it out"
    );
    Ok(())
}

/// For a folder that is read by its paths, where the labels in its lists would be lost unnoticed.
pub(in crate::source) fn warn_of_unread(listing: &Listing, context: &mut Context<'_>) {
    if context.reading.has_labels {
        return;
    }
    let mut unread = Examples::default();
    for file in candidates(listing) {
        unread.add(listing.shown(file));
    }
    let what = format!(
        "table(s) were not read as lists of the samples, and give no columns ({LABELS_OPTION} \
         joins one)"
    );
    context.notes.warnings.extend(unread.warning(what));
}

/// The files of a listing that may be lists, by path.
fn candidates(listing: &Listing) -> Vec<usize> {
    let is_list = |&file: &usize| match listing.is_single_file {
        true => CellTable::is_named(&listing.shown(file)),
        false => METADATA.contains(&listing.name(file)),
    };
    let mut files = Vec::from_iter((0..listing.len()).filter(is_list));
    files.sort_by_cached_key(|&file| listing.path(file));
    files
}
