//! Where samples come from: folders and archives, the path patterns that read them, the layouts that
//! publishers use, and label tables.

mod archive;
mod arrays;
mod braces;
mod classics;
mod content;
mod conventions;
mod expansion;
mod interface;
mod labelled;
mod labels;
mod layout;
mod listing;
mod notes;
mod opening;
mod parquet;
mod path_column;
mod path_list;
mod pattern;
#[cfg(fuzzing)]
pub(crate) mod pattern_fuzz;
mod photo_sets;
mod sample;
mod sources;
mod span;
mod stamp;
mod tree;
mod webdataset;

pub(crate) use braces::expand_braces;
pub use content::Content;
pub(crate) use content::FileKind;
pub(crate) use interface::Reading;
pub(crate) use labels::Joined;
pub use labels::Labels;
#[cfg(fuzzing)]
pub use labels::table as fuzz_table;
pub(crate) use labels::unpacked;
pub(crate) use notes::{Examples, Notes};
pub(crate) use sample::SourceSample;
pub(crate) use sources::Sources;
#[cfg(fuzzing)]
pub use {archive::fuzz::archive, photo_sets::mat::mat};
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
    photo_sets::caltech::recognise,
    photo_sets::imagenet::recognise,
    // Containers of samples.
    webdataset::recognise,
    parquet::recognise,
    // Lists of paths.
    path_list::recognise,
];
