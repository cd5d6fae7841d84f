//! What to know of a dataset before training on it: its duplicates and its statistics.

mod channels;
mod duplicates;
mod group;
mod shapes;
mod stats;

pub use channels::Channels;
pub use duplicates::{Duplicates, duplicates};
pub use group::{Duplicate, DuplicateGroup};
pub use shapes::Shapes;
pub use stats::{ColumnStats, FieldStats, Stats, StatsReport};

const LABEL: &str = "label";
const SPLIT: &str = "split";
