//! Stands for the client in a build without the feature `remote`.

use std::sync::Arc;

use super::address::Address;
use super::call::{Call, Outcome};
use super::options::Settings;
use crate::{Error, Result};

pub(super) enum Client {}

pub(super) struct Ticket;

impl Client {
    pub fn new(_: &Address, _: &Settings) -> Result<Arc<Self>> {
        Err(Error::Usage(
            "this build of shardlens reads no URL; turn on the crate's feature `remote`".into(),
        ))
    }

    pub fn start(&self, _: Call, _: impl FnOnce(Outcome)) -> Ticket {
        match *self {}
    }

    pub fn aside(&self, _: impl FnOnce()) {
        match *self {}
    }
}
