//! Reading a listing by its paths: by given patterns, or by a row of the table of layouts.

use bstr::BString;
use indexmap::IndexSet;

use super::accounting::{self, why_nothing};
use super::layout::{Layout, TABLE};
use super::samples::Tree;
use super::table::{ROWS, SIDE_FILES, UNLABELLED, Use};
use super::{doubts, slides};
use crate::error::require;
use crate::source::kinds::annotated;
use crate::source::kinds::interface::{Context, Source};
use crate::source::kinds::options::Reading;
use crate::source::listing::{FileKind, Listing};
use crate::wording::{FIELD, LAYOUT, PATTERN};
use crate::{Error, Result};

/// For `--layout`: any general row, with the side files that its images have.
const WITH_SIDE_FILES: &str = "side-files";

/// The layouts that the user allows, or none to leave it to recognition.
pub(in crate::source) fn given_layouts(reading: &Reading) -> Result<Vec<Layout>> {
    let has_patterns = !(reading.patterns.is_empty() && reading.fields.is_empty());
    // Of slides, the name says only what the files are.
    let Some(name) = reading
        .layout_name
        .as_deref()
        .filter(|_| !slides::are_stated(reading))
    else {
        let given = has_patterns.then(|| Layout::given(&reading.patterns, &reading.fields));
        return given.into_iter().collect();
    };
    require!(
        !has_patterns,
        "{LAYOUT} chooses patterns, and {PATTERN} and {FIELD} give them; choose one"
    );
    let is_named = |layout: &&Layout| {
        layout.row.is_some_and(|row| {
            row.used != Use::WithoutRecord
                && (row.name == name || (name == WITH_SIDE_FILES && row.is_general()))
        })
    };
    let named = Vec::from_iter(TABLE.iter().filter(is_named).cloned());
    let names = IndexSet::<_>::from_iter(
        ROWS.iter()
            .rev()
            .map(|row| row.name)
            .chain([WITH_SIDE_FILES])
            .chain(annotated::LAYOUTS),
    );
    match named.is_empty() {
        true => Err(Error::unknown("layout", name, names)),
        false => Ok(named),
    }
}

/// A source for each listing, by one of the `given` layouts or by the one that is recognised.
pub(in crate::source) fn plant_each(
    listings: Vec<Listing>,
    given: &[Layout],
    context: &mut Context<'_>,
) -> Result<Vec<Box<dyn Source>>> {
    let trees = listings
        .into_iter()
        .map(|listing| plant(listing, given, context));
    let trees = trees.collect::<Result<Vec<_>>>()?;
    let is_loose = |tree: &&Tree| tree.listing.is_single_file && tree.listing.archives.is_empty();
    if let loose @ 2.. = trees.iter().filter(is_loose).count() {
        context.notes.warnings.push(format!(
            "{loose} files were given one by one, so their folders give no labels; give the folder that holds them all instead"
        ));
    }
    let bags = trees.iter().filter(|tree| tree.layout.has_bags());
    let encoders = IndexSet::<_>::from_iter(bags.flat_map(|tree| tree.fields.keys())).len();
    let finish = |mut tree: Tree| -> Box<dyn Source> {
        tree.names_encoders = encoders > 1;
        Box::new(tree)
    };
    Ok(trees.into_iter().map(finish).collect())
}

fn plant(mut listing: Listing, given: &[Layout], context: &mut Context<'_>) -> Result<Tree> {
    listing.expand_to_samples(context.notes, context.observer)?;
    let reading = context.reading;
    let has_slides = slides::are_stated(reading)
        || slides::are_recorded(reading)
        || (given.is_empty() && listing.has_only_slides());
    if has_slides {
        listing.read_as_slides();
    }
    let has_images = (0..listing.len()).any(|file| listing.kind(file) == FileKind::Image);
    let adapted = |layout: &Layout| {
        let mut layout = layout.clone();
        layout.images_only = has_images && layout.is_general();
        layout
    };
    let layout = match given.is_empty() {
        true if has_slides => {
            or_recorded(slides::layout(&mut listing), reading, &listing, &adapted)?
        }
        true => or_recorded(
            recognised(&mut listing, reading, &adapted),
            reading,
            &listing,
            &adapted,
        )?,
        false => chosen(
            &mut listing,
            &Vec::from_iter(given.iter().map(adapted)),
            reading,
        ),
    };
    context.tick()?;
    let wants_sides = reading.layout_name.as_deref() == Some(WITH_SIDE_FILES);
    let is_open = given.is_empty() && reading.layout.is_none() && !reading.is_unrecorded;
    let sides = match layout.images_only && layout.joined.is_empty() && (is_open || wants_sides) {
        true => side_files(&listing, wants_sides),
        false => Vec::new(),
    };
    let mut tree = match sides.is_empty() {
        true => Tree::new(listing, layout, &reading.optional, context.notes)?,
        false => {
            let mut tree = Tree::new(
                listing,
                layout.with_side_files(&sides),
                &reading.optional,
                context.notes,
            )?;
            let is_kept =
                |(field, _): &(&str, &str)| wants_sides || tree.partners.is_complete(field);
            match Vec::from_iter(sides.iter().copied().filter(is_kept)) {
                kept if kept == sides => {}
                kept if kept.is_empty() => tree.change_layout(layout),
                kept => tree.change_layout(layout.with_side_files(&kept)),
            }
            tree
        }
    };
    if tree.len() == 0 && context.notes.bad_files.is_empty() {
        return Err(why_nothing(&tree, !given.is_empty()));
    }
    require!(
        !wants_sides || !sides.is_empty(),
        "{} has no .txt, .caption or .json files beside images; name others with {FIELD}",
        tree.listing.root.display()
    );
    tree.check_joined_fields()?;
    tree.fill_from_lists(context.notes);
    context.tick()?;
    accounting::report(&tree, reading, context.notes);
    context.notes.warnings.extend(
        slides::packed_as_bytes(&tree)
            .into_iter()
            .chain(slides::packed_as_images(&tree)),
    );
    if given.is_empty() && (tree.layout.is_general() || tree.layout.has_bags()) {
        context.notes.warnings.extend(doubts::about(&tree));
    }
    Ok(tree)
}

