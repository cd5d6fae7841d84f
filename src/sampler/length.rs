//! How long an epoch is.

use std::fmt;

/// The number of positions in an epoch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Length {
    /// As many as the dataset has samples.
    #[default]
    Dataset,
    /// This many.
    Samples(u64),
    /// The epoch never ends.
    Endless,
}

impl Length {
    /// More than any run reaches, and little enough that arithmetic on positions cannot overflow.
    pub(crate) const ENDLESS: u64 = 1 << 50;

    pub(super) fn positions(self, dataset: u64) -> u64 {
        match self {
            _ if dataset == 0 => 0,
            Self::Dataset => dataset,
            Self::Samples(count) => count.min(Self::ENDLESS),
            Self::Endless => Self::ENDLESS,
        }
    }
}

impl From<u64> for Length {
    fn from(count: u64) -> Self {
        Self::Samples(count)
    }
}

/// A sampler's definition as text. Options at their defaults are left out, so that adding an
/// option to a sampler changes neither its order nor its checkpoints.
pub(super) struct Definition(&'static str, Vec<String>);

impl Definition {
    pub fn new(name: &'static str, length: Length) -> Self {
        let length = match length {
            Length::Dataset => None,
            Length::Samples(count) => Some(count.to_string()),
            Length::Endless => Some("endless".into()),
        };
        Self(name, Vec::new()).with("length", length)
    }

    pub fn with(mut self, option: &str, value: Option<impl fmt::Display>) -> Self {
        self.1
            .extend(value.map(|value| format!("{option}={value}")));
        self
    }

    pub fn finish(self) -> String {
        format!("{}({})", self.0, self.1.join(", "))
    }
}
