//! Whether listings are shards.

use super::samples::WebDataset;
use super::shards;
use crate::Result;
use crate::source::kinds::interface::{Context, Source};
use crate::source::listing::Listing;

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
    let source = WebDataset::new(std::mem::take(listings), found, context)?;
    Ok(Some(Box::new(source)))
}
