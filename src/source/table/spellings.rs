//! Names that are probably one name, typed in two ways.

use std::collections::{HashMap, HashSet};

use bstr::{BString, ByteSlice};
use unicode_normalization::UnicodeNormalization;

use super::text::normalise;
use crate::examples::Examples;
use crate::format::Entry;

/// `Tumor` beside `tumor.` is more often a slip than two classes. Each entry comes with its place,
/// which `show` puts into words.
pub(in crate::source) fn spelling_warning<'a, Place: Copy>(
    column: &str,
    entries: impl Iterator<Item = (Place, &'a Entry)>,
    show: impl Fn(Place) -> String,
) -> Option<String> {
    let (mut seen, mut firsts, mut slips) = (HashSet::new(), HashMap::new(), Examples::default());
    for (place, entry) in entries {
        for name in entry.names().iter().filter(|&name| seen.insert(name)) {
            let (first_place, first) = *firsts.entry(folded(name)).or_insert((place, name));
            if first != name {
                slips.add(format_args!(
                    "{name:?} ({}) and {first:?} ({})",
                    show(place),
                    show(first_place)
                ));
            }
        }
    }
    slips.warning(format_args!("name(s) in {column:?} differ from another only in case, width, spaces or punctuation, and were kept apart"))
}

/// Signs stay, since `HER2-` is not `HER2`.
fn folded(name: &BString) -> String {
    let plain = String::from_iter(name.chars().nfkc());
    normalise(
        plain.trim_end_matches(|letter: char| letter.is_whitespace() || ".,;。".contains(letter)),
    )
    .replace('-', "_")
}
