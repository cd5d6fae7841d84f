//! Reading the files of one sample, and naming their contents.

use std::collections::HashSet;
use std::path::Path;

use bstr::BString;

use super::samples::Tree;
use crate::BadFile;
use crate::codec::Cause;
use crate::source::kinds::conventions::MAX_MISSING;
use crate::source::sample::{Content, SourceSample};

/// The array that a slide's bag is named after.
const BAG: &str = "features";

impl SourceSample {
    pub(super) fn read(tree: &Tree, files: &[u32]) -> Self {
        let mut sample = Self::default();
        for &file in files {
            let path = tree.listing.shown(file as usize);
            if let Err(cause) = sample.add_file(tree, file, &path) {
                sample.bad_files.push(BadFile { path, cause });
            }
        }
        let present: HashSet<_> = files.iter().map(|&file| tree.field(file)).collect();
        let absent = tree
            .fields
            .iter()
            .filter(|(field, _)| !present.contains(*field));
        let lacking =
            absent.filter_map(|(field, &example)| missing_file(tree, files[0], field, example));
        sample.bad_files.extend(lacking.take(MAX_MISSING));
        sample
    }

    fn add_file(&mut self, tree: &Tree, file: u32, path: &Path) -> Result<(), Cause> {
        let (members, attributes) = tree
            .listing
            .kind(file as usize)
            .read(&tree.listing, file as usize)?;
        let count = members.len();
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
            match self.attributes.iter().find(|(other, _)| *other == name) {
                None => self.attributes.push((name, entry)),
                Some((_, first)) if *first == entry => {}
                Some(_) => self
                    .attributes
                    .push((format!("{name}_{}", tree.field(file)), entry)),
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

/// The file of `field` that a sample lacks, unless it may. Another sample has it as `example`.
fn missing_file(tree: &Tree, sibling: u32, field: &str, example: u32) -> Option<BadFile> {
    let name = match tree.layout.has_bags {
        true => field_name(tree, example, Some(BAG.into()), 0),
        false => field.into(),
    };
    (!tree.optional.contains(&name)).then(|| BadFile {
        path: tree
            .listing
            .full_path(&expected_path(tree, sibling, example)),
        cause: format!(
            "it is missing, while {:?} exists (--optional {name} allows that)",
            BString::from(tree.path(example))
        ),
    })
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
