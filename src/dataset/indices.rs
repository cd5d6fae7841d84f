//! A list of indices that stays small where they come in runs, as a slide's patches do.

use std::ops::Range;

use super::View;

#[derive(Clone, Debug, Default)]
pub(crate) struct IndexList {
    /// The first index of each run.
    starts: Vec<u64>,
    /// How many indices there are up to the end of each. Empty while every run is a single one.
    ends: Vec<u64>,
}

impl IndexList {
    pub fn push(&mut self, run: Range<u64>) {
        let (before, len) = (self.len(), run.end - run.start);
        if self.ends.is_empty() {
            if len == 1 {
                return self.starts.push(run.start);
            }
            self.ends.extend(1..=before);
        }
        if before > 0 && self.get(before - 1) + 1 == run.start {
            self.ends.pop();
        } else {
            self.starts.push(run.start);
        }
        self.ends.push(before + len);
    }

    pub fn len(&self) -> u64 {
        self.ends
            .last()
            .copied()
            .unwrap_or(self.starts.len() as u64)
    }

    pub fn get(&self, nth: u64) -> u64 {
        self.run_from(nth).start
    }

    /// The `nth` index, and those that are known to follow it without a gap.
    pub fn run_from(&self, nth: u64) -> Range<u64> {
        if self.ends.is_empty() {
            return self.starts[nth as usize]..self.starts[nth as usize] + 1;
        }
        let run = self.ends.partition_point(|&end| end <= nth);
        let before = run.checked_sub(1).map_or(0, |run| self.ends[run]);
        self.starts[run] + nth - before..self.starts[run] + self.ends[run] - before
    }

    /// What a view's identity is made from.
    pub fn definition(&self) -> std::borrow::Cow<'_, [u8]> {
        let [starts, ends] = [&self.starts, &self.ends].map(|it| bytemuck::cast_slice(it));
        match ends.is_empty() {
            true => starts.into(),
            false => [b"runs ", starts, ends].concat().into(),
        }
    }
}

impl From<Vec<u64>> for IndexList {
    fn from(starts: Vec<u64>) -> Self {
        Self {
            starts,
            ends: Vec::new(),
        }
    }
}

impl FromIterator<Range<u64>> for IndexList {
    fn from_iter<T: IntoIterator<Item = Range<u64>>>(runs: T) -> Self {
        let mut list = Self::default();
        runs.into_iter().for_each(|run| list.push(run));
        list
    }
}

/// All samples, in runs that are alike in `columns`. Without any column, each is a run.
pub(crate) fn runs<'a>(
    view: &'a dyn View,
    columns: &'a [usize],
) -> impl Iterator<Item = Range<u64>> + 'a {
    let (len, mut next) = (view.len(), 0);
    std::iter::from_fn(move || {
        let start = (next < len).then_some(next)?;
        next += columns
            .iter()
            .map(|&column| view.alike(start, column))
            .min()
            .unwrap_or(1);
        Some(start..next)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn runs_give_the_indices_that_they_were_made_of() {
        let runs = [7..8, 8..9, 20..25, 25..26, 3..5, 5..9, 1..2];
        for count in 0..=runs.len() {
            let list = IndexList::from_iter(runs[..count].iter().cloned());
            let expected = Vec::from_iter(runs[..count].iter().cloned().flatten());
            assert_eq!(
                Vec::from_iter((0..list.len()).map(|nth| list.get(nth))),
                expected
            );
            for nth in 0..expected.len() {
                assert!(expected[nth..].starts_with(&Vec::from_iter(list.run_from(nth as u64))));
            }
        }
    }
}
