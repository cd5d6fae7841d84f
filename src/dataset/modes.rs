//! The view that delivers a dataset's images in another [`Mode`].

use super::{Dataset, Derivation};
use crate::Result;
use crate::error::require;
use crate::format::{FieldKind, Mode};

/// Only the schema differs.
struct InModes;

impl Derivation for InModes {}

impl Dataset {
    /// Delivers one image field, or with `None` all of them, in a mode.
    pub fn with_mode(&self, field: Option<&str>, mode: Mode) -> Result<Self> {
        let (mut schema, mut changed) = (self.schema().clone(), 0);
        field
            .iter()
            .try_for_each(|name| schema.field(name).map(drop))?;
        for own in &mut schema.fields {
            if own.kind == FieldKind::Image && field.is_none_or(|name| name == own.name) {
                (own.mode, changed) = (Some(mode), changed + 1);
            }
        }
        require!(
            changed > 0,
            "mode is for image fields, and {} none; drop it",
            field.map_or("the dataset has".into(), |name| format!("{name:?} is"))
        );
        Ok(self.derive(schema, self.identity(), InModes))
    }
}
