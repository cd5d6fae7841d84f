//! A table of labels, joined to samples as new columns.
//!
//! `link` lists the columns that could name samples, `ids` and `stems` pair the rows with the
//! samples, and `join` puts it all together. `unpacked` and `escapes` serve the one table that
//! needs no guessing: that of `unpack`. `view` joins a table to a dataset that is packed.

pub(crate) mod escapes;
mod ids;
mod join;
mod link;
mod stems;
mod unpacked;
mod view;

pub(crate) use join::{Joinable, Joined};
pub(super) use unpacked::fields as unpacked_fields;
