//! The planner: steps become operations, and the output's region is pushed back to the decoder.

use std::fmt::Debug;

use crate::Result;
use crate::error::require;
use crate::kernel::{Mirror, Planes, Region, Size};
use crate::transform::draws::Draws;

/// A step on images, as the user states it.
pub(in crate::transform) trait ImageStep: Debug + Send + Sync {
    /// Refuses wrong arguments.
    fn check(&self) -> Result<()>;

    /// The size that an input becomes, or why the step cannot take it.
    fn output(&self, input: Size) -> Result<Size>;

    /// Makes the step's draws, and adds the operations that they call for.
    fn plan(&self, draws: &mut Draws, plan: &mut Plan) -> Result<()>;
}

/// A step whose draws are made.
pub(in crate::transform) trait Operation: Send + Sync {
    fn output(&self) -> Size;

    /// The part of the input that `window` of the output depends on. Neither is ever empty.
    fn input_region(&self, window: Region) -> Region;

    /// Computes `window` from `input`, which holds exactly its input region.
    fn run(&self, input: Planes, window: Region) -> Planes;

    /// The flip that this is, if it is nothing more.
    fn mirror(&self) -> Option<Mirror> {
        None
    }
}

/// All that will happen to one image.
pub(in crate::transform) struct Plan {
    input: Size,
    operations: Vec<Box<dyn Operation>>,
}

impl Plan {
    pub fn new(input: Size) -> Self {
        Self {
            input,
            operations: Vec::new(),
        }
    }

    /// The image's size after the operations so far.
    pub fn size(&self) -> Size {
        self.operations
            .last()
            .map_or(self.input, |operation| operation.output())
    }

    pub fn push(&mut self, operation: impl Operation + 'static) {
        self.operations.push(Box::new(operation));
    }

    /// Computes the output from the one region that `decode` is asked for. Flips at the end are
    /// not carried out but returned, since the last write does them for nothing.
    pub fn run(&self, decode: impl FnOnce(Region) -> Result<Planes>) -> Result<(Planes, Mirror)> {
        let (mut operations, mut mirror) = (&self.operations[..], Mirror::default());
        while let Some((last, rest)) = operations.split_last()
            && let Some(flip) = last.mirror()
        {
            (operations, mirror) = (rest, mirror.then(flip));
        }
        Ok((pull(operations, self.size().whole(), decode)?, mirror))
    }

    /// The definition that [`Self::run`] must equal: every operation on the whole image.
    #[cfg(test)]
    pub fn run_step_by_step(&self, image: Planes) -> Planes {
        self.operations.iter().fold(image, |image, operation| {
            let whole = operation.output().whole();
            operation.run(image.crop(operation.input_region(whole)), whole)
        })
    }
}

fn pull(
    operations: &[Box<dyn Operation>],
    window: Region,
    decode: impl FnOnce(Region) -> Result<Planes>,
) -> Result<Planes> {
    match operations.split_last() {
        None => decode(window),
        Some((last, rest)) => Ok(last.run(pull(rest, last.input_region(window), decode)?, window)),
    }
}

/// Refuses a size that is empty or past the limit.
pub(super) fn allowed(step: &str, size: Size) -> Result<Size> {
    require!(
        size.is_allowed(),
        "{step} would give an image {size}; choose a size that gives between 1 and 2^28 pixels"
    );
    Ok(size)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::random::Key;
    use crate::transform::image::flip::Flip;
    use crate::transform::*;

    fn any_step() -> impl Strategy<Value = Step> {
        use PaddingMode::*;
        let sides = || (1..50usize, 1..50usize);
        let filter = || prop::sample::select(&Filter::ALL[..]);
        let mode = prop::sample::select(&[Constant, Edge, Reflect, Symmetric][..]);
        prop_oneof![
            (sides(), filter()).prop_map(|((h, w), f)| Resize::exact(h, w).filter(f).into()),
            (sides(), filter())
                .prop_map(|((h, w), f)| RandomResizedCrop::new(h, w).filter(f).into()),
            sides().prop_map(|(h, w)| CenterCrop::new(h, w).into()),
            (sides(), prop::array::uniform4(0..30usize), mode).prop_map(
                |((h, w), padding, mode)| {
                    let crop = RandomCrop::new(h, w).padding(padding).pad_if_needed(true);
                    crop.padding_mode(mode).fill([1, 2, 3]).into()
                }
            ),
            Just(RandomHorizontalFlip::new(0.5).into()),
            Just(RandomVerticalFlip::new(0.5).into()),
        ]
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 2000, rng_seed: RngSeed::Fixed(0), ..Default::default() })]

        #[test]
        fn planned_equals_step_by_step(
            steps in prop::collection::vec(any_step(), 0..6),
            (width, height, seed) in (1..80usize, 1..80usize, any::<u64>()),
        ) {
            let size = Size { width, height };
            let (mut plan, mut draws) = (Plan::new(size), Draws::new(Key::new(seed, ""), false));
            for step in &steps {
                let Kind::Image(step) = &step.0 else { unreachable!() };
                let promised = step.output(plan.size())?;
                step.plan(&mut draws, &mut plan)?;
                prop_assert_eq!(plan.size(), promised);
            }
            let image = || Planes::noise(seed, 3, size);
            let (planned, mirror) = plan.run(|region| Ok(image().crop(region)))?;
            let planned = Flip { size: plan.size(), mirror }.run(planned, plan.size().whole());
            prop_assert!(planned == plan.run_step_by_step(image()));
        }
    }
}
