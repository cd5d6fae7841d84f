//! Several datasets as one. Fields, columns and categories meet by name.

use std::sync::Arc;

use bstr::BString;
use indexmap::IndexSet;

use super::view::{Forms, View};
use super::{Dataset, Members, Store};
use crate::Result;
use crate::error::require;
use crate::format::{Cell, Loss, Magnification, Pooled, Schema, Value};

struct Concat {
    parts: Vec<ConcatMember>,
    schema: Schema,
    names: Vec<IndexSet<BString>>,
    len: u64,
}

struct ConcatMember {
    dataset: Dataset,
    start: u64,
    /// Its own position of each field.
    fields: Vec<Option<usize>>,
    /// Its own position of each column, with the joint id of each of its ids.
    columns: Vec<Option<(usize, Vec<u32>)>>,
}

impl Dataset {
    /// Reads several datasets or views as one, in their order.
    ///
    /// A column keeps the first dataset's ids if that has every category. Else ids follow the
    /// sorted names. A field or column that one of them lacks is absent or missing there.
    pub fn concat(datasets: &[Self]) -> Result<Self> {
        require!(
            !datasets.is_empty(),
            "there is no dataset to read; give at least one"
        );
        let schema = joint_schema(datasets)?;
        let views = Vec::from_iter(datasets.iter().map(|dataset| &*dataset.view));
        super::annotations::check_same_labels(&views)?;
        let mut joint = Concat {
            names: joint_names(&schema, &views)?,
            schema,
            parts: Vec::new(),
            len: 0,
        };
        for dataset in datasets {
            let own = dataset.schema();
            let positions = own.positions();
            let columns = joint
                .schema
                .columns
                .iter()
                .zip(&joint.names)
                .map(|(column, names)| {
                    let Some(&position) = positions.get(&column.name[..]) else {
                        return Ok(None);
                    };
                    let ids = dataset
                        .view
                        .names(position)?
                        .into_iter()
                        .filter_map(|name| names.get_index_of(&name));
                    Ok(Some((position, ids.map(|id| id as u32).collect())))
                });
            let columns = columns.collect::<Result<_>>()?;
            let fields = joint
                .schema
                .fields
                .iter()
                .map(|field| own.field(&field.name).ok())
                .collect();
            joint.parts.push(ConcatMember {
                dataset: dataset.clone(),
                start: joint.len,
                fields,
                columns,
            });
            joint.len += dataset.len();
        }
        Ok(Self::of(Arc::new(joint)))
    }
}

fn joint_schema(datasets: &[Dataset]) -> Result<Schema> {
    let mut joint = Schema::default();
    for (number, own) in datasets.iter().map(Dataset::schema).enumerate() {
        joint
            .join(own)
            .map_err(|error| error.about(format_args!("dataset {number}")))?;
    }
    Ok(joint)
}

/// For each column, the first view's order if that has every name, and else the sorted names.
pub(crate) fn joint_names(joint: &Schema, views: &[&dyn View]) -> Result<Vec<IndexSet<BString>>> {
    let positions = Vec::from_iter(views.iter().map(|view| view.schema().positions()));
    let of_column = |column: &str| {
        let tables = views.iter().zip(&positions);
        let tables = tables.filter_map(|(view, own)| Some(view.names(*own.get(column)?)));
        let tables = tables.collect::<Result<Vec<_>>>()?;
        let mut names: IndexSet<_> = tables.iter().flatten().cloned().collect();
        if names.len() > tables[0].len() {
            names.sort_unstable_by(|left, right| Magnification::compare(column, left, right));
        }
        Ok(names)
    };
    joint.columns.iter().map(|it| of_column(&it.name)).collect()
}

impl Concat {
    fn locate(&self, index: u64) -> (&ConcatMember, u64) {
        let part = &self.parts[self.parts.partition_point(|part| part.start <= index) - 1];
        (part, index - part.start)
    }

    fn hash(&self, of: impl Fn(&dyn View) -> String) -> String {
        let hashes: String = self
            .parts
            .iter()
            .map(|part| of(&*part.dataset.view))
            .collect();
        blake3::hash(hashes.as_bytes()).to_string()
    }
}

impl View for Concat {
    fn len(&self) -> u64 {
        self.len
    }

    fn schema(&self) -> &Schema {
        &self.schema
    }

    fn identity(&self) -> String {
        self.hash(|view| view.identity())
    }

    fn fingerprint(&self) -> String {
        self.hash(|view| view.fingerprint())
    }

