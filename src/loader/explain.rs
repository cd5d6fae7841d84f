//! What the planner makes of a loader's steps, in words.

use std::fmt::{self, Write};

use indexmap::IndexMap;

use super::Loader;
use super::output::Found;
use crate::Result;
use crate::kernel::Size;
use crate::sampler::Bucket;
use crate::transform::{Line, Task};

/// How many positions the share of decoded pixels is taken over.
const POSITIONS: usize = 256;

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
    /// Plans the start of the current epoch. No pixel is read, and the loader does not move.
    pub fn explain(&self) -> Result<Explanation> {
        self.explain_first(None)
    }

    /// Like [`Self::explain`], for a pass that visits `indices`.
    pub fn explain_over(&self, indices: &[u64]) -> Result<Explanation> {
        self.explain_first(Some(indices[..indices.len().min(POSITIONS)].into()))
    }

    fn explain_first(&self, indices: Option<Vec<u64>>) -> Result<Explanation> {
        let (recipe, dataset, mut samples) = (&self.0.recipe, self.dataset(), Vec::new());
        for batch in self.first_batches(indices, POSITIONS * self.0.order.members() as usize)? {
            let variant = recipe.variants.of(&batch);
            for (place, index) in (batch.first_place..).zip(batch.indices(recipe.order_key)?) {
                let mut tasks = Vec::new();
                variant.plan(
                    dataset,
                    Found::plainly(dataset, index),
                    batch.epoch,
                    place,
                    &mut tasks,
                )?;
                samples.push((index, variant, tasks));
            }
        }
        let mut explanation = Explanation::default();
        for (at, output) in recipe.outputs().iter().enumerate() {
            let name = &dataset.schema().fields[output.field].name;
            let (mut stored, mut decoded) = (0, 0);
            for (nth, (index, variant, tasks)) in samples.iter().enumerate() {
                let (output, task) = (&variant.outputs[at], &tasks[at]);
                let lines = output.pipeline.describe(task)?;
                if let Some((size, window)) = lines.first().and_then(|line| line.extent) {
                    (stored, decoded) = (stored + size.area(), decoded + window.size.area());
                }
                if nth == 0 {
                    if output.carried.is_none() {
                        explanation
                            .say(format_args!("{name:?} of {:?}", dataset.view.key(*index)?));
                    }
                    lines.iter().for_each(|line| explanation.say_line(line));
                    if !output.pipeline.is_staged() {
                        explanation.say_results(task, output);
                    }
                }
            }
            if stored > 0 {
                let (share, count) = (decoded as f64 / stored as f64, samples.len());
                explanation.decoded.insert(name.clone(), share);
                explanation.say(format_args!(
                    "  {:.0}% of the stored pixels are decoded, over the first {count} samples",
                    100.0 * share
                ));
            }
        }
        for Bucket {
            height,
            width,
            count,
            cropped,
        } in recipe.buckets.iter().flat_map(|it| it.buckets())
        {
            explanation.say(format_args!(
                "bucket {height:>5} x {width:<5} {count:>9} sample(s), {:.1}% cropped away",
                100.0 * cropped
            ));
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
            let verb = if output.carried.is_some() {
                "the image's plan gives"
            } else {
                "  gives"
            };
            self.say(format_args!(
                "{verb} {name:?}: {} {:?}{later}",
                spec.dtype, planned.shape
            ));
        }
    }
}
