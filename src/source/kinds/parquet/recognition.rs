//! Whether listings are Parquet files with images in them.

use super::part::{ENDING, ParquetFile};
use super::roles::{Role, roles};
use super::samples::Parquet;
use crate::Result;
use crate::source::kinds::interface::{Context, Source};
use crate::source::listing::{Listing, prefixes};
use crate::source::notes::Notes;

/// A dataset's card may come with pictures. More than these make it a folder of images.
const MAX_LOOSE_IMAGES: usize = 16;

pub(in crate::source) fn recognise(
    listings: &mut Vec<Listing>,
    context: &mut Context<'_>,
) -> Result<Option<Box<dyn Source>>> {
    let files = |listing: &Listing| {
        Vec::from_iter((0..listing.len()).filter(|&file| listing.name(file).ends_with(ENDING)))
    };
    let found = Vec::from_iter(listings.iter().map(files));
    if found.iter().any(Vec::is_empty) {
        return Ok(None);
    }
    let loose = listings
        .iter()
        .flat_map(Listing::samples)
        .take(MAX_LOOSE_IMAGES + 1)
        .count();
    if loose > MAX_LOOSE_IMAGES {
        return Ok(None);
    }
    let (mut parts, mut notes, mut others) = (Vec::new(), Notes::default(), 0);
    for ((listing, mut files), prefix) in listings.iter().zip(found).zip(prefixes(&*listings)) {
        others += listing.len() - files.len();
        files.sort_by_cached_key(|&file| listing.path(file));
        for file in files {
            let span = listing.span(file, &mut || context.tick())?;
            match span.and_then(|span| ParquetFile::open(listing, file, span, &prefix)) {
                Ok(part) => parts.push(part),
                Err(cause) => notes.refuse(listing.shown(file), cause),
            }
        }
    }
    let has_images = |part: &ParquetFile| roles(&part.file).values().any(Role::has_images);
    let may_be_lists =
        notes.bad_files.is_empty() && listings.iter().all(|listing| listing.is_single_file);
    if (loose > 0 || may_be_lists) && !parts.iter().any(has_images) {
        return Ok(None);
    }
    context
        .notes
        .ignore_many("files beside the Parquet files", others);
    context.notes.bad_files.extend(notes.bad_files);
    listings.clear();
    Ok(Some(Box::new(Parquet::new(parts, context)?)))
}
