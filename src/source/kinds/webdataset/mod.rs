//! WebDataset shards: tars in which the members that share a stem form a sample.

mod grouping;
mod members;
mod recognition;
mod samples;
mod shards;

pub(super) use recognition::recognise;
