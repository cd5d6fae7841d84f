//! The folders of an archive that merely wrap its contents.

use bstr::ByteSlice;

use crate::format::Magnification;
use crate::source::kinds::conventions::is_split;
use crate::source::listing::Listing;

impl Listing {
    /// Leaves out of every path the folders that hold all the rest, but never a class or a split.
    pub fn leave_enclosing_folders(&mut self) {
        loop {
            let mut folders = self.samples().map(|file| self.folder(file));
            let Some((top, _)) = folders
                .clone()
                .next()
                .and_then(|folder| folder.split_once_str("/"))
            else {
                return;
            };
            let prefix = [top, b"/"].concat();
            let is_enclosing = folders.clone().all(|folder| folder.starts_with(&prefix))
                && folders.any(|folder| folder.len() > prefix.len());
            drop(folders);
            if !is_enclosing || is_telling(top) {
                return;
            }
            self.root = self.full_path(top);
            for folder in &mut self.folders {
                *folder = folder.strip_prefix(&prefix[..]).unwrap_or_default().into();
            }
        }
    }
}

/// Whether a folder's name says something of the samples in it, as a split or a magnification does.
fn is_telling(folder: &[u8]) -> bool {
    is_split(folder)
        || (folder.find_byteset("xX").is_some()
            && Magnification::spell(Magnification::COLUMN, folder.into()).is_ok())
}
