//! What all of a loader's batches are made with.

use std::sync::Arc;

use indexmap::IndexMap;

use super::mixer::Mixer;
use super::output::Output;
use super::readahead::Readahead;
use super::stats::Counters;
use super::variants::Variants;
use super::{Collate, OnError};
use crate::dataset::{ColumnReader, Dataset};
use crate::random::Key;
use crate::sampler::Sorted;

pub(super) struct Recipe {
    pub dataset: Dataset,
    pub order_key: Key,
    /// For the seeds of the caller's work on finished samples and batches.
    pub caller_key: Key,
    pub collates: IndexMap<String, Collate>,
    pub variants: Variants,
    pub buckets: Option<Arc<Sorted>>,
    pub columns: Vec<ColumnReader>,
    pub on_error: OnError,
    /// The columns in which a stand-in equals the sample that it replaces.
    pub strata: Vec<usize>,
    pub mixer: Option<Mixer>,
    pub readahead: Readahead,
    /// If some of the dataset lies at a URL, the most bytes to fetch ahead.
    pub remote_buffer: Option<usize>,
    pub counters: Counters,
}

impl Recipe {
    /// For what is the same in all batches: the fields, their names and how they are joined.
    pub fn outputs(&self) -> &[Output] {
        &self.variants.any().outputs
    }
}
