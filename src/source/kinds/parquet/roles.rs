//! What each column of a Parquet file becomes.

use ::parquet::schema::types::Type;
use bstr::BString;
use indexmap::IndexMap;
use parquet::basic::{ConvertedType, LogicalType, Repetition, Type as Physical};
use serde_json::Value;

use crate::format::ColumnKind;
use crate::source::parquet::File;
use crate::source::table::names_classes;

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Role {
    Image,
    /// A list of images, each of which becomes a field.
    Images,
    /// Arrow's type for a column without any value, which fits every other.
    Null,
    Text,
    /// With the names of its classes, if the file has them.
    Column(ColumnKind, Option<Vec<BString>>),
    LeftOut,
}

impl Role {
    pub fn has_images(&self) -> bool {
        matches!(self, Self::Image | Self::Images)
    }
}

pub(super) fn roles(file: &File) -> IndexMap<String, Role> {
    let features = file.features();
    let columns = file.columns().iter();
    columns
        .map(|column| (column.name().into(), role(column, &features[column.name()])))
        .collect()
}

fn role(column: &Type, feature: &Value) -> Role {
    let is_bytes = |part: &Type| {
        part.is_primitive()
            && part.get_physical_type() == Physical::BYTE_ARRAY
            && kind(part).is_none()
    };
    let is_image = |column: &Type, feature: &Value| {
        let mut parts = column
            .is_group()
            .then(|| column.get_fields())
            .into_iter()
            .flatten();
        // Audio and video are stored in the same way.
        parts.any(|part| part.name() == "bytes" && is_bytes(part))
            && feature["_type"].as_str().is_none_or(|kind| kind == "Image")
    };
    if column.get_basic_info().logical_type_ref() == Some(&LogicalType::Unknown) {
        return Role::Null;
    }
    if column.is_primitive() {
        return match (kind(column), class_names(feature)) {
            (Some(ColumnKind::Integer), Some(names)) => {
                Role::Column(ColumnKind::Category, Some(names))
            }
            (Some(kind), _) => Role::Column(kind, None),
            _ if is_bytes(column) && ["image", "img", "jpg", "png"].contains(&column.name()) => {
                Role::Image
            }
            _ => Role::LeftOut,
        };
    }
    let inner = if feature.is_array() {
        &feature[0]
    } else {
        &feature["feature"]
    };
    if is_image(column, feature) {
        return Role::Image;
    }
    if list_element(column).is_some_and(|element| is_image(element, inner)) {
        return Role::Images;
    }
    let names = class_names(inner);
    match list_element(column).and_then(kind) {
        Some(ColumnKind::Category) => Role::Column(ColumnKind::Set, None),
        Some(ColumnKind::Integer) if names.is_some() || names_classes(column.name()) => {
            Role::Column(ColumnKind::Set, names)
        }
        _ => Role::LeftOut,
    }
}

fn class_names(feature: &Value) -> Option<Vec<BString>> {
    feature["names"]
        .as_array()?
        .iter()
        .map(|name| name.as_str().map(BString::from))
        .collect()
}

fn list_element(column: &Type) -> Option<&Type> {
    fn only_part(group: &Type) -> Option<&Type> {
        (group.is_group() && group.get_fields().len() == 1).then(|| &*group.get_fields()[0])
    }
    let is_list = column.get_basic_info().converted_type() == ConvertedType::LIST;
    only_part(only_part(column).filter(|_| is_list)?)
}

fn kind(column: &Type) -> Option<ColumnKind> {
    let info = column.get_basic_info();
    if column.is_group() || !info.has_repetition() || info.repetition() == Repetition::REPEATED {
        return None;
    }
    match (
        column.get_physical_type(),
        info.logical_type_ref(),
        info.converted_type(),
    ) {
        (Physical::BYTE_ARRAY, _, ConvertedType::UTF8) => Some(ColumnKind::Category),
        (Physical::FLOAT | Physical::DOUBLE, ..) | (_, Some(LogicalType::Float16), _) => {
            Some(ColumnKind::Float)
        }
        (Physical::BOOLEAN, ..)
        | (_, Some(LogicalType::Integer { .. }), _)
        | (
            Physical::INT32 | Physical::INT64,
            None,
            ConvertedType::NONE | ConvertedType::INT_32 | ConvertedType::INT_64,
        ) => Some(ColumnKind::Integer),
        _ => None,
    }
}
