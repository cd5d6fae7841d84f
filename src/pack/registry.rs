//! The schema as it grows, and the check that each sample fits it.

use std::collections::{BTreeMap, HashMap};

use bstr::BString;
use indexmap::IndexSet;

use super::Storage;
use super::draft::{Draft, Prepared};
use super::journal::State;
use super::recorded::check_ids;
use super::tally::Tally;
use crate::codec::file::Conversion;
use crate::codec::slide::{MPP, OBJECTIVE_POWER};
use crate::dataset::Store;
use crate::error::require;
use crate::format::{
    Column, ColumnKind, Entry, Field, FieldKind, Magnification, Manifest, Name, Recipe, Record,
    Removed, Schema,
};
use crate::kernel::grid::GridShape;
use crate::patches::SLIDE;
use crate::source::SOURCE_COLUMN;
use crate::wording::{CAST, TOKEN_FIRST};
use crate::{BadFile, Error, Result};

const EARLIER: &str = "in an earlier run, ";

pub(super) struct Registry {
    pub storage: Storage,
    pub schema: Schema,
    /// That of each column.
    positions: HashMap<String, usize>,
    /// For each column, the names that have an id whether or not a sample has them.
    known_names: Vec<IndexSet<BString>>,
    /// The columns whose ids follow the order of their known names.
    ordered: Vec<String>,
    /// For the first columns, how many of the known names have their ids from an earlier dataset.
    inherited: Vec<usize>,
    /// The channels of each field that is pooled.
    pub channels: BTreeMap<String, usize>,
    /// The columns that are floats, though their first values are whole.
    pub fractional: IndexSet<String>,
    /// The names of the whole slides of this run.
    slides: IndexSet<BString>,
    pub tally: Tally,
    /// Those of the runs that this one continues.
    earlier_warnings: Vec<String>,
    pub recipe: Option<Recipe>,
    pub removed: Removed,
}

impl Registry {
    pub fn new(storage: &Storage) -> Result<Self> {
        storage.check()?;
        Ok(Self {
            storage: storage.clone(),
            schema: Schema::default(),
            known_names: Vec::new(),
            ordered: Vec::new(),
            inherited: Vec::new(),
            channels: BTreeMap::new(),
            fractional: IndexSet::new(),
            slides: IndexSet::new(),
            tally: Tally::default(),
            positions: HashMap::new(),
            earlier_warnings: Vec::new(),
            recipe: None,
            removed: Removed::default(),
        })
    }

    /// Continues a schema. `names` holds, for some or all of its columns, those that have ids.
    pub fn start_from(&mut self, schema: Schema, mut names: Vec<IndexSet<BString>>) {
        names.resize(schema.columns.len(), IndexSet::new());
        self.inherited = names.iter().map(IndexSet::len).collect();
        self.positions = schema
            .columns
            .iter()
            .map(|it| it.name.clone())
            .zip(0..)
            .collect();
        (self.schema, self.known_names) = (schema, names);
    }

    pub fn inherit(&mut self, manifest: &Manifest, names: Vec<IndexSet<BString>>) {
        self.start_from(manifest.schema.clone(), names);
        (self.tally.lossy, self.recipe) = (manifest.lossy.clone(), manifest.recipe.clone());
    }

    /// Continues a dataset, whose ids stay.
    pub fn inherit_from(&mut self, store: &Store) -> Result<()> {
        self.inherit(&store.manifest, store.all_names()?);
        self.removed = store.removed()?;
        for (column, listed) in &self.storage.record().ids {
            let known = self
                .positions
                .get(column)
                .into_iter()
                .flat_map(|&at| &self.known_names[at]);
            check_ids(column, listed, &Vec::from_iter(known.map(Name::new)))?;
        }
        Ok(())
    }

    pub fn recorded_shard_bytes(&self) -> u64 {
        let recorded = self.recipe.as_ref().and_then(|it| it.storage.shard_size);
        recorded.unwrap_or(self.storage.shard_bytes)
    }

