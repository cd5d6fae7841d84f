//! [`Step`]: a step of any type, sorted by where in a list it may stand.

use std::sync::Arc;

use super::{Branch, Normalize, RandomErasing, SampleRows, ToTensor, array, image, mix};

/// Any step. Make one with `.into()`, or a list of them with [`steps!`](crate::steps).
#[derive(Clone, Debug)]
pub struct Step(pub(super) Kind);

#[derive(Clone, Debug)]
pub(super) enum Kind {
    Image(Arc<dyn image::ImageStep>),
    Array(Arc<dyn array::ArrayStep>),
    Rows(SampleRows),
    Choice(image::Choice),
    Branch(Branch),
    Erase(RandomErasing),
    Coordinates,
    Mix(mix::Mix),
    ToTensor,
    Normalize(Normalize),
}

impl Step {
    /// How many steps this is, with those inside it.
    pub(crate) fn count(&self) -> usize {
        let lists = match &self.0 {
            Kind::Choice(choice) => choice
                .options()
                .into_iter()
                .flatten()
                .map(|option| option.1)
                .collect(),
            Kind::Branch(branch) => branch.0.iter().map(|output| &output.1[..]).collect(),
            _ => Vec::new(),
        };
        1 + lists.into_iter().flatten().map(Self::count).sum::<usize>()
    }
}

/// A `Vec<Step>` from steps of any types.
#[macro_export]
macro_rules! steps {
    ($($step:expr),* $(,)?) => { vec![$($crate::transform::Step::from($step)),*] };
}

/// Makes steps of the types in a folder.
macro_rules! register {
    ($kind:ident: $($step:ty),*) => {$(
        impl From<$step> for $crate::transform::Step {
            fn from(step: $step) -> Self {
                Self($crate::transform::Kind::$kind(std::sync::Arc::new(step)))
            }
        }
    )*};
}
pub(super) use register;

impl From<SampleRows> for Step {
    fn from(step: SampleRows) -> Self {
        Self(Kind::Rows(step))
    }
}

impl From<ToTensor> for Step {
    fn from(_: ToTensor) -> Self {
        Self(Kind::ToTensor)
    }
}

impl From<Normalize> for Step {
    fn from(step: Normalize) -> Self {
        Self(Kind::Normalize(step))
    }
}
