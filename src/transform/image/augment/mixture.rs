//! AugMix's idea (Hendrycks et al., 2020): chains of changes to one image, mixed by weight.

use super::MAX_CHANGES;
use crate::Result;
use crate::error::require;
use crate::kernel::mixture::{blend_into, weighted_sum};
use crate::kernel::{Isa, Planes, Region};
use crate::random::Stream;
use crate::transform::Drawn;
use crate::transform::draws::Draws;
use crate::transform::image::image_step::Frame;
use crate::transform::image::operation::Operate;
use crate::transform::image::plan::Plan;

const MAX_CHAINS: usize = 32;

/// How many chains there are, how long, and how unequal their weights.
#[derive(Clone, Copy, Debug)]
pub(super) struct Chains {
    pub width: usize,
    /// Zero draws one to three changes for each chain.
    pub depth: usize,
    pub alpha: f64,
}

/// The builder methods of a step that has a field `chains`.
macro_rules! chain_builders {
    () => {
        /// The number of chains, which is 3 by default.
        pub fn width(mut self, width: usize) -> Self {
            self.chains.width = width;
            self
        }

        /// The changes in each chain. The default, 0, draws one to three.
        pub fn depth(mut self, depth: usize) -> Self {
            self.chains.depth = depth;
            self
        }

        /// The parameter of the weights' distributions, which is 1 by default.
        pub fn alpha(mut self, alpha: f64) -> Self {
            self.chains.alpha = alpha;
            self
        }
    };
}
pub(super) use chain_builders;

/// How an image and its chains are mixed, which is part of the result.
#[derive(Clone, Copy, Debug)]
pub(super) enum Mixing {
    /// torchvision's: one sum.
    Sum,
    /// timm's: the chains' sum in 8 bits, blended with the image.
    SumThenBlend,
    /// timm's `b1`: one blend for each chain.
    Blends,
}

impl Chains {
    pub const USUAL: Self = Self {
        width: 3,
        depth: 0,
        alpha: 1.0,
    };

    pub fn check(self, step: &str) -> Result<()> {
        let Self {
            width,
            depth,
            alpha,
        } = self;
        require!(
            (1..=MAX_CHAINS).contains(&width) && depth <= MAX_CHANGES,
            "{step} takes 1 to {MAX_CHAINS} chains of at most {MAX_CHANGES} changes, not {width} of {depth}"
        );
        require!(
            (1e-6..=1e6).contains(&alpha),
            "{step}: alpha must be between 1e-6 and 1e6, not {alpha}"
        );
        Ok(())
    }

    /// `change` draws one change, records it and adds it to a chain. A mask is left alone.
    pub fn plan(
        self,
        step: &'static str,
        mixing: Mixing,
        draws: &mut Draws,
        plan: &mut Plan,
        mut change: impl FnMut(&mut Stream, &mut Draws, &mut Plan) -> Result<()>,
    ) -> Result<()> {
        let (mut random, frame) = (draws.next_stream(), plan.frame());
        let share = random.symmetric_beta(self.alpha) as f32;
        let weights = random
            .dirichlet(self.alpha, self.width)
            .into_iter()
            .map(|it| it as f32);
        let weights = Vec::from_iter(weights);
        draws.record(step, || {
            let weights = weights.iter().map(|&weight| weight.into()).collect();
            vec![
                ("share", Drawn::Number(share.into())),
                ("weights", Drawn::Numbers(weights)),
            ]
        });
        let mut chains = Vec::new();
        for (number, weight) in weights.into_iter().enumerate() {
            let mut chain = Plan::new(frame);
            let depth = if self.depth > 0 {
                self.depth
            } else {
                1 + random.below(3) as usize
            };
            draws.record(step, || vec![("chain", Drawn::Count(number))]);
            (0..depth).try_for_each(|_| change(&mut random, draws, &mut chain))?;
            chains.push((weight, chain));
        }
        plan.paint(ChainMixture {
            frame,
            mixing,
            share,
            chains,
        });
        Ok(())
    }
}

#[derive(Clone, Debug)]
pub(in crate::transform::image) struct ChainMixture {
    frame: Frame,
    mixing: Mixing,
    /// What the chains weigh together.
    share: f32,
    chains: Vec<(f32, Plan)>,
}

impl Operate for ChainMixture {
    fn describe(&self) -> String {
        format!("mix {} chains of changes", self.chains.len())
    }

    fn input_region(&self, _: Region) -> Region {
        self.frame.size.whole()
    }

    fn run(&self, input: Planes, window: Region) -> Planes {
        let (isa, channels, share) = (Isa::best(), self.frame.channels, self.share);
        let mut image = input.copy(window, channels);
        let results = self.chains.iter().map(|(weight, chain)| {
            let start = input.copy(chain.input_region(window), channels);
            (*weight, chain.run_on(start, window))
        });
        match self.mixing {
            Mixing::Sum => {
                let terms = results.map(|(weight, result)| (weight * share, result));
                image = weighted_sum(
                    isa,
                    &Vec::from_iter([(1.0 - share, image)].into_iter().chain(terms)),
                );
            }
            Mixing::SumThenBlend => blend_into(
                isa,
                &mut image,
                &weighted_sum(isa, &Vec::from_iter(results)),
                share,
            ),
            Mixing::Blends => {
                // Each later blend thins out the earlier ones.
                let (mut shares, mut left) = (Vec::new(), 1.0);
                for (weight, _) in self.chains.iter().rev() {
                    let own = weight * share / left;
                    left *= 1.0 - own;
                    shares.push(own);
                }
                for ((_, result), share) in results.zip(shares.into_iter().rev()) {
                    blend_into(isa, &mut image, &result, share);
                }
            }
        }
        image
    }
}