fn recognised(
    listing: &mut Listing,
    reading: &Reading,
    adapted: &dyn Fn(&Layout) -> Layout,
) -> Layout {
    let unused = if reading.is_unrecorded {
        Use::WithRecord
    } else {
        Use::WithoutRecord
    };
    let rows = || {
        TABLE
            .iter()
            .filter(|layout| {
                layout.row.is_some_and(|row| row.used != unused) && !layout.has_slides()
            })
            .map(adapted)
    };
    let is_archive = !listing.archives.is_empty();
    if is_archive || !reading.is_unrecorded {
        // A tool's own folder, such as `h5_files`, says too much to be passed through.
        let is_own = |layout: &Layout| {
            layout.has_bags() && layout.row.is_some_and(|row| row.holds.is_none())
        };
        while let Some(folder) = listing.enclosing_folder() {
            if !is_archive && rows().filter(is_own).any(|layout| layout.fits(listing)) {
                break;
            }
            listing.enter(&folder);
        }
    }
    let fallback =
        || rows().find(|layout| layout.row.is_some_and(|row| row.name == UNLABELLED.name));
    rows()
        .find(|layout| layout.fits(listing))
        .or_else(fallback)
        .expect("the table has that row")
}

/// The first that fits, or else finds anything. Folders that wrap the data are entered for that.
fn chosen(listing: &mut Listing, given: &[Layout], reading: &Reading) -> Layout {
    // These would take such a folder for a class.
    let is_side_files = reading.layout_name.as_deref() == Some(WITH_SIDE_FILES);
    while (is_side_files || !given.iter().any(|layout| layout.finds_any(listing)))
        && let Some(folder) = listing.enclosing_folder()
    {
        listing.enter(&folder);
    }
    let fitting = given
        .iter()
        .find(|layout| given.len() == 1 || layout.fits(listing));
    let found = fitting.or_else(|| given.iter().find(|layout| layout.finds_any(listing)));
    found.unwrap_or(&given[0]).clone()
}

/// A dataset's own layout, where that fits the listing and gives what the recognised one does not.
fn or_recorded(
    own: Layout,
    reading: &Reading,
    listing: &Listing,
    adapted: &dyn Fn(&Layout) -> Layout,
) -> Result<Layout> {
    let Some(recorded) = reading.layout.as_ref().map(Layout::of_record).transpose()? else {
        return Ok(own);
    };
    let (recorded, columns) = (adapted(&recorded), own.columns());
    let gives_more = !recorded.columns().is_subset(&columns)
        || (recorded.gathers() && !own.gathers())
        || (recorded.joined.len() > own.joined.len() && recorded.columns() == columns);
    Ok(if gives_more && recorded.fits_most(listing) {
        recorded
    } else {
        own
    })
}

/// The kinds of side file that the listing has: any of, or else enough of for all its images.
fn side_files(listing: &Listing, takes_any: bool) -> Vec<(&'static str, &'static str)> {
    let (mut images, mut counts) = (0, [0; SIDE_FILES.len()]);
    for file in 0..listing.len() {
        if listing.kind(file) == FileKind::Image {
            images += 1;
            continue;
        }
        let extension =
            BString::from(accounting::extension(listing.name(file)).to_ascii_lowercase());
        let side = SIDE_FILES.iter().position(|(_, known)| extension == *known);
        side.into_iter().for_each(|side| counts[side] += 1);
    }
    let least = if takes_any {
        1
    } else {
        usize::div_ceil(images, 2)
    };
    SIDE_FILES
        .into_iter()
        .zip(counts)
        .filter(|&(_, count)| count >= least)
        .map(|(side, _)| side)
        .collect()
}
