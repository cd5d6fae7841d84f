//! What all of a loader's batches are made with.

use super::OnError;
use super::mixer::Mixer;
use super::output::Output;
use super::readahead::Readahead;
use super::stats::Counters;
use crate::dataset::{ColumnReader, Dataset};
use crate::random::Key;

pub(super) struct Recipe {
    pub dataset: Dataset,
    pub order_key: Key,
    pub outputs: Vec<Output>,
    pub columns: Vec<ColumnReader>,
    pub on_error: OnError,
    /// The columns in which a stand-in equals the sample that it replaces.
    pub strata: Vec<usize>,
    pub mixer: Option<Mixer>,
    pub readahead: Readahead,
    pub counters: Counters,
}
