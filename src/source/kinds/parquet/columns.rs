//! The values of the Parquet columns that become columns.

use ::parquet::record::Field;
use bstr::BString;
use indexmap::IndexSet;

use super::roles::Role;
use crate::codec::Cause;
use crate::format::{ColumnKind, Entry};
use crate::source::kinds::conventions::{LABEL, MAX_CLASSES, numbered_classes};
use crate::source::parquet::{File, integer};
use crate::source::table::is_prose;

/// A column's values in all the files.
pub(super) struct Column {
    pub role: Role,
    pub entries: Vec<Entry>,
}

impl Column {
    /// Adds a file's values. They may show that this is text, or that no column can hold it.
    pub fn extend(&mut self, name: &str, file: &File) -> Result<(), Cause> {
        for (group, &count) in file.groups.iter().enumerate() {
            let Role::Column(kind, names) = &self.role else {
                break;
            };
            let (mut rows, mut other) = (file.rows(group, &[name])?, None);
            for _ in 0..count {
                match entry(
                    name,
                    &rows.read()?.pop().unwrap_or(Field::Null),
                    names.as_deref(),
                )? {
                    Some(entry) => self.entries.push(entry),
                    None => {
                        other = Some(if *kind == ColumnKind::Category {
                            Role::Text
                        } else {
                            Role::LeftOut
                        });
                        break;
                    }
                }
            }
            if let Some(role) = other {
                *self = Self {
                    role,
                    entries: Vec::new(),
                };
            }
        }
        Ok(())
    }

    /// Makes classes of a `label` that holds bare numbers, with those as ids.
    pub fn number_classes(&mut self, name: &str) {
        let numbers = self.entries.iter().filter_map(|entry| match entry {
            Entry::Integer(number) => Some(*number),
            _ => None,
        });
        let is_class = |number| (-1..MAX_CLASSES).contains(&number);
        if name != LABEL
            || self.role != Role::Column(ColumnKind::Integer, None)
            || !numbers.clone().all(is_class)
        {
            return;
        }
        let names = numbered_classes(numbers.max().unwrap_or(-1));
        for entry in &mut self.entries {
            if let Entry::Integer(number) = *entry {
                *entry = names
                    .get_index(number as usize)
                    .cloned()
                    .map_or(Entry::Missing, Entry::Category);
            }
        }
        self.role = Role::Column(ColumnKind::Category, Some(Vec::from_iter(names)));
    }
}

/// ImageNet has two cranes. Each must keep its id, so a repeated name gets that as well.
pub(super) fn distinguish(names: &mut [BString]) {
    let mut seen = IndexSet::new();
    for (id, name) in names.iter_mut().enumerate() {
        while !seen.insert(name.clone()) {
            name.extend(format!(" ({id})").bytes());
        }
    }
}

/// `None` if a column cannot hold the value.
fn entry(column: &str, value: &Field, names: Option<&[BString]>) -> Result<Option<Entry>, Cause> {
    Ok(match (value, names.zip(integer(value))) {
        (Field::Null, _) | (_, Some((_, -1))) => Some(Entry::Missing),
        (_, Some((names, id))) => {
            let unknown = || {
                format!(
                    "its column {column:?} has the class {id}, but only {} names",
                    names.len()
                )
            };
            Some(Entry::Category(
                names.get(id as usize).ok_or_else(unknown)?.clone(),
            ))
        }
        (Field::Str(text), _) => (!is_prose(column, text)).then(|| text.as_str().into()),
        (Field::Float16(value), _) => Some(Entry::Float(value.to_f64())),
        (Field::Float(value), _) => Some(Entry::Float((*value).into())),
        (Field::Double(value), _) => Some(Entry::Float(*value)),
        (Field::ListInternal(list), _) => {
            let mut members = IndexSet::new();
            for element in list.elements() {
                match entry(column, element, names)? {
                    Some(Entry::Category(name)) => drop(members.insert(name)),
                    // Numbers that repeat are a vector of 0 and 1, or a class for each object.
                    Some(Entry::Integer(number)) if members.insert(number.to_string().into()) => {}
                    Some(Entry::Missing) => {}
                    _ => return Ok(None),
                }
            }
            Some(Entry::Set(Vec::from_iter(members)))
        }
        _ => integer(value).map(Entry::Integer),
    })
}
