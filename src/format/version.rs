//! The format's version, and telling the files of a later release from damaged ones.
//!
//! What matches its checksum is as it was written. If it is not understood all the same, it is
//! refused as such: `repair` gives up what is damaged, and must leave these files alone.

use std::fmt::Display;
use std::path::Path;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::{Error, Result};

/// The version of the format that is written, and the only one that is read.
pub(crate) const VERSION: u32 = 1;

#[cold]
pub(super) fn too_new(path: &Path, cause: impl Display) -> Error {
    Error::Data(format!(
        "{} comes from a later release: {cause}; upgrade shardlens",
        path.display()
    ))
}

pub(super) fn check_version(path: &Path, found: u64) -> Result<()> {
    match found == u64::from(VERSION) {
        true => Ok(()),
        false => Err(too_new(
            path,
            format_args!("it has format version {found}, and this one reads version {VERSION}"),
        )),
    }
}

/// Parses JSON that has matched its checksum, passing over unknown members.
pub(super) fn parse_json<T: DeserializeOwned>(path: &Path, bytes: &[u8]) -> Result<T> {
    serde_json::from_slice(bytes).map_err(|cause| match cause.is_data() {
        true => too_new(path, cause.to_string().escape_debug()),
        false => Error::damaged(path, cause),
    })
}

/// Refuses `found` if writing `parsed` in its place would lose a member.
pub(super) fn check_members(path: &Path, found: &Value, parsed: &impl Serialize) -> Result<()> {
    let known = serde_json::to_value(parsed).expect("it was parsed from JSON");
    match unknown_member(found, &known) {
        None => Ok(()),
        Some(name) => Err(too_new(
            path,
            format_args!("writing it again would lose its member {name:?}"),
        )),
    }
}

fn unknown_member<'a>(found: &'a Value, known: &Value) -> Option<&'a str> {
    match found {
        Value::Object(members) => members
            .iter()
            .find_map(|(name, found)| match known.get(name) {
                Some(known) => unknown_member(found, known),
                None => Some(name.as_str()),
            }),
        Value::Array(items) => items
            .iter()
            .enumerate()
            .find_map(|(at, found)| unknown_member(found, &known[at])),
        _ => None,
    }
}
