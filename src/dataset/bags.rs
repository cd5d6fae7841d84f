//! A view with one sample for each group, whose arrays hold the rows of all its samples.

use std::collections::BTreeMap;

use bstr::BString;
use indexmap::IndexMap;

use super::groups::Groups;
use super::{Dataset, Derivation, NamedColumn, View};
use crate::codec::slide::{MPP, OBJECTIVE_POWER};
use crate::error::require;
use crate::format::{Cell, Codec, ColumnKind, FieldKind, Form, Schema, Value};
use crate::kernel::Shape;
use crate::source::SOURCE_COLUMN;
use crate::wording::{PACK_SQUEEZE, WHERE};
use crate::{Error, Result};

/// The columns that are expected to differ within a bag.
const OF_A_SLIDE: [&str; 7] = [
    "slide",
    "slide_id",
    "x",
    "y",
    MPP,
    OBJECTIVE_POWER,
    SOURCE_COLUMN,
];

struct Bags {
    groups: Groups,
    fields: Vec<BagField>,
}

struct BagField {
    /// Its position in the parent.
    position: usize,
    /// Each bag's shape, unless its samples lack the field.
    shapes: Vec<Option<Shape>>,
}

impl Dataset {
    /// One sample for each value of the column `by`, such as a patient, and warnings about what it
    /// leaves out.
    ///
    /// Each array holds the rows of the group's samples, in their order. A vector counts as one row,
    /// unless it has an element for each row of another field. Columns stay if those who have a value
    /// agree on it within every group.
    pub fn bags(&self, by: &str) -> Result<(Self, Vec<String>)> {
        let parent = self.schema();
        let (groups, columns) = Groups::new(self, self.grouped(by)?, 0..parent.columns.len())?;
        let is_array = |at: &usize| matches!(parent.fields[*at].kind, FieldKind::Array(_));
        let (arrays, others): (Vec<_>, Vec<_>) = (0..parent.fields.len()).partition(is_array);
        require!(
            !arrays.is_empty(),
            "bags joins the rows of arrays, and the dataset has none; write features with a Writer first"
        );
        let (mut fields, mut warnings) = (Vec::new(), Vec::new());
        for &position in &arrays {
            let is_one_row = !self.has_rows(position, &arrays)?;
            if !is_one_row
                && let [form] = &self.view.forms(position)?.forms[..]
                && let [len] = form.shape[..]
            {
                warnings.push(format!(
                    "{:?} has {len} elements, as another field has {len} rows, so bags joins it end to end; if \
                     it is one vector for each sample, store it as 1 x {len}",
                    parent.fields[position].name
                ));
            }
            let shapes = groups
                .all
                .iter()
                .map(|(_, samples)| self.joint_shape(samples, position, is_one_row));
            fields.push(BagField {
                position,
                shapes: shapes.collect::<Result<_>>()?,
            });
        }

        let lost = parent
            .columns
            .iter()
            .filter(|it| !columns.contains(it) && !OF_A_SLIDE.contains(&&it.name[..]));
        let left_out = [
            (
                Vec::from_iter(lost.map(|it| &it.name)),
                format!("differ within one {by}"),
            ),
            (
                Vec::from_iter(others.iter().map(|&at| &parent.fields[at].name)),
                "hold no arrays".into(),
            ),
        ];
        let left_out = left_out.into_iter().filter(|(names, _)| !names.is_empty());
        warnings
            .extend(left_out.map(|(names, why)| format!("bags leaves out {names:?}, which {why}")));
        let schema = Schema {
            fields: arrays.iter().map(|&at| parent.fields[at].clone()).collect(),
            columns,
        };
        let identity = self.derived_identity(format!("bags by {by}").as_bytes());
        Ok((
            self.derive(schema, identity, Bags { groups, fields }),
            warnings,
        ))
    }

    /// The samples of each value of a column, in the order of the ids or the numbers.
    fn grouped(&self, by: &str) -> Result<Vec<(BString, Vec<u64>)>> {
        let column = self.schema().column(by)?;
        let (kind, named) = (
            self.schema().columns[column].kind,
            NamedColumn::new(self, column)?,
        );
        require!(
            matches!(kind, ColumnKind::Category | ColumnKind::Integer),
            "column {by:?} is of type {kind}; make bags by categories or integers"
        );
        let mut groups = BTreeMap::<i64, Vec<u64>>::new();
        for index in 0..self.len() {
            let group = match self.view.cell(index, column)? {
                Cell::Category(id) => id.into(),
                Cell::Integer(number) => number,
                _ => {
                    let key = self.key(index)?;
                    return Err(Error::Data(format!(
                        "sample {key:?} has no {by:?}, so it belongs to no bag; leave it out with where"
                    )));
                }
            };
            groups.entry(group).or_default().push(index);
        }
        groups
            .into_values()
            .map(|samples| Ok((named.texts(samples[0])?.remove(0), samples)))
            .collect()
    }

