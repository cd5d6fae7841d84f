//! What the user says about the sources.

use std::path::PathBuf;

use bstr::BString;
use indexmap::IndexMap;

use crate::format::RecordedLayout;
use crate::source::table::Labels;

/// Which files are read, and how.
#[derive(Clone, Debug, Default)]
pub(crate) struct Reading {
    pub roots: Vec<PathBuf>,
    pub patterns: Vec<String>,
    /// Each field's name, and a pattern of its files.
    pub fields: Vec<(String, String)>,
    pub layout_name: Option<String>,
    /// The files and folders of annotations that were given.
    pub annotations: Vec<PathBuf>,
    /// The format of those of the dataset that these sources continue, and its classes.
    pub earlier_annotations: Option<String>,
    pub earlier_classes: Vec<BString>,
    pub json_columns: Vec<String>,
    /// The names of the columns whose ids are fixed.
    pub classes: IndexMap<String, Vec<BString>>,
    /// Whether they continue a dataset that has no recorded recipe, and are read as it was.
    pub is_unrecorded: bool,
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
    /// That table, if it is a file.
    pub table: Option<PathBuf>,
}
