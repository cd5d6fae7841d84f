//! A view with another dataset's fields and columns beside its own.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use bstr::BString;

use super::members::Remembered;
use super::{Dataset, Forms, Members, NamedColumn, Store, View};
use crate::error::require;
use crate::examples::Examples;
use crate::format::{Cell, Column, ColumnKind, Entry, Field, Loss, Pooled, Schema, Value, digest};
use crate::wording::{DROP_INCOMPLETE, JOIN_ON, JOIN_PREFIX};
use crate::{Error, Result};

const KEY: &str = "key";
/// The partner of a sample that has none.
const NONE: u64 = u64::MAX;

/// How [`Dataset::join`] pairs samples, and names what they gain.
#[derive(Clone, Debug)]
#[must_use]
pub struct Joining {
    on: String,
    prefix: String,
    drop_incomplete: bool,
}

impl Default for Joining {
    fn default() -> Self {
        Self {
            on: KEY.into(),
            prefix: String::new(),
            drop_incomplete: false,
        }
    }
}

impl Joining {
    /// Pairs the samples that have the same key.
    pub fn new() -> Self {
        Self::default()
    }

    /// Pairs them by a column of both, or by `OWN=OTHER`. Either may be `key`.
    pub fn on(self, on: impl Into<String>) -> Self {
        Self {
            on: on.into(),
            ..self
        }
    }

    /// Starts the names of the other dataset's fields and columns.
    pub fn prefix(self, prefix: impl Into<String>) -> Self {
        Self {
            prefix: prefix.into(),
            ..self
        }
    }

    /// Leaves out the samples without a partner, which are otherwise an error.
    pub fn drop_incomplete(self, drop_incomplete: bool) -> Self {
        Self {
            drop_incomplete,
            ..self
        }
    }
}

/// What one side's samples are paired by.
struct Ids<'a> {
    dataset: &'a Dataset,
    name: &'a str,
    column: Option<NamedColumn<'a>>,
}

impl<'a> Ids<'a> {
    fn new(dataset: &'a Dataset, name: &'a str) -> Result<Self> {
        let column = (name != KEY).then(|| {
            let position = dataset.schema().column(name)?;
            let kind = dataset.schema().columns[position].kind;
            require!(
                matches!(kind, ColumnKind::Category | ColumnKind::Integer),
                "column {name:?} is of type {kind}; join on categories, integers or the key"
            );
            NamedColumn::new(dataset, position)
        });
        Ok(Self {
            dataset,
            name,
            column: column.transpose()?,
        })
    }

    fn get(&self, index: u64) -> Result<Option<BString>> {
        let Some(column) = &self.column else {
            return self.dataset.view.key(index).map(Some);
        };
        Ok(match column.entry(index)? {
            Entry::Category(name) => Some(name),
            Entry::Integer(number) => Some(number.to_string().into()),
            _ => None,
        })
    }

    /// A sample as messages name it.
    fn shown(&self, index: u64) -> Result<BString> {
        self.get(index)?.map_or_else(|| self.dataset.key(index), Ok)
    }

    /// The hash of each id with its sample, in order. Sorting reads memory in order, where a hash
    /// table of millions would wait for it at every step.
    fn sorted(&self) -> Result<Vec<(u128, u64)>> {
        let mut ids = Vec::with_capacity(self.dataset.len() as usize);
        for index in 0..self.dataset.len() {
            ids.extend(
                self.get(index)?
                    .map(|id| (u128::from_le_bytes(digest(&id)), index)),
            );
        }
        ids.sort_unstable();
        Ok(ids)
    }

    /// The same, where no two samples may have one id.
    fn distinct(&self) -> Result<Vec<(u128, u64)>> {
        let (ids, mut repeated) = (self.sorted()?, Examples::default());
        let repeats = ids.windows(2).filter(|pair| pair[0].0 == pair[1].0);
        for index in BTreeSet::from_iter(repeats.map(|pair| pair[1].1)) {
            repeated.add(self.shown(index)?);
        }
        let what = format!(
            "sample(s) of the other dataset repeat an earlier one's {}",
            self.name
        );
        repeated.warning(what).map_or(Ok(ids), |cause| {
            Err(Error::Data(format!(
                "{cause}; select one sample for each with where, spread them with pivot, or join \
                 the datasets the other way round"
            )))
        })
    }
}

