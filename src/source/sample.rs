//! Reading the files of one sample, and naming their contents.

use std::path::{Path, PathBuf};

use super::content::{Content, FileKind};
use super::listing::Listing;
use super::tree::Tree;
use crate::BadFile;
use crate::codec::Cause;
use crate::format::Entry;

/// The array that a slide's bag is named after.
const BAG: &str = "features";

/// What a sample's files hold, and what is wrong with them.
#[derive(Default)]
pub(crate) struct SourceSample {
    /// Each field's name, content and file.
    pub contents: Vec<(String, Content, PathBuf)>,
    pub attributes: Vec<(String, Entry)>,
    pub bad_files: Vec<BadFile>,
}

impl SourceSample {
    /// Adds a field that was read from `path`, or that file as a bad one.
    pub(super) fn with(
        mut self,
        field: &str,
        path: PathBuf,
        content: Result<Content, Cause>,
    ) -> Self {
        match content {
            Ok(content) => self.contents.push((field.into(), content, path)),
            Err(cause) => self.bad_files.push(BadFile { path, cause }),
        }
        self
    }

    /// Adds a file as a field, or as several if it holds several arrays.
    pub(super) fn with_file(
        self,
        field: &str,
        kind: FileKind,
        listing: &Listing,
        file: usize,
    ) -> Self {
        let members = match kind.read(listing, file) {
            Ok((members, _)) => members,
            Err(cause) => return self.with(field, listing.shown(file), Err(cause)),
        };
        let count = members.len();
        members.into_iter().fold(self, |sample, (member, content)| {
            let name = member
                .filter(|_| count > 1)
                .map_or(field.into(), |member| format!("{field}_{member}"));
            sample.with(&name, listing.shown(file), Ok(content))
        })
    }

    pub(super) fn read(tree: &Tree, files: &[u32]) -> Self {
        let mut sample = Self::default();
        for &file in files {
            let path = tree.listing.full_path(&tree.path(file));
            if let Err(cause) = sample.add_file(tree, file, &path) {
                sample.bad_files.push(BadFile { path, cause });
            }
        }
        let present: Vec<_> = files.iter().map(|&file| tree.field(file)).collect();
        for (field, &example) in tree
            .fields
            .iter()
            .filter(|(field, _)| !present.contains(field))
        {
            let name = if tree.layout.has_bags {
                field_name(tree, example, Some(BAG.into()), 0)
            } else {
                field.clone()
            };
            if !tree.optional.contains(&name) {
                let path = tree
                    .listing
                    .full_path(&expected_path(tree, files[0], example));
                let cause = format!(
                    "it is missing, while {:?} exists (--optional {name} allows that)",
                    bstr::BString::from(tree.path(example))
                );
                sample.bad_files.push(BadFile { path, cause });
            }
        }
        sample
    }

    fn add_file(&mut self, tree: &Tree, file: u32, path: &Path) -> Result<(), Cause> {
        let (members, attributes) =
            FileKind::of(tree.listing.name(file as usize)).read(&tree.listing, file as usize)?;
        let count = members.len();
        if count == 0 {
            return Err("it holds no arrays".into());
        }
        for (member, content) in members {
            let name = field_name(tree, file, member, count);
            if tree.layout.has_bags
                && name.starts_with(BAG)
                && matches!(&content, Content::Array(bag) if bag.bytes().is_empty())
            {
                return Err("its bag is empty".into());
            }
            match self.contents.iter().find(|(other, ..)| *other == name) {
                None => self.contents.push((name, content, path.into())),
                // Each encoder's file repeats the slide's coordinates.
                Some((_, Content::Array(first), _)) if matches!(&content, Content::Array(own) if own == first) =>
                    {}
                Some((.., first)) => {
                    return Err(format!(
                        "it and {first:?} both give the field {name:?}, and they differ"
                    ));
                }
            }
        }
        for (name, entry) in attributes {
            if self.attributes.iter().all(|(other, _)| *other != name) {
                self.attributes.push((name, entry));
            }
        }
        Ok(())
    }
}

/// The field that a member of a file becomes. The file has `count` members.
fn field_name(tree: &Tree, file: u32, member: Option<String>, count: usize) -> String {
    let is_captured = tree.field_place(file).is_some();
    match member {
        _ if tree.layout.has_bags => match member.unwrap_or(BAG.into()) {
            member if member == BAG && is_captured && tree.names_encoders => {
                format!("{BAG}_{}", tree.field(file))
            }
            member => member,
        },
        Some(member) if !is_captured => member,
        Some(member) if count > 1 => format!("{}_{member}", tree.field(file)),
        _ => tree.field(file),
    }
}

/// Where a sample that has the file `sibling` would have its file like `example`.
fn expected_path(tree: &Tree, sibling: u32, example: u32) -> Vec<u8> {
    let (mut path, example_path) = (tree.path(sibling), tree.path(example));
    if let Some((own, other)) = tree.field_place(sibling).zip(tree.field_place(example)) {
        path.splice(own, example_path[other].iter().copied());
        return path;
    }
    let mut example_key = Vec::new();
    tree.write_key(example, &mut example_key);
    tree.write_key(sibling, &mut path);
    [
        &path,
        example_path
            .strip_prefix(&example_key[..])
            .unwrap_or_default(),
    ]
    .concat()
}
