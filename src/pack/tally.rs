//! What stands out among the samples that were packed: stray shapes, absences, non-finite values,
//! converted images.

use std::collections::BTreeMap;

use bstr::BString;
use indexmap::IndexMap;

use crate::codec::file::Conversion;
use crate::examples::Examples;
use crate::format::{Codec, FieldKind, Loss, Magnification, Record, Schema};
use crate::wording::{BASELINE_JPEG, SQUEEZE};

type Shapes = IndexMap<Vec<usize>, Examples>;

#[derive(Default)]
pub(super) struct Tally {
    pub samples: u64,
    fields: IndexMap<String, FieldTally>,
    pub lossy: Vec<Loss>,
    /// Those with a category whose samples were all removed.
    pub revived: Examples,
    conversions: BTreeMap<Conversion, Examples>,
    jpegs: u64,
    unseekable_jpegs: u64,
}

#[derive(Default)]
struct FieldTally {
    present: u64,
    /// By magnification, since each has its own size of grid.
    shapes: IndexMap<Vec<BString>, Shapes>,
    non_finite_values: u64,
    non_finite: Examples,
}

/// The value at `key`. Unlike `entry`, this copies the key only when it is new.
fn slot<'a, K, V>(map: &'a mut IndexMap<K::Owned, V>, key: &K) -> &'a mut V
where
    K: ToOwned<Owned: std::hash::Hash + Eq> + std::hash::Hash + Eq + ?Sized,
    V: Default,
{
    let position = map
        .get_index_of(key)
        .unwrap_or_else(|| map.insert_full(key.to_owned(), V::default()).0);
    &mut map[position]
}

impl Tally {
    pub fn add(&mut self, schema: &Schema, record: &Record, non_finite: Vec<(String, u64)>) {
        self.samples += 1;
        let mag = schema
            .columns
            .iter()
            .zip(&record.entries)
            .find(|(column, _)| column.name == Magnification::COLUMN);
        let mag = mag.map_or(&[][..], |(_, entry)| entry.names());
        for (field, value) in record
            .values
            .iter()
            .filter(|(field, _)| field.pooled.is_none())
        {
            let tally = slot(&mut self.fields, &field.name[..]);
            tally.present += 1;
            self.jpegs += u64::from(value.form.codec.is_jpeg());
            self.unseekable_jpegs += u64::from(value.form.codec == Codec::Jpeg);
            if let FieldKind::Array(_) = field.kind {
                slot(slot(&mut tally.shapes, mag), &value.form.shape[..]).add(&record.key);
            }
        }
        for (field, count) in non_finite {
            self.fields[&field].non_finite_values += count;
            self.fields[&field].non_finite.add(&record.key);
        }
    }

    pub fn add_losses(&mut self, losses: Vec<Loss>) {
        for loss in losses {
            match self
                .lossy
                .iter_mut()
                .find(|known| known.field == loss.field)
            {
                Some(known) => known.add(&loss),
                None => self.lossy.push(loss),
            }
        }
    }

    pub fn add_conversions(&mut self, key: &BString, conversions: Vec<Conversion>) {
        for conversion in conversions {
            self.conversions.entry(conversion).or_default().add(key);
        }
    }

    /// The fields that some sample has.
    pub fn fields(&self) -> Vec<&String> {
        self.fields.keys().collect()
    }

    /// How many images there were of each kind.
    pub fn converted(&self) -> BTreeMap<&'static str, u64> {
        let counts = self.conversions.iter();
        BTreeMap::from_iter(counts.filter_map(|(kind, it)| Some((kind.name()?, it.count))))
    }

    /// Where over 5% of the JPEG files are off the fast path, and that can be helped.
    fn suggestion(&self) -> Option<String> {
        let (slow, all) = (self.unseekable_jpegs, self.jpegs);
        let mendable = self.conversions.get(&Conversion::Rewritable)?.count;
        (20 * slow > all).then(|| {
            format!(
                "{slow} of {all} JPEG files are off the fast path, and will load several times \
                 more slowly; {BASELINE_JPEG:#} rewrites {mendable} of them for it, with the same \
                 pixels"
            )
        })
    }

    pub fn warnings(&self) -> Vec<String> {
        let named = self.conversions.iter();
        let mut warnings =
            Vec::from_iter(named.filter_map(|(kind, examples)| examples.warning(kind.warning()?)));
        warnings.extend(self.suggestion());
        warnings.extend(self.revived.warning("new sample(s) have a category that was removed from the dataset; remove them too if they must stay out"));
        for (name, tally) in &self.fields {
            if tally.present < self.samples {
                warnings.push(format!(
                    "{} sample(s) lack the field {name:?}",
                    self.samples - tally.present
                ));
            }
            let shapes = || tally.shapes.values().flat_map(IndexMap::keys);
            let rows = || shapes().map(|shape| shape.get(1));
            if shapes().all(|shape| matches!(shape[..], [1, _, _])) && rows().min() != rows().max()
            {
                warnings.push(format!(
                    "every {name:?} has a first axis of 1, which steps would take for a bag's \
                     rows; {SQUEEZE:+} {name}{SQUEEZE:-} drops it"
                ));
            }
            let count = tally.non_finite_values;
            warnings.extend(tally.non_finite.warning(format_args!(
                "sample(s) hold {count} non-finite value(s) in {name:?}"
            )));
            warnings.extend(
                tally
                    .shapes
                    .values()
                    .flat_map(|shapes| strays(name, shapes)),
            );
        }
        warnings
    }
}

/// Shapes that differ from what most samples have. Bags differ in length, so there the first axis
/// is set aside.
fn strays(name: &str, shapes: &Shapes) -> Vec<String> {
    const SHOWN: usize = 10;
    let total: u64 = shapes.values().map(|examples| examples.count).sum();
    for skipped in [0, 1] {
        let mut counts = IndexMap::<_, u64>::new();
        shapes.iter().for_each(|(shape, examples)| {
            *counts.entry(shape.get(skipped..)).or_default() += examples.count
        });
        if let Some((usual, _)) = counts.into_iter().find(|(_, count)| 2 * count > total) {
            let others = shapes
                .iter()
                .filter(|(shape, _)| shape.get(skipped..) != usual)
                .take(SHOWN);
            let (usual, verb) = (usual.unwrap_or_default(), ["have", "end in"][skipped]);
            let describe = |(shape, examples): (&Vec<usize>, &Examples)| {
                examples.warning(format_args!(
                    "sample(s) have {name:?} of shape {shape:?}, where most {verb} {usual:?}"
                ))
            };
            return others.filter_map(describe).collect();
        }
    }
    Vec::new()
}
