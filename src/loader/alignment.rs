//! Finding fields that belong together, and that their steps would move apart.
//!
//! Fields that share their draws are aligned by construction. The others are planned for a few
//! samples under many draws, which holds for every step without each having to say what it moves.

use indexmap::IndexSet;

use super::output::Output;
use crate::dataset::Dataset;
use crate::error::require;
use crate::format::FieldKind;
use crate::kernel::{Affine, Size};
use crate::wording::{as_mask, one_entry};
use crate::{Error, Result};

const SAMPLES: u64 = 8;
const DRAWS: u64 = 128;

type Placements = Option<Vec<(Affine, Size)>>;

/// For each sample and draw, the part of the stored image that each array shows.
type Trials = Vec<Vec<Placements>>;

/// Up to `count` samples, spread over the dataset.
pub(super) fn tried_samples(dataset: &Dataset, count: u64) -> impl Iterator<Item = u64> {
    let (len, count) = (dataset.len(), count.min(dataset.len()));
    (0..count).map(move |nth| nth * len / count)
}

fn trials(dataset: &Dataset, output: &Output) -> Trials {
    let of_sample = |index| {
        Vec::from_iter((0..DRAWS).map(|place| output.placements(dataset, index, index, place)))
    };
    tried_samples(dataset, SAMPLES).map(of_sample).collect()
}

pub(super) fn are_same(first: &Affine, second: &Affine) -> bool {
    let mut pairs = first.0.iter().zip(second.0);
    pairs.all(|(first, second)| (first - second).abs() < 1e-9)
}

fn are_among(some: &Placements, all: &Placements) -> bool {
    let Some((some, all)) = some.as_ref().zip(all.as_ref()) else {
        return true;
    };
    some.iter()
        .all(|one| all.iter().any(|other| are_same(&one.0, &other.0)))
}

fn is_random(trials: &Trials) -> bool {
    let varies = |draws: &Vec<_>| draws.iter().any(|draw| !are_among(draw, &draws[0]));
    trials.iter().any(varies)
}

fn name<'a>(dataset: &'a Dataset, output: &Output) -> &'a str {
    &dataset.schema().fields[output.field].name
}

fn tuple_form(first: &str, second: &str) -> String {
    format!(
        "name both in one entry, as in {entry}",
        entry = one_entry(&[first, second])
    )
}

/// Refuses a stated mask that random steps part from every image, and warns of other partings.
pub(super) fn check_masks(
    dataset: &Dataset,
    outputs: &[Output],
    is_stated: impl Fn(&str) -> bool,
    warnings: &mut IndexSet<String>,
) -> Result<()> {
    let is_image =
        |output: &&Output| dataset.schema().fields[output.field].kind == FieldKind::Image;
    let (masks, images): (Vec<_>, Vec<_>) = outputs
        .iter()
        .filter(is_image)
        .partition(|output| output.pipeline.options.mask.is_some());
    for mask in masks {
        if images.is_empty() || images.iter().any(|image| image.key == mask.key) {
            continue;
        }
        let own = trials(dataset, mask);
        let theirs = Vec::from_iter(images.iter().map(|image| trials(dataset, image)));
        let follows = |image: &Trials| {
            let mut pairs = own.iter().flatten().zip(image.iter().flatten());
            pairs.all(|(own, theirs)| are_among(own, theirs))
        };
        if theirs.iter().any(follows) {
            continue;
        }
        let (mask, image) = (name(dataset, mask), name(dataset, images[0]));
        let message = format!(
            "the mask {mask:?} would not line up with {image:?}, since their steps move them \
             differently and each entry has its own random draws; {}",
            tuple_form(image, mask)
        );
        require!(
            !is_stated(mask) || !(is_random(&own) || theirs.iter().all(is_random)),
            "{message}"
        );
        warnings.insert(message);
    }
    Ok(())
}

/// Warns of a field that is called a mask, and would go through its steps as a photograph.
pub(super) fn check_unstated_masks(
    dataset: &Dataset,
    with_steps: impl Fn(&str) -> bool,
    outputs: &[Output],
    warnings: &mut IndexSet<String>,
) {
    const WORDS: [&str; 5] = ["mask", "masks", "seg", "segmentation", "trimap"];
    for output in outputs {
        let field = &dataset.schema().fields[output.field];
        let is_photograph = field.kind == FieldKind::Image
            && field.mode.is_none()
            && output.pipeline.options.mask.is_none();
        let is_called_so = field.name.split('_').any(|word| WORDS.contains(&word));
        if is_photograph && is_called_so && with_steps(&field.name) {
            warnings.insert(format!(
                "{:?} looks like a mask, and its steps would blend and scale its values as a \
                 photograph's; to keep them, pass {}. If that is meant, state the field's mode",
                field.name,
                as_mask(&field.name)
            ));
        }
    }
}

/// Warns of bags with as many rows as each other, out of which different rows are taken.
pub(super) fn check_rows(dataset: &Dataset, outputs: &[Output], warnings: &mut IndexSet<String>) {
    let rows = |output: &Output| {
        let of_sample = |index| Ok(output.plan(dataset, index, 0, 0)?.extent().map(Vec::from));
        let counts = tried_samples(dataset, SAMPLES).map(of_sample);
        counts.collect::<Result<Vec<_>, Error>>().ok()
    };
    let bags = outputs.iter().filter(|output| output.pipeline.takes_rows());
    let bags = Vec::from_iter(bags);
    for (at, bag) in bags.iter().enumerate() {
        let is_parted = |other: &&&Output| other.key != bag.key && rows(other) == rows(bag);
        if let Some(other) = bags[..at].iter().find(is_parted) {
            let (first, second) = (name(dataset, other), name(dataset, bag));
            warnings.insert(format!(
                "SampleRows takes other rows of {first:?} than of {second:?}; for the same rows, {}",
                tuple_form(first, second)
            ));
        }
    }
}
