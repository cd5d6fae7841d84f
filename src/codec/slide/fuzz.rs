//! The entry point for fuzzing what we parse of slides.

use std::io::Write;

use super::SlideFile;
use super::file::Reader;
use super::tiff::TiffSlide;

/// Larger slides only slow the search down.
const MAX_AREA: usize = 1 << 20;

/// Reads bytes as a TIFF, and stores it if its tiles are JPEG. OpenSlide is never loaded.
pub fn slide(input: &[u8]) {
    let mut file = tempfile::tempfile().expect("there is room");
    file.write_all(input).expect("there is room");
    let is_jpeg = matches!(TiffSlide::open(&file), Ok(Ok(Some(slide))) if slide.is_jpeg);
    let file = SlideFile::new(file, None);
    file.is_certain();
    if let Some(slide) = is_jpeg.then(|| file.read_levels().ok()).flatten()
        && slide
            .pyramid
            .levels
            .iter()
            .all(|level| level.grid().area() * level.tile().area() <= MAX_AREA)
    {
        assert!(matches!(slide.reader, Reader::Kept(..)) && slide.estimate(None).is_ok());
        let _ = slide.encode(None, None);
    }
}
