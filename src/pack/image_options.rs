//! The storage options for images, each for all image fields or for named ones.

use indexmap::IndexMap;

use crate::codec::file::FileOptions;
use crate::codec::{Encoding, ImageCodec};
use crate::error::require;
use crate::format::{FieldKind, Schema};
use crate::wording::LOSSY_FIELD;
use crate::{Error, Result};

/// An option's values by field, where `None` stands for every field that is not named.
type ByField<T> = IndexMap<Option<String>, T>;

#[derive(Clone, Debug, Default)]
pub(super) struct ImageOptions {
    pub codec: ByField<ImageCodec>,
    pub max_side: ByField<usize>,
    pub jpeg_quality: ByField<u8>,
    pub files: FileOptions,
}

fn value_for<T: Copy>(values: &ByField<T>, field: Option<&str>) -> Option<T> {
    let named = values.iter().find(|(name, _)| name.as_deref() == field);
    named.map(|(_, value)| value).or(values.get(&None)).copied()
}

impl ImageOptions {
    pub fn encoding(&self, field: Option<&str>) -> Encoding {
        Encoding {
            codec: value_for(&self.codec, field).unwrap_or_default(),
            max_side: value_for(&self.max_side, field),
            jpeg_quality: value_for(&self.jpeg_quality, field),
            files: self.files,
        }
    }

    fn lossy_fields(&self) -> impl Iterator<Item = &Option<String>> {
        self.max_side.keys().chain(self.jpeg_quality.keys())
    }

    /// The fields of all the options.
    fn fields(&self) -> impl Iterator<Item = &Option<String>> {
        self.lossy_fields().chain(self.codec.keys())
    }

    pub fn check(&self) -> Result<()> {
        require!(
            self.max_side.values().all(|&side| side > 0),
            "max-side must be at least 1"
        );
        require!(
            self.jpeg_quality
                .values()
                .all(|quality| (1..=100).contains(quality)),
            "jpeg-quality must be from 1 to 100"
        );
        for field in self.fields() {
            let encoding = self.encoding(field.as_deref());
            require!(
                encoding.codec != ImageCodec::Raw || encoding.jpeg_quality.is_none(),
                "an image cannot be stored both raw and as JPEG; drop codec or jpeg-quality, \
                 or give them different fields"
            );
        }
        Ok(())
    }

    /// Refuses options that name what the schema lacks, apart from the fields in `excused`.
    pub fn check_against(&self, schema: &Schema, excused: &[String]) -> Result<()> {
        let images = image_fields(schema);
        for field in self.fields() {
            match field {
                Some(name) if images.contains(&name) || excused.contains(name) => {}
                Some(name) => return Err(Error::unknown("image field", name, images)),
                None => require!(
                    !images.is_empty() || !excused.is_empty(),
                    "codec, max-side and jpeg-quality are for images, and there are none; drop them"
                ),
            }
        }
        Ok(())
    }

    /// One of several image fields may be a mask, whose ids a lossy option would blend.
    pub fn check_aim(&self, schema: &Schema) -> Result<()> {
        for field in schema
            .fields
            .iter()
            .filter(|field| field.kind == FieldKind::Slide)
        {
            let encoding = self.encoding(Some(&field.name));
            require!(
                encoding.max_side.is_none() && encoding.codec != ImageCodec::Raw,
                "{:?} holds whole slides, which are neither shrunk nor stored raw; drop max-side and \
                 codec, and choose the magnification when you cut patches",
                field.name
            );
        }
        if self.lossy_fields().all(Option::is_some) {
            return Ok(());
        }
        let names = image_fields(schema);
        require!(
            names.len() < 2,
            "shrinking or JPEG compression would harm a mask, and there are several image fields, \
             {names:?}; name each field that they are for, as in {LOSSY_FIELD}"
        );
        Ok(())
    }
}

fn image_fields(schema: &Schema) -> Vec<&String> {
    let fields = schema.fields.iter();
    let images = fields.filter(|field| matches!(field.kind, FieldKind::Image | FieldKind::Slide));
    images.map(|field| &field.name).collect()
}
