//! Reading the files of one sample, and naming their contents.

use std::collections::HashSet;
use std::path::Path;

use bstr::BString;

use super::samples::Tree;
use crate::BadFile;
use crate::codec::Cause;
use crate::source::kinds::conventions::{MAX_MISSING, lacking};
use crate::source::sample::{Content, SourceSample};

/// What a slide's bag is called. STAMP has the second.
const BAGS: [&str; 2] = ["features", "feats"];

impl SourceSample {
    pub(super) fn read(tree: &Tree, index: usize) -> Self {
        let (mut sample, files) = (Self::default(), tree.files(index));
        for file in tree.all_files(index) {
            let path = tree.listing.shown(file as usize);
            let added = match tree.layout.has_bags() && !files.contains(&file) {
                true => sample.add_to_bag(tree, file, &path),
                false => sample.add_file(tree, file, &path),
            };
            sample
                .bad_files
                .extend(added.err().map(|cause| BadFile { path, cause }));
        }
        let present: HashSet<_> = files.iter().map(|&file| tree.field(file)).collect();
        let gathered = tree
            .fields
            .iter()
            .filter(|(field, _)| !present.contains(*field));
        let gathered = gathered.map(|(field, &example)| match tree.layout.has_bags() {
            true => (
                field_name(tree, example, Some(BAGS[0].into()), 0),
                Some(example),
            ),
            false => (field.clone(), Some(example)),
        });
        let has = |field: &str| {
            tree.partners
                .of(index)
                .any(|file| tree.given_field(file) == Some(field))
        };
        let joined = tree
            .partners
            .fields
            .iter()
            .filter(|(field, _)| !tree.layout.is_lenient() && !has(field));
        let absent = gathered.chain(joined.map(|(field, (_, example))| (field.clone(), *example)));
        let lacking = absent.filter_map(|(field, example)| lacks(tree, files[0], &field, example));
        sample.bad_files.extend(lacking.take(MAX_MISSING));
        sample
    }

    /// Takes one array of a file that a tool keeps beside a bag, unless the bag's own file has it.
    fn add_to_bag(&mut self, tree: &Tree, file: u32, path: &Path) -> Result<(), Cause> {
        let name = tree.field(file);
        if self.contents.iter().all(|(other, ..)| *other != name) {
            let (members, _) = tree.kind(file).read(&tree.listing, file as usize)?;
            let wanted = if tree.field_place(file).is_some() {
                BAGS[0]
            } else {
                &name
            };
            let member = members
                .into_iter()
                .find(|(own, _)| own.as_ref().is_none_or(|own| own == wanted));
            let (_, content) = member.ok_or_else(|| format!("it has no array {wanted:?}"))?;
            self.contents.push((name, content, path.into()));
        }
        Ok(())
    }

    fn add_file(&mut self, tree: &Tree, file: u32, path: &Path) -> Result<(), Cause> {
        let (members, attributes) = tree.kind(file).read(&tree.listing, file as usize)?;
        let count = members.len();
        for (member, content) in members {
            let name = field_name(tree, file, member, count);
            if tree.layout.has_bags()
                && BAGS.iter().any(|bag| name.starts_with(bag))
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
                        "it and {first:?} both give the field {name:?}, and they differ; keep one, or pack them apart and join the datasets"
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
        _ if tree.layout.has_bags() => match member.unwrap_or(BAGS[0].into()) {
            member if BAGS.contains(&&member[..]) && is_captured && tree.names_encoders => {
                format!("{member}_{}", tree.field(file))
            }
            member => member,
        },
        Some(member) if !is_captured && tree.given_field(file).is_none() => member,
        Some(member) if count > 1 => format!("{}_{member}", tree.field(file)),
        _ => tree.field(file),
    }
}

/// Blames a sample's `own` file for a field that it lacks, unless it may. Another has `example`.
fn lacks(tree: &Tree, own: u32, field: &str, example: Option<u32>) -> Option<BadFile> {
    let is_optional = |name: &String| *name == field || name.replacen(BAGS[1], BAGS[0], 1) == field;
    (!tree.optional.iter().any(is_optional)).then(|| BadFile {
        path: tree.listing.shown(own as usize),
        cause: lacking(field, example.map(|file| BString::from(tree.path(file)))),
    })
}
