//! Which inputs each output of one axis reads, and with what fixed-point weights.
//!
//! Every loop here runs along the outputs and is inlined, so that it is vectorised for its caller.

use std::ops::Range;

use super::Filter;
use super::filter::estimate_lanczos;

/// Weights are multiples of 2^-22, as in Pillow.
pub(super) const PRECISION: i32 = 22;
pub(super) const HALF: i32 = 1 << (PRECISION - 1);

/// An estimated weight is off by under 10^-7 of a unit, so further than this from a tie it rounds
/// as the exact one does.
const DOUBT: f64 = 1e-6;

/// The weights of a window of outputs. Positions count from the first input that it reads.
#[derive(Debug, PartialEq)]
pub(super) struct Taps {
    pub firsts: Vec<i32>,
    pub counts: Vec<i32>,
    /// The first weight of every output, then the second, and so on. Zero past an output's count.
    pub weights: Vec<i32>,
    pub longest: usize,
}

impl Taps {
    #[inline(always)]
    pub fn new(filter: Filter, from: usize, to: usize, window: Range<usize>) -> Self {
        let axis = Axis::new(filter, from, to);
        let mut centres = vec![0.0; window.len()];
        for (index, centre) in centres.iter_mut().enumerate() {
            *centre = axis.centre(window.start + index);
        }
        let mut taps = Self::spans(&axis, &centres, window);
        // An arm for each filter, so that no loop has to choose.
        let shrink = 1.0 / axis.stretch;
        match filter {
            Filter::Nearest => taps.weights.fill(1 << PRECISION),
            Filter::Bilinear => _ = taps.weigh(&centres, shrink, |x| Filter::Bilinear.weight(x)),
            Filter::Bicubic => _ = taps.weigh(&centres, shrink, |x| Filter::Bicubic.weight(x)),
            Filter::Lanczos if taps.weigh(&centres, shrink, estimate_lanczos) => {}
            _ => _ = taps.weigh(&centres, shrink, |x| filter.weight(x)),
        }
        let origin = taps.firsts[0];
        taps.firsts.iter_mut().for_each(|first| *first -= origin);
        taps
    }

    #[inline(always)]
    fn spans(axis: &Axis, centres: &[f64], window: Range<usize>) -> Self {
        let (mut firsts, mut counts) = (vec![0; centres.len()], vec![1; centres.len()]);
        if axis.filter == Filter::Nearest {
            firsts = axis.nearest(window).map(|at| at as i32).collect();
        } else {
            for ((first, count), &centre) in firsts.iter_mut().zip(&mut counts).zip(centres) {
                let span = axis.span(centre);
                (*first, *count) = (span.start, span.end - span.start);
            }
        }
        let longest = counts.iter().fold(1, |longest, &count| count.max(longest)) as usize;
        Self {
            firsts,
            counts,
            weights: vec![0; longest * centres.len()],
            longest,
        }
    }

    /// Sets the weights, and tells whether all were clear of a tie.
    #[inline(always)]
    fn weigh(&mut self, centres: &[f64], shrink: f64, filter: impl Fn(f64) -> f64) -> bool {
        let len = centres.len();
        let (firsts, counts) = (&self.firsts[..len], &self.counts[..len]);
        let (mut exact, mut totals) = (vec![0.0; self.weights.len()], vec![0.0; len]);
        for (tap, exact) in (0..).zip(exact.chunks_exact_mut(len)) {
            for x in 0..len {
                let weight = filter((f64::from(firsts[x] + tap) - centres[x] + 0.5) * shrink);
                exact[x] = if tap < counts[x] { weight } else { 0.0 };
                totals[x] += exact[x];
            }
        }
        let mut is_clear = true;
        for (weights, exact) in self
            .weights
            .chunks_exact_mut(len)
            .zip(exact.chunks_exact(len))
        {
            for ((weight, exact), &total) in weights.iter_mut().zip(exact).zip(&totals) {
                let total = if total == 0.0 { 1.0 } else { total };
                let scaled = exact / total * f64::from(1 << PRECISION);
                *weight = truncate(scaled + 0.5f64.copysign(scaled));
                is_clear &= (scaled - f64::from(*weight)).abs() < 0.5 - DOUBT;
            }
        }
        is_clear
    }

    pub fn len(&self) -> usize {
        self.firsts.len()
    }

    /// The inputs of one output, each with its weight.
    #[inline]
    pub fn of(&self, output: usize) -> impl Iterator<Item = (usize, i32)> {
        let first = self.firsts[output] as usize;
        let taps = 0..self.counts[output] as usize;
        taps.map(move |tap| (first + tap, self.weights[tap * self.len() + output]))
    }

    /// For each output, its first input and the weights from there on.
    pub fn by_output(&self) -> Vec<(usize, Vec<i32>)> {
        let output = |x: usize| {
            (
                self.firsts[x] as usize,
                self.of(x).map(|tap| tap.1).collect(),
            )
        };
        (0..self.len()).map(output).collect()
    }
}

/// Like `as i32`, which the compiler does not vectorise.
#[inline(always)]
fn truncate(value: f64) -> i32 {
    const LIMIT: f64 = i32::MAX as f64;
    let value = if value > -LIMIT { value } else { -LIMIT };
    let value = if value < LIMIT { value } else { LIMIT };
    // SAFETY: the value is in range, and a NaN has failed the first comparison.
    unsafe { value.to_int_unchecked() }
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
        let [first, last] = [window.start, window.end - 1].map(|at| axis.span(axis.centre(at)));
        first.start as usize..last.end as usize
    }
}

/// Sides are at most 2^28 long, so positions fit an `i32`.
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

    #[inline(always)]
    fn centre(&self, output: usize) -> f64 {
        (f64::from(output as i32) + 0.5) * self.scale
    }

    #[inline(always)]
    fn span(&self, centre: f64) -> Range<i32> {
        let (support, from) = (self.filter.support() * self.stretch, self.from as i32);
        let start = truncate(centre - support + 0.5).max(0).min(from - 1);
        start..truncate(centre + support + 0.5).max(start + 1).min(from)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn estimated_lanczos_weights_equal_the_exact_ones_unless_in_doubt() {
        let mut doubtful = 0;
        for to in 1..700 {
            let axis = Axis::new(Filter::Lanczos, 509, to);
            let centres: Vec<_> = (0..to).map(|output| axis.centre(output)).collect();
            let [mut exact, mut estimated] = [(); 2].map(|()| Taps::spans(&axis, &centres, 0..to));
            exact.weigh(&centres, 1.0 / axis.stretch, |x| Filter::Lanczos.weight(x));
            match estimated.weigh(&centres, 1.0 / axis.stretch, estimate_lanczos) {
                true => assert_eq!(estimated, exact),
                false => doubtful += 1,
            }
        }
        assert!((1..20).contains(&doubtful), "{doubtful}");
    }

    #[test]
    fn the_estimate_is_close_enough_for_the_margin_of_doubt() {
        for offset in (-40_000..40_000).map(|step| f64::from(step) / 1e4) {
            let error = estimate_lanczos(offset) - Filter::Lanczos.weight(offset);
            assert!(error.abs() < 2e-15, "{error} at {offset}");
        }
    }
}
