//! The files that a tree leaves out: all are counted, and those that look like data are named.

use std::collections::HashMap;

use bstr::{BString, ByteSlice};
use indexmap::IndexMap;

use super::samples::Tree;
use super::suggestion;
use crate::examples::Examples;
use crate::random::probes;
use crate::source::archive;
use crate::source::kinds::options::Reading;
use crate::source::listing::FileKind;
use crate::source::notes::Notes;
use crate::spelling::{quoted, spelled_path};
use crate::wording::{FIELD, LABELS_OPTION, LAYOUT, PATTERN};
use crate::{Error, spelled};

const TO_PNG: &str = "convert them to PNG or JPEG";
const TO_ARRAYS: &str = "save them as .npy, or add them to a Writer";

/// Formats that people train on, and that are not read: their name, their extensions, the remedy.
const UNREAD: [(&str, &[&str], &str); 9] = [
    (
        "whole slides",
        &["vsi", "isyntax", "qptiff"],
        "convert them to tiled TIFF",
    ),
    ("AVIF images", &["avif"], TO_PNG),
    ("HEIC images", &["heic", "heif"], TO_PNG),
    ("JPEG XL images", &["jxl"], TO_PNG),
    (
        "camera raw files or drawings",
        &[
            "dng", "cr2", "cr3", "nef", "arw", "psd", "svg", "tga", "ico",
        ],
        TO_PNG,
    ),
    (
        "DICOM or NIfTI files",
        &["dcm", "dicom", "nii", "mha", "nrrd"],
        TO_ARRAYS,
    ),
    ("OpenEXR or HDR images", &["exr", "hdr", "pfm"], TO_ARRAYS),
    (
        "videos",
        &["mp4", "avi", "mov", "mkv", "webm"],
        "save their frames as images",
    ),
    (
        "MATLAB, pickle, Arrow or record files",
        &[
            "mat",
            "pkl",
            "pickle",
            "arrow",
            "tfrecord",
            "tfrecords",
            "mdb",
            "beton",
        ],
        TO_ARRAYS,
    ),
];
const TABLES: [&str; 7] = ["csv", "tsv", "xlsx", "xls", "jsonl", "ndjson", "parquet"];
const ANNOTATIONS: [&str; 5] = ["txt", "json", "xml", "geojson", "caption"];
/// How the names of documents start.
const DOCUMENTS: [&str; 9] = [
    "readme",
    "licen",
    "copying",
    "notes",
    "notice",
    "citation",
    "changelog",
    "requirements",
    "metadata.",
];

/// So many files of an unknown kind are data.
const MANY: u64 = 10;
/// Beyond so many groups, the extensions are part of the names.
const MAX_GROUPS: usize = 64;
/// So many files of each group are compared with the samples.
const PROBES: usize = 16;

pub(super) fn extension(name: &[u8]) -> &[u8] {
    name.rsplit_once_str(".").unwrap_or_default().1
}

pub(super) fn stem(name: &[u8]) -> &[u8] {
    name.rsplit_once_str(".").map_or(name, |(stem, _)| stem)
}

/// Files that are left out for one reason.
#[derive(PartialEq, Eq, Hash, PartialOrd, Ord)]
enum Group {
    /// Those of a joined field, with no sample to join.
    Orphans(String),
    ImagesAndArrays,
    Archives,
    /// By their extension.
    Others(String),
}

