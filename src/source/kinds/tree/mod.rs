//! Files whose paths give their columns, by patterns that are given or recognised.
//!
//! `recognition` chooses a `layout` from the `table`, by `fitting` its rows to the files within any
//! `enclosing` folders. `samples` matches each `pattern`, and `partners` and `lists` join the rest.
//! `accounting` and `doubts` then warn of what was left out or may be misread, with a `suggestion`.

mod accounting;
mod doubts;
mod enclosing;
mod fields;
mod fitting;
#[cfg(fuzzing)]
pub(crate) mod fuzz;
mod layout;
mod lists;
mod partners;
mod path_column;
mod pattern;
mod recognition;
mod samples;
mod slides;
mod suggestion;
mod table;

pub(super) use fitting::are_gathered;
pub(super) use layout::Layout;
pub(crate) use layout::splits_of_classes;
pub(super) use recognition::{given_layouts, plant_each};
