//! One sample, decoded.

use bstr::BString;
use indexmap::IndexMap;

use crate::Result;
use crate::codec::{Array, array, modes, slide};
use crate::format::{Cell, Field, FieldKind, Mode, Value};

/// Everything that a dataset holds at one index.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Sample {
    /// The position in the dataset or view.
    pub index: u64,
    /// The unique name, which comes from the source's path.
    pub key: BString,
    /// The fields by name, with `None` for those that this sample lacks.
    pub fields: IndexMap<String, Option<Item>>,
    /// The columns by name.
    pub columns: IndexMap<String, Cell>,
}

/// The content of one field.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Item {
    /// Pixels, as a height × width × channels array.
    Image(Array),
    /// An array.
    Array(Array),
    /// Text.
    Text(String),
    /// Bytes.
    Bytes(Vec<u8>),
    /// Several results of a step. A dataset holds none.
    List(Vec<Item>),
    /// What a [`Function`](crate::transform::Function) returned in a type of its own.
    Foreign(std::sync::Arc<dyn crate::transform::Foreign>),
}

impl Item {
    pub(crate) fn decode(value: &Value, field: &Field) -> Result<Self> {
        Ok(match field.kind {
            FieldKind::Image => {
                Self::Image(modes::decode_whole(value, field.mode.unwrap_or_default())?)
            }
            FieldKind::Slide => Self::Image(modes::decode_whole(
                &slide::thumbnail(value)?,
                Mode::default(),
            )?),
            FieldKind::Array(dtype) => Self::Array(array::decode(value, dtype)?),
            FieldKind::Bytes => Self::Bytes(value.read()?.into()),
            FieldKind::Text => Self::Text(
                str::from_utf8(&value.read()?)
                    .map_err(|cause| value.damaged(cause))?
                    .into(),
            ),
        })
    }

    /// The pixels of an image, or the elements of an array.
    pub fn as_array(&self) -> Option<&Array> {
        match self {
            Self::Image(array) | Self::Array(array) => Some(array),
            _ => None,
        }
    }
}
