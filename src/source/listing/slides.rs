//! Which of a listing's files are whole slides.

use std::collections::HashSet;

use super::{FileKind, Listing};
use crate::codec::{Cause, SlideFile};

impl Listing {
    pub fn slide(&self, file: usize) -> Result<SlideFile, Cause> {
        Ok(SlideFile::new(self.open(file)?, self.real_path(file)))
    }

    /// Whether a file is a slide, and could be packed as nothing else.
    pub fn is_certainly_slide(&self, file: usize) -> bool {
        let name = self.name(file);
        let could_be = FileKind::is_tiff(name) || FileKind::is_dicom(name);
        FileKind::is_slide(name) || (could_be && self.slide(file).is_ok_and(|it| it.is_certain()))
    }

    /// Whether a file is read through another of its DICOM series, or is that slide's label.
    pub fn is_part_of_slide(&self, file: usize) -> bool {
        self.slides.as_ref().is_some_and(|slides| !slides[file])
            && FileKind::is_dicom(self.name(file))
    }

    /// Whether it has slides, and no images or arrays beside them.
    pub fn has_only_slides(&self) -> bool {
        let first =
            |is_kind: fn(&[u8]) -> bool| (0..self.len()).find(|&file| is_kind(self.name(file)));
        let mut firsts = [FileKind::is_slide, FileKind::is_tiff, FileKind::is_dicom]
            .into_iter()
            .filter_map(first);
        self.samples().all(|file| self.is_certainly_slide(file))
            && firsts.any(|file| self.is_certainly_slide(file))
    }

    /// Makes samples of the scanners' files, of every TIFF, and of one file of each DICOM series.
    pub fn read_as_slides(&mut self) {
        let names = (0..self.len()).map(|file| self.name(file));
        let mut slides =
            Vec::from_iter(names.map(|name| FileKind::is_slide(name) || FileKind::is_tiff(name)));
        let mut dicom =
            Vec::from_iter((0..self.len()).filter(|&file| FileKind::is_dicom(self.name(file))));
        dicom.sort_unstable_by_key(|&file| self.name(file));
        let mut seen = HashSet::new();
        for file in dicom {
            slides[file] = seen.insert((
                self.folder(file),
                self.slide(file).ok().and_then(|it| it.series()),
            ));
        }
        self.slides = Some(slides);
    }
}
