//! The classes that a balanced sampler draws from, and the groups within them.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::Result;
use crate::dataset::{Dataset, IndexList, Members, runs};

pub(super) struct Strata {
    /// The classes that have samples, in the order of their ids.
    pub classes: Vec<Class>,
    members: Source,
}

pub(super) struct Class {
    /// Its category in each of the balanced columns.
    pub ids: Vec<u32>,
    /// Without `within`, there is one.
    pub groups: Vec<Group>,
}

#[derive(Clone, Copy)]
pub(super) struct Group {
    /// Tells it from the groups of all classes.
    pub number: u32,
    pub samples: u64,
}

enum Source {
    Tables(Arc<dyn Members>),
    Scanned(Vec<IndexList>),
}

impl Class {
    pub fn count(&self) -> u64 {
        self.groups.iter().map(|group| group.samples).sum()
    }
}

impl Strata {
    /// One column is served by its category table. A combination is found by reading the columns.
    pub fn new(dataset: &Dataset, columns: &[usize], within: Option<usize>) -> Result<Self> {
        if let (&[column], None) = (columns, within) {
            let members = dataset.members(column)?;
            let filled = (0..).zip(members.counts()).filter(|(_, count)| **count > 0);
            let classes = filled.map(|(id, &samples)| Class {
                ids: vec![id],
                groups: vec![Group {
                    number: id,
                    samples,
                }],
            });
            return Ok(Self {
                classes: classes.collect(),
                members: Source::Tables(members),
            });
        }
        let (mut classes, mut lists) = (Vec::<Class>::new(), Vec::new());
        for (mut ids, indices) in scan(dataset, &[columns, within.as_slice()].concat())? {
            let group = Group {
                number: lists.len() as u32,
                samples: indices.len(),
            };
            lists.push(indices);
            ids.truncate(columns.len());
            match classes.last_mut().filter(|class| class.ids == ids) {
                Some(class) => class.groups.push(group),
                None => classes.push(Class {
                    ids,
                    groups: vec![group],
                }),
            }
        }
        Ok(Self {
            classes,
            members: Source::Scanned(lists),
        })
    }

    pub fn nth(&self, group: Group, nth: u64) -> Result<u64> {
        match &self.members {
            Source::Tables(members) => members.nth(group.number, nth),
            Source::Scanned(lists) => Ok(lists[group.number as usize].get(nth)),
        }
    }
}

/// The samples of each combination of categories. A set puts its sample in several.
fn scan(dataset: &Dataset, columns: &[usize]) -> Result<BTreeMap<Vec<u32>, IndexList>> {
    let mut found = BTreeMap::<_, IndexList>::new();
    for run in runs(&*dataset.view, columns) {
        let mut combinations = vec![Vec::new()];
        for &column in columns {
            let cell = dataset.view.cell(run.start, column)?;
            let longer = combinations
                .iter()
                .flat_map(|ids: &Vec<u32>| cell.ids().iter().map(|&id| [&ids[..], &[id]].concat()));
            combinations = longer.collect();
        }
        combinations
            .into_iter()
            .for_each(|ids| found.entry(ids).or_default().push(run.clone()));
    }
    Ok(found)
}
