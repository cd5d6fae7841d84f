//! One list, and where it lies.

use std::path::PathBuf;

use bstr::BString;

use super::list::List;
use crate::source::kinds::conventions::split_of;
use crate::source::kinds::options::Reading;
use crate::source::listing::Listing;
use crate::source::table::{Labels, Values, normalise, read_bytes};
use crate::{Error, Result};

/// What Hugging Face calls the lists within a folder.
pub(super) const METADATA: [&[u8]; 2] = [b"metadata.jsonl", b"metadata.csv"];

pub(super) struct ListFile {
    pub list: List,
    pub path: PathBuf,
    pub listing: usize,
    /// Where the list lies in the listing.
    pub folder: BString,
    pub split: Option<BString>,
    /// Row by row, the file of each column of paths.
    pub files: Vec<Option<u32>>,
}

impl ListFile {
    /// `None` for a table in a folder that is not Hugging Face's, or that the user joins.
    pub fn read(
        listing: &Listing,
        number: usize,
        file: usize,
        reading: &Reading,
    ) -> Result<Option<Self>> {
        let path = listing.shown(file);
        let bytes = match listing.place(file) {
            None => read_bytes(&path),
            Some(_) => listing.read(file).map_err(Error::Data),
        };
        if !listing.is_single_file
            && (reading.has_labels || !bytes.as_deref().is_ok_and(is_metadata))
        {
            return Ok(None);
        }
        let options = reading
            .list
            .clone()
            .unwrap_or_else(Labels::of_list)
            .with_classes(&reading.classes);
        let list = bytes
            .and_then(|bytes| List::parse(&bytes, &path, &options))
            .map_err(|error| error.about(path.display()))?;
        Ok(Some(Self {
            list,
            path,
            listing: number,
            folder: listing.folder(file).into(),
            split: split_of(listing, &listing.path(file)),
            files: Vec::new(),
        }))
    }

    /// The file of each column of paths.
    pub fn files_of(&self, row: usize) -> &[Option<u32>] {
        let width = self.list.files.len();
        &self.files[row * width..][..width]
    }

    /// A row's place, for messages.
    pub fn shown(&self, row: usize) -> String {
        format!(
            "{}: line {}",
            self.path.display(),
            self.list.table.line(row)
        )
    }

    pub fn values(&self, column: &str) -> Option<&Values> {
        self.list.values.iter().find(|values| values.name == column)
    }
}

fn is_metadata(bytes: &[u8]) -> bool {
    let (text, ..) = encoding_rs::UTF_8.decode(bytes);
    let header = text.trim_start().lines().next().unwrap_or_default();
    normalise(header).contains("file_name")
}
