//! The fields of one sample, as its source gives them.

use std::path::PathBuf;

use super::content::Content;
use super::objects::Objects;
use crate::BadFile;
use crate::codec::Cause;
use crate::format::Entry;
use crate::source::listing::{FileKind, Listing};

/// What a sample's files hold, and what is wrong with them.
#[derive(Default)]
pub(crate) struct SourceSample {
    /// Each field's name, content and file.
    pub contents: Vec<(String, Content, PathBuf)>,
    pub attributes: Vec<(String, Entry)>,
    /// Those on the image that is its one content. They become fields once its size is known.
    pub objects: Option<Objects>,
    pub bad_files: Vec<BadFile>,
}

impl SourceSample {
    /// Adds a field that was read from `path`, or that file as a bad one.
    pub(in crate::source) fn with(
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
    pub(in crate::source) fn with_file(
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
}