    fn shape_of(&self, index: u64, field: usize) -> Result<Option<Shape>> {
        Ok(self.view.value(index, field)?.map(|value| value.form.shape))
    }

    /// Whether a field's first axis counts rows. Otherwise each of its arrays is one.
    fn has_rows(&self, field: usize, arrays: &[usize]) -> Result<bool> {
        let forms = self.view.forms(field)?.forms;
        if forms.iter().all(|form| form.shape.len() != 1) {
            return Ok(forms.iter().any(|form| form.shape.len() > 1));
        }
        'others: for &other in arrays {
            for index in 0..self.len() {
                if let Some(own) = self.shape_of(index, field)?
                    && !self
                        .shape_of(index, other)?
                        .is_some_and(|it| it.len() > 1 && own.first() == it.first())
                {
                    continue 'others;
                }
            }
            return Ok(true);
        }
        Ok(false)
    }

    fn joint_shape(
        &self,
        samples: &[u64],
        field: usize,
        is_one_row: bool,
    ) -> Result<Option<Shape>> {
        let rows_of = |index| {
            let mut shape = self.shape_of(index, field)?;
            shape
                .iter_mut()
                .filter(|shape| is_one_row || shape.is_empty())
                .for_each(|shape| shape.insert(0, 1));
            Ok::<_, Error>(shape)
        };
        let mut joint = rows_of(samples[0])?;
        for &index in &samples[1..] {
            let cause = match (&mut joint, rows_of(index)?) {
                (None, None) => continue,
                (Some(joint), Some(own)) if joint[1..] == own[1..] => {
                    joint[0] += own[0];
                    continue;
                }
                (Some(joint), Some(own)) => format!(
                    "their rows have the shapes {:?} and {:?}; select samples that agree with \
                     {WHERE}, or drop a first axis of 1 with {PACK_SQUEEZE}",
                    &joint[1..],
                    &own[1..]
                ),
                _ => "only one of them has the field; select those that do with having".into(),
            };
            let (first, name) = (self.key(samples[0])?, &self.schema().fields[field].name);
            let key = self.key(index)?;
            return Err(Error::Data(format!(
                "{name:?} of the samples {first:?} and {key:?} cannot be one bag: {cause}"
            )));
        }
        Ok(joint)
    }
}

impl Derivation for Bags {
    const ASSEMBLES: bool = true;

    fn len(&self) -> Option<u64> {
        Some(self.groups.all.len() as u64)
    }

    fn sample(&self, index: u64, _field: usize) -> Result<u64> {
        Ok(self.groups.samples(index)[0])
    }

    fn field(&self, field: usize) -> usize {
        self.fields[field].position
    }

    fn column(&self, _column: usize) -> Option<usize> {
        None
    }

    fn key(&self, _parent: &dyn View, index: u64) -> Result<BString> {
        Ok(self.groups.all[index as usize].0.clone())
    }

    fn value(&self, parent: &dyn View, index: u64, field: usize) -> Result<Option<Value>> {
        let BagField { position, shapes } = &self.fields[field];
        let parts = self
            .groups
            .samples(index)
            .iter()
            .map(|&sample| parent.value(sample, *position));
        let parts = parts.collect::<Result<Option<Vec<_>>>>()?;
        Ok(parts
            .zip(shapes[index as usize].clone())
            .map(|(parts, shape)| Value::joined(parts, shape)))
    }

    fn own_forms(&self, field: usize) -> Vec<(Form, u64)> {
        let mut counts = IndexMap::new();
        for shape in self.fields[field].shapes.iter().flatten().cloned() {
            *counts
                .entry(Form {
                    codec: Codec::Joined,
                    shape,
                })
                .or_default() += 1;
        }
        counts.into_iter().collect()
    }

    fn own_cell(&self, parent: &dyn View, index: u64, column: usize) -> Result<Cell> {
        self.groups.cell(parent, index, column)
    }

    fn own_names(&self, column: usize) -> Vec<BString> {
        self.groups.names(column)
    }
}
