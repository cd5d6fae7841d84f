//! A batch on its way. All threads plan it, and then all fill it. The last to finish either stage
//! joins what the others have made.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex, OnceLock};

use indexmap::IndexMap;

use super::batch_plan::{BatchPlan, Piece, piece_count};
use super::buffer::Pool;
use super::filling::Filling;
use super::pace::Pace;
use super::recipe::Recipe;
use super::schedule::BatchOrder;
use super::stand_in::{self, StandIn};
use super::{Batch, Part, fetching, tables};
use crate::remote::Caller;
use crate::stopwatch::{Phase, measure};
use crate::threads::contained;
use crate::{Error, Result};

const UNPOISONED: &str = "nothing panics under this lock";

pub(super) struct Planning {
    order: BatchOrder,
    pieces: Vec<OnceLock<Result<Piece>>>,
    reads_ahead: OnceLock<bool>,
    /// Set when the loader stops, or memory is short.
    refusal: OnceLock<Error>,
}

pub(super) struct Assembly {
    plan: BatchPlan,
    /// The samples that one thread takes at once.
    pub shares: Vec<Range<usize>>,
    /// One for each output.
    fields: Vec<Filling>,
    /// By sample, so that which of them is reported does not depend on the threads.
    failures: Mutex<BTreeMap<usize, Error>>,
}

impl Planning {
    pub fn new(order: BatchOrder) -> Self {
        Self {
            pieces: (0..piece_count(&order)).map(|_| OnceLock::new()).collect(),
            reads_ahead: OnceLock::new(),
            refusal: OnceLock::new(),
            order,
        }
    }

    pub fn len(&self) -> usize {
        self.pieces.len()
    }

    pub fn plan(&self, recipe: &Recipe, piece: usize, stop: &AtomicBool) {
        if let Err(error) = Pace::of(&self.order, stop).check_at(piece) {
            let _ = self.refusal.set(error);
        }
        if self.refusal.get().is_none() {
            let reads_ahead = *self
                .reads_ahead
                .get_or_init(|| recipe.readahead.is_wanted());
            let plan = || Piece::plan(recipe, &self.order, piece, reads_ahead);
            self.pieces[piece].get_or_init(|| contained(plan));
        }
    }

    /// Takes the batch's memory, once every piece is planned.
    pub fn join(self, recipe: &Recipe, pool: &Arc<Pool>, stop: &AtomicBool) -> Result<Assembly> {
        self.refusal.into_inner().map_or(Ok(()), Err)?;
        let (order, pieces) = (&self.order, self.pieces.into_iter());
        let plan = match pieces.filter_map(OnceLock::into_inner).collect() {
            Err(error) if recipe.on_error.replaces(&error) => {
                stand_in::plan_around_damage(recipe, order, Pace::of(order, stop))?
            }
            pieces => BatchPlan::join(recipe, order, pieces?),
        };
        let fields = recipe.variants.of(order).outputs.iter().enumerate();
        let fields = fields.map(|(at, output)| Filling::begin(output, &plan, at, pool));
        Ok(Assembly {
            fields: fields.collect::<Result<_>>()?,
            shares: plan
                .pieces
                .iter()
                .flat_map(|it| it.shares.iter().cloned())
                .collect(),
            failures: Mutex::default(),
            plan,
        })
    }
}

impl Assembly {
    pub fn fill(&self, recipe: &Recipe, sample: usize) -> Result<()> {
        let fields = recipe.variants.of(&self.plan.order).outputs.iter();
        let index = self.plan.indices[sample];
        for ((output, field), task) in fields.zip(&self.fields).zip(self.plan.of_sample(sample)) {
            let filled = field.fill(output, task, sample);
            filled.map_err(|error| recipe.dataset.blame(error, index, output.field))?;
        }
        Ok(())
    }

    /// Plans, fills and finishes a batch on this thread.
    pub fn make(recipe: &Recipe, order: &BatchOrder, pool: &Arc<Pool>) -> Result<Batch> {
        Caller::counting(&recipe.counters.meter).run(|| {
            let _fetched = measure(Phase::Reading, || fetching::fetch_batch(recipe, order))?;
            Self::make_fetched(recipe, order, pool)
        })
    }

    fn make_fetched(recipe: &Recipe, order: &BatchOrder, pool: &Arc<Pool>) -> Result<Batch> {
        let stop = &AtomicBool::new(false);
        let mut assembly = measure(Phase::Planning, || {
            let planning = Planning::new(order.clone());
            (0..planning.len()).for_each(|piece| planning.plan(recipe, piece, stop));
            planning.join(recipe, pool, stop)
        })?;
        measure(Phase::Transforming, || {
            for sample in 0..order.samples() {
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
            self.plan
                .replace(recipe, sample, found.replacement, found.tasks)?;
            for (results, made) in results.iter_mut().zip(found.results) {
                results.insert(sample, made);
            }
        }
        let outputs = &recipe.variants.of(&self.plan.order).outputs;
        for (at, (field, results)) in self.fields.iter_mut().zip(results).enumerate() {
            field.replace(&outputs[at], &self.plan, at, results, pool)?;
        }
        Ok(())
    }

    /// What is left is the plan, which can be freed after the batch is handed over.
    pub fn finish(
        &mut self,
        recipe: &Recipe,
        pool: &Arc<Pool>,
        stop: &AtomicBool,
    ) -> Result<Batch> {
        self.mend(recipe, pool, Pace::of(&self.plan.order, stop))?;
        let keys = tables::take_keys(&mut self.plan);
        let (plan, tuple_size) = (&self.plan, self.plan.order.order.tuple_size());
        let mut batch = Batch {
            keys,
            tuple_size,
            parts: IndexMap::new(),
            draws: IndexMap::new(),
            replacements: plan.replacements.values().cloned().collect(),
        };
        let outputs = &recipe.variants.of(&plan.order).outputs;
        for (at, (output, field)) in outputs.iter().zip(self.fields.drain(..)).enumerate() {
            let kind = recipe.dataset.schema().fields[output.field].kind;
            field.finish(output, plan, at, kind, pool, &mut batch)?;
        }
        for (name, array) in tables::arrays(recipe, plan, pool)? {
            let array = array.in_tuples(tuple_size);
            batch.parts.insert(name, Part::Array(array));
        }
        if let Some(mixer) = &recipe.mixer {
            mixer.mix(&mut batch, &plan.order, &plan.indices, pool)?;
        }
        Ok(batch)
    }
}
