//! Pieces of objects, fetched in spans of neighbours. No piece is handed out unless it has matched
//! its hash, whether it came from the network or from the cache.

use std::collections::HashMap;
use std::ops::{Deref, Range};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError, Weak};
use std::time::{Duration, Instant};

use bytes::Bytes;

use super::call::{Call, Count, Failure, Meter};
use super::client::{Client, Ticket};
use super::folder::{Object, REQUEST_BYTES};
use super::waiting::{Caller, Slot};
use crate::{Error, Result};

/// Bytes between two wanted stretches are fetched too, if the second is this many times as long.
const GAP_RATIO: usize = 8;
/// A gap up to this is the padding between two arrays.
const PADDING: usize = 64;
/// About how many bytes one job looks for in the cache.
const LOOKUP_BYTES: usize = 1 << 20;
/// A leased span's failure stands this long, for the rest of its batch.
const FAILURE_LIFE: Duration = Duration::from_secs(1);

/// Tells a piece's true bytes from any others.
#[derive(Clone, Copy)]
pub(crate) struct Proof {
    pub holds: fn(&Self, &[u8]) -> bool,
    pub hash: [u8; 32],
    /// For a proof that treats two parts of the bytes differently.
    pub split: usize,
}

#[derive(Clone)]
pub(crate) struct Piece {
    pub range: Range<usize>,
    pub proof: Proof,
}

impl Piece {
    /// `bytes` are those of its object from `start` on.
    pub(super) fn is_sound(&self, bytes: &[u8], start: usize) -> bool {
        let own = &bytes[self.range.start - start..self.range.end - start];
        (self.proof.holds)(&self.proof, own)
    }
}

/// What one process has of a folder.
pub(super) struct Session {
    pub client: Arc<Client>,
    /// For each object, the span of each piece that is here or on its way.
    spans: Mutex<HashMap<Arc<str>, SpansOfPieces>>,
}

type SpansOfPieces = HashMap<Range<usize>, Weak<Span>>;

/// Its bytes stay for as long as it is held. Dropping it gives up its request.
pub(super) struct Span {
    object: Arc<Object>,
    session: Arc<Session>,
    pub range: Range<usize>,
    pieces: Vec<Piece>,
    meter: Arc<Meter>,
    ticket: Mutex<Option<Ticket>>,
    /// When a reader was first told of its failure.
    reported: OnceLock<Instant>,
    leases: AtomicUsize,
    pub arrival: Slot<Result<Arrival, Failure>>,
}

/// A span that is kept for later reads. The threads that fetch it hold it too, and may still do so
/// when its reader has gone, so being held says nothing.
pub(super) struct Leased(Arc<Span>);

impl Leased {
    pub fn new(span: Arc<Span>) -> Self {
        span.leases.fetch_add(1, Relaxed);
        Self(span)
    }
}

impl Deref for Leased {
    type Target = Span;

    fn deref(&self) -> &Span {
        &self.0
    }
}

impl Drop for Leased {
    fn drop(&mut self) {
        self.leases.fetch_sub(1, Relaxed);
    }
}

pub(super) struct Arrival {
    bytes: Bytes,
    /// The pieces that the store has twice given otherwise than they should be.
    unsound: Vec<Range<usize>>,
}

/// The pieces of a span that are still to be got, and the span's bytes if some others are there.
struct Rest {
    pieces: Range<usize>,
    bytes: Option<Vec<u8>>,
    is_repeated: bool,
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

pub(super) fn extent(pieces: &[Piece]) -> Range<usize> {
    let end = pieces.iter().map(|piece| piece.range.end).max();
    pieces[0].range.start..end.unwrap_or(0)
}

/// Cuts sorted pieces into those of one request each.
pub(super) fn merged(pieces: &[Piece]) -> Vec<Range<usize>> {
    let (mut spans, mut at) = (Vec::<Range<usize>>::new(), 0);
    for run in pieces.chunk_by(|last, next| next.range.start <= last.range.end) {
        let mut allowed = PADDING.max(extent(run).len() / GAP_RATIO);
        for piece in run {
            let joins = |span: &&mut Range<usize>| {
                piece.range.start <= pieces[at - 1].range.end + allowed
                    && piece.range.end - pieces[span.start].range.start <= REQUEST_BYTES
            };
            match spans.last_mut().filter(joins) {
                Some(span) => span.end += 1,
                None => spans.push(at..at + 1),
            }
            (at, allowed) = (at + 1, 0);
        }
    }
    spans
}

impl Session {
    pub fn new(client: Arc<Client>) -> Self {
        Self {
            client,
            spans: Mutex::default(),
        }
    }

