//! The planner: steps become operations, and the output's region is pushed back to the decoder.

use super::operation::{Frame, Operation};
use crate::Result;
use crate::kernel::resize::Filter;
use crate::kernel::{Mirror, Planes, Region, Size};

/// What happens to one image between two forks: the decoder, a [`Branch`](super::Branch), the batch.
pub(in crate::transform) struct Plan {
    input: Frame,
    /// Each operation, with what it gives.
    operations: Vec<(Box<dyn Operation>, Frame)>,
}

impl Plan {
    pub fn new(input: Frame) -> Self {
        Self {
            input,
            operations: Vec::new(),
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
    pub fn push(&mut self, operation: impl Operation + 'static) {
        let frame = operation.output(self.frame());
        self.operations.push((Box::new(operation), frame));
    }

    /// Adds an operation that changes colours, which a mask is spared.
    pub fn paint(&mut self, operation: impl Operation + 'static) {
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
            Some(outside) => [outside; 3],
            None if self.frame().channels == 1 => [fill[0]; 3],
            None => fill,
        }
    }

    /// Computes the output from the one region that `decode` is asked for. Flips at the end are
    /// not carried out but returned, since the last write does them for nothing.
    pub fn run(&self, decode: impl FnOnce(Region) -> Result<Planes>) -> Result<(Planes, Mirror)> {
        let (mut operations, mut mirror) = (&self.operations[..], Mirror::default());
        while let Some(((last, _), rest)) = operations.split_last()
            && let Some(flip) = last.mirror()
        {
            (operations, mirror) = (rest, mirror.then(flip));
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

fn pull(
    operations: &[(Box<dyn Operation>, Frame)],
    window: Region,
    decode: impl FnOnce(Region) -> Result<Planes>,
) -> Result<Planes> {
    match operations.split_last() {
        None => decode(window),
        Some(((last, _), rest)) => {
            Ok(last.run(pull(rest, last.input_region(window), decode)?, window))
        }
    }
}
