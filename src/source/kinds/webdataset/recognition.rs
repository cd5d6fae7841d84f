//! Whether listings are shards.

use super::samples::WebDataset;
use super::shards;
use crate::Result;
use crate::source::kinds::interface::{Context, Source};
use crate::source::listing::{Listing, REPLACED};

pub(in crate::source) fn recognise(
    listings: &mut Vec<Listing>,
    context: &mut Context<'_>,
) -> Result<Option<Box<dyn Source>>> {
    let (mut found, mut is_certain) = (Vec::new(), false);
    for listing in listings.iter() {
        let shards = shards::find(listing);
        let fits = shards
            .iter()
            .take(3)
            .any(|shard| shard.is_webdataset(listing));
        if !fits && !shards::is_numbered_archive(listing) {
            return Ok(None);
        }
        is_certain |= fits;
        found.push(shards);
    }
    if !is_certain {
        return Ok(None);
    }
    if !context.reading.is_unrecorded {
        for (listing, shards) in listings.iter_mut().zip(&mut found) {
            restore_repeats(listing, shards, context)?;
        }
    }
    let source = WebDataset::new(std::mem::take(listings), found, context)?;
    Ok(Some(Box::new(source)))
}

/// WebDataset reads a tar from its start, so that a later member replaces none.
fn restore_repeats(
    listing: &mut Listing,
    shards: &mut [shards::Shard],
    context: &mut Context<'_>,
) -> Result<()> {
    for (folder, name, place) in std::mem::take(&mut listing.replaced) {
        let archive = &listing.archive_folders[place.archive as usize];
        if let Ok(at) = shards.binary_search_by(|shard| shard.folder.cmp(archive)) {
            shards[at].files.push(listing.len() as u32);
            shards[at].has_repeats = true;
            listing.push(folder, &name, Some(place))?;
            context.notes.take_back(REPLACED);
        }
    }
    Ok(())
}
