//! Quarter turns, as a transposition and a flip.

use super::flip::Flip;
use super::image_step::{Effect, Frame, ImageStep};
use super::operation::Operate;
use super::plan::Plan;
use crate::Result;
use crate::error::require;
use crate::kernel::warp::transpose;
use crate::kernel::{Affine, Isa, Mirror, Planes, Region};
use crate::transform::Drawn;
use crate::transform::annotations::{Edges, Projection};
use crate::transform::draws::Draws;

/// Turns an image counter-clockwise by a random number of quarters, as NumPy's `rot90` does.
#[derive(Clone, Debug)]
pub struct RandomQuarterTurn {
    turns: Vec<usize>,
}

impl RandomQuarterTurn {
    /// Draws one of `turns`, each from 0 to 3, with equal chances.
    pub fn new(turns: &[usize]) -> Self {
        Self {
            turns: turns.to_vec(),
        }
    }
}

impl Default for RandomQuarterTurn {
    fn default() -> Self {
        Self::new(&[0, 1, 2, 3])
    }
}

impl ImageStep for RandomQuarterTurn {
    fn effect(&self) -> Effect {
        Effect::Moves
    }

    fn check(&self) -> Result<()> {
        require!(
            !self.turns.is_empty() && self.turns.iter().all(|&turns| turns < 4),
            "RandomQuarterTurn: turns must be one or more of 0, 1, 2 and 3, not {:?}",
            self.turns
        );
        Ok(())
    }

    fn outcomes(&self, input: Frame) -> Result<Vec<Frame>> {
        let mut frames: Vec<_> = [input, Transpose.output(input)]
            .into_iter()
            .enumerate()
            .filter(|(parity, _)| self.turns.iter().any(|turns| turns % 2 == *parity))
            .map(|(_, frame)| frame)
            .collect();
        frames.dedup();
        Ok(frames)
    }

    fn plan(&self, draws: &mut Draws, plan: &mut Plan) -> Result<()> {
        let turns = self.turns[draws.next_stream().below(self.turns.len() as u64) as usize];
        draws.record("RandomQuarterTurn", || vec![("turns", Drawn::Count(turns))]);
        turn(plan, turns);
        Ok(())
    }
}

/// Plans up to three quarter turns, counter-clockwise.
pub(super) fn turn(plan: &mut Plan, turns: usize) {
    let (width, height) = (plan.size().width as f64, plan.size().height as f64);
    let map = || {
        Projection::of(match turns {
            0 => Affine::IDENTITY,
            1 => Affine([0.0, 1.0, 0.0, -1.0, 0.0, width]),
            2 => Affine([-1.0, 0.0, width, 0.0, -1.0, height]),
            _ => Affine([0.0, -1.0, height, 1.0, 0.0, 0.0]),
        })
    };
    plan.push_as_one(map, Edges::Stay, |plan| {
        if turns % 2 == 1 {
            plan.push(Transpose);
        }
        if turns != 0 {
            let mirror = Mirror {
                horizontal: turns != 1,
                vertical: turns != 3,
            };
            let size = plan.size();
            plan.push(Flip { size, mirror });
        }
    });
}

#[derive(Clone, Debug)]
pub(super) struct Transpose;

impl Operate for Transpose {
    fn describe(&self) -> String {
        "transpose".into()
    }

    fn output(&self, input: Frame) -> Frame {
        input.sized(input.size.transposed())
    }

    fn to_input(&self) -> Affine {
        Affine([0.0, 1.0, 0.0, 1.0, 0.0, 0.0])
    }

    fn input_region(&self, window: Region) -> Region {
        Region::new(window.rows(), window.columns())
    }

    fn run(&self, input: Planes, _: Region) -> Planes {
        transpose(Isa::best(), &input)
    }
}
