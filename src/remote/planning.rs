//! Finding out what some work will read, so that all of it is fetched at once.
//!
//! The work is rehearsed. A hint then notes its pieces, and a read of pieces that are not here notes
//! them and fails. Once those have arrived the rehearsal is repeated, and gets a step further: from a
//! header to the tables, from those to an image's index, from that to its tiles.

use std::cell::RefCell;
use std::ops::Range;
use std::sync::Arc;

use indexmap::IndexMap;

use super::call::Failure;
use super::folder::Object;
use super::span::{self, Leased, Piece, Span};
use super::waiting::Caller;
use crate::{Error, Result};

/// What is still not known after so many rehearsals is fetched when it is read.
const MAX_ROUNDS: usize = 8;

thread_local! {
    static PLAN: RefCell<Option<Plan>> = const { RefCell::new(None) };
}

/// An object's pieces, each with its place in the order of use.
type Wanted = (Arc<Object>, Vec<(usize, Piece)>);

#[derive(Default)]
struct Plan {
    wanted: IndexMap<*const Object, Wanted>,
    count: usize,
    bytes: usize,
    has_missed: bool,
}

/// Keeps fetched bytes in memory, where any thread's reads find them.
#[derive(Clone, Default)]
pub(crate) struct Lease(Arc<[Leased]>);

impl Lease {
    pub fn bytes(&self) -> usize {
        self.0.iter().map(|span| span.range.len()).sum()
    }

    /// Fails only if the wait is ended. A failed request is left for whoever reads its bytes.
    pub fn wait(&self) -> Result<()> {
        self.0.iter().try_for_each(|it| it.arrival.wait().map(drop))
    }
}

/// Starts fetching all that `rehearse` asks for. That must have no effect, and ignore its errors.
pub(crate) fn ahead(mut rehearse: impl FnMut()) -> Result<Lease> {
    struct End;
    impl Drop for End {
        fn drop(&mut self) {
            PLAN.set(None);
        }
    }
    let mut earlier = Vec::new();
    loop {
        let _end = End;
        PLAN.set(Some(Plan::default()));
        rehearse();
        let plan = PLAN.take().unwrap_or_default();
        let is_last = !plan.has_missed || earlier.len() == MAX_ROUNDS;
        let lease = plan.fetch()?;
        if is_last {
            return Ok(lease);
        }
        lease.wait()?;
        earlier.push(lease);
    }
}

pub(crate) fn is_planning() -> bool {
    PLAN.with_borrow(Option::is_some)
}

/// How much this rehearsal has asked for so far.
pub(crate) fn wanted_bytes() -> usize {
    PLAN.with_borrow(|plan| plan.as_ref().map_or(0, |plan| plan.bytes))
}

impl Plan {
    fn add(&mut self, object: &Arc<Object>, pieces: impl IntoIterator<Item = Piece>) {
        let entry = self.wanted.entry(Arc::as_ptr(object));
        let (_, own) = entry.or_insert_with(|| (object.clone(), Vec::new()));
        for piece in pieces {
            self.bytes += piece.range.len();
            own.push((self.count, piece));
            self.count += 1;
        }
    }

    fn fetch(self) -> Result<Lease> {
        let (mut known, mut new) = (Vec::new(), Vec::new());
        for (object, mut wanted) in self.wanted.into_values() {
            wanted.sort_by_key(|(_, piece)| (piece.range.start, piece.range.end));
            wanted.dedup_by_key(|(_, piece)| piece.range.clone());
            let (turns, pieces): (Vec<_>, Vec<_>) = wanted.into_iter().unzip();
            let session = object.folder.session()?;
            let found = session.find(&object, &pieces);
            let absent = turns.into_iter().zip(pieces).zip(&found);
            let (turns, pieces): (Vec<_>, Vec<_>) = absent
                .filter_map(|(wanted, span)| span.is_none().then_some(wanted))
                .unzip();
            known.extend(found.into_iter().flatten());
            let (turns, pieces) = object.uncached(turns, pieces);
            for (own, span) in session.make(&object, &pieces) {
                new.push((turns[own].iter().min().copied(), span));
            }
        }
        new.sort_by_key(|(turn, _)| *turn);
        span::start(new.iter().map(|(_, span)| span));
        known.dedup_by_key(|span| Arc::as_ptr(span));
        known.extend(new.into_iter().map(|(_, span)| span));
        Ok(Lease(known.into_iter().map(Leased::new).collect()))
    }
}