    fn key(&self, index: u64) -> Result<BString> {
        let (part, index) = self.locate(index);
        part.dataset.view.key(index)
    }

    fn cell(&self, index: u64, column: usize) -> Result<Cell> {
        let (part, index) = self.locate(index);
        let Some((own, ids)) = &part.columns[column] else {
            return Ok(Cell::Missing);
        };
        part.dataset
            .view
            .cell(index, *own)?
            .map_ids(|id| Ok(ids[id as usize]))
    }

    fn alike(&self, index: u64, column: usize) -> u64 {
        let (part, index) = self.locate(index);
        part.columns[column]
            .as_ref()
            .map_or(1, |(own, _)| part.dataset.view.alike(index, *own))
    }

    fn value(&self, index: u64, field: usize) -> Result<Option<Value>> {
        let (part, index) = self.locate(index);
        part.fields[field].map_or(Ok(None), |own| part.dataset.view.value(index, own))
    }

    fn pooled(&self, field: usize) -> Option<&Pooled> {
        self.parts
            .iter()
            .find_map(|part| part.dataset.view.pooled(part.fields[field]?))
    }

    fn pooled_value(&self, index: u64, field: usize) -> Result<Option<Value>> {
        let (part, index) = self.locate(index);
        let own =
            part.fields[field].filter(|&own| part.dataset.view.pooled(own) == self.pooled(field));
        own.map_or(Ok(None), |own| part.dataset.view.pooled_value(index, own))
    }

    fn names(&self, column: usize) -> Result<Vec<BString>> {
        Ok(self.names[column].iter().cloned().collect())
    }

    fn members(self: Arc<Self>, column: usize) -> Result<Arc<dyn Members>> {
        let count = self.names[column].len();
        let mut joint = JointMembers {
            counts: vec![0; count],
            runs: vec![Vec::new(); count],
            parts: Vec::new(),
        };
        for part in &self.parts {
            let Some((own, ids)) = &part.columns[column] else {
                continue;
            };
            let members = part.dataset.members(*own)?;
            for ((own_id, &id), count) in (0..).zip(ids).zip(members.counts()) {
                joint.runs[id as usize].push((
                    joint.counts[id as usize],
                    joint.parts.len(),
                    own_id,
                ));
                joint.counts[id as usize] += count;
            }
            joint.parts.push((part.start, members));
        }
        Ok(Arc::new(joint))
    }

    fn losses(&self, field: usize) -> Vec<&Loss> {
        let parts = self.parts.iter();
        let own = parts.filter_map(|part| Some(part.dataset.view.losses(part.fields[field]?)));
        own.flatten().collect()
    }

    fn origin(&self, index: u64) -> Result<(&Store, u64)> {
        let (part, index) = self.locate(index);
        part.dataset.view.origin(index)
    }

    fn stores(&self) -> Vec<&Store> {
        let parts = self.parts.iter();
        parts.flat_map(|part| part.dataset.view.stores()).collect()
    }

    fn forms(&self, field: usize) -> Result<Forms> {
        let mut joint = Forms::default();
        for part in &self.parts {
            let lacking = Forms {
                forms: Vec::new(),
                absent: true,
            };
            let own = part.fields[field].map_or(Ok(lacking), |own| part.dataset.view.forms(own))?;
            joint.forms.extend(own.forms);
            joint.absent |= own.absent;
        }
        Ok(joint)
    }
}

struct JointMembers {
    counts: Vec<u64>,
    /// For each category and each part that knows it: the members before, the part, its own id.
    runs: Vec<Vec<(u64, usize, u32)>>,
    parts: Vec<(u64, Arc<dyn Members>)>,
}

impl JointMembers {
    /// The part that has a member, with the category's id and the member's number there.
    fn locate(&self, id: u32, nth: u64) -> (&(u64, Arc<dyn Members>), u32, u64) {
        let runs = &self.runs[id as usize];
        let (before, part, own_id) = runs[runs.partition_point(|(before, ..)| *before <= nth) - 1];
        (&self.parts[part], own_id, nth - before)
    }
}

impl Members for JointMembers {
    fn counts(&self) -> &[u64] {
        &self.counts
    }

    fn nth(&self, id: u32, nth: u64) -> Result<u64> {
        let ((start, members), id, nth) = self.locate(id, nth);
        Ok(start + members.nth(id, nth)?)
    }

    fn adjacent(&self, id: u32, nth: u64) -> u64 {
        let ((_, members), id, nth) = self.locate(id, nth);
        members.adjacent(id, nth)
    }
}
