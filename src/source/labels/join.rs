//! Joins a table to samples.

use bstr::BString;
use indexmap::IndexSet;

use super::ids::{NO_ROW, Pairing};
use super::link::{Link, Target};
use super::stems::bare_name;
use super::unpacked::Unpacked;
use crate::error::require;
use crate::format::{ColumnKind, Entry, TableRecipe};
use crate::source::table::{
    CellTable, Columns, Labels, Purpose, Reader, Values, is_path, normalise, read_bytes,
    spelling_warning,
};
use crate::wording::{ON, RENAME, SET, TABLE_ON, TYPE};
use crate::{Error, Result};

/// Samples that a table can be joined to.
pub(crate) trait Joinable {
    fn len(&self) -> usize;
    fn columns(&self) -> Vec<(String, ColumnKind)>;
    fn key(&self, sample: usize) -> Result<BString>;
    fn entry(&self, sample: usize, column: usize) -> Result<Entry>;
}

/// The columns that a table adds.
pub(crate) struct Joined {
    /// Each column's name and type, and the names that it has even where no sample does.
    pub columns: Vec<(String, ColumnKind, IndexSet<BString>)>,
    pub warnings: Vec<String>,
    /// The row of each sample, or [`NO_ROW`].
    pub(super) rows: Vec<u32>,
    /// Row by row, after a row of missing values.
    pub(super) entries: Vec<Entry>,
}

impl Joined {
    /// One for each of [`Self::columns`], all missing if the sample has no row.
    pub fn entries(&self, sample: usize) -> &[Entry] {
        let position = match self.rows[sample] {
            NO_ROW => 0,
            row => row as usize + 1,
        };
        &self.entries[position * self.columns.len()..][..self.columns.len()]
    }

    fn new(
        table: &CellTable,
        columns: &Columns,
        ids: Option<usize>,
        pairing: Pairing,
    ) -> Result<Self> {
        let mut warnings = [&table.warnings[..], &pairing.warnings].concat();
        let reader = Reader {
            table,
            columns,
            id_column: ids,
        };
        let mut values = reader.read(|column| Some(column) != ids, &mut warnings)?;
        if values.is_empty() {
            let cause = "the table has only ids; add a column of labels";
            return Err(Error::Data(cause.into()));
        }
        check_repeats(table, ids.unwrap_or(0), &pairing.repeats, &values)?;
        for values in &values {
            let line = |row| format!("line {}", table.line(row));
            warnings.extend(spelling_warning(
                &values.name,
                values.entries.iter().enumerate(),
                line,
            ));
        }

        let mut entries = Vec::with_capacity((table.len() + 1) * values.len());
        entries.resize(values.len(), Entry::Missing);
        for row in 0..table.len() {
            let take = |values: &mut Values| std::mem::take(&mut values.entries[row]);
            entries.extend(values.iter_mut().map(take));
        }
        let describe = |values: Values| (values.name, values.kind, values.names);
        Ok(Self {
            columns: values.into_iter().map(describe).collect(),
            warnings,
            rows: pairing.rows,
            entries,
        })
    }
}

impl Labels {
    /// Reads the table and finds each sample's row. Every error and warning names the file.
    pub(crate) fn join(&self, samples: &dyn Joinable) -> Result<Joined> {
        let file = self.path.display();
        let mut joined = self.read(samples).map_err(|error| error.about(&file))?;
        for warning in &mut joined.warnings {
            *warning = format!("{file}: {warning}");
        }
        Ok(joined)
    }

    fn read(&self, samples: &dyn Joinable) -> Result<Joined> {
        let targets = Target::all(samples);
        let mentioned: IndexSet<_> = (self.options.on.iter().flat_map(|on| on.split('=')))
            .chain(self.options.rename.iter().map(|(from, _)| from.as_str()))
            .map(normalise)
            .collect();
        let names_samples = |name: &str| {
            self.by_position
                || mentioned.contains(name)
                || targets.iter().any(|target| target.goes_by(name))
        };
        let purpose = Purpose::Labels(&names_samples);
        let table = match &self.values {
            Some(values) => CellTable::of_values(values, self, purpose)?,
            None => CellTable::parse(&read_bytes(&self.path)?, &self.path, self, purpose)?,
        };
        if let Some(unpacked) = Unpacked::recognise(&table) {
            require!(
                self.options == TableRecipe::default(),
                "the header of a table from unpack states its columns; edit that, and leave out \
                 {ON}, {RENAME}, {TYPE}, {SET} and the table's other options"
            );
            return unpacked.join(samples);
        }
        let columns = Columns::new(&table, self)?;
        if self.by_position {
            return join_by_position(&table, &columns, samples.len());
        }
        match Link::candidates(self.options.on.as_deref(), &columns, &targets) {
            Ok(links) => join_by_evidence(&table, &columns, &links, samples),
            Err(error) => Err(why_unlinked(&table, &targets, samples)?.unwrap_or(error)),
        }
    }
}

