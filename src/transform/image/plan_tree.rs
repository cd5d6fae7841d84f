//! A tree of steps whose draws are made, and how its forks share one decode.

use super::image_step::Frame;
use super::last_write::PlannedWrite;
use super::plan::{Decode, Plan};
use crate::Result;
use crate::kernel::{Affine, Mirror, Planes, Region, Size};

/// All that will happen to one image.
#[derive(Clone, Debug)]
pub(in crate::transform) struct PlanTree {
    pub(super) plan: Plan,
    pub(super) next: Next,
    /// What the stored image's sides are divided by when it is decoded.
    pub(super) reduction: usize,
}

#[derive(Clone, Debug)]
pub(super) enum Next {
    Output(usize, PlannedWrite),
    Forks(Vec<PlanTree>),
}

/// Receives an output's number and pixels, with what is still to be done to them.
type Deliver<'a> = &'a mut dyn FnMut(usize, Planes, Mirror, &PlannedWrite);

impl PlanTree {
    #[inline]
    pub(super) fn new(input: Frame) -> Self {
        Self {
            plan: Plan::new(input),
            next: Next::Forks(Vec::new()),
            reduction: 1,
        }
    }

    /// The part of this plan's own result that some output depends on.
    pub(super) fn window(&self) -> Region {
        let needed = match &self.next {
            Next::Output(..) => None,
            Next::Forks(forks) => forks.iter().map(Self::input_region).reduce(Region::hull),
        };
        needed.unwrap_or(self.plan.size().whole())
    }

    pub fn input_region(&self) -> Region {
        self.plan.input_region(self.window())
    }

    /// The part of a stored image of `size` that is decoded.
    pub fn stored_region(&self, size: Size) -> Region {
        let scaled = self.input_region().scaled(Size::square(self.reduction));
        scaled.intersection(size.whole())
    }

    /// For each output, where its points lie in the input. The sides of both count as 1, and the
    /// output's real size comes beside that.
    pub fn placements(&self) -> Vec<(Affine, Size)> {
        let own =
            Affine::stretch(Size::square(1), self.plan.size()).then(self.plan.to_unit_square());
        match &self.next {
            Next::Output(..) => vec![(own, self.plan.size())],
            Next::Forks(forks) => {
                let inner = forks.iter().flat_map(Self::placements);
                inner.map(|(inner, size)| (inner.then(own), size)).collect()
            }
        }
    }

    pub(super) fn run(&self, decode: Decode<'_>, deliver: Deliver<'_>) -> Result<()> {
        let mut forks = match &self.next {
            Next::Forks(forks) => Vec::from_iter(forks),
            Next::Output(output, planned_write) => {
                let (pixels, mirror) = self.plan.run_to_last_write(decode)?;
                deliver(*output, pixels, mirror, planned_write);
                return Ok(());
            }
        };
        let window = self.window();
        let mut shared = Some(self.plan.run(window, decode)?);
        // Operations change their input, so each fork gets a copy, but the largest the original.
        forks.sort_by_cached_key(|fork| fork.input_region().size.area());
        for (position, fork) in forks.iter().enumerate() {
            let mut part = |region: Region| {
                let region = region.within(window);
                let original = shared
                    .take_if(|_| position + 1 == forks.len())
                    .map(|image| image.crop(region));
                let copy = || {
                    shared
                        .as_ref()
                        .map(|image| image.copy(region, image.channels()))
                };
                Ok(original
                    .or_else(copy)
                    .expect("a plan asks for its input once"))
            };
            fork.run(&mut part, deliver)?;
        }
        Ok(())
    }
}
