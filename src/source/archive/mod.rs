//! Tar and zip archives, read where they lie. Only a compressed stream is written out, to a spool.

#[cfg(fuzzing)]
pub(crate) mod fuzz;
mod items;
mod member;
mod names;
mod spool;
mod stream;
mod tar;
mod zip;

pub(super) use self::zip::MAX_DEFLATE_RATIO;
pub(super) use items::{Item, Kind, MAX_PATH_BYTES, list, normalise};
pub(super) use member::{Container, Member};
pub(super) use names::{OTHER_KIND, is_other_kind, stem};
pub(super) use spool::Spool;
