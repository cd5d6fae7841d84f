//! The rows of all the files, as samples.

use bstr::BString;
use indexmap::{IndexMap, IndexSet};

use super::columns::{Column, distinguish};
use super::cursor::Cursors;
use super::part::{ParquetFile, common_roles};
use super::roles::Role;
use crate::format::{ColumnKind, Entry, Schema};
use crate::source::kinds::conventions::{SPLIT, missing};
use crate::source::kinds::interface::{Columns, Context, Source};
use crate::source::sample::SourceSample;
use crate::{Error, Result};

const CONFIG: &str = "config";
/// Each image of a list becomes a field, and a schema is made for a handful.
const MAX_LIST_LEN: usize = 256;

#[derive(Default)]
pub(super) struct Parquet {
    parts: Vec<ParquetFile>,
    groups: Vec<Group>,
    columns: IndexMap<String, Column>,
    fields: Vec<Field>,
    cursors: Cursors,
}

struct Field {
    /// Its name in the files.
    column: String,
    name: String,
    is_required: bool,
    is_list: bool,
}

struct Group {
    part: usize,
    number: usize,
    /// Its first row within the file.
    first_row: usize,
    samples: std::ops::Range<usize>,
}

impl Parquet {
    pub fn new(parts: Vec<ParquetFile>, context: &mut Context<'_>) -> Result<Self> {
        let mut source = Self::default();
        for (name, mut role) in common_roles(&parts)? {
            if let Role::Column(_, Some(names)) = &mut role {
                distinguish(names);
            }
            source.columns.insert(
                name,
                Column {
                    role,
                    entries: Vec::new(),
                },
            );
        }
        for part in parts {
            context.tick()?;
            let mut columns = source.columns.iter_mut();
            match columns.try_for_each(|(name, column)| column.extend(name, &part.file)) {
                Ok(()) => source.add(part),
                Err(cause) => context.notes.refuse(part.path, cause),
            }
            let len = source.len();
            source
                .columns
                .values_mut()
                .for_each(|column| column.entries.truncate(len));
        }
        if source.len() == 0 && context.notes.bad_files.is_empty() {
            return Err(Error::Data(
                "the Parquet files have no rows; give files that hold images".into(),
            ));
        }
        source.sort_out_columns(context);
        source.add_column(SPLIT, 1, |part| part.split.clone());
        source.add_column(CONFIG, 2, |part| Some(part.config()));
        Ok(source)
    }

    fn add(&mut self, part: ParquetFile) {
        let first = self.len();
        for (number, count) in part.file.groups.iter().enumerate() {
            let start = self.len();
            self.groups.push(Group {
                part: self.parts.len(),
                number,
                first_row: start - first,
                samples: start..start + count,
            });
        }
        self.parts.push(part);
    }

    fn sort_out_columns(&mut self, context: &mut Context<'_>) {
        let (mut left_out, columns) = (Vec::new(), std::mem::take(&mut self.columns));
        let published = IndexSet::from_iter(columns.keys().cloned());
        for (name, mut column) in columns {
            column.number_classes(&name);
            let free = free_name(&name, &published);
            match column.role {
                Role::Image | Role::Images | Role::Text => self.fields.push(Field {
                    is_list: column.role == Role::Images,
                    is_required: column.role.has_images()
                        && !context.reading.optional.contains(&name),
                    column: name,
                    name: free,
                }),
                Role::Column(..) => drop(self.columns.insert(free, column)),
                Role::Null => context.notes.ignore("Parquet columns without any value"),
                Role::LeftOut => {
                    context.notes.ignore("Parquet columns of other types");
                    left_out.push(name);
                }
            }
        }
        if !left_out.is_empty() {
            context.notes.warnings.push(format!("no column or field can hold the Parquet column(s) {left_out:?}, which were left out"));
        }
    }

