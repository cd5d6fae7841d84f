//! The entry point for fuzzing what we parse of image files.

use super::{FileOptions, orientation, read_as_array, read_file};

/// Decodes bytes as an image file, and looks in them for a JPEG's tags.
pub fn image_file(input: &[u8]) {
    orientation::JpegTags::read(input);
    let _ = read_as_array(input);
    // A sound WebP of a few bytes can fill the fuzzer's memory, and none of its parser is ours.
    if !input.starts_with(b"RIFF") {
        let options = FileOptions {
            allow_truncated: input.len().is_multiple_of(2),
            apply_exif: true,
            baseline_jpeg: false,
        };
        let _ = read_file(input, options, &mut Default::default());
    }
}
