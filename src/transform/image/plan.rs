//! The planner: steps become operations, and the output's region is pushed back to the decoder.

use std::mem::take;
use std::ops::Range;

use smallvec::SmallVec;

use super::crop::Crop;
use super::image_step::Frame;
use super::operation::Operation;
use crate::Result;
use crate::kernel::resize::{Filter, Resampling};
use crate::kernel::{Affine, Mirror, Planes, Region, Size};
use crate::transform::annotations::{Annotations, Edges, Projection};

/// Gives a region of a plan's input. It is called once.
pub(super) type Decode<'a> = &'a mut dyn FnMut(Region) -> Result<Planes>;

/// What happens to one image between two forks: the decoder, a [`Branch`](super::Branch), the batch.
#[derive(Clone, Debug)]
pub(in crate::transform) struct Plan {
    input: Frame,
    /// Each operation, with what it gives.
    operations: SmallVec<[(Operation, Frame); 3]>,
    /// In a [`Tracker`](crate::transform::Tracker)'s plan, they go along with each operation.
    pub annotations: Option<Box<Annotations>>,
}

impl Plan {
    #[inline]
    pub fn new(input: Frame) -> Self {
        Self {
            input,
            operations: SmallVec::new(),
            annotations: None,
        }
    }

    /// The image after the operations so far.
    pub fn frame(&self) -> Frame {
        self.operations.last().map_or(self.input, |last| last.1)
    }

    pub fn size(&self) -> Size {
        self.frame().size
    }

    /// Adds an operation that moves pixels.
    pub(super) fn push(&mut self, operation: impl Into<Operation>) {
        let operation = operation.into();
        let frame = operation.output(self.frame());
        if let Some(annotations) = &mut self.annotations {
            let (map, edges) = operation.movement();
            annotations.note(map, frame.size);
            annotations.carry(map, edges);
        }
        self.operations.push((operation, frame));
    }

    /// Adds some operations, under which boxes and points move by `map` and not one by one.
    pub(super) fn push_as_one<T>(
        &mut self,
        map: impl FnOnce() -> Projection,
        edges: Edges,
        operations: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let held = self
            .annotations
            .as_mut()
            .map(|it| (take(&mut it.boxes), take(&mut it.points)));
        let result = operations(self);
        if let Some((annotations, held)) = self.annotations.as_mut().zip(held) {
            (annotations.boxes, annotations.points) = held;
            annotations.carry(map(), edges);
        }
        result
    }

    /// Adds an operation that changes colours, which a mask is spared.
    pub(super) fn paint(&mut self, operation: impl Into<Operation>) {
        if self.input.mask.is_none() {
            self.push(operation);
        }
    }

    /// The filter to move pixels with: a mask's values must not blend.
    pub fn filter(&self, filter: Filter) -> Filter {
        self.input.mask.map_or(filter, |_| Filter::Nearest)
    }

    /// The colour of what lies outside the image.
    pub fn fill(&self, fill: [u8; 3]) -> [u8; 3] {
        match self.input.mask {
            Some(outside) => outside,
            None if self.frame().channels < 3 => [fill[0]; 3],
            None => fill,
        }
    }

    /// If the plan starts by cropping and shrinking, makes it start from the input at a half, a
    /// quarter or an eighth of its size, still no smaller than what it shrinks to. Returns the divisor.
    pub fn reduce_input(&mut self) -> usize {
        let crops = self
            .operations
            .iter()
            .map_while(|(operation, _)| match operation {
                Operation::Crop(Crop(kept)) => Some(*kept),
                _ => None,
            });
        let (count, kept) = crops.fold((0, self.input.size.whole()), |(count, outer), crop| {
            (
                count + 1,
                Region {
                    left: outer.left + crop.left,
                    top: outer.top + crop.top,
                    ..crop
                },
            )
        });
        let Some(&(Operation::Resample(resize), output)) = self.operations.get(count) else {
            return 1;
        };
        let spare =
            (kept.size.width / output.size.width).min(kept.size.height / output.size.height);
        let divisor = 1 << spare.clamp(1, 8).ilog2();
        let nearest = |range: Range<usize>| {
            (range.start + divisor / 2) / divisor..(range.end + divisor / 2) / divisor
        };
        let kept = Region::new(nearest(kept.columns()), nearest(kept.rows()));
        if divisor == 1 || resize.filter == Filter::Nearest {
            return 1;
        }
        let from = kept.size;
        self.input.size = self.input.size.reduced(divisor);
        let start = [
            (Crop(kept).into(), self.input.sized(kept.size)),
            (Resampling { from, ..resize }.into(), output),
        ];
        self.operations.drain(..=count);
        self.operations.insert_many(0, start);
        divisor
    }

