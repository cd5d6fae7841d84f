//! Which inputs each output of one axis reads, and with what fixed-point weights.

use std::ops::Range;

use super::Filter;

/// Weights are multiples of 2^-22, as in Pillow.
pub(super) const PRECISION: i32 = 22;
pub(super) const HALF: i32 = 1 << (PRECISION - 1);

/// The weights of a window of outputs. Positions count from the first input that it reads.
pub(super) struct Taps {
    spans: Vec<Range<usize>>,
    /// Room for `longest` weights for each output.
    weights: Vec<i32>,
    longest: usize,
}

impl Taps {
    pub fn new(filter: Filter, from: usize, to: usize, window: Range<usize>) -> Self {
        let axis = Axis::new(filter, from, to);
        let mut spans: Vec<_> = match filter {
            Filter::Nearest => axis.nearest(window.clone()).map(|at| at..at + 1).collect(),
            _ => window.clone().map(|output| axis.span(output)).collect(),
        };
        let longest = spans.iter().map(Range::len).max().unwrap_or(0).max(1);
        let mut weights = vec![1 << PRECISION; spans.len() * longest];
        if filter != Filter::Nearest {
            let mut exact = Vec::with_capacity(longest);
            for ((output, span), weights) in window.zip(&spans).zip(weights.chunks_mut(longest)) {
                axis.weigh(output, span.clone(), &mut exact, weights);
            }
        }
        let origin = spans.first().map_or(0, |span| span.start);
        for span in &mut spans {
            *span = span.start - origin..span.end - origin;
        }
        Self {
            spans,
            weights,
            longest,
        }
    }

    pub fn len(&self) -> usize {
        self.spans.len()
    }

    /// The first input of `output`, and the weights from there on.
    pub fn get(&self, output: usize) -> (usize, &[i32]) {
        let span = &self.spans[output];
        (
            span.start,
            &self.weights[output * self.longest..][..span.len()],
        )
    }
}

/// The inputs that a non-empty window of outputs reads.
pub(super) fn reach(filter: Filter, from: usize, to: usize, window: Range<usize>) -> Range<usize> {
    let axis = Axis::new(filter, from, to);
    if from == to {
        window
    } else if filter == Filter::Nearest {
        let mut inputs = axis.nearest(window);
        let first = inputs.next().unwrap_or(0);
        first..inputs.last().unwrap_or(first) + 1
    } else {
        axis.span(window.start).start..axis.span(window.end - 1).end
    }
}

struct Axis {
    filter: Filter,
    from: usize,
    scale: f64,
    /// How much the filter widens to antialias.
    stretch: f64,
}

impl Axis {
    fn new(filter: Filter, from: usize, to: usize) -> Self {
        // Pillow holds the input's extent as a single-precision float.
        let scale = f64::from(from as f32) / to as f64;
        Self {
            filter,
            from,
            scale,
            stretch: scale.max(1.0),
        }
    }

    /// Pillow accumulates the position from the first output on, and its rounding errors count.
    fn nearest(&self, window: Range<usize>) -> impl Iterator<Item = usize> {
        let positions = std::iter::successors(Some(self.scale * 0.5), |at| Some(at + self.scale));
        positions
            .take(window.end)
            .skip(window.start)
            .map(|at| (at as usize).min(self.from - 1))
    }

    fn centre(&self, output: usize) -> f64 {
        (output as f64 + 0.5) * self.scale
    }

    fn span(&self, output: usize) -> Range<usize> {
        let (centre, support) = (self.centre(output), self.filter.support() * self.stretch);
        let start = ((centre - support + 0.5) as usize).min(self.from - 1);
        start..((centre + support + 0.5) as usize).clamp(start + 1, self.from)
    }

    fn weigh(&self, output: usize, span: Range<usize>, exact: &mut Vec<f64>, weights: &mut [i32]) {
        let (centre, shrink) = (self.centre(output), 1.0 / self.stretch);
        exact.clear();
        exact.extend(span.map(|at| self.filter.weight((at as f64 - centre + 0.5) * shrink)));
        let total: f64 = exact.iter().sum();
        let total = if total == 0.0 { 1.0 } else { total };
        for (weight, exact) in weights.iter_mut().zip(exact.iter()) {
            let scaled = exact / total * f64::from(1 << PRECISION);
            *weight = (scaled + 0.5f64.copysign(scaled)) as i32;
        }
    }
}
