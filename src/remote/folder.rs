//! The objects under one URL.

use std::collections::VecDeque;
use std::io::ErrorKind;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use bytes::Bytes;

use super::address::{Address, without_secrets};
use super::cache::Cache;
use super::call::{Call, Failure, Outcome, Reply};
use super::client::{Client, Ticket};
use super::options::{Remote, Settings};
use super::process::PerProcess;
use super::span::Session;
use super::waiting::Slot;
use crate::{Error, Result};

/// The most that one request moves. A store gives each connection only so much.
pub(super) const REQUEST_BYTES: usize = 8 << 20;
/// So many requests for one whole object are under way at once.
const DEPTH: usize = 4;

pub(crate) struct Folder {
    /// The URL, without secrets.
    pub shown: PathBuf,
    pub(super) address: Address,
    remote: Remote,
    settings: Settings,
    session: PerProcess<Session>,
    pub(super) cache: OnceLock<Arc<Cache>>,
    /// The name and the hash of the object that lists the others.
    listing: OnceLock<(&'static str, blake3::Hash)>,
    is_replaced: AtomicBool,
    /// Whether a refusal has made anyone look at that yet.
    was_refused: AtomicBool,
}

/// A file that never changes, since its name is made of its content.
pub(crate) struct Object {
    pub(super) folder: Arc<Folder>,
    pub(super) name: Arc<str>,
    pub(super) len: usize,
}

/// A call under way. Dropping it gives that up.
struct Pending {
    slot: Arc<Slot<Outcome>>,
    _ticket: Ticket,
}

impl Pending {
    fn wait(&self) -> Result<Outcome> {
        self.slot.wait().cloned()
    }
}

impl Folder {
    /// Nothing is sent yet.
    pub fn new(url: &Path, remote: &Remote) -> Result<Arc<Self>> {
        let address = Address::parse(url)?;
        let folder = Self {
            shown: without_secrets(url),
            settings: remote.settings(address.service)?,
            address,
            remote: remote.clone(),
            session: PerProcess::new(),
            cache: OnceLock::new(),
            listing: OnceLock::new(),
            is_replaced: AtomicBool::new(false),
            was_refused: AtomicBool::new(false),
        };
        folder.session()?;
        Ok(Arc::new(folder))
    }

    /// The most bytes that a reader should fetch ahead.
    pub fn buffer(&self) -> usize {
        self.settings.buffer
    }

    pub(super) fn session(&self) -> Result<Arc<Session>> {
        let make = || Client::new(&self.address, &self.settings).map(Session::new);
        self.session.get(make)
    }

    fn start(&self, call: Call) -> Result<Pending> {
        let slot = Arc::new(Slot::new());
        let (own, session) = (slot.clone(), self.session()?);
        let _ticket = session.client.start(call, move |outcome| own.set(outcome));
        Ok(Pending { slot, _ticket })
    }

    /// The outer error means that the wait was ended.
    pub(super) fn call(&self, call: Call) -> Result<Outcome> {
        self.start(call)?.wait()
    }

    /// Gives a call a moment, even after this thread was told to stop.
    pub(super) fn try_briefly(&self, call: Call) {
        if let Ok(pending) = self.start(call) {
            pending.slot.wait_for(Duration::from_secs(1));
        }
    }

    /// Makes several calls at once, and gives `take` their outcomes in order.
    pub(super) fn call_all(
        &self,
        mut calls: impl Iterator<Item = Result<Call>>,
        mut take: impl FnMut(Outcome) -> Result<()>,
    ) -> Result<()> {
        let mut pending = VecDeque::new();
        loop {
            for call in calls.by_ref().take(DEPTH - pending.len()) {
                pending.push_back(self.start(call?)?);
            }
            match pending.pop_front() {
                Some(first) => take(first.wait()?)?,
                None => return Ok(()),
            }
        }
    }

    pub(super) fn error(&self, action: &'static str, name: &str, failure: Failure) -> Error {
        let (kind, cause) = match failure {
            Failure::Other(kind, cause) => (kind, cause),
            Failure::Missing | Failure::Length(_) => {
                (ErrorKind::NotFound, "it is not there; check the URL".into())
            }
        };
        Error::Remote {
            action,
            url: self.shown.join(name).display().to_string(),
            kind,
            cause,
        }
    }