struct Joined {
    left: Dataset,
    right: Dataset,
    schema: Schema,
    identity: String,
    /// For each sample, its own index and its partner's.
    pairs: Vec<[u64; 2]>,
    /// The right's position of each column that it adds.
    columns: Vec<usize>,
    members: Remembered,
}

impl Dataset {
    /// A view of these samples, in their order, with the fields and columns of their partners in
    /// `other`. Several may share a partner. The warnings name the samples that were left over.
    ///
    /// Without a prefix, a column that both have is kept once, if the partners agree on it.
    pub fn join(&self, other: &Self, how: &Joining) -> Result<(Self, Vec<String>)> {
        let (own, theirs) = how.on.split_once('=').unwrap_or((&how.on, &how.on));
        let their_ids =
            Ids::new(other, theirs).map_err(|error| error.about("the other dataset"))?;
        let (pairs, warnings) = pair(&Ids::new(self, own)?, &their_ids, how.drop_incomplete)?;

        let (mut schema, mut columns) = (self.schema().clone(), Vec::new());
        let mut taken = schema.names();
        let mut named = |name: &str| {
            let name = format!("{}{name}", how.prefix);
            require!(
                taken.insert(name.clone()),
                "both datasets have {name:?}, with different contents; tell the other's apart \
                 with a prefix, such as {JOIN_PREFIX}"
            );
            Ok(name)
        };
        for field in &other.schema().fields {
            schema.fields.push(Field {
                name: named(&field.name)?,
                ..field.clone()
            });
        }
        let positions = self.schema().positions();
        for (position, column) in other.schema().columns.iter().enumerate() {
            let is_shared = match positions.get(&column.name[..]) {
                Some(&own) if how.prefix.is_empty() => self.agrees(own, other, position, &pairs)?,
                _ => false,
            };
            if (column.name != theirs || own != theirs) && !is_shared {
                schema.columns.push(Column {
                    name: named(&column.name)?,
                    kind: column.kind,
                });
                columns.push(position);
            }
        }
        let definition = format!(
            "join {} on {:?} as {:?}",
            other.identity(),
            how.on,
            how.prefix
        );
        let view = Arc::new(Joined {
            left: self.clone(),
            right: other.clone(),
            identity: self.derived_identity(definition.as_bytes()),
            members: Remembered::new(schema.columns.len()),
            schema,
            pairs,
            columns,
        });
        Ok((Self::of(view), warnings))
    }

