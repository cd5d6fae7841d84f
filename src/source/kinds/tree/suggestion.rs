//! The options that would make one sample of two files, for a warning to offer.

use bstr::ByteSlice;

use super::accounting::{extension, stem};
use super::samples::Tree;
use crate::source::archive::normalise;
use crate::source::listing::FileKind;
use crate::spelled;
use crate::spelling::quoted;
use crate::wording::{FIELD, OPTIONAL};

/// What folders and the ends of names say when they tell a sample's files apart.
const ROLES: [&str; 27] = [
    "image",
    "img",
    "jpegimage",
    "mask",
    "label",
    "annotation",
    "ann",
    "gt",
    "groundtruth",
    "ground_truth",
    "seg",
    "segmentation",
    "trimap",
    "matte",
    "depth",
    "rgb",
    "input",
    "target",
    "hr",
    "lr",
    "thumbnail",
    "caption",
    "feature",
    "embedding",
    "patche",
    "frame",
    "leftimg8bit",
];

pub(super) fn is_role(word: &[u8]) -> bool {
    let word = word.to_ascii_lowercase();
    ROLES.iter().any(|role| {
        word.strip_prefix(role.as_bytes())
            .is_some_and(|rest| matches!(rest, b"" | b"s"))
    })
}

/// `7_mask` without `_mask`.
pub(super) fn without_role(stem: &[u8]) -> &[u8] {
    let end = stem.iter().rposition(|byte| !byte.is_ascii_alphabetic());
    match end.filter(|&end| end > 0 && b"_-. ".contains(&stem[end]) && is_role(&stem[end + 1..])) {
        Some(end) => &stem[..end],
        None => stem,
    }
}

/// The options that join files like `other` to samples like that of the file `own`.
pub(super) fn join(tree: &Tree, own: u32, other: u32) -> String {
    let listing = &tree.listing;
    let names = [own, other].map(|file| listing.name(file as usize));
    let shared = [stem(names[0]), without_role(stem(names[0]))];
    let id = shared
        .into_iter()
        .find(|id| names[1].starts_with(id))
        .unwrap_or_default();
    let folders = [own, other].map(|file| {
        let folder = normalise(&[&listing.within[..], listing.folder(file as usize)].concat());
        spelled(folder.unwrap_or_default())
    });
    let mut folders = folders
        .each_ref()
        .map(|folder| Vec::from_iter(folder.split_terminator('/')));
    let is_beside = folders[0] == folders[1];
    while !folders[0].is_empty() && folders[0].last() == folders[1].last() {
        folders.iter_mut().for_each(|folder| _ = folder.pop());
    }
    let mut starts = folders
        .each_ref()
        .map(|parts| String::from_iter(parts.iter().map(|part| format!("{part}/"))));
    if is_beside && tree.layout.is_general() {
        let start = tree.layout.patterns[0]
            .text
            .split(['*'])
            .next()
            .unwrap_or_default();
        starts.fill(format!(
            "{}{}",
            tree.within(),
            start.split("{id:join}").next().unwrap_or_default()
        ));
    }
    let ends = names.map(|name| spelled(&name[id.len()..]));
    let own_end = match ends[0].rsplit_once('.') {
        Some((role, _)) if ends[0] != ends[1] || !is_beside => format!("{role}.*"),
        _ => ends[0].clone(),
    };

    let first = FileKind::of(names[0]).default_field();
    let role = stem(&names[1][id.len()..]).trim_start_with(|letter| "_-. ".contains(letter));
    let folder = folders[1].last().map_or(&[][..], |name| name.as_bytes());
    let words = [role, folder].into_iter().filter(|word| is_role(word));
    let kind = if FileKind::of(names[1]) == FileKind::Text {
        b"text"
    } else {
        extension(names[1])
    };
    let words = words.chain([kind]).map(|word| {
        spelled(word)
            .to_lowercase()
            .trim_end_matches('s')
            .to_owned()
    });
    let field = words
        .into_iter()
        .find(|word| ![first, "label", ""].contains(&&word[..]))
        .unwrap_or("other".into());
    let field = quoted(&field);
    format!(
        "{FIELD:+} {first}={} {FIELD:+} {field}={} {OPTIONAL:+} {field}",
        quoted(&format!("{}{{id:join}}{own_end}", starts[0])),
        quoted(&format!("{}{{id:join}}{}", starts[1], ends[1])),
    )
}
