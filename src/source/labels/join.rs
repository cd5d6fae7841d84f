//! Joins a table to samples.

use bstr::BString;
use indexmap::IndexSet;

use super::ids::{NO_ROW, Pairing};
use super::link::{Link, Target};
use super::unpacked::Unpacked;
use crate::error::require;
use crate::format::{ColumnKind, Entry};
use crate::source::table::{
    Columns, Labels, Reader, Table, Values, normalise, read_bytes, spelling_warning,
};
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

    fn new(table: &Table, columns: &Columns, link: Link, pairing: Pairing) -> Result<Self> {
        let mut warnings = [&table.warnings[..], &pairing.warnings].concat();
        let reader = Reader {
            table,
            columns,
            id_column: link.column,
        };
        let mut values = reader.read(|column| column != link.column, &mut warnings)?;
        if values.is_empty() {
            let cause = "the table has only ids; add a column of labels";
            return Err(Error::Data(cause.into()));
        }
        check_repeats(table, link, &pairing.repeats, &values)?;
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
        let mentioned: IndexSet<_> = (self.on.iter().flat_map(|on| on.split('=')))
            .chain(self.renames.iter().map(|(from, _)| from.as_str()))
            .map(normalise)
            .collect();
        let names_samples = |name: &str| {
            mentioned.contains(name) || targets.iter().any(|target| target.goes_by(name))
        };
        let table = Table::parse(&read_bytes(&self.path)?, &self.path, 2, &names_samples)?;
        if let Some(unpacked) = Unpacked::recognise(&table) {
            require!(
                self.on.is_none()
                    && self.renames.is_empty()
                    && self.kinds.is_empty()
                    && self.sets.is_empty(),
                "the header of a table from unpack states its columns; edit that, and leave out \
                 --on, --rename, --type and --set"
            );
            return unpacked.join(samples);
        }
        let columns = Columns::new(&table, self)?;
        let links = Link::candidates(self.on.as_deref(), &columns, &targets)?;
        join_by_evidence(&table, &columns, &links, samples)
    }
}

/// Tries each link. One fits if it matches samples, and gives none of them two meanings.
fn join_by_evidence(
    table: &Table,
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
        let joined = pairing.and_then(|pairing| Joined::new(table, columns, link, pairing));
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
                failures += &format!("\n  --on {}: {cause}", link.spec(columns));
                if is_meant {
                    certain_failure.get_or_insert(cause);
                }
            }
            Err(error) => return Err(error),
        }
    }
    require!(
        fitting.len() <= 1,
        "several columns name the samples; choose with --on (on= in Python) from {}",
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
    table: &Table,
    link: Link,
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
        table.cell(first, link.column),
        disagreements.count() + 1,
    )))
}