    /// The span of each piece that has one.
    pub fn find(&self, object: &Object, pieces: &[Piece]) -> Vec<Option<Arc<Span>>> {
        let spans = locked(&self.spans);
        let own = spans.get(&object.name);
        let mut found = Vec::from_iter(pieces.iter().map(|it| own?.get(&it.range)?.upgrade()));
        drop(spans);
        for span in &mut found {
            span.take_if(|it| it.is_to_be_asked_again());
        }
        found
    }

    /// New spans for distinct pieces in the order of their places, each with which of them it has.
    pub fn make(
        self: &Arc<Self>,
        object: &Arc<Object>,
        pieces: &[Piece],
    ) -> Vec<(Range<usize>, Arc<Span>)> {
        let make = |own: Range<usize>| {
            let span = Span {
                object: object.clone(),
                session: self.clone(),
                range: extent(&pieces[own.clone()]),
                pieces: pieces[own.clone()].into(),
                meter: Caller::meter(),
                ticket: Mutex::new(None),
                reported: OnceLock::new(),
                leases: AtomicUsize::new(0),
                arrival: Slot::new(),
            };
            (own, Arc::new(span))
        };
        let made = Vec::from_iter(merged(pieces).into_iter().map(make));
        let mut spans = locked(&self.spans);
        let own = spans.entry(object.name.clone()).or_default();
        for (_, span) in &made {
            let entry = |piece: &Piece| (piece.range.clone(), Arc::downgrade(span));
            own.extend(span.pieces.iter().map(entry));
        }
        made
    }
}

/// Sets new spans on their way, in the given order.
pub(super) fn start<'a>(spans: impl Iterator<Item = &'a Arc<Span>>) {
    let (mut group, mut bytes) = (Vec::new(), 0);
    let look_up = |group: Vec<Arc<Span>>| {
        let weak = Vec::from_iter(group.iter().map(Arc::downgrade));
        let job = || {
            let held = weak.into_iter().filter_map(|span| span.upgrade());
            held.for_each(|span| span.look_in_cache());
        };
        if let Some(first) = group.first() {
            first.session.client.aside(job);
        }
    };
    for span in spans {
        if span.object.folder.cache.get().is_none() {
            span.request(span.all(None));
            continue;
        }
        group.push(span.clone());
        bytes += span.range.len();
        if bytes >= LOOKUP_BYTES {
            bytes = 0;
            look_up(std::mem::take(&mut group));
        }
    }
    look_up(group);
}

impl Span {
    fn all(&self, bytes: Option<Vec<u8>>) -> Rest {
        Rest {
            pieces: 0..self.pieces.len(),
            bytes,
            is_repeated: false,
        }
    }

    fn within(&self, range: &Range<usize>) -> Range<usize> {
        range.start - self.range.start..range.end - self.range.start
    }

    fn is_sound(&self, piece: usize, bytes: &[u8]) -> bool {
        self.pieces[piece].is_sound(bytes, self.range.start)
    }

    /// From the first of some pieces that is not sound to the last one.
    fn unsound(&self, mut pieces: Range<usize>, bytes: &[u8]) -> Range<usize> {
        let is_unsound = |piece: &usize| !self.is_sound(*piece, bytes);
        let Some(first) = pieces.find(is_unsound) else {
            return 0..0;
        };
        first..pieces.rfind(is_unsound).unwrap_or(first) + 1
    }

    fn arrive(&self, bytes: Bytes, unsound: Vec<Range<usize>>) {
        self.arrival.set(Ok(Arrival { bytes, unsound }));
    }

    fn look_in_cache(self: &Arc<Self>) {
        let cache = self.object.folder.cache.get();
        let Some(bytes) = cache.and_then(|it| it.read(&self.object.name, &self.range)) else {
            return self.request(self.all(None));
        };
        let pieces = self.unsound(0..self.pieces.len(), &bytes);
        if pieces.is_empty() {
            self.meter.add_hit(bytes.len());
            return self.arrive(bytes.into(), Vec::new());
        }
        let found = bytes.len() - extent(&self.pieces[pieces.clone()]).len();
        self.meter.add(Count::CacheBytes, found);
        self.request(Rest {
            pieces,
            ..self.all((found > 0).then_some(bytes))
        });
    }

