//! A view of a dataset with the columns of a label table.

use bstr::BString;
use indexmap::IndexSet;

use super::{Joinable, Joined};
use crate::dataset::{Dataset, Derivation, View};
use crate::error::require;
use crate::format::{Cell, Column, ColumnKind, Entry, Magnification, Schema};
use crate::source::Labels;
use crate::wording::REPLACE;
use crate::{Error, Result};

/// A dataset with its categories' names at hand.
struct Named<'a>(&'a Dataset, Vec<Vec<BString>>);

impl Joinable for Named<'_> {
    fn len(&self) -> usize {
        self.0.len() as usize
    }

    fn columns(&self) -> Vec<(String, ColumnKind)> {
        self.0
            .schema()
            .columns
            .iter()
            .map(|column| (column.name.clone(), column.kind))
            .collect()
    }

    fn key(&self, sample: usize) -> Result<BString> {
        self.0.key(sample as u64)
    }

    fn entry(&self, sample: usize, column: usize) -> Result<Entry> {
        let cell = self.0.view.cell(sample as u64, column)?;
        cell.named(|id| Ok(self.1[column][id as usize].clone()))
    }
}

struct Labelled {
    columns: Vec<Column>,
    joined: Joined,
    /// For each column that the table has, its position there and its names by id.
    overrides: Vec<Option<(usize, IndexSet<BString>)>>,
    /// The columns before this position fall back on the dataset's own values.
    corrected: usize,
}

impl Dataset {
    /// A view with the table's columns, and warnings about rows and samples without a partner.
    ///
    /// A column that the dataset has is corrected where the table has a value, or with `replace`
    /// loses all its own values. Its categories keep their ids, and new ones follow.
    pub fn with_columns(&self, labels: &Labels, replace: bool) -> Result<(Self, Vec<String>)> {
        let (mut schema, count) = (self.schema().clone(), self.schema().columns.len());
        let names = (0..count)
            .map(|column| self.view.names(column))
            .collect::<Result<Vec<_>>>()?;
        let named = Named(self, names);
        let mut joined = labels.join(&named)?;
        let (mut overrides, mut hasher) = (vec![None; count], blake3::Hasher::new());

        let corrected = if replace { 0 } else { count };
        hasher.update(&[replace.into()]);

        let positions = self.schema().positions();
        for (position, (name, kind, known)) in joined.columns.iter().enumerate() {
            let own = positions.get(&name[..]);
            let column =
                own.map_or_else(|| add_column(&mut schema, name, *kind), |&own| Ok(own))?;
            overrides.resize(schema.columns.len(), None);
            let mut new = known.clone();
            hasher.update(name.as_bytes());
            for sample in 0..named.len() {
                let entry = conformed(&joined, sample, position, &schema.columns[column])?;
                entry.hash_into(&mut hasher);
                new.extend(entry.names().iter().cloned());
            }
            new.sort_unstable_by(|left, right| Magnification::compare(name, left, right));
            let old = named.1.get(column).map_or(&[][..], Vec::as_slice);
            let names = match labels.classes.get(name) {
                Some(listed) => {
                    Entry::Set(listed.clone()).hash_into(&mut hasher);
                    listed_ids(name, listed, if replace { &[] } else { old }, &new)?
                }
                None => old.iter().cloned().chain(new).collect(),
            };
            overrides[column] = Some((position, names));
        }
        let added = Vec::from_iter(
            joined
                .columns
                .iter()
                .filter(|it| it.1.has_names())
                .map(|it| &it.0),
        );
        if let Some(name) = labels.classes.keys().find(|name| !added.contains(name)) {
            return Err(
                Error::unknown("column of names in the table called", name, added).about("classes"),
            );
        }
        let identity = self.derived_identity(hasher.finalize().as_bytes());
        let warnings = std::mem::take(&mut joined.warnings);
        let labelled = Labelled {
            columns: schema.columns.clone(),
            joined,
            overrides,
            corrected,
        };
        Ok((self.derive(schema, identity, labelled), warnings))
    }
}

/// The names by id. The `old` ones keep theirs, and the `new` must all have one.
fn listed_ids(
    column: &str,
    listed: &[BString],
    old: &[BString],
    new: &IndexSet<BString>,
) -> Result<IndexSet<BString>> {
    let spelled = listed
        .iter()
        .map(|name| Magnification::spell(column, name.clone()));
    let names: IndexSet<_> = spelled.collect::<Result<_, _>>().map_err(Error::Usage)?;
    require!(
        names.len() == listed.len(),
        "the classes of {column:?} repeat a name; give each once"
    );
    require!(
        names.iter().take(old.len()).eq(old),
        "the classes of {column:?} must start with the dataset's own, such as {:?}; list those \
         first, or pass {REPLACE}",
        &old[..old.len().min(3)]
    );
    match new.iter().find(|name| !names.contains(*name)) {
        Some(name) => Err(Error::Usage(format!(
            "the {column} {name:?} is not among the classes; add it there"
        ))),
        None => Ok(names),
    }
}

/// Returns its position.
fn add_column(schema: &mut Schema, name: &str, kind: ColumnKind) -> Result<usize> {
    schema
        .check_new_name_given(name, false)
        .map_err(|error| error.about("the table (rename the column)"))?;
    let is_mag = name == Magnification::COLUMN;
    schema.columns.push(Column {
        name: name.into(),
        kind: if is_mag { ColumnKind::Category } else { kind },
    });
    Ok(schema.columns.len() - 1)
}

fn conformed(joined: &Joined, sample: usize, position: usize, column: &Column) -> Result<Entry> {
    let entry = joined.entries(sample)[position]
        .clone()
        .conform(&column.name, column.kind);
    entry.map_err(|cause| {
        Error::Data(format!(
            "{cause}; state the table's type for it, or rename it"
        ))
    })
}

impl Derivation for Labelled {
    fn column(&self, column: usize) -> Option<usize> {
        self.overrides[column].is_none().then_some(column)
    }

    fn own_cell(&self, parent: &dyn View, index: u64, column: usize) -> Result<Cell> {
        let Some((position, names)) = &self.overrides[column] else {
            return parent.cell(index, column);
        };
        let entry = conformed(
            &self.joined,
            index as usize,
            *position,
            &self.columns[column],
        )?;
        let id = |name: &BString| names.get_index_of(name).expect("every name was gathered") as u32;
        Ok(match entry {
            Entry::Missing if column < self.corrected => parent.cell(index, column)?,
            Entry::Missing => Cell::Missing,
            Entry::Category(name) => Cell::Category(id(&name)),
            Entry::Set(names) => Cell::Set(names.iter().map(id).collect()).map_ids(Ok)?,
            Entry::Integer(value) => Cell::Integer(value),
            Entry::Float(value) => Cell::Float(value),
        })
    }

    fn own_names(&self, column: usize) -> Vec<BString> {
        let names = self.overrides[column].iter().flat_map(|(_, names)| names);
        names.cloned().collect()
    }
}