    /// The part of the input that `window` of the output depends on.
    pub fn input_region(&self, window: Region) -> Region {
        let operations = self.operations.iter().rev();
        operations.fold(window, |window, (operation, _)| {
            operation.input_region(window)
        })
    }

    pub fn is_affine(&self) -> bool {
        let bends = |(operation, _): &(Operation, _)| matches!(operation, Operation::Warp(warp) if warp.depth.is_some());
        !self.operations.iter().any(bends)
    }

    /// Where each point of the output lies in the input, whose sides count as 1.
    pub fn to_unit_square(&self) -> Affine {
        let maps = self
            .operations
            .iter()
            .rev()
            .map(|(operation, _)| operation.to_input());
        let unit = Size::square(1);
        maps.fold(Affine::IDENTITY, Affine::then)
            .then(Affine::stretch(self.input.size, unit))
    }

    /// Each operation in words, with the size that it gives and the part of that which `window` needs.
    pub fn describe(&self, mut window: Region) -> Vec<(String, Size, Region)> {
        let mut lines = Vec::new();
        for (operation, frame) in self.operations.iter().rev() {
            lines.insert(0, (operation.describe(), frame.size, window));
            window = operation.input_region(window);
        }
        lines
    }

    /// Computes `window` from the one region that `decode` is asked for.
    pub fn run(&self, window: Region, decode: Decode<'_>) -> Result<Planes> {
        pull(&self.operations, window, decode)
    }

    /// Computes `window` from `input`, which holds exactly its input region.
    pub fn run_on(&self, input: Planes, window: Region) -> Planes {
        let Ok(output) = pull::<std::convert::Infallible>(&self.operations, window, |_| Ok(input));
        output
    }

    /// Computes the whole output. Flips at the end are not carried out but returned, since the last
    /// write does them for nothing.
    pub fn run_to_last_write(&self, decode: Decode<'_>) -> Result<(Planes, Mirror)> {
        let (mut operations, mut mirror) = (&self.operations[..], Mirror::default());
        while let [rest @ .., (Operation::Flip(flip), _)] = operations {
            (operations, mirror) = (rest, mirror.then(flip.mirror));
        }
        Ok((pull(operations, self.size().whole(), decode)?, mirror))
    }

    /// The definition that [`Self::run`] must equal: every operation on the whole image.
    #[cfg(test)]
    pub fn run_step_by_step(&self, image: Planes) -> Planes {
        self.operations
            .iter()
            .fold(image, |image, (operation, frame)| {
                let whole = frame.size.whole();
                operation.run(image.crop(operation.input_region(whole)), whole)
            })
    }
}

fn pull<E>(
    operations: &[(Operation, Frame)],
    window: Region,
    decode: impl FnOnce(Region) -> Result<Planes, E>,
) -> Result<Planes, E> {
    // A policy can plan thousands of operations, which is too deep to recurse.
    let (mut windows, mut region) = (SmallVec::<[_; 8]>::new(), window);
    for (operation, _) in operations.iter().rev() {
        windows.push(region);
        region = operation.input_region(region);
    }
    let steps = operations.iter().zip(windows.iter().rev());
    Ok(
        steps.fold(decode(region)?, |image, ((operation, _), &window)| {
            operation.run(image, window)
        }),
    )
}
