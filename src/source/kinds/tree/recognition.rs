//! Reading a listing by its paths.

use bstr::BString;
use indexmap::IndexSet;

use super::layout::Layout;
use super::samples::Tree;
use crate::source::archive;
use crate::source::kinds::interface::{Context, Source};
use crate::source::listing::Listing;
use crate::{Error, Result};

/// A source for each listing, by the `given` layout or by the one that is recognised.
pub(in crate::source) fn plant_each(
    listings: Vec<Listing>,
    given: Option<Layout>,
    context: &mut Context<'_>,
) -> Result<Vec<Box<dyn Source>>> {
    let trees = listings
        .into_iter()
        .map(|listing| plant(listing, given.clone(), context));
    let trees = trees.collect::<Result<Vec<_>>>()?;
    let is_loose = |tree: &&Tree| tree.listing.is_single_file && tree.listing.archives.is_empty();
    if let loose @ 2.. = trees.iter().filter(is_loose).count() {
        context.notes.warnings.push(format!(
            "{loose} files were given one by one, so their folders give no labels; give the folder that holds them all instead"
        ));
    }
    let bags = trees.iter().filter(|tree| tree.layout.has_bags);
    let encoders = IndexSet::<_>::from_iter(bags.flat_map(|tree| tree.fields.keys())).len();
    let finish = |mut tree: Tree| -> Box<dyn Source> {
        tree.names_encoders = encoders > 1;
        Box::new(tree)
    };
    Ok(trees.into_iter().map(finish).collect())
}

fn plant(mut listing: Listing, given: Option<Layout>, context: &mut Context<'_>) -> Result<Tree> {
    listing.expand_to_samples(context.notes, context.observer)?;
    if given.is_none() && !listing.archives.is_empty() {
        listing.leave_enclosing_folders();
    }
    let layout = match given {
        Some(layout) => layout,
        None => {
            Layout::recognise(&listing)?.or_recorded(context.reading.layout.as_ref(), &listing)?
        }
    };
    let tree = Tree::new(listing, layout, &context.reading.optional, context.notes)?;
    if tree.len() == 0 && context.notes.bad_files.is_empty() {
        return Err(nothing_to_pack(&tree, &context.reading.patterns));
    }
    Ok(tree)
}

fn nothing_to_pack(tree: &Tree, patterns: &[String]) -> Error {
    let mut files = 0..tree.listing.len();
    if let Some(file) = files.find(|&file| archive::is_other_kind(tree.listing.name(file))) {
        let path = tree.listing.shown(file);
        return Error::Data(format!("{path:?}: {}", archive::OTHER_KIND));
    }
    let root = if tree.listing.is_single_file {
        tree.listing.shown(0)
    } else {
        tree.listing.root.clone()
    };
    Error::Data(match patterns.is_empty() || tree.listing.len() == 0 {
        true => format!(
            "{} holds no images or arrays; give the folder that holds them",
            root.display()
        ),
        false => format!(
            "no file in {} fits {patterns:?}; write the pattern for paths such as {:?}",
            root.display(),
            BString::from(tree.path(0))
        ),
    })
}
