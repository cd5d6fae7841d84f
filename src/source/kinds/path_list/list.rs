//! A table whose rows are the samples themselves: which columns name files, and what the rest hold.

use std::path::Path;

use indexmap::IndexSet;

use crate::Result;
use crate::format::Schema;
use crate::source::listing::FileKind;
use crate::source::table::{
    CellTable, Columns, KEY_NAMES, Labels, Purpose, Reader, Values, at_line, is_path, is_prose,
    normalise,
};
use crate::wording::{LABELS_OPTION, RENAME};

const PATH_ENDINGS: [&str; 5] = ["_file_name", "_filename", "_file_path", "_path", "_file"];

pub(super) struct List {
    pub table: CellTable,
    /// The field and the column of each file. The first is the one that names the sample.
    pub files: Vec<(String, usize)>,
    /// Likewise for text.
    pub texts: Vec<(String, usize)>,
    pub values: Vec<Values>,
}

impl List {
    pub fn parse(bytes: &[u8], path: &Path, options: &Labels) -> Result<Self> {
        let mut table = CellTable::parse(bytes, path, options, Purpose::List)?;
        // A list without a header would lose its first sample to it.
        if let Some(cell) = table.headings.iter().find(|cell| is_path(cell)) {
            return Err(table.lacks_header(cell, "path"));
        }
        let columns = Columns::new(&table, options)?;
        let is_open =
            |column: &usize| columns.stated[*column].is_none() && !columns.is_in_set(*column);
        let open = (0..columns.names.len()).filter(is_open);
        let mut files = file_columns(&table, &columns, open.clone())?;
        let first = files[0].1;
        files.retain(|&(_, column)| column == first || columns.is_kept(column));
        let open = open.filter(|&column| columns.is_kept(column));
        let is_file = |column| files.iter().any(|(_, other)| *other == column);
        let texts = open.filter(|&column| !is_file(column) && is_text(&table, &columns, column));
        let texts = Vec::from_iter(texts.map(|column| (columns.names[column].clone(), column)));

        let reader = Reader {
            table: &table,
            columns: &columns,
            id_column: Some(files[0].1),
        };
        let is_field = |column| is_file(column) || texts.iter().any(|(_, other)| *other == column);
        let mut warnings = Vec::new();
        let values = reader.read(|column| !is_field(column), &mut warnings)?;
        table.warnings.extend(warnings);
        let list = Self {
            table,
            files,
            texts,
            values,
        };
        list.check_names()?;
        Ok(list)
    }

    fn check_names(&self) -> Result<()> {
        let fields = self.files.iter().chain(&self.texts).map(|(name, _)| name);
        let mut seen = IndexSet::new();
        for name in fields.chain(self.values.iter().map(|values| &values.name)) {
            if !seen.insert(name) || Schema::default().check_new_name(name).is_err() {
                let cause = format!(
                    "the name {name:?} is taken; give the column another with {RENAME:+} OLD=NEW"
                );
                return Err(at_line(self.table.header_line, cause));
            }
        }
        Ok(())
    }

    /// The first column, other than that of the samples' paths, in which two rows differ.
    pub fn difference(&self, first: usize, second: usize) -> Option<&str> {
        let mut fields = self.files[1..].iter().chain(&self.texts);
        let field = fields.find(|(_, column)| {
            self.table.cell(first, *column) != self.table.cell(second, *column)
        });
        let values = self
            .values
            .iter()
            .find(|values| values.entries[first] != values.entries[second]);
        field
            .map(|(name, _)| name.as_str())
            .or(values.map(|values| values.name.as_str()))
    }
}

fn is_text(table: &CellTable, columns: &Columns, column: usize) -> bool {
    let mut parts = (0..table.len()).flat_map(|row| table.cell(row, column).split('|'));
    table.nested.contains(&table.names[column])
        || parts.any(|part| is_prose(&columns.names[column], part))
}

/// The columns in which most cells end like images or arrays.
fn file_columns(
    table: &CellTable,
    columns: &Columns,
    open: impl Iterator<Item = usize>,
) -> Result<Vec<(String, usize)>> {
    let kind = |column: usize| {
        let cells = (0..table.len())
            .map(|row| table.cell(row, column))
            .filter(|cell| !cell.is_empty());
        let mut kinds = cells
            .clone()
            .map(|cell| match FileKind::is_slide(cell.as_bytes()) {
                true => FileKind::Slide,
                false => FileKind::of(cell.as_bytes()),
            })
            .filter(|kind| kind.is_sample());
        (2 * kinds.clone().count() >= cells.count())
            .then(|| kinds.next())
            .flatten()
    };
    let mut found = Vec::from_iter(open.filter_map(|column| Some((column, kind(column)?))));
    found.sort_by_key(|(column, _)| {
        !KEY_NAMES.contains(&normalise(&columns.names[*column]).as_str())
    });
    if found.is_empty() {
        return Err(at_line(
            table.header_line,
            format!(
                "none of the columns {:?} holds paths of images or arrays; if it holds ids, pack \
                 their folder with {LABELS_OPTION} and this table",
                columns.names
            ),
        ));
    }
    let field = |(position, (column, kind)): (usize, (usize, FileKind))| {
        let name = &columns.names[column];
        let short = PATH_ENDINGS
            .iter()
            .find_map(|ending| name.strip_suffix(ending));
        let field = match position {
            _ if *name != table.names[column] => name,
            0 => kind.default_field(),
            _ => short.unwrap_or(name),
        };
        (field.into(), column)
    };
    Ok(found.into_iter().enumerate().map(field).collect())
}
