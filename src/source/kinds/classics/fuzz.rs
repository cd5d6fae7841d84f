//! The bodies of the fuzz targets for IDX files and CIFAR's pickles.

use super::batch::{Batch, class_names};
use super::numbers::Numbers;
use crate::source::span::Span;

/// Parses an IDX file, and reads it as images and as labels.
pub fn idx(input: &[u8]) {
    if let Ok(stack) = super::idx::parse(&Span::of(input)) {
        stack.row(stack.len() - 1).expect("every row is there");
        if let Ok(column) =
            Numbers::read(&stack, stack.len()).and_then(|labels| labels.classes(None))
        {
            (column.entry)(stack.len() - 1);
        }
    }
}

/// Parses a pickle as a batch and as a meta file.
pub fn pickle(input: &[u8]) {
    for keys in [&["labels"][..], &["fine_labels", "coarse_labels"]] {
        _ = Batch::parse(input, keys);
    }
    _ = class_names(input, "label_names");
}
