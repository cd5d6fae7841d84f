//! Where samples come from: folders and archives, the path patterns that read them, the layouts that
//! publishers use, and label tables.

mod archive;
mod arrays;
mod classics;
mod content;
mod expansion;
mod interface;
mod labelled;
mod labels;
mod layout;
mod listing;
mod notes;
mod opening;
mod path_column;
mod pattern;
#[cfg(fuzzing)]
pub(crate) mod pattern_fuzz;
mod sample;
mod sources;
mod span;
mod tree;

pub use content::Content;
pub(crate) use content::FileKind;
pub(crate) use labels::unpacked;
pub(crate) use interface::Reading;
pub(crate) use labels::Joined;
pub use labels::Labels;
pub(crate) use notes::{Examples, Notes};
pub(crate) use sample::SourceSample;
pub(crate) use sources::Sources;
#[cfg(fuzzing)]
pub use {
    arrays::fuzz::arrays as fuzz_arrays,
    classics::fuzz::{idx as fuzz_idx, pickle as fuzz_pickle},
};

/// Asked in this order. What none of them takes is read by its paths.
const RECOGNISERS: &[interface::Recogniser] = &[
    // Published sets, by their file names.
    classics::mnist,
    classics::cifar,
    classics::pairs,
    // Containers of samples.

    // Lists of paths.
];
