//! Files at URLs. This knows of objects, ranges and hashes, and nothing of datasets.
//!
//! A [`Folder`] makes calls through a `client`, which signs, sends and retries them on threads of its
//! own. `planning` finds out which pieces some work will read, and `span` fetches those, merged and
//! checked, perhaps from the `cache`. A read that nobody has planned makes its own request.

mod address;
mod cache;
mod call;
#[cfg_attr(feature = "remote", path = "client/mod.rs")]
#[cfg_attr(not(feature = "remote"), path = "no_client.rs")]
mod client;
mod folder;
mod options;
mod planning;
mod process;
mod span;
mod upload;
mod waiting;

pub(crate) use address::mangled;
pub use address::{is_url, refuse_url, without_secrets};
pub(crate) use call::Meter;
pub use call::Traffic;
pub(crate) use folder::{Folder, Object};
pub use options::Remote;
pub(crate) use planning::{Lease, ahead, is_planning, wanted_bytes};
pub(crate) use span::{Piece, Proof};
pub(crate) use waiting::Caller;
pub use waiting::on_long_wait;
