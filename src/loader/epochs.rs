//! Where a loader is in its epochs.

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Cursor {
    pub epoch: u64,
    pub position: u64,
}

impl Cursor {
    pub fn start_of(epoch: u64) -> Self {
        Self { epoch, position: 0 }
    }
}

#[derive(Debug, Default)]
pub(super) struct Epochs {
    /// Where the next pass starts.
    pub next: Cursor,
    /// What a checkpoint holds. After a loop is left early, that is within the loop's epoch.
    pub consumed: Cursor,
    /// The epoch of the pass that is under way.
    running: Option<u64>,
    /// Counts the jumps and the passes, so that an outdated pass moves nothing.
    turn: u64,
}

impl Epochs {
    pub fn current(&self) -> u64 {
        self.running.unwrap_or(self.next.epoch)
    }

    pub fn set(&mut self, epoch: u64) {
        if epoch != self.current() {
            self.jump(Cursor::start_of(epoch));
        } else if self.running.is_none() {
            self.consumed = self.next;
        } else {
            // The pass under way goes on. Should it be abandoned, the next is this epoch again.
            self.next = Cursor::start_of(epoch);
        }
    }

    pub fn jump(&mut self, to: Cursor) {
        *self = Self {
            next: to,
            consumed: to,
            running: None,
            turn: self.turn + 1,
        };
    }

    /// Starts a pass, and returns its turn and its start.
    pub fn begin(&mut self) -> (u64, Cursor) {
        self.jump(self.next);
        (self.turn, self.next)
    }

    /// Records that the pass of `turn` has yielded everything before `reached`.
    pub fn advance(&mut self, turn: u64, reached: Cursor) {
        if turn == self.turn {
            self.next = Cursor::start_of(reached.epoch.wrapping_add(1));
            self.consumed = reached;
            self.running = Some(reached.epoch);
        }
    }

    /// Records that the loop over `epoch` has ended. A checkpoint from its last batch still belongs
    /// to that epoch, since the trainer that saved it will set that epoch again.
    pub fn complete(&mut self, turn: u64, epoch: u64) {
        if turn == self.turn {
            self.jump(Cursor::start_of(epoch.wrapping_add(1)));
        }
    }

    pub fn end(&mut self, turn: u64) {
        if turn == self.turn {
            self.running = None;
        }
    }
}
