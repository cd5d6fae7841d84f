//! A dataset's source, asked for samples by their keys.

use std::collections::HashMap;

use super::Pack;
use super::earlier::Earlier;
use super::registry::Registry;
use super::survey::Survey;
use crate::codec::in_first_codec;
use crate::dataset::Store;
use crate::format::{Codec, Digest, Encoded, Record, Removed, Value, digest};
use crate::progress::Observer;
use crate::source::Notes;
use crate::{BadFile, Error, Result};

pub(super) struct Originals {
    pub survey: Survey,
    /// The dataset's schema, and after it whatever else the source has.
    pub registry: Registry,
    /// What could not even be listed, and so may hide samples.
    pub unlisted: Vec<BadFile>,
    /// For each of the dataset's columns, whether the source gives it for all samples or for none.
    pub states: Vec<Option<bool>>,
    removed: Removed,
    samples: HashMap<Digest, usize>,
}

impl Originals {
    pub fn new(pack: &Pack, store: &Store, observer: Observer<'_>) -> Result<Self> {
        let (manifest, mut notes) = (&store.manifest, Notes::default());
        let pack = match pack.continuing(store) {
            // Without a record, each append may have had options of its own.
            Err(Error::Usage(_)) if manifest.recipe.is_none() => pack.clone(),
            continuing => continuing?,
        };
        let (mut registry, earlier) = (Registry::new(&pack.storage)?, Earlier::new(store)?);
        registry.start_from(manifest.schema.clone(), Vec::new());
        let survey = pack.survey(
            &store.folder,
            Some(&earlier),
            &mut registry,
            &mut notes,
            observer,
        )?;
        let samples = (0..survey.sources.sample_count())
            .map(|sample| (digest(&survey.sources.sample_key(sample)), sample));

        let mut states = vec![None; registry.schema.columns.len()];
        survey
            .given()
            .iter()
            .for_each(|&at| states[at] = Some(true));
        let table = manifest
            .recipe
            .as_ref()
            .and_then(|it| it.source.as_ref()?.labels.as_ref());
        let positions = manifest.schema.positions();
        for column in table
            .iter()
            .filter(|_| pack.labels.is_none())
            .flat_map(|it| &it.columns)
        {
            positions
                .get(&column[..])
                .into_iter()
                .for_each(|&at| states[at] = Some(false));
        }
        Ok(Self {
            samples: samples.collect(),
            unlisted: notes.bad_files,
            removed: earlier.removed,
            states,
            survey,
            registry,
        })
    }

    pub fn was_removed(&self, sample: usize) -> bool {
        self.removed
            .has_key(&self.survey.sources.sample_key(sample))
    }

    pub fn find(&self, key: &[u8]) -> Option<usize> {
        self.samples.get(&digest(key)).copied()
    }

    /// A sample as packing would store it now.
    pub fn record(&self, sample: usize) -> Result<Result<Record, Vec<BadFile>>> {
        self.registry
            .scratch()
            .admit_files(self.survey.prepare(sample))
    }
}

/// A value of the source in the codec of the `stored` one, where packing has since taken another.
pub(super) fn recoded(value: &Encoded, stored: &Value) -> Option<Encoded> {
    (stored.form.codec == Codec::Tiles).then(|| in_first_codec(value))?
}
