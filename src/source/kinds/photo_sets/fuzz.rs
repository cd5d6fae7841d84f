//! The body of the fuzz target for MAT files.

/// Reads any bytes as an annotation and as a devkit's `meta.mat`.
pub fn mat(input: &[u8]) {
    let _ = super::caltech::matrix(input, "obj_contour");
    let _ = super::devkit::synsets(input);
}
