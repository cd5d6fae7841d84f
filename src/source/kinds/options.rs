//! What the user says about the sources.

use std::path::PathBuf;

use crate::format::RecordedLayout;
use crate::source::table::Labels;

/// Which files are read, and how.
#[derive(Clone, Debug, Default)]
pub(crate) struct Reading {
    pub roots: Vec<PathBuf>,
    pub patterns: Vec<String>,
    /// The layout of the dataset that these sources continue.
    pub layout: Option<RecordedLayout>,
    /// The fields whose files a sample may lack.
    pub optional: Vec<String>,
    /// Which of the sets with MNIST's file names this is.
    pub name: Option<String>,
    /// The one of EMNIST's sets to pack.
    pub subset: Option<String>,
    /// Whether EMNIST's images are turned.
    pub upright: bool,
    /// How the columns of a list of paths are read.
    pub list: Option<Labels>,
    /// Where the paths of a list start, if not beside it.
    pub list_root: Option<PathBuf>,
    /// Whether a table is joined, so that one within a folder is no list of its samples.
    pub has_labels: bool,
}
