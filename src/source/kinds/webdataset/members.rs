//! What a member's suffix makes of it.

use bstr::ByteSlice;
use indexmap::{IndexMap, IndexSet};

use crate::codec::Cause;
use crate::source::kinds::conventions::{LABEL, MAX_CLASSES};
use crate::source::listing::{FileKind, Listing};
use crate::source::table::whole_number;

pub(super) const CLASS: &str = "cls";

/// A file of a sample, whose name is a stem, a dot and a suffix.
#[derive(Clone, Copy)]
pub(super) struct Member {
    pub file: u32,
    pub stem_len: u16,
}

impl Member {
    pub fn stem(self, listing: &Listing) -> &[u8] {
        &listing.name(self.file as usize)[..self.stem_len.into()]
    }

    pub fn suffix(self, listing: &Listing) -> String {
        listing.name(self.file as usize)[usize::from(self.stem_len) + 1..]
            .to_str_lossy()
            .to_lowercase()
    }
}

/// The integer column that a suffix such as `output.cls` stands for.
pub(super) fn integer_column(suffix: &str) -> Option<String> {
    Some(
        suffix
            .strip_suffix(CLASS)?
            .strip_suffix('.')?
            .replace('.', "_"),
    )
}

pub(super) fn integer(listing: &Listing, file: u32) -> Result<i64, Cause> {
    let bytes = listing.read(file as usize)?;
    let number = bytes.trim_ascii().to_str().ok().and_then(whole_number);
    number.ok_or_else(|| {
        format!(
            "it holds {:?}, where an integer is expected",
            bytes[..bytes.len().min(40)].as_bstr()
        )
    })
}

pub(super) fn kind(suffix: &str) -> FileKind {
    match suffix.rsplit('.').next().unwrap_or_default() {
        "json" | "jsn" | "text" | "transcript" | CLASS => FileKind::Text,
        extension => FileKind::of_extension(extension.as_bytes()),
    }
}

/// The number in a `.cls` member. A negative one stands for no class.
pub(super) fn class(listing: &Listing, file: u32) -> Result<i32, Cause> {
    let bytes = listing.read(file as usize)?;
    let number = bytes
        .trim_ascii()
        .to_str()
        .ok()
        .and_then(|text| text.parse().ok());
    number
        .filter(|&number| i64::from(number) < MAX_CLASSES)
        .ok_or_else(|| {
            let start = bytes[..bytes.len().min(40)].as_bstr();
            format!("it holds {start:?}, where a class number below {MAX_CLASSES} is expected")
        })
}

/// The field of each suffix. `jpg` and `png` are both `image`, unless a sample has both.
#[derive(Default)]
pub(super) struct Fields {
    pub by_suffix: IndexMap<String, String>,
    contested: IndexSet<String>,
}

impl Fields {
    pub fn add_sample(&mut self, suffixes: Vec<String>) {
        let mut names = IndexSet::new();
        for suffix in suffixes {
            let name = self
                .by_suffix
                .entry(suffix)
                .or_insert_with_key(|suffix| plain_name(suffix));
            if !names.insert(name.clone()) {
                self.contested.insert(name.clone());
            }
        }
    }

    /// Call this after the last sample.
    pub fn settle(&mut self) {
        for (suffix, name) in &mut self.by_suffix {
            if self.contested.contains(name) && suffix != CLASS {
                *name = suffix.replace('.', "_");
            }
        }
    }
}

fn plain_name(suffix: &str) -> String {
    match (suffix.rsplit_once('.'), kind(suffix)) {
        _ if suffix == CLASS => LABEL.into(),
        (_, FileKind::Other) => suffix.replace('.', "_"),
        (Some((name, _)), _) => name.replace('.', "_"),
        (None, _) if suffix == "json" => suffix.into(),
        (None, kind) => kind.default_field().into(),
    }
}
