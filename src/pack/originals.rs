//! A dataset's source, asked for samples by their keys.

use std::collections::HashMap;
use std::path::Path;

use super::Pack;
use super::registry::Registry;
use super::survey::Survey;
use crate::format::{Digest, Manifest, Record, digest};
use crate::progress::Observer;
use crate::source::Notes;
use crate::{BadFile, Result};

pub(super) struct Originals {
    pub survey: Survey,
    /// The dataset's schema, and after it whatever else the source has.
    pub registry: Registry,
    /// What could not even be listed, and so may hide samples.
    pub unlisted: Vec<BadFile>,
    samples: HashMap<Digest, usize>,
}

impl Originals {
    pub fn new(
        pack: &Pack,
        folder: &Path,
        manifest: &Manifest,
        observer: Observer<'_>,
    ) -> Result<Self> {
        let (mut registry, mut notes) = (Registry::new(&pack.storage)?, Notes::default());
        registry.start_from(manifest.schema.clone(), Vec::new());
        let survey = pack.survey(folder, &mut registry, &mut notes, observer)?;
        let samples = (0..survey.sources.sample_count())
            .map(|sample| (digest(&survey.sources.sample_key(sample)), sample));
        Ok(Self {
            samples: samples.collect(),
            unlisted: notes.bad_files,
            survey,
            registry,
        })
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
