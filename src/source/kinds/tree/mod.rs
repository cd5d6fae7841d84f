//! Files whose paths give their columns, by a pattern that is given or recognised.

mod enclosing;
mod fields;
#[cfg(fuzzing)]
pub(crate) mod fuzz;
mod layout;
mod path_column;
mod pattern;
mod recognition;
mod samples;

pub(super) use layout::Layout;
pub(crate) use layout::splits_of_classes;
pub(super) use recognition::plant_each;