    /// The object that lists the others, if it is there. It is the first thing to read.
    pub fn read_listing(&self, name: &'static str) -> Result<Option<Bytes>> {
        let is_first = self.listing.get().is_none();
        let call = Call::new("GET", name);
        match self.call(Call { is_first, ..call })? {
            Ok(Reply { body, .. }) => {
                self.listing.get_or_init(|| (name, blake3::hash(&body)));
                Ok(Some(body))
            }
            Err(Failure::Missing) => Ok(None),
            Err(failure) => Err(self.error("read", name, failure)),
        }
    }

    /// Opens the cache, if there is one, and keeps others from evicting the objects called `names`.
    pub fn use_cache(&self, names: &[String]) -> Result<()> {
        if let Some(folder) = &self.remote.cache
            && let Some(cache) = Cache::open(folder, self.remote.cache_size, names)?
        {
            self.cache.get_or_init(|| Arc::new(cache));
        }
        Ok(())
    }

    pub fn object(self: &Arc<Self>, name: &str, len: usize) -> Arc<Object> {
        Arc::new(Object {
            folder: self.clone(),
            name: name.into(),
            len,
        })
    }

    /// Whether the listing is no longer the one that was read first.
    fn is_replaced(&self) -> Result<bool> {
        if let Some((name, hash)) = self
            .listing
            .get()
            .filter(|_| !self.is_replaced.load(Relaxed))
            && self
                .read_listing(name)?
                .is_none_or(|now| blake3::hash(&now) != *hash)
        {
            self.is_replaced.store(true, Relaxed);
        }
        Ok(self.is_replaced.load(Relaxed))
    }

    /// To those who may not list a bucket, S3 refuses what is missing. That is looked into once,
    /// and not for each sample of a batch.
    fn is_refused_as_replaced(&self) -> bool {
        if !self.was_refused.load(Relaxed) {
            let _ = self.is_replaced();
            self.was_refused.store(true, Relaxed);
        }
        self.is_replaced.load(Relaxed)
    }
}

impl Object {
    pub fn path(&self) -> PathBuf {
        self.folder.shown.join(&*self.name)
    }

    /// The bytes of a reply for a range, unless the object is not the expected one.
    pub(super) fn body(&self, outcome: Outcome) -> Result<Bytes, Failure> {
        match outcome? {
            Reply { total, .. } if total.is_some_and(|total| total != self.len) => {
                Err(Failure::Length(total))
            }
            reply => Ok(reply.body),
        }
    }

    /// Only an object that is gone from an unchanged dataset, or has another length, is damage.
    pub(super) fn explain(&self, failure: Failure) -> Error {
        let (folder, len) = (&self.folder, self.len);
        let replaced = Failure::Other(
            ErrorKind::NotFound,
            "the dataset was replaced or removed after it was opened, or a login has run out; open it again".into(),
        );
        let failure = match failure {
            // A login page may have answered in its place.
            Failure::Missing | Failure::Length(_) => match (folder.is_replaced(), failure) {
                (Ok(true), _) => replaced,
                (Ok(false), Failure::Length(found)) => {
                    let found = found.map_or("fewer".into(), |found| found.to_string());
                    let cause = format!("expected {len} bytes, found {found}");
                    return Error::damaged(&self.path(), cause);
                }
                (Ok(false), _) => return Error::damaged(&self.path(), "it is missing"),
                (Err(error), _) => return error,
            },
            Failure::Other(ErrorKind::PermissionDenied, _) if folder.is_refused_as_replaced() => {
                replaced
            }
            other => other,
        };
        folder.error("read", &self.name, failure)
    }

    /// Gives `take` all of its bytes, in order and unchecked.
    pub fn download(&self, mut take: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
        let calls = cut(self.len, REQUEST_BYTES).map(|part| Ok(Call::of_range(&self.name, part)));
        self.folder.call_all(calls, |outcome| {
            take(&self.body(outcome).map_err(|it| self.explain(it))?)
        })
    }
}

pub(super) fn cut(len: usize, step: usize) -> impl Iterator<Item = Range<usize>> {
    let starts = (0..len).step_by(step);
    starts.map(move |start| start..len.min(start + step))
}
