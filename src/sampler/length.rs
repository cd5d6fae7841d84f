//! How long an epoch is.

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
