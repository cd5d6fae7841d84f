//! [`Sampler`], and what each kind of sampler states about itself.

use std::fmt::{self, Debug};
use std::sync::Arc;

use super::in_order::InOrder;
use super::{Balanced, Buckets, Indices, Length, Order, Shuffle, Streamed, Tuples, Weighted};
use crate::Result;
use crate::dataset::Dataset;

/// The order in which a loader visits samples. The default is the dataset's own order.
#[derive(Clone, Debug)]
#[must_use]
pub struct Sampler(Arc<dyn Strategy>);

/// A kind of sampler with its arguments.
pub(crate) trait Strategy: Debug + Send + Sync {
    /// Text that differs whenever the order may. It keys the draws and is kept in checkpoints, so
    /// it must never change for an existing sampler.
    fn definition(&self) -> String;

    fn bind(&self, dataset: &Dataset) -> Result<Arc<dyn Order>>;

    /// The columns, if the dataset has them, in which a stand-in must equal a damaged sample.
    fn strata(&self) -> Vec<String> {
        vec!["label".into()]
    }

    /// The sampler itself, if each pass is handed its order.
    fn streamed(&self) -> Option<&Streamed> {
        None
    }
}

impl Sampler {
    pub(crate) fn strategy(&self) -> &dyn Strategy {
        &*self.0
    }
}

impl Default for Sampler {
    fn default() -> Self {
        Self(Arc::new(InOrder))
    }
}

macro_rules! samplers {
    ($($strategy:ty),*) => {$(
        impl From<$strategy> for Sampler {
            fn from(strategy: $strategy) -> Self {
                Self(Arc::new(strategy))
            }
        }
    )*};
}

samplers!(
    Balanced, Buckets, Indices, Shuffle, Streamed, Tuples, Weighted
);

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
