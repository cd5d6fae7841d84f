//! The manifest's record of how a dataset was packed, which later jobs start from.
//!
//! It holds no path outside the source, so that where the source lay does not change the dataset.

use std::collections::{BTreeMap, BTreeSet};

use bstr::{BString, ByteSlice};
use serde::{Deserialize, Serialize};

use super::ColumnKind;
use crate::kernel::DType;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Recipe {
    pub storage: StorageRecipe,
    /// Absent where the samples came from memory.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source: Option<SourceRecipe>,
}

impl Recipe {
    /// Without the names of sources that were erased.
    pub fn without(mut self, is_erased: impl Fn(&BString) -> bool) -> Self {
        if let Some(source) = &mut self.source {
            source.prefixes.retain(|name| !is_erased(&name.bytes()));
        }
        self
    }
}

/// Declares options of which only those that differ from their defaults are written.
macro_rules! options {
    ($(#[$doc:meta])* $name:ident { $($(#[$about:meta])* $option:ident: $kind:ty,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
        pub(crate) struct $name {$(
            $(#[$about])*
            #[serde(default, skip_serializing_if = "is_default")]
            pub $option: $kind,
        )*}
    };
}

pub(super) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

options! {
    /// Among the options for images, the empty name stands for every field.
    StorageRecipe {
        shard_size: Option<u64>,
        codec: BTreeMap<String, String>,
        max_side: BTreeMap<String, usize>,
        jpeg_quality: BTreeMap<String, u8>,
        allow_truncated: bool,
        apply_exif: bool,
        baseline_jpeg: bool,
        cast: Option<DType>,
        shape: BTreeMap<String, Vec<usize>>,
        squeeze: BTreeSet<String>,
        compress: BTreeSet<String>,
        pool: BTreeMap<String, usize>,
        pool_only: bool,
        token_first: BTreeSet<String>,
        ids: BTreeMap<String, Vec<Name>>,
    }
}

options! {
    SourceRecipe {
        /// The layout that was recognised, if the paths of all sources were read by the same.
        layout: Option<RecordedLayout>,
        /// The patterns that were given.
        pattern: Vec<String>,
        field: Vec<(String, String)>,
        /// The name of the layout, if it was given.
        layout_name: Option<String>,
        json_columns: Vec<String>,
        optional: BTreeSet<String>,
        name: Option<String>,
        subset: Option<String>,
        upright: bool,
        /// What the keys of several sources start with.
        prefixes: Vec<Name>,
        /// How the columns of a list of paths were read, and those of a label table.
        list: Option<TableRecipe>,
        labels: Option<TableRecipe>,
        annotations: Option<AnnotationRecipe>,
    }
}

options! {
    AnnotationRecipe {
        /// As `--layout` names it.
        format: String,
        /// The paths within the source of the files or folders that were given, if they lay there.
        files: Vec<Name>,
    }
}

options! {
    TableRecipe {
        /// The table's path within the source, if it lay there.
        file: Option<Name>,
        /// The columns that it gave.
        columns: Vec<String>,
        on: Option<String>,
        rename: Vec<(String, String)>,
        types: Vec<(String, ColumnKind)>,
        sets: Vec<(String, Vec<String>)>,
        /// The only columns to add.
        keep: Vec<String>,
        na: Vec<String>,
        set_separator: Option<String>,
        column_names: Vec<String>,
        delimiter: Option<char>,
        sheet: Option<String>,
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct RecordedLayout {
    pub name: String,
    pub patterns: Vec<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub fields: Vec<(String, String)>,
}

/// A key or a name in JSON: a string, or where it is not UTF-8, a list of its bytes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub(crate) enum Name {
    Text(String),
    Bytes(Vec<u8>),
}

impl Name {
    pub fn new(bytes: impl AsRef<[u8]>) -> Self {
        let bytes = bytes.as_ref();
        let text = bytes.to_str().map(|text| Self::Text(text.into()));
        text.unwrap_or_else(|_| Self::Bytes(bytes.into()))
    }

    pub fn bytes(&self) -> BString {
        match self {
            Self::Text(text) => text[..].into(),
            Self::Bytes(bytes) => bytes[..].into(),
        }
    }
}
