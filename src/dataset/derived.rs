//! A view of one other dataset. Each kind of view states only where it differs from its parent.

use std::sync::Arc;

use bstr::BString;

use super::members::Remembered;
use super::{Dataset, Forms, Members, Store, View};
use crate::Result;
use crate::format::{Cell, Form, Loss, Pooled, Schema, Value};

/// Where a view finds things in its parent. By default they are in the same places.
pub(crate) trait Derivation: Send + Sync + 'static {
    /// Whether it does nothing but select samples.
    const ONLY_SELECTS: bool = false;

    /// Whether it makes its values out of the parent's.
    const ASSEMBLES: bool = false;

    /// The number of samples, unless they are the parent's in its order.
    fn len(&self) -> Option<u64> {
        None
    }

    /// The parent's sample that holds a field. That of field 0 also gives the key and the columns.
    fn sample(&self, index: u64, _field: usize) -> Result<u64> {
        Ok(index)
    }

    fn field(&self, field: usize) -> usize {
        field
    }

    /// The parent's position of a column, unless the view gives it other values.
    fn column(&self, column: usize) -> Option<usize> {
        Some(column)
    }

    fn key(&self, parent: &dyn View, index: u64) -> Result<BString> {
        parent.key(self.sample(index, 0)?)
    }

    /// See [`View::alike`].
    fn alike(&self, parent: &dyn View, index: u64, column: usize) -> u64 {
        match (self.len(), self.column(column)) {
            (None, Some(column)) => parent.alike(index, column),
            _ => 1,
        }
    }

    fn value(&self, parent: &dyn View, index: u64, field: usize) -> Result<Option<Value>> {
        parent.value(self.sample(index, field)?, self.field(field))
    }

    /// How many of the values that it assembles have each form.
    fn own_forms(&self, _field: usize) -> Vec<(Form, u64)> {
        Vec::new()
    }

    /// A value of a column that is the view's own.
    fn own_cell(&self, _parent: &dyn View, _index: u64, _column: usize) -> Result<Cell> {
        Ok(Cell::Missing)
    }

    /// The names of a column that is the view's own.
    fn own_names(&self, _column: usize) -> Vec<BString> {
        Vec::new()
    }
}

struct Derived<D> {
    parent: Arc<dyn View>,
    schema: Schema,
    identity: String,
    derivation: D,
    members: Remembered,
}

impl Dataset {
    /// The identity of the view that `definition` makes of this dataset.
    pub(crate) fn derived_identity(&self, definition: &[u8]) -> String {
        let mut hasher = blake3::Hasher::new();
        hasher.update(self.identity().as_bytes()).update(definition);
        hasher.finalize().to_string()
    }

    pub(crate) fn derive(
        &self,
        schema: Schema,
        identity: String,
        derivation: impl Derivation,
    ) -> Self {
        Self::of(Arc::new(Derived {
            parent: self.view.clone(),
            members: Remembered::new(schema.columns.len()),
            schema,
            identity,
            derivation,
        }))
    }
}

impl<D: Derivation> View for Derived<D> {
    fn len(&self) -> u64 {
        self.derivation.len().unwrap_or_else(|| self.parent.len())
    }

    fn schema(&self) -> &Schema {
        &self.schema
    }

    fn identity(&self) -> String {
        self.identity.clone()
    }

    fn fingerprint(&self) -> String {
        self.parent.fingerprint()
    }

    fn key(&self, index: u64) -> Result<BString> {
        self.derivation.key(&*self.parent, index)
    }

    fn unselect(&self, indices: &mut [u64]) -> Result<Option<&dyn View>> {
        if !D::ONLY_SELECTS {
            return Ok(None);
        }
        for index in &mut *indices {
            *index = self.derivation.sample(*index, 0)?;
        }
        Ok(self.parent.unselect(indices)?.or(Some(&*self.parent)))
    }

    fn cell(&self, index: u64, column: usize) -> Result<Cell> {
        match self.derivation.column(column) {
            Some(column) => self.parent.cell(self.derivation.sample(index, 0)?, column),
            None => self.derivation.own_cell(&*self.parent, index, column),
        }
    }

    fn alike(&self, index: u64, column: usize) -> u64 {
        self.derivation.alike(&*self.parent, index, column)
    }

    fn value(&self, index: u64, field: usize) -> Result<Option<Value>> {
        self.derivation.value(&*self.parent, index, field)
    }

    fn pooled(&self, field: usize) -> Option<&Pooled> {
        let pooled = self.parent.pooled(self.derivation.field(field));
        pooled.filter(|_| !D::ASSEMBLES)
    }

    fn pooled_value(&self, index: u64, field: usize) -> Result<Option<Value>> {
        let index = self.derivation.sample(index, field)?;
        self.parent
            .pooled_value(index, self.derivation.field(field))
    }

    fn names(&self, column: usize) -> Result<Vec<BString>> {
        match self.derivation.column(column) {
            Some(column) => self.parent.names(column),
            None => Ok(self.derivation.own_names(column)),
        }
    }

    fn members(self: Arc<Self>, column: usize) -> Result<Arc<dyn Members>> {
        match (self.derivation.len(), self.derivation.column(column)) {
            (None, Some(column)) => self.parent.clone().members(column),
            _ => self.members.of(&*self, column),
        }
    }

    fn losses(&self, field: usize) -> Vec<&Loss> {
        self.parent.losses(self.derivation.field(field))
    }

    fn origin(&self, index: u64) -> Result<(&Store, u64)> {
        self.parent.origin(self.derivation.sample(index, 0)?)
    }

    fn stores(&self) -> Vec<&Store> {
        self.parent.stores()
    }

    fn forms(&self, field: usize) -> Result<Forms> {
        match D::ASSEMBLES {
            true => Ok(Forms::of(self.derivation.own_forms(field), self.len())),
            false => self.parent.forms(self.derivation.field(field)),
        }
    }

    fn counted_forms(&self, field: usize) -> Result<Option<Vec<(Form, u64)>>> {
        match self.derivation.len() {
            None => self.parent.counted_forms(self.derivation.field(field)),
            Some(_) => Ok(D::ASSEMBLES.then(|| self.derivation.own_forms(field))),
        }
    }
}