fn join_by_position(table: &CellTable, columns: &Columns, len: usize) -> Result<Joined> {
    require!(
        columns.labels.options.on.is_none(),
        "rows go to samples by their position or by their ids, not both; choose one"
    );
    require!(
        table.len() == len,
        "it has {} values for {len} samples; give one for each sample in their order, or add a \
         column of ids and name it with {TABLE_ON}",
        table.len()
    );
    let pairing = Pairing {
        rows: (0..len as u32).collect(),
        repeats: Vec::new(),
        warnings: Vec::new(),
    };
    Joined::new(table, columns, None, pairing)
}

/// The cause, if it is the header's fault that no column's name says that it holds ids.
fn why_unlinked(
    table: &CellTable,
    targets: &[Target],
    samples: &dyn Joinable,
) -> Result<Option<Error>> {
    if let Some(cell) = table.headings.iter().find(|cell| is_path(cell)) {
        return Ok(Some(table.lacks_header(cell, "key")));
    }
    let first = table.headings.first().map_or("", String::as_str);
    for target in targets.iter().filter(|target| target.name != "label") {
        for sample in 0..samples.len() {
            if target
                .id(samples, sample)?
                .is_some_and(|id| bare_name(&id) == bare_name(first.as_bytes()))
            {
                return Ok(Some(table.lacks_header(first, &target.name)));
            }
        }
    }
    Ok(table.has_row_numbers.then(|| {
        Error::Usage(format!(
            "its first column has no name, and was taken for the row numbers of pandas or R; if \
             it holds the ids, call it key in the header, and otherwise join one of {:?} with \
             {ON:+} TABLE_COLUMN=DATASET_COLUMN{ON:-}",
            Vec::from_iter(table.names.iter().take(50))
        ))
    }))
}

/// Tries each link. One fits if it matches samples, and gives none of them two meanings.
fn join_by_evidence(
    table: &CellTable,
    columns: &Columns,
    links: &[Link],
    samples: &dyn Joinable,
) -> Result<Joined> {
    let mut fitting: Vec<(Link, Joined)> = Vec::new();
    let (mut failures, mut certain_failure) = (String::new(), None);
    for &link in links {
        let pairing = Pairing::new(table, link, samples);
        let is_meant = pairing
            .as_ref()
            .is_ok_and(|pairing| is_certain(link, &pairing.rows));
        let joined =
            pairing.and_then(|pairing| Joined::new(table, columns, Some(link.column), pairing));
        match joined {
            Ok(joined) => {
                let is_same = |(other, earlier): &(Link, Joined)| {
                    other.column == link.column && earlier.rows == joined.rows
                };
                if !fitting.iter().any(is_same) {
                    fitting.push((link, joined));
                }
            }
            Err(Error::Data(cause)) if links.len() > 1 => {
                failures += &format!("\n  {ON:+} {}: {cause}", link.spec(columns));
                if is_meant {
                    certain_failure.get_or_insert(cause);
                }
            }
            Err(error) => return Err(error),
        }
    }
    require!(
        fitting.len() <= 1,
        "several columns name the samples; choose with {ON:#} from {}",
        Vec::from_iter(fitting.iter().map(|(link, _)| link.spec(columns))).join(", ")
    );
    let Some((link, mut joined)) = fitting.pop() else {
        let all = || format!("none of the possible joins works:{failures}");
        return Err(Error::Data(certain_failure.unwrap_or_else(all)));
    };
    if !failures.is_empty() && !is_certain(link, &joined.rows) {
        let spec = link.spec(columns);
        let warning = format!("joined on {spec}, because the others do not work:{failures}");
        joined.warnings.push(warning);
    }
    Ok(joined)
}

/// Unless every key found its row, another link may be the one that was meant.
fn is_certain(link: Link, rows: &[u32]) -> bool {
    link.target.is_key() && !rows.contains(&NO_ROW)
}

fn check_repeats(
    table: &CellTable,
    ids: usize,
    repeats: &[(usize, usize)],
    values: &[Values],
) -> Result<()> {
    let disagreement = |&(first, second): &(usize, usize)| {
        let differs = |values: &&Values| values.entries[first] != values.entries[second];
        Some((first, second, &values.iter().find(differs)?.name))
    };
    let mut disagreements = repeats.iter().filter_map(disagreement);
    let Some((first, second, name)) = disagreements.next() else {
        return Ok(());
    };
    Err(Error::Data(format!(
        "line {} and line {} are both about {:?}, but disagree on {name:?} ({} such row(s) in \
         all); keep one row for each id",
        table.line(first),
        table.line(second),
        table.cell(first, ids),
        disagreements.count() + 1,
    )))
}
