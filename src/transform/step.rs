//! [`Step`]: a step of any type, sorted by where in a list it may stand.

use std::sync::Arc;

use super::{
    Branch, Function, Normalize, RandomErasing, SampleRows, ToTensor, Views, array, image, mix,
};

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
    Views(Views),
    Function(Function),
    Erase(RandomErasing),
    Coordinates,
    Mix(mix::Mix),
    ToTensor,
    Normalize(Normalize),
}

impl Step {
    /// The number of rows that this step pads a batch to, if it does.
    pub(crate) fn padded_rows(&self) -> Option<usize> {
        match &self.0 {
            Kind::Rows(rows) => rows.padded(),
            _ => None,
        }
    }

    /// The lists of steps that it holds.
    fn lists(&self) -> Vec<&[Step]> {
        match &self.0 {
            Kind::Choice(choice) => {
                let options = choice.options().into_iter().flatten();
                options.map(|option| option.1).collect()
            }
            Kind::Branch(branch) => branch.0.iter().map(|output| &output.1[..]).collect(),
            Kind::Views(views) => vec![&views.steps],
            Kind::Function(function) => function.native.as_deref().into_iter().collect(),
            _ => Vec::new(),
        }
    }

    /// How many steps this is, with those inside it.
    pub(crate) fn count(&self) -> usize {
        1 + self
            .lists()
            .into_iter()
            .flatten()
            .map(Self::count)
            .sum::<usize>()
    }

    pub(super) fn has_function(&self) -> bool {
        matches!(self.0, Kind::Function(_))
            || self.lists().into_iter().flatten().any(Self::has_function)
    }

    pub(super) fn gives_floats(&self) -> bool {
        matches!(self.0, Kind::ToTensor | Kind::Normalize(_))
    }

    /// The native steps alone, which draw as they would beside the functions.
    pub(super) fn without_functions(steps: &[Self]) -> Vec<Self> {
        let native = |step: &Self| match &step.0 {
            Kind::Function(function) => function.native.clone().unwrap_or_default(),
            _ => vec![step.clone()],
        };
        let mut steps: Vec<_> = steps.iter().flat_map(native).collect();
        for step in &mut steps {
            let lists = match &mut step.0 {
                Kind::Choice(choice) => choice.lists_mut(),
                Kind::Branch(branch) => branch.0.iter_mut().map(|output| &mut output.1).collect(),
                Kind::Views(views) => vec![&mut views.steps],
                _ => Vec::new(),
            };
            lists
                .into_iter()
                .for_each(|list| *list = Self::without_functions(list));
        }
        steps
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
