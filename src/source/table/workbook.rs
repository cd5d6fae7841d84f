//! A sheet of an .xlsx file, as the rows that saving it as CSV would give.

use std::io::Cursor;

use calamine::{DataRef, Reader, SheetType, SheetVisible, Xlsx};
use csv::StringRecord;

use super::rows::Row;
use super::text::{at_line, check_len, composed};
use crate::spelling::quoted;
use crate::threads::caught;
use crate::wording::SHEET;
use crate::{Error, Result};

/// The XML of a cell is several times as long as its text.
const MAX_XML_BYTES: u128 = 2 << 30;
/// Excel's own.
const MAX_COLUMNS: usize = 1 << 14;

type Workbook<'a> = Xlsx<Cursor<&'a [u8]>>;

/// The rows that are not empty, with a warning if the sheet was chosen among several.
pub(super) fn rows(bytes: &[u8], sheet: Option<&str>) -> Result<(Vec<Row>, Option<String>)> {
    caught(|| read(bytes, sheet)).map_err(|_| unreadable("its contents contradict each other"))?
}

fn unreadable(cause: impl std::fmt::Display) -> Error {
    Error::Data(format!(
        "it cannot be read as .xlsx ({cause}); save it again as an Excel workbook without a password, or as \"CSV UTF-8\""
    ))
}

fn read(bytes: &[u8], wanted: Option<&str>) -> Result<(Vec<Row>, Option<String>)> {
    let archive = zip::ZipArchive::new(Cursor::new(bytes)).map_err(unreadable)?;
    if archive
        .decompressed_size()
        .is_some_and(|size| size > MAX_XML_BYTES)
    {
        let cause = "it expands to over 2 GiB, which is the limit; remove the sheets and columns that are not needed";
        return Err(Error::Data(cause.into()));
    }
    let mut workbook: Workbook = Xlsx::new(Cursor::new(bytes)).map_err(unreadable)?;
    let mut sheets = workbook.sheets_metadata().to_vec();
    sheets.retain(|sheet| sheet.typ == SheetType::WorkSheet);
    if let Some(wanted) = wanted {
        let sheet = sheets
            .iter()
            .find(|sheet| sheet.name.to_lowercase() == wanted.to_lowercase());
        let unknown = || Error::unknown("sheet", wanted, sheets.iter().map(|sheet| &sheet.name));
        return Ok((
            sheet_rows(&mut workbook, &sheet.ok_or_else(unknown)?.name)?,
            None,
        ));
    }
    let mut filled = Vec::new();
    for sheet in sheets
        .into_iter()
        .filter(|sheet| sheet.visible == SheetVisible::Visible)
    {
        let mut cells = workbook
            .worksheet_cells_reader(&sheet.name)
            .map_err(unreadable)?;
        let mut last_row = None;
        while let Some(cell) = cells.next_cell().map_err(unreadable)? {
            let row = Some(cell.get_position().0);
            if *cell.get_value() != DataRef::Empty && std::mem::replace(&mut last_row, row) == row {
                filled.push(sheet.name);
                break;
            }
        }
    }
    let Some((first, others)) = filled.split_first() else {
        return Err(Error::Data(
            "no visible sheet has a row of two cells; the table needs a column of ids and a column of labels".into(),
        ));
    };
    let warning = others.first().map(|other| {
        format!(
            "the sheet {first:?} was read, and not {others:?}; choose with {SHEET:+} {}{SHEET:-}",
            quoted(other)
        )
    });
    Ok((sheet_rows(&mut workbook, first)?, warning))
}

fn sheet_rows(workbook: &mut Workbook, sheet: &str) -> Result<Vec<Row>> {
    let mut cells = workbook.worksheet_cells_reader(sheet).map_err(unreadable)?;
    let (mut records, mut bytes) = (Vec::<(u32, StringRecord)>::new(), 0);
    while let Some(cell) = cells
        .next_cell_with_formula_metadata()
        .map_err(unreadable)?
    {
        let (line, column) = (cell.pos.0.saturating_add(1), cell.pos.1 as usize);
        let Some(text) = text(cell.value) else {
            if cell.formula.is_none() {
                continue;
            }
            let cause = "a formula has no stored result; open the file in a spreadsheet program and save it";
            return Err(at_line(line, cause));
        };
        if records.last().is_none_or(|(last, _)| *last < line) {
            records.push((line, StringRecord::new()));
        }
        let (last, record) = records.last_mut().expect("one was added");
        let gap = column
            .checked_sub(record.len())
            .filter(|_| *last == line && column < MAX_COLUMNS);
        let gap = gap.ok_or_else(|| unreadable("its cells are out of order"))?;
        // A cell takes 8 bytes of memory, however empty it is.
        bytes += text.len() + 8 * gap + 1;
        check_len(bytes)?;
        record.extend(std::iter::repeat_n("", gap));
        record.push_field(&composed(text));
    }
    let row = |(line, record)| {
        let mut row = Row::new(line, record);
        row.is_sparse = true;
        row
    };
    Ok(records
        .into_iter()
        .map(row)
        .filter(|row| row.extent > 0)
        .collect())
}

fn text(value: DataRef) -> Option<String> {
    Some(match value {
        DataRef::Empty => return None,
        DataRef::Int(number) => number.to_string(),
        DataRef::Float(number) => number.to_string(),
        DataRef::Bool(flag) => flag.to_string().to_uppercase(),
        DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => text,
        DataRef::SharedString(text) => text.into(),
        DataRef::Error(error) => error.to_string(),
        DataRef::DateTime(time) if time.is_duration() => time.as_f64().to_string(),
        DataRef::DateTime(time) => match time.to_ymd_hms_milli() {
            (year, month, day, 0, 0, 0, _) => format!("{year:04}-{month:02}-{day:02}"),
            (year, month, day, hour, minute, second, _) => {
                format!("{year:04}-{month:02}-{day:02} {hour:02}:{minute:02}:{second:02}")
            }
        },
    })
}
