//! The folders that merely wrap a source's contents.

use bstr::{BString, ByteSlice};

use crate::format::Magnification;
use crate::source::kinds::conventions::is_split;
use crate::source::listing::Listing;

/// How the folders that lie outside the root start, once it has moved.
pub(super) const OUTSIDE: &[u8] = b"../";

impl Listing {
    /// The folder that holds all the images and arrays, if it is no class, split or magnification.
    pub(in crate::source) fn enclosing_folder(&self) -> Option<BString> {
        let mut folders = self.samples().map(|file| self.folder(file));
        let (top, _) = folders.clone().next()?.split_once_str("/")?;
        let prefix = [top, b"/"].concat();
        let is_enclosing = folders.clone().all(|folder| folder.starts_with(&prefix))
            && folders.any(|folder| folder.len() > prefix.len());
        (is_enclosing && !is_telling(top) && !self.could_be_class(&prefix)).then(|| prefix.into())
    }

    /// Whether a real folder has samples of its own, or an empty class beside it.
    fn could_be_class(&self, folder: &[u8]) -> bool {
        let is_top =
            |folder: &&BString| folder.find_iter("/").count() == 1 && !folder.starts_with(OUTSIDE);
        let is_empty =
            |top: &BString| !(0..self.len()).any(|file| self.folder(file).starts_with(top));
        let is_own = |file| self.folder(file) == folder && self.kind(file).is_sample();
        self.archives.is_empty()
            && ((0..self.len()).any(is_own)
                || self.folders.iter().filter(is_top).take(16).any(is_empty))
    }

    /// Makes a folder, given with its final slash, the root.
    pub(in crate::source) fn enter(&mut self, prefix: &[u8]) {
        self.root = self.full_path(&prefix[..prefix.len() - 1]);
        self.within.extend(prefix);
        for folder in &mut self.folders {
            *folder = folder
                .strip_prefix(prefix)
                .map_or_else(|| [OUTSIDE, folder].concat(), Into::into)
                .into();
        }
    }
}

/// Whether a folder's name says something of the samples in it, as a split or a magnification does.
fn is_telling(folder: &[u8]) -> bool {
    is_split(folder)
        || (folder.find_byteset("xX").is_some()
            && Magnification::spell(Magnification::COLUMN, folder.into()).is_ok())
}
