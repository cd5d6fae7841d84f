//! A batch on its way: planned by one thread, filled by all, finished by the last.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex};

use indexmap::IndexMap;

use super::batch_plan::BatchPlan;
use super::buffer::Pool;
use super::filling::Filling;
use super::pace::Pace;
use super::recipe::Recipe;
use super::schedule::BatchOrder;
use super::stand_in::{self, StandIn};
use super::tables::BatchTables;
use super::{Batch, Part};
use crate::stopwatch::{Phase, measure};
use crate::transform::Task;
use crate::{Error, Result};

/// About how many bytes a thread moves between two visits to the shared queue.
const SHARE_BYTES: usize = 256 << 10;
const UNPOISONED: &str = "nothing panics under this lock";

pub(super) struct Assembly {
    plan: BatchPlan,
    tables: BatchTables,
    /// One for each output.
    fields: Vec<Filling>,
    /// By sample, so that which of them is reported does not depend on the threads.
    failures: Mutex<BTreeMap<usize, Error>>,
}

impl Assembly {
    pub fn plan(
        recipe: &Recipe,
        order: &BatchOrder,
        pool: &Arc<Pool>,
        stop: &AtomicBool,
    ) -> Result<Self> {
        let pace = Pace::of(order, stop);
        pace.check()?;
        let begin = |plan| Self::begin(recipe, plan, pool, pace);
        let indices = order.indices(recipe.order_key);
        let plan = indices.and_then(|indices| BatchPlan::new(recipe, order, indices, pace));
        match plan.and_then(begin) {
            Err(error) if recipe.on_error.replaces(&error) => {
                begin(stand_in::plan_around_damage(recipe, order, pace)?)
            }
            other => other,
        }
    }

    fn begin(recipe: &Recipe, plan: BatchPlan, pool: &Arc<Pool>, pace: Pace<'_>) -> Result<Self> {
        let fields = recipe.outputs.iter().enumerate();
        let fields = fields.map(|(at, output)| Filling::begin(output, &plan, at, pool));
        let fields = fields.collect::<Result<_>>()?;
        if recipe.readahead.is_wanted() {
            measure(Phase::Reading, || plan.read_ahead(recipe));
        }
        Ok(Self {
            tables: BatchTables::read(recipe, &plan, pool, pace)?,
            failures: Mutex::default(),
            plan,
            fields,
        })
    }

    pub fn len(&self) -> usize {
        self.plan.indices.len()
    }

    /// The samples from `first` on that one thread takes at once.
    pub fn share(&self, first: usize) -> Range<usize> {
        let (mut end, mut bytes) = (first, 0);
        while end < self.len() && bytes < SHARE_BYTES {
            bytes += self
                .plan
                .of_sample(end)
                .iter()
                .map(Task::cost)
                .sum::<usize>();
            end += 1;
        }
        first..end
    }

    pub fn fill(&self, recipe: &Recipe, sample: usize) -> Result<()> {
        let (fields, index) = (recipe.outputs.iter(), self.plan.indices[sample]);
        for ((output, field), task) in fields.zip(&self.fields).zip(self.plan.of_sample(sample)) {
            let filled = field.fill(output, task, sample);
            filled.map_err(|error| recipe.dataset.blame(error, index, output.field))?;
        }
        Ok(())
    }

    /// Plans, fills and finishes a batch on this thread.
    pub fn make(recipe: &Recipe, order: &BatchOrder, pool: &Arc<Pool>) -> Result<Batch> {
        let stop = &AtomicBool::new(false);
        let assembly = measure(Phase::Planning, || Self::plan(recipe, order, pool, stop))?;
        measure(Phase::Transforming, || {
            for sample in 0..assembly.len() {
                match assembly.fill(recipe, sample) {
                    Err(error) if recipe.on_error.replaces(&error) => assembly.fail(sample, error),
                    other => other?,
                }
            }
            assembly.finish(recipe, pool, stop)
        })
    }

    pub fn fail(&self, sample: usize, error: Error) {
        self.failures
            .lock()
            .expect(UNPOISONED)
            .insert(sample, error);
    }

    /// Puts stand-ins in the places of the damaged samples. The others stay as they were made.
    fn mend(&mut self, recipe: &Recipe, pool: &Arc<Pool>, pace: Pace<'_>) -> Result<()> {
        let failures = std::mem::take(self.failures.get_mut().expect(UNPOISONED));
        if failures.is_empty() {
            return Ok(());
        }
        let mut results = Vec::from_iter(self.fields.iter().map(|_| BTreeMap::new()));
        for (sample, error) in failures {
            if !recipe.on_error.replaces(&error) {
                return Err(error);
            }
            pace.check()?;
            let index = Some(self.plan.indices[sample]);
            let found = StandIn::find(recipe, &self.plan.order, sample, index, error)?;
            self.plan.replace(sample, found.replacement, found.tasks);
            for (results, made) in results.iter_mut().zip(found.results) {
                results.insert(sample, made);
            }
        }
        for (at, (field, results)) in self.fields.iter_mut().zip(results).enumerate() {
            field.replace(&recipe.outputs[at], &self.plan, at, results, pool)?;
        }
        self.tables = BatchTables::read(recipe, &self.plan, pool, pace)?;
        Ok(())
    }

    pub fn finish(mut self, recipe: &Recipe, pool: &Arc<Pool>, stop: &AtomicBool) -> Result<Batch> {
        self.mend(recipe, pool, Pace::of(&self.plan.order, stop))?;
        let (plan, tuple_size) = (&self.plan, self.plan.order.order.tuple_size());
        let mut batch = Batch {
            keys: self.tables.keys,
            tuple_size,
            parts: IndexMap::new(),
            draws: IndexMap::new(),
            replacements: plan.replacements.values().cloned().collect(),
        };
        for (at, (output, field)) in recipe.outputs.iter().zip(self.fields).enumerate() {
            let kind = recipe.dataset.schema().fields[output.field].kind;
            field.finish(output, plan, at, kind, pool, &mut batch)?;
        }
        for (name, array) in self.tables.arrays {
            let array = array.in_tuples(tuple_size);
            batch.parts.insert(name, Part::Array(array));
        }
        if let Some(mixer) = &recipe.mixer {
            mixer.mix(&mut batch, &plan.order, &plan.indices, pool)?;
        }
        Ok(batch)
    }
}
