//! Signs that a source was taken for a layout that it is not.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::LazyLock;

use bstr::{BString, ByteSlice};
use regex::bytes::Regex;

use super::accounting::{extension, stem};
use super::path_column::MISSING;
use super::samples::Tree;
use super::suggestion::{self, is_role, without_role};
use crate::random::probes;
use crate::source::kinds::conventions::{LABEL, SPLIT, is_split};
use crate::spelling::{quoted, spelled_path};
use crate::wording::{FIELD, LABELS_OPTION, LAYOUT, PATTERN};

/// So many samples are compared with all the others.
const PROBES: usize = 256;
/// More folders than this are not the parts of one sample.
const MAX_PARTS: usize = 4;

/// `00001` and `part-3`, and not the classes `7` or `n01440764`.
static SHARD: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i-u)^([0-9]{4,}|(part|shard|batch|chunk|images?|imgs?|data|fold|folder|vol)[-_ ]?[0-9]+)$").expect("it is valid")
});

/// Warnings, each with the options that would do better, and with those that say it was right.
pub(super) fn about(tree: &Tree) -> Vec<String> {
    let name = tree.layout.row.map_or("", |row| row.name);
    let doubts = [
        wrapper(tree),
        namesakes(tree),
        class_names(tree),
        disjoint_splits(tree),
    ];
    let finish = |doubt| format!("{doubt}. If the reading is right, {LAYOUT:+} {name} says so");
    let [wrapper, rest @ ..] = doubts;
    wrapper
        .into_iter()
        .chain(rest.into_iter().flatten().map(finish))
        .collect()
}

fn wrapper(tree: &Tree) -> Option<String> {
    let could_be_class = tree.listing.archives.is_empty()
        && tree.layout.is_general()
        && !tree.columns.contains_key(SPLIT);
    (could_be_class && !tree.listing.within.is_empty()).then(|| {
        format!(
            "the folder {:?} holds all the samples, and was passed through; {LAYOUT:+} \
             class-folders takes it for a class",
            tree.listing.within
        )
    })
}

/// Files that are named alike, as a sample's are, and became several samples.
fn namesakes(tree: &Tree) -> Option<String> {
    let (listing, files) = (&tree.listing, &tree.order);
    let name = |file: u32| listing.name(file as usize);
    let mut probed = HashMap::new();
    for file in probes(files.len(), PROBES)
        .map(|at| files[at])
        .filter(|_| !tree.layout.gathers())
    {
        probed
            .entry(without_role(stem(name(file))))
            .or_insert((file, None));
    }
    let (label, split) = (
        tree.columns.get_index_of(LABEL),
        tree.columns.get_index_of(SPLIT),
    );
    for &file in files.iter().filter(|_| !tree.layout.gathers()) {
        let id = without_role(stem(name(file)));
        let Some((probe, partner @ None)) = probed.get_mut(id).filter(|(probe, _)| *probe != file)
        else {
            continue;
        };
        let differs = |column: Option<usize>| {
            column.is_some_and(|at| tree.codes(*probe)[at] != tree.codes(file)[at])
        };
        let is_beside = listing.folder(*probe as usize) == listing.folder(file as usize);
        // The files of true classes are often just counted, in each class anew.
        let is_counted = extension(name(*probe)) == extension(name(file))
            && (id.iter().all(u8::is_ascii_digit)
                || label.is_some_and(|at| tree.columns[at].names.len() > MAX_PARTS));
        if is_beside
            || (!differs(split) && (differs(label) || tree.layout.has_bags()) && !is_counted)
        {
            *partner = Some(file);
        }
    }
    let pairs = probed
        .values()
        .filter_map(|&(probe, partner)| Some([probe, partner?]));
    // The file that stands for the sample comes first.
    let rank = |file: u32| {
        let path = tree.path(file).to_ascii_lowercase();
        let is_image = path.contains_str("image") || path.contains_str("img");
        (
            !is_image,
            stem(name(file)).len(),
            !path.ends_with(b".jpg"),
            path,
        )
    };
    let (count, mut pair) = (
        pairs.clone().count(),
        pairs.min_by_key(|pair| pair.map(rank))?,
    );
    pair.sort_by_key(|&file| rank(file));
    let [own, other] = pair.map(|file| BString::from(tree.path(file)));
    let options = match tree.layout.has_bags() {
        true => format!(
            "{PATTERN:+} {}",
            quoted(&format!("{}{{field}}/**/{{slide}}.h5", tree.within()))
        ),
        false => suggestion::join(tree, pair[0], pair[1]),
    };
    (2 * count >= probed.len())
        .then(|| format!("files that are named alike, such as {own:?} and {other:?}, became separate samples; {options} makes one sample of them"))
}

