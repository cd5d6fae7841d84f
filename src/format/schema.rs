//! What the samples of a dataset consist of.

use std::collections::{HashMap, HashSet};

use bstr::BString;
use serde::{Deserialize, Serialize};

use super::{Entry, Mode};
use crate::kernel::DType;
use crate::wording::JOIN;
use crate::{Error, Result};

/// A dataset's fields and columns.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Schema {
    /// The payloads.
    pub fields: Vec<Field>,
    /// The small values that select, balance or are predicted.
    pub columns: Vec<Column>,
}

/// A payload that samples may have.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Field {
    /// Its name in samples and batches.
    pub name: String,
    /// What it holds.
    #[serde(flatten)]
    pub kind: FieldKind,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) pooled: Option<Pooled>,
    /// How its images are delivered, if not as RGB: a set that is grey by definition says so.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mode: Option<Mode>,
}

impl Field {
    /// Whether the two hold the same things, however they deliver them.
    pub(crate) fn is_like(&self, other: &Self) -> bool {
        (&self.name, self.kind, &self.pooled) == (&other.name, other.kind, &other.pooled)
    }
}

/// Marks a field as a pooled copy of another, which only the planner reads.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Pooled {
    pub of: String,
    pub side: usize,
    pub token_first: bool,
}

impl Pooled {
    pub fn field_name(&self) -> String {
        format!("{} pooled to {}", self.of, self.side)
    }
}

/// What a field holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", content = "dtype", rename_all = "snake_case")]
#[non_exhaustive]
pub enum FieldKind {
    /// A picture.
    Image,
    /// An array, whose shape may vary by sample.
    Array(DType),
    /// UTF-8 text.
    Text,
    /// Bytes that are not interpreted.
    Bytes,
    /// A whole slide, from which [patches](crate::Dataset::patches) are cut. Read by itself, it gives
    /// its thumbnail.
    Slide,
}

/// A small value that samples may have.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Column {
    /// Its name in samples and batches.
    pub name: String,
    /// What it holds.
    pub kind: ColumnKind,
}

/// What a column holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ColumnKind {
    /// One name out of a table.
    Category,
    /// Any number of names out of a table.
    Set,
    /// A 64-bit signed integer.
    Integer,
    /// A 64-bit float.
    Float,
}

/// One sample's value in one column.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Cell {
    /// The sample has no value.
    Missing,
    /// The id of a category.
    Category(u32),
    /// The ids of several categories, in ascending order.
    Set(Vec<u32>),
    /// An integer.
    Integer(i64),
    /// A float, which is never NaN.
    Float(f64),
}

impl Cell {
    /// The ids of the categories that the cell holds.
    pub fn ids(&self) -> &[u32] {
        match self {
            Self::Category(id) => std::slice::from_ref(id),
            Self::Set(ids) => ids,
            _ => &[],
        }
    }

    /// The same value, with its categories' names in place of their ids.
    pub(crate) fn named(self, name: impl Fn(u32) -> Result<BString>) -> Result<Entry> {
        Ok(match self {
            Self::Missing => Entry::Missing,
            Self::Category(id) => Entry::Category(name(id)?),
            Self::Set(ids) => Entry::Set(ids.into_iter().map(name).collect::<Result<_>>()?),
            Self::Integer(value) => Entry::Integer(value),
            Self::Float(value) => Entry::Float(value),
        })
    }

    /// The same categories, under other ids.
    pub(crate) fn map_ids(self, mut map: impl FnMut(u32) -> Result<u32>) -> Result<Self> {
        Ok(match self {
            Self::Category(id) => Self::Category(map(id)?),
            Self::Set(ids) => {
                let mut ids = ids.into_iter().map(map).collect::<Result<Vec<_>>>()?;
                ids.sort_unstable();
                Self::Set(ids)
            }
            other => other,
        })
    }
}

impl ColumnKind {
    /// Whether the column has a table of names.
    pub fn has_names(self) -> bool {
        matches!(self, Self::Category | Self::Set)
    }
}

impl std::str::FromStr for ColumnKind {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let all = [Self::Category, Self::Set, Self::Integer, Self::Float];
        all.into_iter()
            .find(|kind| kind.to_string() == text)
            .ok_or_else(|| Error::unknown("column type", text, all))
    }
}

