//! How the steps that resize compute their pixels, whatever size they choose.

use super::Filter;
use super::image_step::Frame;
use super::operation::Operate;
use super::plan::Plan;
use crate::Result;
use crate::error::require;
use crate::kernel::resize::{Interpolation, Resampling};
use crate::kernel::{Affine, Isa, Planes, Region, Size};
use crate::random::Stream;
use crate::transform::draws::{Drawn, Draws};
use crate::wording::NO_ANTIALIAS;

#[derive(Clone, Debug)]
pub(super) struct Method {
    pub filters: Vec<Filter>,
    pub antialias: bool,
    pub horizontal_first: bool,
}

impl Default for Method {
    fn default() -> Self {
        Self {
            filters: vec![Filter::default()],
            antialias: true,
            horizontal_first: false,
        }
    }
}

/// The builder methods of a step that has a field `method`.
macro_rules! method_builders {
    () => {
        /// The filter, which is bilinear by default.
        pub fn filter(self, filter: super::Filter) -> Self {
            self.filters(&[filter])
        }

        /// Draws one of these filters for each image, uniformly.
        pub fn filters(mut self, filters: &[super::Filter]) -> Self {
            self.method.filters = filters.into();
            self
        }

        /// Without antialiasing, bilinear and bicubic are within one level of OpenCV's.
        pub fn antialias(mut self, antialias: bool) -> Self {
            self.method.antialias = antialias;
            self
        }

        /// Always resizes the width first, which gives the pixels of Pillow 12.0 and before.
        pub fn horizontal_first(mut self, horizontal_first: bool) -> Self {
            self.method.horizontal_first = horizontal_first;
            self
        }
    };
}
pub(super) use method_builders;

impl Method {
    pub fn check(&self, step: &str) -> Result<()> {
        require!(
            !self.filters.is_empty(),
            "{step}: interpolation is empty; name at least one filter"
        );
        for filter in &self.filters {
            require!(
                self.antialias || matches!(filter, Filter::Bilinear | Filter::Bicubic),
                "{step}: {NO_ANTIALIAS} goes with bilinear and bicubic only, since Pillow and \
                 OpenCV disagree on what {} is; drop antialias to get Pillow's",
                filter.name()
            );
        }
        Ok(())
    }

    /// Draws a filter if there are several, and adds it to the step's record, which must exist.
    pub fn draw(&self, random: &mut Stream, draws: &mut Draws) -> Filter {
        let [_, _, ..] = self.filters[..] else {
            return self.filters[0];
        };
        let filter = self.filters[random.below(self.filters.len() as u64) as usize];
        draws.amend("interpolation", Drawn::Name(filter.name()));
        filter
    }

    /// For a step that draws nothing but, if there are several, its filter.
    pub fn plan(
        &self,
        step: &'static str,
        to: Size,
        draws: &mut Draws,
        plan: &mut Plan,
    ) -> Result<()> {
        let filter = match self.filters[..] {
            [only] => only,
            _ => {
                draws.record(step, Vec::new);
                self.draw(&mut draws.next_stream(), draws)
            }
        };
        self.push(filter, to, plan)
    }

    pub fn push(&self, filter: Filter, to: Size, plan: &mut Plan) -> Result<()> {
        let from = plan.size();
        // Pillow 13's order never makes an image that is larger than both of these.
        require!(
            !self.horizontal_first
                || Size {
                    width: to.width,
                    ..from
                }
                .is_allowed(),
            "resizing an image {from} to one {to}, width first, takes over 2^28 pixels; \
             drop horizontal_first"
        );
        match (plan.filter(filter), self.antialias || from == to) {
            (Filter::Bilinear, false) => plan.push(Interpolation::<2> { from, to }),
            (Filter::Bicubic, false) => plan.push(Interpolation::<4> { from, to }),
            (filter, _) => plan.push(Resampling {
                from,
                to,
                filter,
                horizontal_first: self.horizontal_first,
            }),
        }
        Ok(())
    }
}

impl<const TAPS: usize> Operate for Interpolation<TAPS> {
    fn describe(&self) -> String {
        let filter = if TAPS == 2 {
            Filter::Bilinear
        } else {
            Filter::Bicubic
        };
        format!("resize, {} without antialiasing", filter.name())
    }

    fn output(&self, input: Frame) -> Frame {
        input.sized(self.to)
    }

    fn to_input(&self) -> Affine {
        Affine::stretch(self.to, self.from)
    }

    fn input_region(&self, window: Region) -> Region {
        Interpolation::input_region(self, window)
    }

    fn run(&self, input: Planes, window: Region) -> Planes {
        Interpolation::run(self, Isa::best(), &input, window)
    }
}

impl Operate for Resampling {
    fn describe(&self) -> String {
        format!("resize, {}", self.filter.name())
    }

    fn output(&self, input: Frame) -> Frame {
        input.sized(self.to)
    }

    fn to_input(&self) -> Affine {
        Affine::stretch(self.to, self.from)
    }

    fn input_region(&self, window: Region) -> Region {
        Resampling::input_region(self, window)
    }

    fn run(&self, input: Planes, window: Region) -> Planes {
        Resampling::run(self, Isa::best(), input, window)
    }
}