    /// The record, given each column's names as they are published: it has none that was erased.
    pub fn recipe_with(&self, ids: &[Option<IndexSet<BString>>]) -> Option<Recipe> {
        let names = |column: &str| ids[*self.positions.get(column)?].as_ref();
        let mut recipe = self.recipe.clone()?.without(|name| {
            self.removed.has_category(SOURCE_COLUMN, name)
                && names(SOURCE_COLUMN).is_none_or(|names| !names.contains(name))
        });
        for (column, listed) in &mut recipe.storage.ids {
            if let Some(names) = names(column) {
                *listed = names.iter().map(Name::new).collect();
            }
        }
        Some(recipe)
    }

    pub fn warnings(&self) -> Vec<String> {
        [self.earlier_warnings.clone(), self.tally.warnings()].concat()
    }

    /// Gives the columns the names and the order that a source gives them.
    pub fn take_names_of(&mut self, source: &Self) {
        self.known_names = source.known_names[..self.schema.columns.len()].into();
        (self.ordered, self.storage) = (source.ordered.clone(), source.storage.clone());
    }

    /// Grows to the state that an earlier run had reached.
    pub fn restore(&mut self, state: &State) -> Result<()> {
        for column in state.schema.columns.iter().skip(self.schema.columns.len()) {
            self.add_column(&column.name, column.kind, IndexSet::new())?;
        }
        (self.schema.fields, self.tally.lossy) = (state.schema.fields.clone(), state.lossy.clone());
        self.channels = state.channels.clone();
        if !state.warnings.is_empty() {
            let earlier =
                |warning: &String| format!("{EARLIER}{}", warning.trim_start_matches(EARLIER));
            self.earlier_warnings = state.warnings.iter().map(earlier).collect();
        }
        Ok(())
    }

    /// A registry that admits what this one does, and whose changes do not matter.
    pub fn scratch(&self) -> Self {
        // Only fixed ids are looked up.
        let columns = self.schema.columns.iter().zip(&self.known_names);
        let known_names = columns.map(|(column, names)| {
            if self.storage.ids.contains_key(&column.name) {
                names.clone()
            } else {
                IndexSet::new()
            }
        });
        Self {
            storage: self.storage.clone(),
            schema: self.schema.clone(),
            known_names: known_names.collect(),
            ordered: Vec::new(),
            inherited: Vec::new(),
            channels: self.channels.clone(),
            fractional: self.fractional.clone(),
            slides: IndexSet::new(),
            tally: Tally::default(),
            positions: self.positions.clone(),
            earlier_warnings: Vec::new(),
            recipe: None,
            removed: Removed::default(),
        }
    }

    /// The position of a source's column, which may be one that was inherited.
    pub fn place_column(
        &mut self,
        name: &str,
        kind: ColumnKind,
        names: IndexSet<BString>,
    ) -> Result<usize> {
        let Some(&position) = self
            .positions
            .get(name)
            .filter(|&&at| at < self.inherited.len())
        else {
            return self
                .add_column(name, kind, names)
                .map(|()| self.schema.columns.len() - 1);
        };
        if self.schema.columns[position].kind.has_names() {
            let fixed = self.storage.fixed_ids(name)?;
            self.known_names[position].extend(fixed.unwrap_or(names));
        }
        Ok(position)
    }

    /// Adds a column, unless earlier samples have it with that type.
    pub fn declare_column(&mut self, name: &str, kind: ColumnKind) -> Result<()> {
        let Some(&position) = self.positions.get(name) else {
            return self.add_column(name, kind, IndexSet::new());
        };
        let known = self.schema.columns[position].kind;
        require!(
            known == self.kind_of(name, kind),
            "column {name:?} is declared as {kind}, and is of type {known} already; declare it as that"
        );
        Ok(())
    }

    fn add_column(&mut self, name: &str, kind: ColumnKind, names: IndexSet<BString>) -> Result<()> {
        self.schema
            .check_new_name_given(name, self.positions.contains_key(name))?;
        let kind = self.kind_of(name, kind);
        let fixed = self.storage.fixed_ids(name)?;
        fixed
            .iter()
            .try_for_each(|fixed| check_listed(name, fixed, &names))?;
        self.positions
            .insert(name.into(), self.schema.columns.len());
        self.schema.columns.push(Column {
            name: name.into(),
            kind,
        });
        self.known_names.push(fixed.unwrap_or(names));
        Ok(())
    }