    /// Whether the column `own` has every value that a partner has in the other's `column`.
    fn agrees(&self, own: usize, other: &Self, column: usize, pairs: &[[u64; 2]]) -> Result<bool> {
        if self.schema().columns[own] != other.schema().columns[column] {
            return Ok(false);
        }
        let ids = HashMap::<_, _>::from_iter(self.view.names(own)?.into_iter().zip(0..));
        let names = other.view.names(column)?;
        let ids = Vec::from_iter(
            names
                .iter()
                .map(|name| ids.get(name).copied().unwrap_or(u32::MAX)),
        );
        for &[left, right] in pairs {
            let theirs = other
                .view
                .cell(right, column)?
                .map_ids(|id| Ok(ids[id as usize]))?;
            if theirs != Cell::Missing && theirs != self.view.cell(left, own)? {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

fn pair(
    own: &Ids<'_>,
    theirs: &Ids<'_>,
    drop_incomplete: bool,
) -> Result<(Vec<[u64; 2]>, Vec<String>)> {
    let (mut pairs, mut alone) = (
        vec![[0, NONE]; own.dataset.len() as usize],
        Examples::default(),
    );
    let mut is_used = vec![false; theirs.dataset.len() as usize];
    let mut partners = theirs.distinct()?.into_iter().peekable();
    for (id, index) in own.sorted()? {
        while partners.next_if(|&(other, _)| other < id).is_some() {}
        if let Some(&(_, partner)) = partners.peek().filter(|(other, _)| *other == id) {
            pairs[index as usize] = [index, partner];
            is_used[partner as usize] = true;
        }
    }
    for index in (0..own.dataset.len()).filter(|&index| pairs[index as usize][1] == NONE) {
        alone.add(own.shown(index)?);
    }
    pairs.retain(|&[_, partner]| partner != NONE);
    let mut spare = Examples::default();
    for index in (0..theirs.dataset.len()).filter(|&index| !is_used[index as usize]) {
        spare.add(theirs.shown(index)?);
    }
    let alone = alone.warning(format_args!(
        "sample(s) have no partner by their {}",
        own.name
    ));
    let spare = spare.warning("sample(s) of the other dataset have no partner");
    match alone {
        Some(alone) if pairs.is_empty() => Err(Error::Data(format!(
            "no sample has a partner. {alone}. {}; join on what both write alike, with {JOIN_ON}",
            spare.unwrap_or("The other dataset is empty".into())
        ))),
        Some(alone) if !drop_incomplete => Err(Error::Data(format!(
            "{alone}; pass {DROP_INCOMPLETE} to leave such samples out"
        ))),
        alone => Ok((pairs, alone.into_iter().chain(spare).collect())),
    }
}

impl Joined {
    /// The side that has a field, with its number in a pair and the field's position there.
    fn field(&self, field: usize) -> (&dyn View, usize, usize) {
        match field.checked_sub(self.left.schema().fields.len()) {
            None => (&*self.left.view, 0, field),
            Some(field) => (&*self.right.view, 1, field),
        }
    }

    fn column(&self, column: usize) -> (&dyn View, usize, usize) {
        match column.checked_sub(self.left.schema().columns.len()) {
            None => (&*self.left.view, 0, column),
            Some(added) => (&*self.right.view, 1, self.columns[added]),
        }
    }
}

impl View for Joined {
    fn len(&self) -> u64 {
        self.pairs.len() as u64
    }

    fn schema(&self) -> &Schema {
        &self.schema
    }

    fn identity(&self) -> String {
        self.identity.clone()
    }

    fn fingerprint(&self) -> String {
        let both = self.left.fingerprint() + &self.right.fingerprint();
        blake3::hash(both.as_bytes()).to_string()
    }

    fn key(&self, index: u64) -> Result<BString> {
        self.left.view.key(self.pairs[index as usize][0])
    }

    fn cell(&self, index: u64, column: usize) -> Result<Cell> {
        let (view, side, column) = self.column(column);
        view.cell(self.pairs[index as usize][side], column)
    }

    fn value(&self, index: u64, field: usize) -> Result<Option<Value>> {
        let (view, side, field) = self.field(field);
        view.value(self.pairs[index as usize][side], field)
    }

    fn pooled(&self, field: usize) -> Option<&Pooled> {
        let (view, _, field) = self.field(field);
        view.pooled(field)
    }

    fn pooled_value(&self, index: u64, field: usize) -> Result<Option<Value>> {
        let (view, side, field) = self.field(field);
        view.pooled_value(self.pairs[index as usize][side], field)
    }

    fn names(&self, column: usize) -> Result<Vec<BString>> {
        let (view, _, column) = self.column(column);
        view.names(column)
    }

    fn members(self: Arc<Self>, column: usize) -> Result<Arc<dyn Members>> {
        self.members.of(&*self, column)
    }

    fn forms(&self, field: usize) -> Result<Forms> {
        let (view, _, field) = self.field(field);
        view.forms(field)
    }

    fn losses(&self, field: usize) -> Vec<&Loss> {
        let (view, _, field) = self.field(field);
        view.losses(field)
    }

    fn origin(&self, index: u64) -> Result<(&Store, u64)> {
        self.left.view.origin(self.pairs[index as usize][0])
    }

    fn stores(&self) -> Vec<&Store> {
        [self.left.view.stores(), self.right.view.stores()].concat()
    }
}