fn left_out(tree: &Tree, notes: &mut Notes) -> IndexMap<Group, Vec<u32>> {
    let (listing, layout) = (&tree.listing, &tree.layout);
    let mut is_packed = vec![false; listing.len()];
    (tree.order.iter().copied().chain(tree.partners.files()))
        .for_each(|file| is_packed[file as usize] = true);
    let (mut groups, mut path) = (IndexMap::<_, Vec<u32>>::new(), Vec::new());
    for file in (0..listing.len()).filter(|&file| !is_packed[file]) {
        listing.write_path(file, &mut path);
        let (name, field) = (
            listing.name(file).to_ascii_lowercase(),
            tree.given_field(file as u32),
        );
        let is_spare = layout.is_by_product(&path)
            && !layout.is_other_data(&path)
            && tree.field_place(file as u32).is_none();
        let (reason, group) = match field {
            _ if layout
                .lists()
                .iter()
                .any(|list| list.path.as_bytes() == path) =>
            {
                continue;
            }
            _ if listing.is_part_of_slide(file) => ("further files of DICOM slides", None),
            _ if is_spare => ("masks, patches and other by-products", None),
            Some(field) => (
                "files that belong to no sample",
                Some(Group::Orphans(field.into())),
            ),
            None if listing.kind(file).is_sample() => {
                ("files outside the layout", Some(Group::ImagesAndArrays))
            }
            None if archive::stem(&name).is_some() => (
                "archives beside the samples, which were not opened",
                Some(Group::Archives),
            ),
            None => {
                let is_document = DOCUMENTS
                    .iter()
                    .any(|start| name.starts_with(start.as_bytes()));
                let extension = spelled(extension(name.strip_suffix(b".gz").unwrap_or(&name)));
                (
                    "files of other types",
                    (!is_document).then_some(Group::Others(extension)),
                )
            }
        };
        notes.ignore(reason);
        if let Some(group) = group.filter(|it| {
            groups.len() < MAX_GROUPS || groups.contains_key(it) || !matches!(it, Group::Others(_))
        }) {
            groups.entry(group).or_default().push(file as u32);
        }
    }
    groups.sort_unstable_keys();
    groups
}

/// For some groups, a file of theirs and the sample's file that has the same stem.
fn namesakes(tree: &Tree, groups: &IndexMap<Group, Vec<u32>>) -> HashMap<usize, (u32, u32)> {
    let (listing, mut wanted) = (&tree.listing, HashMap::<_, Vec<_>>::new());
    for (group, files) in groups.values().enumerate() {
        for file in probes(files.len(), PROBES).map(|at| files[at]) {
            let own = stem(listing.name(file as usize));
            for stem in [own, stem(own), suggestion::without_role(own)] {
                wanted.entry(stem).or_default().push((group, file));
            }
        }
    }
    let mut found = HashMap::new();
    for &sample in tree.order.iter().filter(|_| !wanted.is_empty()) {
        for &(group, file) in wanted
            .get(stem(listing.name(sample as usize)))
            .into_iter()
            .flatten()
        {
            let best = found.entry(group).or_insert((file, sample));
            let is_beside = |(file, sample): (u32, u32)| {
                listing.folder(file as usize) == listing.folder(sample as usize)
            };
            if !is_beside(*best) && is_beside((file, sample)) {
                *best = (file, sample);
            }
        }
    }
    found
}

fn unread(extension: &str) -> Option<String> {
    if FileKind::is_slide(format!(".{extension}").as_bytes()) {
        return Some(format!(
            ".{extension} file(s) are whole slides, and are not packed beside other samples \
             ({LAYOUT:+} slides packs them instead)"
        ));
    }
    let (format, _, remedy) = UNREAD
        .iter()
        .find(|(_, known, _)| known.contains(&extension))?;
    Some(format!(
        ".{extension} file(s) are {format}, which pack does not read ({remedy})"
    ))
}

fn examples(tree: &Tree, files: &[u32]) -> Examples {
    // The order of a listing is the file system's, and must not show.
    let mut first = files.to_vec();
    let place = |&file: &u32| {
        (
            tree.listing.folder(file as usize),
            tree.listing.name(file as usize),
        )
    };
    if first.len() > 10 {
        first.select_nth_unstable_by_key(10, place);
        first.truncate(10);
    }
    first.sort_unstable_by_key(place);
    let mut examples = Examples::default();
    first
        .iter()
        .for_each(|&file| examples.add(tree.listing.shown(file as usize)));
    examples.count = files.len() as u64;
    examples
}