    /// Gives a column's names their ids in the order in which they were given, and not sorted.
    pub fn keep_order(&mut self, column: &str) {
        self.ordered.push(column.into());
    }

    /// Magnifications, and columns whose ids are fixed, are categories even if given as numbers.
    fn kind_of(&self, name: &str, given: ColumnKind) -> ColumnKind {
        let is_named = name == Magnification::COLUMN || self.storage.ids.contains_key(name);
        if is_named && !given.has_names() {
            ColumnKind::Category
        } else if given == ColumnKind::Integer && self.fractional.contains(name) {
            ColumnKind::Float
        } else {
            given
        }
    }

    /// Turns a draft into a record, adding the fields and columns that are new.
    ///
    /// [`Error::Data`] means that this sample does not fit. Any error leaves the schema as it was.
    pub fn admit(&mut self, draft: Draft) -> Result<Record> {
        draft.check_unmoved().map_err(Error::Data)?;
        let (fields, columns) = (self.schema.fields.len(), self.schema.columns.len());
        let Draft {
            mut record,
            named,
            non_finite,
            losses,
            mut conversions,
            ..
        } = draft;
        if let Err(error) = self.fit(&mut record, named) {
            self.schema.fields.truncate(fields);
            self.schema.columns.truncate(columns);
            self.known_names.truncate(columns);
            self.positions.retain(|_, position| *position < columns);
            return Err(error);
        }
        // Colour images that are appended to a grey set must not be delivered as grey.
        for known in self
            .schema
            .fields
            .iter_mut()
            .filter(|known| known.mode.is_some())
        {
            let differs =
                |(field, _): &(Field, _)| field.name == known.name && field.mode != known.mode;
            known.mode = known.mode.filter(|_| !record.values.iter().any(differs));
        }
        self.tally.add(&self.schema, &record, non_finite);
        self.tally.add_losses(losses);
        let is_erased = |(column, entry): (&Column, &Entry)| {
            entry
                .names()
                .iter()
                .any(|name| self.removed.has_category(&column.name, name))
        };
        if self
            .schema
            .columns
            .iter()
            .zip(&record.entries)
            .any(is_erased)
        {
            self.tally.revived.add(&record.key);
        }
        if record
            .values
            .iter()
            .any(|(field, _)| field.kind == FieldKind::Slide)
        {
            conversions.extend(self.doubts_about_slide(&record));
        }
        self.tally.add_conversions(&record.key, conversions);
        Ok(record)
    }

    /// Like [`Self::admit`], where a sample that does not fit is a bad file like any other.
    pub fn admit_files(&mut self, prepared: Prepared) -> Result<Result<Record, Vec<BadFile>>> {
        match prepared.map(|(draft, path)| (self.admit(draft), path)) {
            Ok((Err(Error::Data(cause)), path)) => Ok(Err(vec![BadFile { path, cause }])),
            Ok((record, _)) => record.map(Ok),
            Err(files) => files
                .iter()
                .try_for_each(BadFile::check_system)
                .map(|()| Err(files)),
        }
    }

