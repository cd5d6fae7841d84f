//! What the planner makes of a loader's steps, in words.

use std::fmt::{self, Write};

use indexmap::IndexMap;

use super::Loader;
use crate::Result;
use crate::kernel::Size;
use crate::transform::{Line, Task};

/// How many positions the share of decoded pixels is taken over.
const POSITIONS: u64 = 256;

/// A loader's plan for the first sample of its epoch. Display it to read it.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Explanation {
    /// For each image field, the share of the stored pixels that is decoded, over the first 256
    /// positions of the epoch.
    pub decoded: IndexMap<String, f64>,
    text: String,
}

impl fmt::Display for Explanation {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.text.trim_end())
    }
}

impl Loader {
    /// Plans the start of the current epoch. No payload is read, and the loader does not move.
    pub fn explain(&self) -> Result<Explanation> {
        self.explain_over(&self.indices(0..POSITIONS)?)
    }

    /// Like [`Self::explain`], for a pass that visits `indices`.
    pub fn explain_over(&self, indices: &[u64]) -> Result<Explanation> {
        let (dataset, first) = (self.dataset(), self.0.first_place()?);
        let limit = POSITIONS * self.0.order.members();
        let indices = &indices[..indices.len().min(limit as usize)];
        let mut explanation = Explanation::default();
        for output in &self.0.recipe.outputs {
            let name = &dataset.schema().fields[output.field].name;
            let (mut stored, mut decoded) = (0, 0);
            for (place, &index) in (first..).zip(indices) {
                let task = output.plan(dataset, dataset.in_range(index)?, self.epoch(), place)?;
                let lines = output.pipeline.describe(&task)?;
                if let Some((size, window)) = lines.first().and_then(|line| line.extent) {
                    (stored, decoded) = (stored + size.area(), decoded + window.size.area());
                }
                if place == first {
                    explanation.say(format_args!("{name:?} of {:?}", dataset.view.key(index)?));
                    lines.iter().for_each(|line| explanation.say_line(line));
                    if !output.pipeline.is_staged() {
                        explanation.say_results(&task, output);
                    }
                }
            }
            if stored > 0 {
                let (share, count) = (decoded as f64 / stored as f64, indices.len());
                explanation.decoded.insert(name.clone(), share);
                explanation.say(format_args!(
                    "  {:.0}% of the stored pixels are decoded, over the first {count} samples",
                    100.0 * share
                ));
            }
        }
        Ok(explanation)
    }
}

impl Explanation {
    fn say(&mut self, line: fmt::Arguments<'_>) {
        writeln!(self.text, "{line}").expect("a string takes any text");
    }

    fn say_line(&mut self, Line { words, extent }: &Line) {
        let sides = |size: Size| format!("{} x {}", size.height, size.width);
        match *extent {
            None => self.say(format_args!("  {words}")),
            Some((size, window)) if window.size == size => {
                self.say(format_args!("  {words:<30} all of {}", sides(size)))
            }
            Some((size, window)) => self.say(format_args!(
                "  {words:<30} {} of {}, from row {} and column {}",
                sides(window.size),
                sides(size),
                window.top,
                window.left
            )),
        }
    }

    fn say_results(&mut self, task: &Task, output: &super::output::Output) {
        for (((name, _), spec), planned) in output
            .collators
            .iter()
            .zip(&output.pipeline.specs)
            .zip(&task.outputs)
        {
            let later = if spec.is_deferred && spec.normalize.is_some() {
                ", to be normalised on the device"
            } else {
                ""
            };
            self.say(format_args!(
                "  gives {name:?}: {} {:?}{later}",
                spec.dtype, planned.shape
            ));
        }
    }
}
