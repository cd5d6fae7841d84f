//! Lists of paths with columns, as CSV or JSON Lines: named as the source, or Hugging Face's
//! `metadata.jsonl` within a folder.

mod files;
#[cfg(fuzzing)]
pub(crate) mod fuzz;
mod list;
mod part;
mod recognition;
mod samples;

pub(super) use recognition::{check_options, recognise, warn_of_unread};