    fn fit(&mut self, record: &mut Record, named: Vec<(String, Entry)>) -> Result<()> {
        for (field, _) in &record.values {
            match self
                .schema
                .fields
                .iter()
                .find(|known| known.name == field.name)
            {
                Some(known) if known.is_like(field) => {}
                Some(known) => {
                    let (name, own, theirs) = (&field.name, field.kind, known.kind);
                    let is_float = |kind| matches!(kind, FieldKind::Array(it) if it.is_float());
                    let remedy = match is_float(own) && is_float(theirs) {
                        true => format!("give all floats one type with {CAST:#}"),
                        false => "convert it to the type of the earlier ones".into(),
                    };
                    return Err(Error::Data(format!(
                        "{name:?} is of type {own} here, and of type {theirs} in earlier samples; \
                         {remedy}"
                    )));
                }
                None => self
                    .schema
                    .check_new_name(&field.name)
                    .map(|()| self.schema.fields.push(field.clone()))?,
            }
        }
        self.storage.images.check_aim(&self.schema)?;
        for (name, entry) in named {
            let Some(kind) = entry.kind() else { continue };
            if !self.positions.contains_key(&name) {
                self.add_column(&name, kind, IndexSet::new())?;
            }
            record
                .entries
                .resize(self.schema.columns.len(), Entry::Missing);
            record.entries[self.positions[&name]] = entry;
        }
        for ((entry, column), known) in record
            .entries
            .iter_mut()
            .zip(&self.schema.columns)
            .zip(&self.known_names)
        {
            *entry = std::mem::take(entry)
                .conform(&column.name, column.kind)
                .map_err(Error::Data)?;
            if self.storage.ids.contains_key(&column.name) {
                check_listed(&column.name, known, entry.names())?;
            }
        }
        self.fit_channels(record)
    }

    fn doubts_about_slide(&mut self, record: &Record) -> impl Iterator<Item = Conversion> {
        let entry = |name| {
            let entry = record.entries.get(*self.positions.get(name)?);
            entry.filter(|it| **it != Entry::Missing)
        };
        let lacks_scale = entry(MPP).or(entry(OBJECTIVE_POWER)).is_none();
        let is_named_twice = matches!(entry(SLIDE), Some(Entry::Category(name)) if !self.slides.insert(name.clone()));
        let doubts = [
            lacks_scale.then_some(Conversion::SlideWithoutScale),
            is_named_twice.then_some(Conversion::SlideNamedTwice),
        ];
        doubts.into_iter().flatten()
    }

    /// Grids that are pooled in the wrong layout take their positions for channels, and those vary.
    fn fit_channels(&mut self, record: &Record) -> Result<()> {
        for (Field { name, kind, .. }, value) in &record.values {
            if !matches!(kind, FieldKind::Array(_)) || !self.storage.pooled.contains_key(name) {
                continue;
            }
            let grid = GridShape::parse(&value.form.shape, self.storage.token_first.contains(name));
            let own = grid.map_err(Error::Data)?.channels;
            let earlier = *self.channels.entry(name.clone()).or_insert(own);
            if own != earlier {
                return Err(Error::Data(format!(
                    "{name:?} is pooled as a grid of {own} channels here, and of {earlier} in \
                     earlier samples ({TOKEN_FIRST} is for the layout (h*h, channels) alone)"
                )));
            }
        }
        Ok(())
    }

    /// A column's names in the order of their ids, given those that samples have.
    pub fn ids<'a>(
        &self,
        column: usize,
        used: impl IntoIterator<Item = &'a BString>,
    ) -> IndexSet<BString> {
        let (name, mut names) = (
            &self.schema.columns[column].name,
            self.known_names[column].clone(),
        );
        // A source goes on naming what was removed.
        let (inherited, mut ids) = (self.inherited.get(column).copied().unwrap_or(0), 0..);
        names.retain(|known| {
            ids.next() < Some(inherited) || !self.removed.has_category(name, known)
        });
        names.extend(used.into_iter().cloned());
        if !self.storage.ids.contains_key(name) && !self.ordered.contains(name) {
            let mut new = names.split_off(inherited);
            new.sort_unstable_by(|left, right| Magnification::compare(name, left, right));
            names.append(&mut new);
        }
        names
    }
}

fn check_listed<'a>(
    column: &str,
    listed: &IndexSet<BString>,
    names: impl IntoIterator<Item = &'a BString>,
) -> Result<()> {
    for name in names {
        require!(
            listed.contains(name),
            "the {column} {name:?} is not in the list that fixes the ids (classes or mags), which \
             starts with {:?}; give a name from that list, or add this one to it as an item of \
             its own",
            Vec::from_iter(listed.iter().take(3))
        );
    }
    Ok(())
}
