//! What is asked of a store, what it answers, and the count of both.

use std::io::ErrorKind;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use bytes::Bytes;

use super::Caller;

/// One request, with as many attempts as it takes.
#[cfg_attr(not(feature = "remote"), expect(dead_code))]
pub(super) struct Call {
    pub method: &'static str,
    /// The object's, within its folder.
    pub name: String,
    pub query: Vec<(&'static str, String)>,
    pub range: Option<Range<usize>>,
    pub body: Bytes,
    /// Whether nothing has been reached yet, so that a failure is likelier a mistake than a fault.
    pub is_first: bool,
    pub meter: Arc<Meter>,
}

#[derive(Clone)]
pub(super) struct Reply {
    pub body: Bytes,
    /// The length of the object, if a range of it was asked for.
    pub total: Option<usize>,
    pub etag: String,
}

/// Why a call was given up. No text holds a secret.
#[derive(Clone, Debug)]
pub(super) enum Failure {
    Missing,
    /// The object is not as long as it should be, but so long, if the store says.
    Length(Option<usize>),
    /// The cause, and the remedy.
    Other(ErrorKind, String),
}

pub(super) type Outcome = Result<Reply, Failure>;

impl Call {
    pub fn new(method: &'static str, name: &str) -> Self {
        Self {
            method,
            name: name.into(),
            query: Vec::new(),
            range: None,
            body: Bytes::new(),
            is_first: false,
            meter: Caller::meter(),
        }
    }

    pub fn of_range(name: &str, range: Range<usize>) -> Self {
        let range = Some(range);
        Self {
            range,
            ..Self::new("GET", name)
        }
    }

    pub fn with(mut self, key: &'static str, value: impl ToString) -> Self {
        self.query.push((key, value.to_string()));
        self
    }

    pub fn sending(self, body: impl Into<Bytes>) -> Self {
        let body = body.into();
        Self { body, ..self }
    }
}

/// What reading from URLs has cost.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Traffic {
    /// The requests that were sent, with those that failed.
    pub requests: u64,
    /// The bytes that arrived in their bodies.
    pub bytes: u64,
    /// The requests that repeated an earlier one.
    pub retries: u64,
    /// The reads that the cache has served.
    pub cache_hits: u64,
    /// The bytes that came from the cache.
    pub cache_bytes: u64,
}

#[derive(Clone, Copy)]
pub(super) enum Count {
    #[cfg_attr(not(feature = "remote"), expect(dead_code))]
    Requests,
    #[cfg_attr(not(feature = "remote"), expect(dead_code))]
    Bytes,
    Retries,
    CacheHits,
    CacheBytes,
}

#[derive(Default)]
pub(crate) struct Meter([AtomicU64; 5]);

impl Meter {
    pub(super) fn add(&self, count: Count, amount: usize) {
        self.0[count as usize].fetch_add(amount as u64, Relaxed);
    }

    pub(super) fn add_hit(&self, bytes: usize) {
        self.add(Count::CacheHits, 1);
        self.add(Count::CacheBytes, bytes);
    }

    pub fn read(&self) -> Traffic {
        let [requests, bytes, retries, cache_hits, cache_bytes] =
            self.0.each_ref().map(|count| count.load(Relaxed));
        Traffic {
            requests,
            bytes,
            retries,
            cache_hits,
            cache_bytes,
        }
    }
}