impl Object {
    /// Leaves out what the cache seems to have. Whoever needs that reads just the part that it needs.
    fn uncached(&self, turns: Vec<usize>, pieces: Vec<Piece>) -> (Vec<usize>, Vec<Piece>) {
        let Some(cache) = self.folder.cache.get().filter(|_| !pieces.is_empty()) else {
            return (turns, pieces);
        };
        let is_cached = cache.scout(&self.name);
        let spans = span::merged(&pieces).into_iter();
        let absent = spans.filter(|span| !is_cached(&pieces[span.clone()]));
        absent
            .flatten()
            .map(|at| (turns[at], pieces[at].clone()))
            .unzip()
    }

    fn read_cached(&self, pieces: &[Piece], range: &Range<usize>) -> Option<Vec<u8>> {
        let start = pieces.first()?.range.start;
        let mut bytes = self.folder.cache.get()?.read_sound(&self.name, pieces)?;
        Caller::meter().add_hit(bytes.len());
        bytes.truncate(range.end - start);
        bytes.drain(..range.start - start);
        Some(bytes)
    }

    /// Has an effect only in a rehearsal.
    pub fn will_need(self: &Arc<Self>, pieces: impl FnOnce() -> Result<Vec<Piece>>) {
        if is_planning()
            && let Ok(pieces) = pieces()
        {
            PLAN.with_borrow_mut(|plan| plan.as_mut().map(|plan| plan.add(self, pieces)));
        }
    }

    /// The bytes of `range`, which successive pieces cover, or `None` if one of those is damaged.
    pub fn read(
        self: &Arc<Self>,
        pieces: &[Piece],
        range: Range<usize>,
    ) -> Result<Option<Vec<u8>>> {
        let session = self.folder.session()?;
        let mut spans = session.find(self, pieces);
        let has_arrived =
            |span: &Option<Arc<Span>>| span.as_ref().is_some_and(|it| it.arrival.get().is_some());
        if spans.iter().any(Option::is_none)
            && let Some(bytes) = self.read_cached(pieces, &range)
        {
            return Ok(Some(bytes));
        }
        if is_planning() && spans.iter().flatten().any(|span| span.has_failed()) {
            // The lease keeps the failure for the work itself, which would otherwise wait as long again.
            self.will_need(|| Ok(pieces.into()));
            return Err(self.folder.error("read", &self.name, Failure::Missing));
        }
        if is_planning() && !spans.iter().all(has_arrived) {
            self.will_need(|| Ok(pieces.into()));
            PLAN.with_borrow_mut(|plan| plan.as_mut().map(|plan| plan.has_missed = true));
            return Err(Error::Interrupted);
        }
        if spans.iter().any(Option::is_none) {
            let absent = Vec::from_iter((0..pieces.len()).filter(|&at| spans[at].is_none()));
            let wanted = Vec::from_iter(absent.iter().map(|&at| pieces[at].clone()));
            let made = session.make(self, &wanted);
            span::start(made.iter().map(|(_, span)| span));
            for (own, span) in made {
                absent[own]
                    .iter()
                    .for_each(|&at| spans[at] = Some(span.clone()));
            }
        }
        let mut bytes = Vec::with_capacity(range.len());
        for (piece, span) in pieces.iter().zip(spans) {
            let span = span.expect("every piece has been asked for");
            let Some(own) = span.bytes_of(piece)? else {
                return Ok(None);
            };
            let place =
                |at: usize| at.clamp(piece.range.start, piece.range.end) - piece.range.start;
            bytes.extend_from_slice(&own[place(range.start)..place(range.end)]);
        }
        Ok(Some(bytes))
    }
}