pub(super) fn report(tree: &Tree, reading: &Reading, notes: &mut Notes) {
    let groups = left_out(tree, notes);
    let namesakes = namesakes(tree, &groups);
    for (number, (group, files)) in groups.iter().enumerate() {
        let join = namesakes
            .get(&number)
            .map(|&(file, sample)| suggestion::join(tree, sample, file));
        let what = match (group, join) {
            (Group::Orphans(field), _) => format!(
                "file(s) of the field {field:?} belong to no sample, and are not packed ({FIELD} \
                 says how the names correspond)"
            ),
            (Group::ImagesAndArrays, join) => format!(
                "file(s) do not fit the layout, and are not packed ({} can take them)",
                join.unwrap_or(format!("a further {PATTERN} or {FIELD}"))
            ),
            (Group::Archives, _) => "archive(s) beside the samples were not opened (give them as sources, or extract them)".into(),
            (Group::Others(extension), join) => match (unread(extension), join) {
                (Some(unread), _) => unread,
                (_, Some(join)) => format!(
                    ".{extension} file(s) are named like samples, and are not packed ({join} packs them)"
                ),
                _ if TABLES.contains(&&extension[..]) && reading.has_labels => continue,
                _ if TABLES.contains(&&extension[..]) => format!(
                    "table(s) give no columns ({LABELS_OPTION:+} {} joins one)",
                    quoted(&spelled_path(&tree.listing.shown(files[0] as usize)))
                ),
                _ if reading.has_labels && files.iter().all(|&file| Some(&tree.listing.shown(file as usize)) == reading.table.as_ref()) => continue,
                _ if ANNOTATIONS.contains(&&extension[..]) || files.len() as u64 >= MANY => {
                    format!("file(s) may be data, and are not packed ({FIELD:+} NAME=PATTERN packs any \
                     files, and {LABELS_OPTION} joins a list)")
                }
                _ => continue,
            },
        };
        notes.warnings.extend(examples(tree, files).warning(what));
    }
    let mut replaced = Examples::default();
    for (folder, name, _) in tree
        .listing
        .replaced
        .iter()
        .filter(|it| FileKind::of(&it.1).is_sample())
    {
        replaced.add(
            [&tree.listing.folders[*folder as usize][..], name]
                .concat()
                .as_bstr(),
        );
    }
    notes.warnings.extend(replaced.warning(
        "member(s) of an archive are replaced by a later one of the same path, as in extracting it (rename them to keep both)",
    ));
}

/// The error for a tree without samples.
pub(super) fn why_nothing(tree: &Tree, is_given: bool) -> Error {
    let listing = &tree.listing;
    if let Some(file) = (0..listing.len()).find(|&file| archive::is_other_kind(listing.name(file)))
    {
        return Error::Data(format!(
            "{:?}: {}",
            listing.shown(file),
            archive::OTHER_KIND
        ));
    }
    let mut root = if listing.is_single_file {
        listing.shown(0)
    } else {
        listing.root.clone()
    };
    listing.within.find_iter("/").for_each(|_| _ = root.pop());
    let path = |file| BString::from([&listing.within[..], &listing.path(file)].concat());
    let groups = left_out(tree, &mut Notes::default());
    let unread = groups.iter().find_map(|(group, files)| match group {
        Group::Others(extension) => examples(tree, files).warning(unread(extension)?),
        _ => None,
    });
    let (root, example) = (
        root.display(),
        listing
            .samples()
            .next()
            .or((listing.len() > 0).then_some(0)),
    );
    Error::Data(match (example.map(path), unread) {
        (Some(path), _) if is_given => format!(
            "no file in {root} fits {:?}; write the pattern for paths such as {path:?}",
            Vec::from_iter(tree.layout.patterns.iter().map(|it| &it.text))
        ),
        (_, Some(unread)) => {
            format!("{root} holds no images or arrays that can be packed: {unread}")
        }
        (Some(path), _) => format!(
            "{root} holds no images or arrays, only files such as {path:?}; give the folder that holds them"
        ),
        _ => format!("{root} holds no images or arrays; give the folder that holds them"),
    })
}