fn class_names(tree: &Tree) -> Option<String> {
    let names = &tree.columns.get(LABEL)?.names;
    let start = format!(
        "{}{}",
        tree.within(),
        if tree.columns.contains_key(SPLIT) {
            "{split}/"
        } else {
            ""
        }
    );
    let pattern = |rest: &str| format!("{PATTERN:+} {}", quoted(&format!("{start}{rest}")));
    let some = |fits: &dyn Fn(&[u8]) -> bool| {
        Vec::from_iter(names.iter().filter(|name| fits(name)).take(5))
    };
    // As in `seg_train`, `train2017` and CycleGAN's `trainA`.
    let names_split = |name: &[u8]| {
        let mut words = name.split(|byte| !byte.is_ascii_alphabetic());
        words.any(|word| {
            is_split(word)
                || word
                    .split_last()
                    .is_some_and(|(last, rest)| b"AB".contains(last) && is_split(rest))
        })
    };
    let (splits, roles) = (some(&names_split), some(&is_role));
    // CIFAR-100 has a train, and other sets a mask.
    let are_telling = |found: &[&BString]| {
        !found.is_empty()
            && (names.len() <= 2 * found.len() + 1 || (found.len() > 1 && names.len() <= 10))
    };
    let is_nested = |&file: &u32| tree.listing.folder(file as usize).find_iter("/").count() > 1;
    let (found, what, remedy) = if names.len() == 1
        && !tree.columns.contains_key(SPLIT)
        && tree.order.iter().any(is_nested)
    {
        let folder = quoted(&spelled_path(&tree.listing.full_path(&names[0])));
        (
            some(&|_| true),
            "a folder that wraps the data",
            format!("to pass through it, give {folder} as the source"),
        )
    } else if are_telling(&splits) {
        let remedy = format!(
            "{} reads them as splits of class folders",
            pattern("{split}/{label}/**/*").replace("{split}/{split}/", "*/{split}/")
        );
        (splits, "splits", remedy)
    } else if are_telling(&roles) && (roles.len() > 1 || names.len() == 1) {
        let remedy = format!(
            "{} packs them without labels, and {FIELD:+} NAME=PATTERN makes a field of each",
            pattern("**/*")
        );
        (roles, "the parts of a sample", remedy)
    } else if names.iter().all(|name| SHARD.is_match(name)) {
        (
            some(&|_| true),
            "the numbers of shards",
            format!("{} packs them without labels", pattern("**/*")),
        )
    } else {
        return None;
    };
    Some(format!("the classes {found:?} look like {what}; {remedy}"))
}

fn disjoint_splits(tree: &Tree) -> Option<String> {
    let (split, label) = (
        tree.columns.get_index_of(SPLIT)?,
        tree.columns.get_index_of(LABEL)?,
    );
    let (mut classes, mut last) = (BTreeMap::<u64, BTreeSet<u64>>::new(), None);
    for codes in tree
        .order
        .iter()
        .map(|&file| tree.codes(file))
        .filter(|codes| codes[label] != MISSING)
    {
        if last.replace(codes) != Some(codes) {
            classes
                .entry(codes[split])
                .or_default()
                .insert(codes[label]);
        }
    }
    let (largest, known) = classes.iter().max_by_key(|(_, labels)| labels.len())?;
    let (other, labels) = classes
        .iter()
        .find(|(_, labels)| labels.is_disjoint(known))?;
    let name = |column: usize, code: &u64| &tree.columns[column].names[*code as usize];
    Some(format!(
        "the splits {:?} and {:?} share no class: one has {:?}, and the other {:?}; {PATTERN:+} \
         {} packs them without labels, which {LABELS_OPTION} can then give",
        name(split, largest),
        name(split, other),
        name(label, known.first()?),
        name(label, labels.first()?),
        quoted(&format!("{}{{split}}/**/*", tree.within()))
    ))
}
