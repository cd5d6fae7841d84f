//! Warnings that stay short, however many cases they are about.

/// A count with its first few cases, for a warning that stays short.
#[derive(Debug, Default)]
pub(crate) struct Examples {
    pub count: u64,
    first: Vec<String>,
}

impl Examples {
    pub fn add(&mut self, example: impl std::fmt::Debug) {
        self.count += 1;
        if self.first.len() < 10 {
            self.first.push(format!("{example:?}"));
        }
    }

    /// The warning "N `what`: a, b, ...", unless there was no case.
    pub fn warning(&self, what: impl std::fmt::Display) -> Option<String> {
        let more = if self.count > self.first.len() as u64 {
            ", ..."
        } else {
            ""
        };
        (self.count > 0).then(|| format!("{} {what}: {}{more}", self.count, self.first.join(", ")))
    }
}