    fn request(self: &Arc<Self>, rest: Rest) {
        let call = Call {
            meter: self.meter.clone(),
            ..Call::of_range(&self.object.name, extent(&self.pieces[rest.pieces.clone()]))
        };
        let weak = Arc::downgrade(self);
        let done = move |outcome| {
            let Some(span) = weak.upgrade() else { return };
            match span.object.body(outcome) {
                Err(failure) => span.arrival.set(Err(failure)),
                Ok(body) if span.object.folder.cache.get().is_none() => span.receive(rest, body),
                Ok(body) => {
                    let client = span.session.client.clone();
                    client.aside(move || span.receive(rest, body));
                }
            }
        };
        // Held from before the start, so that a repeated request's ticket is the one that stays.
        let mut ticket = locked(&self.ticket);
        *ticket = Some(self.session.client.start(call, done));
    }

    fn receive(self: &Arc<Self>, rest: Rest, body: Bytes) {
        let fetched = extent(&self.pieces[rest.pieces.clone()]);
        let bytes = match rest.bytes {
            None => body,
            Some(mut bytes) => {
                bytes[self.within(&fetched)].copy_from_slice(&body);
                bytes.into()
            }
        };
        let unsound = rest.pieces.clone().filter(|&it| !self.is_sound(it, &bytes));
        let unsound = Vec::from_iter(unsound.map(|it| self.pieces[it].range.clone()));
        if !unsound.is_empty() && !rest.is_repeated {
            // It may have been harmed on its way.
            self.meter.add(Count::Retries, 1);
            return self.request(Rest {
                pieces: rest.pieces,
                bytes: Some(bytes.into()),
                is_repeated: true,
            });
        }
        if let Some(cache) = self
            .object
            .folder
            .cache
            .get()
            .filter(|_| unsound.is_empty())
        {
            let new = &bytes[self.within(&fetched)];
            cache.write(&self.object.name, fetched.start, new);
        }
        self.arrive(bytes, unsound);
    }

    pub fn has_failed(&self) -> bool {
        self.arrival.get().is_some_and(Result::is_err)
    }

    fn is_to_be_asked_again(&self) -> bool {
        let is_old = |at: &Instant| at.elapsed() > FAILURE_LIFE;
        self.has_failed()
            && (self.leases.load(Relaxed) == 0 || self.reported.get().is_some_and(is_old))
    }

    /// One of its pieces, once that has arrived. It is `None` if the store has it damaged.
    pub fn bytes_of(&self, piece: &Piece) -> Result<Option<&[u8]>> {
        let explain = |failure: &Failure| -> Error {
            self.reported.get_or_init(Instant::now);
            self.object.explain(failure.clone())
        };
        let Arrival { bytes, unsound } = self.arrival.wait()?.as_ref().map_err(explain)?;
        Ok((!unsound.contains(&piece.range)).then(|| &bytes[self.within(&piece.range)]))
    }
}

impl Drop for Span {
    fn drop(&mut self) {
        let mut spans = locked(&self.session.spans);
        let Some(own) = spans.get_mut(&self.object.name) else {
            return;
        };
        for Piece { range, .. } in &self.pieces {
            if own.get(range).is_some_and(|it| it.strong_count() == 0) {
                own.remove(range);
            }
        }
        if own.is_empty() {
            spans.remove(&self.object.name);
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn merging_keeps_each_piece_and_wastes_an_eighth_at_most(
            layout in prop::collection::vec((prop_oneof![Just(0), 0..70_000usize], 1..400_000usize), 1..200)
        ) {
            let (mut end, mut pieces) = (0, Vec::new());
            for (gap, len) in &layout {
                let proof = Proof { holds: |_, _| true, hash: [0; 32], split: 0 };
                pieces.push(Piece { range: end + gap..end + gap + len, proof });
                end += gap + len;
            }
            let spans = merged(&pieces);
            prop_assert!(spans.iter().cloned().flatten().eq(0..pieces.len()));
            let lens = Vec::from_iter(spans.into_iter().map(|it| extent(&pieces[it]).len()));
            let wanted: usize = layout.iter().map(|it| it.1).sum();
            prop_assert!(lens.iter().all(|&len| len <= REQUEST_BYTES));
            prop_assert!(lens.iter().sum::<usize>() <= wanted + wanted / GAP_RATIO + PADDING * pieces.len());
        }
    }
}
