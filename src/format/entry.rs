//! Column values as people give them.

use bstr::BString;

use super::ColumnKind;

/// A [`Cell`](super::Cell) whose categories are names, not ids.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub enum Entry {
    /// No value.
    #[default]
    Missing,
    /// A category's name.
    Category(BString),
    /// Several categories' names.
    Set(Vec<BString>),
    /// An integer.
    Integer(i64),
    /// A float. NaN counts as missing.
    Float(f64),
}

impl Entry {
    pub(crate) fn kind(&self) -> Option<ColumnKind> {
        match self {
            Self::Missing => None,
            Self::Category(_) => Some(ColumnKind::Category),
            Self::Set(_) => Some(ColumnKind::Set),
            Self::Integer(_) => Some(ColumnKind::Integer),
            Self::Float(_) => Some(ColumnKind::Float),
        }
    }

    pub(crate) fn names(&self) -> &[BString] {
        match self {
            Self::Category(name) => std::slice::from_ref(name),
            Self::Set(names) => names,
            _ => &[],
        }
    }

    /// With a set's names in the order in which they are stored.
    pub(crate) fn sorted(mut self) -> Self {
        if let Self::Set(names) = &mut self {
            names.sort_unstable();
        }
        self
    }

    /// Adds the value to a dataset's identity.
    pub(crate) fn hash_into(&self, hasher: &mut blake3::Hasher) {
        match self {
            Self::Missing => hash_part(hasher, b'm', &[]),
            Self::Category(name) => hash_part(hasher, b'n', name),
            Self::Set(names) => hash_part(hasher, b's', &bstr::join("\0", names)),
            Self::Integer(value) => hash_part(hasher, b'i', &value.to_le_bytes()),
            Self::Float(value) => hash_part(hasher, b'f', &value.to_le_bytes()),
        }
    }

    /// The same value as the named column holds it, where nothing is lost by that.
    pub(crate) fn conform(self, column: &str, kind: ColumnKind) -> Result<Self, String> {
        let category =
            |name: BString| super::Magnification::spell(column, name).map(Self::Category);
        let is_mag = column == super::Magnification::COLUMN;
        match (self, kind) {
            (Self::Float(value), _) if value.is_nan() => Ok(Self::Missing),
            (Self::Category(name), ColumnKind::Category) => category(name),
            (Self::Integer(value), ColumnKind::Category) => category(value.to_string().into()),
            (Self::Float(value), ColumnKind::Category) if is_mag => {
                category(value.to_string().into())
            }
            (Self::Category(name), ColumnKind::Set) => Ok(Self::Set(vec![name])),
            (Self::Set(mut names), ColumnKind::Set) => {
                names.sort_unstable();
                names.dedup();
                Ok(Self::Set(names))
            }
            (Self::Integer(value), ColumnKind::Float) if value.unsigned_abs() <= 1 << 53 => {
                Ok(Self::Float(value as f64))
            }
            (Self::Float(value), ColumnKind::Integer) if is_integer(value) => {
                Ok(Self::Integer(value as i64))
            }
            (entry, _) if entry.kind().is_none_or(|own| own == kind) => Ok(entry),
            (entry, _) => {
                let (value, own) = match entry {
                    Self::Integer(value) => (value.to_string(), ColumnKind::Integer),
                    Self::Float(value) => (value.to_string(), ColumnKind::Float),
                    Self::Category(name) => (format!("{name:?}"), ColumnKind::Category),
                    set => (format!("{:?}", set.names()), ColumnKind::Set),
                };
                Err(format!(
                    "column {column:?} is of type {kind}, and cannot hold {value}; give a value of \
                     that type, or declare the column as {own} before its first sample"
                ))
            }
        }
    }
}

/// The cast saturates, so that 2^63 alone would come back from it unchanged and yet not fit.
fn is_integer(value: f64) -> bool {
    value as i64 as f64 == value && value < i64::MAX as f64
}

impl From<&str> for Entry {
    fn from(name: &str) -> Self {
        Self::Category(name.into())
    }
}

impl From<i64> for Entry {
    fn from(value: i64) -> Self {
        Self::Integer(value)
    }
}

impl From<f64> for Entry {
    fn from(value: f64) -> Self {
        Self::Float(value)
    }
}

/// Adds bytes to a dataset's identity, so that they cannot be taken for a part of their neighbours.
pub(crate) fn hash_part(hasher: &mut blake3::Hasher, tag: u8, bytes: &[u8]) {
    hasher
        .update(&[tag])
        .update(&(bytes.len() as u64).to_le_bytes())
        .update(bytes);
}
