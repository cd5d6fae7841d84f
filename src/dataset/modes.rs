//! The view that delivers a dataset's images in another [`Mode`].

use std::sync::Arc;

use bstr::BString;

use super::view::{Forms, View};
use super::{Dataset, Members};
use crate::Result;
use crate::error::require;
use crate::format::{Cell, FieldKind, Mode, Pooled, Schema, Value};

struct InModes {
    parent: Arc<dyn View>,
    schema: Schema,
}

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
        Ok(Self {
            view: Arc::new(InModes {
                parent: self.view.clone(),
                schema,
            }),
        })
    }
}

impl View for InModes {
    fn schema(&self) -> &Schema {
        &self.schema
    }

    fn len(&self) -> u64 {
        self.parent.len()
    }

    fn identity(&self) -> String {
        self.parent.identity()
    }

    fn fingerprint(&self) -> String {
        self.parent.fingerprint()
    }

    fn key(&self, index: u64) -> Result<BString> {
        self.parent.key(index)
    }

    fn cell(&self, index: u64, column: usize) -> Result<Cell> {
        self.parent.cell(index, column)
    }

    fn value(&self, index: u64, field: usize) -> Result<Option<Value>> {
        self.parent.value(index, field)
    }

    fn pooled(&self, field: usize) -> Option<&Pooled> {
        self.parent.pooled(field)
    }

    fn pooled_value(&self, index: u64, field: usize) -> Result<Option<Value>> {
        self.parent.pooled_value(index, field)
    }

    fn names(&self, column: usize) -> Result<Vec<BString>> {
        self.parent.names(column)
    }

    fn members(self: Arc<Self>, column: usize) -> Result<Option<Arc<dyn Members>>> {
        self.parent.clone().members(column)
    }

    fn forms(&self, field: usize) -> Result<Forms> {
        self.parent.forms(field)
    }
}