impl std::fmt::Display for ColumnKind {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(match self {
            Self::Category => "category",
            Self::Set => "set",
            Self::Integer => "integer",
            Self::Float => "float",
        })
    }
}

impl std::fmt::Display for FieldKind {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Image => formatter.write_str("image"),
            Self::Array(dtype) => write!(formatter, "{dtype} array"),
            Self::Text => formatter.write_str("text"),
            Self::Bytes => formatter.write_str("bytes"),
            Self::Slide => formatter.write_str("slide"),
        }
    }
}

impl Schema {
    /// What every batch holds beside the fields and columns.
    const RESERVED: [&str; 4] = ["key", "index", "valid", "draws"];

    /// The position of a field.
    pub fn field(&self, name: &str) -> Result<usize> {
        let names = || self.fields.iter().map(|field| &field.name);
        let absent = || match self.column(name) {
            Ok(_) => Error::Usage(format!(
                "there is no field {name:?}: it is a column, and columns always come along; leave it out"
            )),
            Err(_) => Error::unknown("field", name, names()),
        };
        names().position(|known| known == name).ok_or_else(absent)
    }

    /// The position of a column.
    pub fn column(&self, name: &str) -> Result<usize> {
        let names = || self.columns.iter().map(|column| &column.name);
        names()
            .position(|known| known == name)
            .ok_or_else(|| Error::unknown("column", name, names()))
    }

    /// The position of each column, for those who look up many.
    pub(crate) fn positions(&self) -> HashMap<&str, usize> {
        HashMap::from_iter(self.columns.iter().map(|column| &column.name[..]).zip(0..))
    }

    /// Those of the fields and the columns.
    pub(crate) fn names(&self) -> HashSet<String> {
        self.types().into_keys().collect()
    }

    /// Each field's and column's type, in words.
    fn types(&self) -> HashMap<String, String> {
        let fields = self
            .fields
            .iter()
            .map(|it| (it.name.clone(), it.kind.to_string()));
        let columns = self
            .columns
            .iter()
            .map(|it| (it.name.clone(), it.kind.to_string()));
        fields.chain(columns).collect()
    }

    /// Whether this has every field and column of `other`.
    pub(crate) fn covers(&self, other: &Self) -> bool {
        let positions = self.positions();
        let has = |column: &Column| {
            positions
                .get(&column.name[..])
                .is_some_and(|&at| self.columns[at] == *column)
        };
        other.columns.iter().all(has)
            && other
                .fields
                .iter()
                .all(|field| self.fields.iter().any(|own| own.is_like(field)))
    }

    /// Adds the fields and columns of another dataset that this one lacks.
    pub(crate) fn join(&mut self, other: &Self) -> Result<()> {
        let types = self.types();
        let clash = |name: &str, own: String| {
            Error::Usage(format!(
                "it gives {name:?} another type than the datasets before: {own} here, and {} \
                 there; write them with one type, or keep both with {JOIN} and a prefix",
                types[name]
            ))
        };
        for field in &other.fields {
            match self.fields.iter_mut().find(|known| known.is_like(field)) {
                // Grey sets beside colour ones are delivered as RGB.
                Some(known) => known.mode = known.mode.filter(|_| known.mode == field.mode),
                None if types.contains_key(&field.name) => {
                    return Err(clash(&field.name, field.kind.to_string()));
                }
                None => self.fields.push(field.clone()),
            }
        }
        for column in &other.columns {
            match types.get(&column.name) {
                None => self.columns.push(column.clone()),
                Some(kind) if *kind == column.kind.to_string() => {}
                Some(_) => return Err(clash(&column.name, column.kind.to_string())),
            }
        }
        Ok(())
    }

    /// Fields and columns share the names of one batch.
    pub(crate) fn check_new_name(&self, name: &str) -> Result<()> {
        self.check_new_name_given(name, self.columns.iter().any(|column| column.name == name))
    }

    /// The same, for a caller who knows whether a column has the name.
    pub(crate) fn check_new_name_given(&self, name: &str, is_column: bool) -> Result<()> {
        let taken = Self::RESERVED.contains(&name)
            || self.fields.iter().any(|field| field.name == name)
            || is_column;
        crate::error::require!(
            !taken && !name.is_empty(),
            "{name:?} cannot name a new field or column, because it is empty, reserved or already \
             in use; choose another name, or give it the same kind of value as in earlier samples"
        );
        Ok(())
    }
}
