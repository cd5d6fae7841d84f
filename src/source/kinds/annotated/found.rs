//! What the readers of the three formats give.

use std::collections::BTreeMap;

use bstr::BString;

use crate::codec::Cause;
use crate::source::listing::{At, Listed};
use crate::source::sample::{Extras, Object, Units};

pub(super) const MAX_KEYPOINTS: usize = 1 << 12;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Format {
    Coco,
    Yolo,
    Voc,
}

pub(super) struct Photo {
    pub image: At,
    /// The file that annotates it, if one does.
    pub file: Option<At>,
    pub units: Units,
    /// Their labels are still the files' own.
    pub objects: Vec<Object>,
    /// COCO's, if that is a number.
    pub id: Option<i64>,
}

#[derive(Default)]
pub(super) struct Found {
    pub photos: Vec<Photo>,
    /// The name of each label that has one.
    pub names: BTreeMap<u32, BString>,
    pub extras: Extras,
}

/// A file's text, as editors and exporters save it.
pub(super) fn text_of(file: Listed<'_>) -> Result<String, Cause> {
    let bytes = file.read()?;
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
    (!is_malformed)
        .then(|| text.into())
        .ok_or("it is not UTF-8; save it as UTF-8".into())
}

pub(super) fn has_extension(file: Listed<'_>, extensions: &[&str]) -> bool {
    let own = file
        .name()
        .rsplit(|&byte| byte == b'.')
        .next()
        .unwrap_or_default();
    extensions
        .iter()
        .any(|extension| own.eq_ignore_ascii_case(extension.as_bytes()))
}

pub(super) fn stem(name: &[u8]) -> &[u8] {
    name.iter()
        .rposition(|&byte| byte == b'.')
        .map_or(name, |dot| &name[..dot])
}

pub(super) fn folders(folder: &[u8]) -> impl DoubleEndedIterator<Item = &[u8]> {
    folder
        .split(|byte| b"/\\".contains(byte))
        .filter(|part| !matches!(*part, [] | b"." | b".."))
}

/// The edges in single precision, if they are all numbers there.
pub(super) fn finite(edges: [f64; 4]) -> Result<[f32; 4], Cause> {
    let edges = edges.map(|edge| edge as f32);
    edges
        .iter()
        .all(|edge| edge.is_finite())
        .then_some(edges)
        .ok_or(format!("a box has the edges {edges:?}; correct it"))
}

/// Refuses a box that CVAT's attribute `rotation` turns by so many degrees.
pub(super) fn upright(degrees: f64) -> Result<(), Cause> {
    match degrees % 180.0 == 0.0 {
        true => Ok(()),
        false => Err(format!(
            "is turned by {degrees} degrees; rotated boxes are not supported, so export upright ones"
        )),
    }
}
