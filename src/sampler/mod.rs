//! Samplers: functions from an epoch and a position to an index.

mod balanced;
mod bucket_sizes;
mod buckets;
mod cycling;
mod dealing;
mod in_order;
mod indices;
mod length;
mod order;
mod shuffle;
mod strata;
mod strategy;
mod streamed;
mod tuples;
mod weighted;

pub use balanced::Balanced;
pub(crate) use buckets::Sorted;
pub use buckets::{Bucket, Buckets};
pub use indices::Indices;
pub use length::Length;
pub(crate) use order::{Epoch, Order};
pub use shuffle::Shuffle;
pub use strategy::Sampler;
pub(crate) use strategy::Strategy;
pub use streamed::Streamed;
pub use tuples::Tuples;
pub use weighted::Weighted;