    /// Adds a column of the files' names, if they have at least `least` different ones.
    fn add_column(
        &mut self,
        column: &str,
        least: usize,
        name_of: impl Fn(&ParquetFile) -> Option<BString>,
    ) {
        let names = Vec::from_iter(self.parts.iter().map(name_of));
        if IndexSet::<_>::from_iter(names.iter().flatten()).len() >= least
            && !self.columns.contains_key(column)
        {
            let entry = |group: &Group| {
                names[group.part]
                    .clone()
                    .map_or(Entry::Missing, Entry::Category)
            };
            let entries = self
                .groups
                .iter()
                .flat_map(|group| std::iter::repeat_n(entry(group), group.samples.len()));
            let role = Role::Column(ColumnKind::Category, None);
            self.columns.insert(
                column.into(),
                Column {
                    role,
                    entries: entries.collect(),
                },
            );
        }
    }

    /// A sample's group, with its position, and its row within the file.
    fn locate(&self, sample: usize) -> (usize, &Group, usize) {
        let position = self
            .groups
            .partition_point(|group| group.samples.end <= sample);
        let group = &self.groups[position];
        (
            position,
            group,
            group.first_row + sample - group.samples.start,
        )
    }
}

/// A published column cannot be renamed, so one whose name is reserved gets underscores.
fn free_name(name: &str, published: &IndexSet<String>) -> String {
    let mut free = String::from(name);
    while Schema::default().check_new_name(&free).is_err()
        || (free != name && published.contains(&free))
    {
        free.push('_');
    }
    free
}

impl Source for Parquet {
    fn describe(&self) -> String {
        format!("Parquet, {} file(s)", self.parts.len())
    }

    fn len(&self) -> usize {
        self.groups.last().map_or(0, |group| group.samples.end)
    }

    fn columns(&self) -> Columns {
        let describe = |(name, column): (&String, &Column)| match &column.role {
            Role::Column(kind, names) => Some((
                name.clone(),
                (*kind, names.iter().flatten().cloned().collect()),
            )),
            _ => None,
        };
        self.columns.iter().filter_map(describe).collect()
    }

    fn published_ids(&self) -> Vec<String> {
        let named = self
            .columns
            .iter()
            .filter(|(_, column)| matches!(column.role, Role::Column(_, Some(_))));
        named.map(|(name, _)| name.clone()).collect()
    }

    fn key(&self, sample: usize) -> BString {
        let (_, group, row) = self.locate(sample);
        [
            &self.parts[group.part].name[..],
            format!("/{row}").as_bytes(),
        ]
        .concat()
        .into()
    }

    fn entry(&self, sample: usize, position: usize) -> Entry {
        self.columns[position].entries[sample].clone()
    }

    fn read(&self, index: usize) -> SourceSample {
        let (position, group, row) = self.locate(index);
        let part = &self.parts[group.part];
        let open = || {
            let columns = self.fields.iter().map(|field| field.column.as_str());
            part.file.rows(group.number, &Vec::from_iter(columns))
        };
        let (mut sample, path) = (
            SourceSample::default(),
            part.path.join(format!("row {row}")),
        );
        let contents = match self.cursors.read(position, row - group.first_row, open) {
            Ok(contents) => contents,
            Err(cause) => return sample.with("", path, Err(cause)),
        };
        for (field, contents) in self.fields.iter().zip(contents) {
            let path = path.join(&field.column);
            if contents.len() > MAX_LIST_LEN {
                let cause = format!(
                    "it has {} images, past the limit of {MAX_LIST_LEN} in one sample; give each a row",
                    contents.len()
                );
                sample = sample.with(&field.name, path, Err(cause));
                continue;
            }
            if field.is_required && contents.iter().all(Option::is_none) {
                sample = sample.with(&field.name, path.clone(), Err(missing(&field.column)));
            }
            for (number, content) in contents.into_iter().enumerate() {
                let name = if field.is_list {
                    format!("{}_{number}", field.name)
                } else {
                    field.name.clone()
                };
                sample = content.into_iter().fold(sample, |sample, it| {
                    sample.with(&name, path.clone(), Ok(it))
                });
            }
        }
        sample
    }
}
