//! [`Step`]: a step of any type, sorted by where in a list it may stand.

use std::sync::Arc;

use super::{
    Branch, ByBatch, Function, Normalize, RandomErasing, SampleRows, ToTensor, Views, array, image,
    mix,
};
use crate::Result;

/// Any step. Make one with `.into()`, or a list of them with [`steps!`](crate::steps).
#[derive(Clone, Debug)]
pub struct Step(pub(super) Kind);

#[derive(Clone, Debug)]
pub(super) enum Kind {
    Image(Arc<dyn image::ImageStep>),
    Array(Arc<dyn array::ArrayStep>),
    Rows(SampleRows),
    /// Only a [`Tracker`](super::Tracker) runs it.
    OnBoxes(Arc<dyn image::ImageStep>),
    /// The loader settles it before anything else looks at the list.
    ByBatch(ByBatch),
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
    pub(super) fn lists(&self) -> Vec<&[Step]> {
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

    /// Whether it is such a step, or has one inside it.
    pub(super) fn holds(&self, is_such: &dyn Fn(&Self) -> bool) -> bool {
        is_such(self)
            || self
                .lists()
                .into_iter()
                .flatten()
                .any(|step| step.holds(is_such))
    }

    pub(super) fn has_function(&self) -> bool {
        self.holds(&|step| matches!(step.0, Kind::Function(_)))
    }

    pub(crate) fn needs_boxes(&self) -> bool {
        self.holds(&|step| match &step.0 {
            Kind::Image(step) => step.needs_boxes(),
            kind => matches!(kind, Kind::OnBoxes(_)),
        })
    }

    pub(crate) fn drops_boxes(&self) -> bool {
        self.holds(&|step| matches!(&step.0, Kind::OnBoxes(step) if step.drops_boxes()))
    }

    pub(super) fn gives_floats(&self) -> bool {
        matches!(self.0, Kind::ToTensor | Kind::Normalize(_))
    }

    /// The steps, with each one that `replace` has others for replaced, however deep it lies.
    pub(super) fn rewrite(
        steps: &[Self],
        replace: &dyn Fn(&Self) -> Result<Option<Vec<Self>>>,
    ) -> Result<Vec<Self>> {
        let mut rewritten = Vec::with_capacity(steps.len());
        for step in steps {
            if let Some(others) = replace(step)? {
                rewritten.extend(others);
                continue;
            }
            let mut step = step.clone();
            let lists = match &mut step.0 {
                Kind::Choice(choice) => choice.lists_mut(),
                Kind::Branch(branch) => branch.0.iter_mut().map(|output| &mut output.1).collect(),
                Kind::Views(views) => vec![&mut views.steps],
                Kind::Function(function) => function.native.iter_mut().collect(),
                _ => Vec::new(),
            };
            for list in lists {
                *list = Self::rewrite(list, replace)?;
            }
            rewritten.push(step);
        }
        Ok(rewritten)
    }

    /// The native steps alone, which draw as they would beside the functions.
    pub(super) fn without_functions(steps: &[Self]) -> Result<Vec<Self>> {
        Self::rewrite(steps, &|step| match &step.0 {
            Kind::Function(function) => {
                Self::without_functions(function.native.as_deref().unwrap_or_default()).map(Some)
            }
            _ => Ok(None),
        })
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
