//! The source that all of these sets become: stacks of images, each with its columns.

use std::path::PathBuf;
use std::sync::Arc;

use bstr::BString;
use indexmap::{IndexMap, IndexSet};

use crate::codec::Cause;
use crate::format::{ColumnKind, Entry};
use crate::kernel::DType;
use crate::source::arrays::Stack;
use crate::source::kinds::conventions::LABEL;
use crate::source::kinds::interface::{Columns, Source};
use crate::source::notes::Notes;
use crate::source::sample::{Content, SourceSample};

pub(super) const COARSE_LABEL: &str = "coarse_label";

/// A column's values in one part.
pub(super) struct Column {
    kind: ColumnKind,
    names: Arc<[BString]>,
    pub entry: Box<dyn Fn(usize) -> Entry + Send + Sync>,
}

impl Column {
    pub fn new(
        kind: ColumnKind,
        names: Arc<[BString]>,
        entry: impl Fn(usize) -> Entry + Send + Sync + 'static,
    ) -> Self {
        Self {
            kind,
            names,
            entry: Box::new(entry),
        }
    }

    /// The same category in every row.
    pub fn constant(name: &str) -> Self {
        let name = BString::from(name);
        Self::new(ColumnKind::Category, [name.clone()].into(), move |_| {
            Entry::Category(name.clone())
        })
    }
}

/// The samples whose images lie in one array.
pub(super) struct StackedSamples {
    /// Its keys are this, a slash and the row. Without it they are the row.
    pub prefix: Option<String>,
    pub path: PathBuf,
    pub images: Stack,
    /// The stored axes in the order height, width, channel, unless that is their order.
    pub axes: Option<&'static [usize]>,
    pub columns: IndexMap<&'static str, Column>,
    /// Labels that fit no column.
    pub targets: Option<Stack>,
}

impl StackedSamples {
    pub fn new(prefix: Option<String>, path: PathBuf, images: Stack) -> Self {
        Self {
            prefix,
            path,
            images,
            axes: None,
            columns: IndexMap::new(),
            targets: None,
        }
    }

    fn is_pixels(&self) -> bool {
        self.images.dtype == DType::U8
    }

    fn image(&self, row: usize) -> Result<Content, Cause> {
        let array = match self.axes {
            Some(axes) => self.images.permuted_row(row, axes)?,
            None => self.images.row(row)?,
        };
        Ok(if self.is_pixels() {
            Content::Pixels(array)
        } else {
            Content::Array(array)
        })
    }
}

pub(super) struct Stacked {
    description: String,
    parts: Vec<StackedSamples>,
    /// The index after each part's last sample.
    ends: Vec<usize>,
    columns: Columns,
}

impl Stacked {
    pub fn boxed(
        description: String,
        parts: Vec<StackedSamples>,
        notes: &mut Notes,
    ) -> Box<dyn Source> {
        let (mut columns, mut ends) = (Columns::new(), Vec::new());
        for part in &parts {
            ends.push(ends.last().unwrap_or(&0) + part.images.len());
            for (&name, column) in &part.columns {
                let (_, names) = columns
                    .entry(name.into())
                    .or_insert((column.kind, IndexSet::new()));
                names.extend(column.names.iter().cloned());
            }
            if !part.is_pixels() {
                notes.warnings.push(format!(
                    "{:?} holds {} and not uint8, so its rows are packed as arrays, which image steps do not take",
                    part.path, part.images.dtype
                ));
            }
        }
        Box::new(Self {
            description,
            parts,
            ends,
            columns,
        })
    }

    fn locate(&self, sample: usize) -> (&StackedSamples, usize) {
        let number = self.ends.partition_point(|&end| end <= sample);
        let part = &self.parts[number];
        (part, sample - (self.ends[number] - part.images.len()))
    }
}

impl Source for Stacked {
    fn describe(&self) -> String {
        self.description.clone()
    }

    fn len(&self) -> usize {
        self.ends.last().copied().unwrap_or(0)
    }

    fn columns(&self) -> Columns {
        self.columns.clone()
    }

    fn published_ids(&self) -> Vec<String> {
        vec![LABEL.into(), COARSE_LABEL.into()]
    }

    fn is_grey(&self) -> bool {
        self.parts.iter().all(|part| {
            let channels = part.axes.and_then(|axes| axes.get(2)).unwrap_or(&2);
            part.images
                .shape
                .get(1 + channels)
                .is_none_or(|&count| count == 1)
        })
    }

    fn key(&self, sample: usize) -> BString {
        match self.locate(sample) {
            (
                StackedSamples {
                    prefix: Some(prefix),
                    ..
                },
                row,
            ) => format!("{prefix}/{row}").into(),
            (_, row) => row.to_string().into(),
        }
    }

    fn entry(&self, sample: usize, position: usize) -> Entry {
        let (part, row) = self.locate(sample);
        let column = part.columns.get(&self.columns.keys()[position][..]);
        column.map_or(Entry::Missing, |column| (column.entry)(row))
    }

    fn read(&self, sample: usize) -> SourceSample {
        let (part, row) = self.locate(sample);
        let sample = SourceSample::default().with("image", part.path.clone(), part.image(row));
        part.targets.iter().fold(sample, |sample, targets| {
            sample.with(
                "target",
                part.path.clone(),
                targets.row(row).map(Content::Array),
            )
        })
    }
}
