//! A slide's file, and the choice of its reader.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bstr::ByteSlice;

use super::openslide::OpenSlide;
use super::tiff::{self, TiffSlide};
use super::{MPP, OBJECTIVE_POWER};
use crate::codec::Cause;
use crate::codec::file::Conversion;
use crate::format::{Codec, Entry, Form, Pyramid};
use crate::kernel::Shape;
use crate::threads::unwound;
use crate::{Error, Result};

/// The SOP class of DICOM's whole-slide images, which its files state near their start.
const DICOM_SLIDE: &str = "1.2.840.10008.5.1.4.1.1.77.1.6";

/// A whole-slide image, which is read when it is stored.
#[derive(Clone, Debug)]
pub struct SlideFile {
    file: Arc<File>,
    /// `None` for a member of an archive.
    path: Option<PathBuf>,
}

/// A slide whose levels are known.
pub(crate) struct Opened<'a> {
    pub(super) pyramid: Pyramid,
    pub(super) reader: Reader<'a>,
    has_more: bool,
    hides_levels: bool,
}

pub(super) enum Reader<'a> {
    Kept(&'a File, TiffSlide),
    Decoded(OpenSlide),
}

impl SlideFile {
    /// Opens a slide in any format that [`Pack`](crate::Pack) takes.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let file = crate::format::open_regular(path).map_err(Error::io("open", path))?;
        Ok(Self::new(file, Some(path.into())))
    }

    pub(crate) fn new(file: File, path: Option<PathBuf>) -> Self {
        Self {
            file: file.into(),
            path,
        }
    }

    fn start(&self) -> Vec<u8> {
        let mut start = vec![0; 512];
        let len = self.file.read_at(&mut start, 0).unwrap_or(0);
        start[..len].into()
    }

    /// Whether a TIFF or a DICOM file can be nothing but a slide.
    pub(crate) fn is_certain(&self) -> bool {
        self.start().contains_str(DICOM_SLIDE)
            || unwound(|| tiff::is_certain(&self.file)).unwrap_or(false)
    }

    /// Whether it is a TIFF with several levels and a microscope's resolution.
    pub(crate) fn is_likely(&self) -> bool {
        let is_scan = |it: &Pyramid| it.levels.len() > 1 && it.mpp.or(it.objective_power).is_some();
        let probe =
            || matches!(TiffSlide::open(&self.file), Ok(Ok(Some(tiff))) if is_scan(&tiff.pyramid));
        unwound(probe).unwrap_or(false)
    }

    /// What the files of one DICOM slide have in common.
    pub(crate) fn series(&self) -> Option<String> {
        OpenSlide::open(self.path.as_ref()?)
            .ok()?
            .property(c"dicom.SeriesInstanceUID")
    }

    pub(crate) fn read_levels(&self) -> Result<Opened<'_>, Cause> {
        let start = self.start();
        let is_tiff = [b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"]
            .iter()
            .any(|magic| start.starts_with(*magic));
        let (tiff, misread) = match is_tiff.then(|| TiffSlide::open(&self.file)) {
            Some(Ok(tiff)) => (tiff?, None),
            // Hamamatsu's large files start as a TIFF does, and are none.
            Some(Err(cause)) => (None, Some(cause)),
            None => (None, None),
        };
        let (stated, has_more) = tiff
            .as_ref()
            .map(|it| (it.pyramid.clone(), it.has_more))
            .unwrap_or_default();
        if let Some(tiff) = tiff.filter(|tiff| tiff.is_jpeg) {
            let reader = Reader::Kept(&self.file, tiff);
            return Ok(Opened {
                pyramid: stated,
                reader,
                has_more,
                hides_levels: false,
            });
        }
        let path = self
            .path
            .as_ref()
            .ok_or("only OpenSlide reads its format, and not from an archive; extract it".into());
        let is_ndpi = path.as_ref().is_ok_and(|path| {
            path.extension()
                .is_some_and(|it| it.eq_ignore_ascii_case("ndpi"))
        });
        let slide = path.and_then(|path| OpenSlide::open(path));
        let slide = slide.map_err(|cause| misread.filter(|_| !is_ndpi).unwrap_or(cause))?;
        let found = slide.pyramid()?;
        let pyramid = Pyramid {
            mpp: stated.mpp.or(found.mpp),
            objective_power: stated.objective_power.or(found.objective_power),
            ..found
        };
        Ok(Opened {
            hides_levels: pyramid.levels.len() < stated.levels.len(),
            pyramid,
            reader: Reader::Decoded(slide),
            has_more,
        })
    }
}

impl Opened<'_> {
    pub fn form(&self) -> Form {
        let size = self.pyramid.size();
        Form {
            codec: Codec::Pyramid,
            shape: Shape::from_slice(&[size.height, size.width]),
        }
    }

    pub fn is_decoded(&self) -> bool {
        matches!(self.reader, Reader::Decoded(_))
    }

    /// Both columns are there even where the file states neither, which a NaN stands for.
    pub fn columns(&self) -> [(String, Entry); 2] {
        [
            (MPP, self.pyramid.mpp),
            (OBJECTIVE_POWER, self.pyramid.objective_power),
        ]
        .map(|(name, value)| (name.into(), Entry::Float(value.unwrap_or(f64::NAN))))
    }

    pub fn conversions(&self) -> impl Iterator<Item = Conversion> {
        let way = if self.is_decoded() {
            Conversion::SlideDecoded
        } else {
            Conversion::SlideKept
        };
        let doubts = [
            self.has_more.then_some(Conversion::SlideWithMore),
            self.hides_levels
                .then_some(Conversion::SlideWithHiddenLevels),
        ];
        std::iter::once(way).chain(doubts.into_iter().flatten())
    }
}
