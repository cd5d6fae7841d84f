//! What to know of a dataset before training on it: its duplicates, its statistics, and how fast it loads.

mod bench;
mod bench_report;
mod channels;
mod duplicates;
mod group;
mod shapes;
mod stats;

pub use bench::Bench;
pub use bench_report::{BenchReport, BenchRun};
pub use channels::Channels;
pub use duplicates::{Duplicates, duplicates, duplicates_observed};
pub use group::{Duplicate, DuplicateGroup};
pub use shapes::Shapes;
pub use stats::{ColumnStats, FieldStats, Stats, StatsReport};

const LABEL: &str = "label";
const SPLIT: &str = "split";
