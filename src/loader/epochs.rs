//! Where a loader is in its epochs, and which of its open passes a checkpoint describes.
//!
//! Several passes are open when a loop looks into its own loader, when an iterator is kept after a
//! first look, and when threads share a loader. The state follows the earliest. A later pass takes
//! the lead only by delivering more batches than the earlier ones ever did, while they stand still.

use std::thread::{self, ThreadId};

use super::state::Digest;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Cursor {
    pub epoch: u64,
    pub position: u64,
    /// Of the indices that the caller gave for this epoch.
    pub order: Option<Digest>,
}

impl Cursor {
    pub fn start_of(epoch: u64) -> Self {
        Self {
            epoch,
            ..Self::default()
        }
    }
}

/// Names a pass by the time at which it began.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Turn(u64);

#[derive(Clone, Copy, Debug)]
struct OpenPass {
    turn: Turn,
    thread: ThreadId,
    reached: Cursor,
    batches: u64,
    /// The time of its last batch.
    delivered: u64,
    /// How many later passes have led and ended since then.
    overtaken: u64,
}

impl OpenPass {
    fn stood_still_during(&self, later: &Self) -> bool {
        self.delivered < later.turn.0
    }

    /// Whether it is an iterator that is no longer used, rather than a loop that is waiting.
    fn is_left_lying(&self) -> bool {
        self.overtaken > u64::from(self.batches > 1)
    }

    fn following_epoch(&self) -> u64 {
        self.reached.epoch.wrapping_add(1)
    }
}

#[derive(Debug, Default)]
pub(super) struct Epochs {
    /// Where the next pass starts, unless others are open.
    pub next: Cursor,
    /// What a checkpoint holds. After a loop is left early, that is within the loop's epoch.
    pub consumed: Cursor,
    /// Whether `consumed` might as well have been another pass's.
    pub is_in_doubt: bool,
    /// In the order in which they began. A jump empties it, so that an outdated pass moves nothing.
    open: Vec<OpenPass>,
    leader: Option<Turn>,
    /// Whether the running epoch was set again, so that a new pass replaces the open ones.
    restarts: bool,
    /// The first epoch that no pass within another has gone through.
    after_nested: u64,
    /// The same for passes beside another. Only these use their epoch up for good: a run that
    /// resumes from the outer pass's state knows nothing of the nested ones.
    after_parallel: u64,
    clock: u64,
}

impl Epochs {
    pub fn current(&self) -> u64 {
        self.leader.map_or(self.next, |_| self.consumed).epoch
    }

    pub fn set(&mut self, epoch: u64) {
        if epoch != self.current() {
            self.jump(Cursor::start_of(epoch));
        } else if self.leader.is_none() {
            self.jump(self.next);
        } else {
            // The pass under way goes on. Should it be abandoned, the next is this epoch again.
            (self.next, self.restarts) = (Cursor::start_of(epoch), true);
        }
    }

    pub fn jump(&mut self, to: Cursor) {
        *self = Self {
            next: to,
            consumed: to,
            clock: self.clock,
            ..Self::default()
        };
    }

    /// Opens a pass, and returns its start.
    pub fn begin(&mut self) -> (Turn, Cursor) {
        if self.restarts {
            self.jump(self.next);
        }
        let thread = thread::current().id();
        self.open
            .retain(|pass| pass.batches > 0 || pass.thread != thread);
        let taken = self.open.iter().map(OpenPass::following_epoch).max();
        let start = match taken.map(|epoch| epoch.max(self.after_nested)) {
            Some(free) if free > self.next.epoch => Cursor::start_of(free),
            _ => self.next,
        };
        self.clock += 1;
        self.open.push(OpenPass {
            turn: Turn(self.clock),
            thread,
            reached: start,
            batches: 0,
            delivered: 0,
            overtaken: 0,
        });
        (Turn(self.clock), start)
    }

    /// Whether a pass began while another was open.
    pub fn is_later(&self, turn: Turn) -> bool {
        self.find(turn).is_some_and(|at| at > 0)
    }

    /// Records that a pass has yielded everything before `reached`.
    pub fn advance(&mut self, turn: Turn, reached: Cursor) {
        let Some(at) = self.find(turn) else {
            return;
        };
        self.clock += 1;
        let pass = &mut self.open[at];
        (pass.reached, pass.delivered) = (reached, self.clock);
        pass.batches += 1;
        let (batches, was_overtaken) = (pass.batches, std::mem::take(&mut pass.overtaken) > 0);
        if batches > 1 {
            self.use_up(at);
        }
        let leads = self.is_ahead(at, batches);
        if leads {
            self.follow(at);
        }
        let draws_level = !leads && self.is_ahead(at, batches + 1);
        self.is_in_doubt = was_overtaken || draws_level;
    }

    /// Records that a pass's loop has run out. A checkpoint from its last batch still belongs to
    /// its epoch, since the trainer that saved it will set that epoch again.
    pub fn complete(&mut self, turn: Turn) {
        let Some(at) = self.find(turn) else {
            return;
        };
        self.use_up(at);
        if self.is_ahead(at, self.open[at].batches + 1) {
            self.follow(at);
            self.consumed = self.next;
        }
        self.end(turn);
    }

    pub fn end(&mut self, turn: Turn) {
        let Some(at) = self.find(turn) else {
            return;
        };
        let ended = self.open.remove(at);
        self.is_in_doubt = false;
        if self.leader.take_if(|leader| *leader == turn).is_none() {
            return;
        }
        // The looks that its loop took end with it.
        let is_in_use = |pass: &OpenPass| pass.batches > 1 && pass.delivered + 1 >= ended.delivered;
        self.open
            .retain(|pass| pass.turn.0 < turn.0 || pass.thread != ended.thread || is_in_use(pass));
        if let Some(earliest) = self.open[..at].first_mut() {
            earliest.overtaken += 1;
            self.is_in_doubt = earliest.overtaken == 1;
            if !earliest.is_left_lying() {
                self.follow(0);
            }
        }
    }

    fn find(&self, turn: Turn) -> Option<usize> {
        self.open.iter().position(|pass| pass.turn == turn)
    }

    /// Whether a pass would lead with this many batches.
    fn is_ahead(&self, at: usize, batches: u64) -> bool {
        let is_behind = |earlier: &OpenPass| {
            earlier.stood_still_during(&self.open[at])
                && (earlier.batches < batches || earlier.is_left_lying())
        };
        self.open[..at].iter().all(is_behind)
    }

    fn follow(&mut self, at: usize) {
        let pass = self.open[at];
        (self.leader, self.consumed, self.restarts) = (Some(pass.turn), pass.reached, false);
        self.next = Cursor::start_of(pass.following_epoch().max(self.after_parallel));
    }

    /// Keeps other passes from repeating this one's epoch.
    fn use_up(&mut self, at: usize) {
        let pass = self.open[at];
        self.after_nested = self.after_nested.max(pass.following_epoch());
        let runs_beside = |earlier: &OpenPass| {
            earlier.thread != pass.thread || !earlier.stood_still_during(&pass)
        };
        if self.open[..at].iter().any(runs_beside) {
            self.after_parallel = self.after_parallel.max(pass.following_epoch());
            if self.next.epoch < self.after_parallel {
                self.next = Cursor::start_of(self.after_parallel);
            }
        }
    }
}
