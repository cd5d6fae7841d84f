//! Finding out which kind each source is.

use std::path::Path;

use super::interface::{Context, Recogniser, Source};
use super::tree::{Layout, given_layouts, plant_each};
use super::{
    annotated, classics, json_columns, parquet, path_list, photo_sets, unpacked, webdataset,
};
use crate::Result;
use crate::source::listing::Listing;

/// Asked in this order. What none of them takes is read by its paths.
const RECOGNISERS: &[Recogniser] = &[
    // What `unpack` wrote, by its table.
    unpacked::recognise,
    // Published sets, by their file names.
    classics::mnist,
    classics::cifar,
    classics::pairs,
    photo_sets::caltech,
    photo_sets::imagenet,
    // Containers of samples.
    webdataset::recognise,
    parquet::recognise,
    // Images with boxes.
    |listings, context| annotated::recognise(listings, Vec::new(), context),
    // Lists of paths.
    path_list::recognise,
];

/// One source if the roots are the parts of one set, and otherwise one for each.
pub(in crate::source) fn open_roots(
    output: &Path,
    context: &mut Context<'_>,
) -> Result<Vec<Box<dyn Source>>> {
    if annotated::is_wanted(context.reading)? {
        return open_annotated(output, context);
    }
    let (reading, given) = (context.reading, given_layouts(context.reading)?);
    if !given.is_empty() {
        classics::refuse_options(reading)?;
    }
    let mut listings = Listing::of_each(&reading.roots, output, context.notes, context.observer)?;
    path_list::check_options(&listings, reading)?;
    let whole = given
        .is_empty()
        .then(|| recognise(&mut listings, context))
        .transpose()?;
    let sources = match whole.flatten() {
        Some(source) => vec![source],
        None => open_each(listings, &given, context)?,
    };
    sources
        .into_iter()
        .map(|source| json_columns::add(source, context))
        .collect()
}

fn open_annotated(output: &Path, context: &mut Context<'_>) -> Result<Vec<Box<dyn Source>>> {
    let reading = context.reading;
    classics::refuse_options(reading)?;
    let mut listings = Listing::of_each(&reading.roots, output, context.notes, context.observer)?;
    path_list::check_options(&listings, reading)?;
    for listing in &mut listings {
        listing.expand_to_samples(context.notes, context.observer)?;
    }
    let given = Listing::of_each(
        &reading.annotations,
        output,
        context.notes,
        context.observer,
    )?;
    let source = annotated::recognise(&mut listings, given, context)?.into_iter();
    source
        .map(|source| json_columns::add(source, context))
        .collect()
}

fn open_each(
    listings: Vec<Listing>,
    given: &[Layout],
    context: &mut Context<'_>,
) -> Result<Vec<Box<dyn Source>>> {
    let may_differ = given.is_empty() && listings.len() > 1;
    let (mut sources, mut rest) = (Vec::new(), Vec::new());
    for listing in listings {
        let mut alone = vec![listing];
        sources.push(match may_differ {
            true => recognise(&mut alone, context)?,
            false => None,
        });
        rest.extend(alone);
    }
    for listing in &rest {
        path_list::warn_of_unread(listing, context);
    }
    let mut trees = plant_each(rest, given, context)?.into_iter();
    let sources = sources.into_iter();
    Ok(sources
        .filter_map(|source| source.or_else(|| trees.next()))
        .collect())
}

fn recognise(
    listings: &mut Vec<Listing>,
    context: &mut Context<'_>,
) -> Result<Option<Box<dyn Source>>> {
    for listing in listings.iter_mut() {
        listing.expand_to_samples(context.notes, context.observer)?;
    }
    RECOGNISERS
        .iter()
        .find_map(|recognise| recognise(listings, context).transpose())
        .transpose()
}
