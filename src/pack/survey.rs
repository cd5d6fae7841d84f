//! The source as packing sees it: its folders with the label table joined, sample by sample.

use std::path::Path;

use indexmap::IndexSet;

use super::Storage;
use super::draft::{Draft, Prepared, Slides};
use super::earlier::Unlike;
use super::registry::Registry;
use crate::format::{Digest, Entry, FieldKind, Mode, Schema, digest_of, hash_part};
use crate::patches::SLIDE;
use crate::progress::{Observer, report};
use crate::source::{Content, Joined, Labels, Notes, SourceSample, Sources};
use crate::threads::caught;
use crate::wording::RENAME;
use crate::{BadFile, Result};

pub(super) struct Survey {
    pub sources: Sources,
    labels: Option<Joined>,
    /// The folders' columns that the table does not replace.
    kept: Vec<usize>,
    /// Where the schema has those, and then the table's.
    positions: Vec<usize>,
    /// The columns that paths and the table give.
    own: Schema,
    /// How many columns the dataset has, with those that it inherited.
    width: usize,
    storage: Storage,
    pub unlike: Unlike,
    pub slides: Slides,
}

impl Survey {
    /// Joins the table, and gives `registry` its first columns.
    pub fn new(
        sources: Sources,
        labels: Option<&Labels>,
        output: &Path,
        registry: &mut Registry,
        notes: &mut Notes,
    ) -> Result<Self> {
        let labels = labels.map(|labels| labels.clone().with_classes(&registry.storage.ids));
        let labels = labels.map(|labels| labels.join(&sources)).transpose()?;
        let joined = labels.as_ref().map_or(&[][..], |labels| &labels.columns);
        let (mut kept, mut positions) = (Vec::new(), Vec::new());
        for (position, (name, (kind, names))) in sources.columns.iter().enumerate() {
            if joined.iter().any(|(other, ..)| other == name) {
                notes.warnings.push(format!(
                    "the table's column {name:?} replaces the one that the paths give"
                ));
            } else {
                positions.push(registry.place_column(name, *kind, names.clone())?);
                if sources.published_ids.contains(name) {
                    registry.keep_order(name);
                }
                kept.push(position);
            }
        }
        for (name, kind, names) in joined {
            let renaming = format_args!("the label table ({RENAME:+} {name}=NEW renames a column)");
            positions.push(
                registry
                    .place_column(name, *kind, names.clone())
                    .map_err(|error| error.about(renaming))?,
            );
        }
        notes
            .warnings
            .extend(labels.iter().flat_map(|labels| labels.warnings.clone()));
        let columns = positions
            .iter()
            .map(|&position| registry.schema.columns[position].clone())
            .collect();
        let own = Schema {
            fields: Vec::new(),
            columns,
        };
        Ok(Self {
            sources,
            labels,
            kept,
            positions,
            width: registry.schema.columns.len(),
            own,
            storage: registry.storage.clone(),
            unlike: Unlike::default(),
            slides: Slides::Spooled(output.into()),
        })
    }

    /// A sample's columns, as far as they are known without reading it.
    pub fn entries(&self, sample: usize) -> Vec<Entry> {
        let own = self
            .kept
            .iter()
            .map(|&column| self.sources.sample_entry(sample, column));
        let joined = self
            .labels
            .iter()
            .flat_map(|labels| labels.entries(sample))
            .cloned();
        let mut entries = vec![Entry::Missing; self.width];
        self.positions
            .iter()
            .zip(own.chain(joined))
            .for_each(|(&position, entry)| entries[position] = entry);
        entries
    }

    /// The dataset's positions of the columns that the source or the table gives.
    pub fn given(&self) -> &[usize] {
        &self.positions
    }

    pub fn table_columns(&self) -> Vec<String> {
        let columns = self.labels.iter().flat_map(|labels| &labels.columns);
        columns.map(|(name, ..)| name.clone()).collect()
    }

    /// Adds a sample's key and columns.
    pub fn identify(&self, sample: usize, hasher: &mut blake3::Hasher) {
        hash_part(hasher, b'k', &self.sources.sample_key(sample));
        self.entries(sample)
            .iter()
            .for_each(|entry| entry.hash_into(hasher));
    }

    /// A hash of all that shows whether a sample has changed, short of reading it, and the size
    /// of its files where that is known.
    pub fn stamp(&self, sample: usize) -> (Digest, u64) {
        let mut hasher = blake3::Hasher::new();
        self.identify(sample, &mut hasher);
        let size = self.sources.stamp(sample, &mut hasher);
        (digest_of(hasher.finalize()), size)
    }

    /// The attributes that the first sample has as integers, and another as fractions. A column's
    /// type must be known before its first shard is written.
    pub fn fractional_attributes(
        &self,
        samples: impl Iterator<Item = usize> + Clone,
        observer: Observer<'_>,
    ) -> Result<IndexSet<String>> {
        let is_integer = |(name, entry)| matches!(entry, Entry::Integer(_)).then_some(name);
        let first = samples
            .clone()
            .next()
            .map(|sample| self.sources.attributes(sample));
        let mut whole =
            IndexSet::<_>::from_iter(first.into_iter().flatten().filter_map(is_integer));
        let mut fractional = IndexSet::new();
        for sample in samples {
            if whole.is_empty() {
                break;
            }
            report(observer, 0, None)?;
            for (name, entry) in self.sources.attributes(sample) {
                if matches!(entry, Entry::Float(number) if number.fract().abs() > 0.0) {
                    fractional.extend(whole.swap_take(&name));
                }
            }
        }
        Ok(fractional)
    }

    /// A decoder's panic makes a bad file like any other.
    pub fn prepare(&self, sample: usize) -> Prepared {
        let blame = |cause| {
            Err(vec![BadFile {
                path: self.sources.shown(sample),
                cause,
            }])
        };
        caught(|| self.draft(sample)).unwrap_or_else(blame)
    }

    fn draft(&self, sample: usize) -> Prepared {
        let SourceSample {
            contents,
            mut attributes,
            objects,
            mut bad_files,
        } = self.sources.read_sample(sample);
        let mut draft = Draft::new(self.sources.sample_key(sample), self.entries(sample));
        let slide = contents
            .iter()
            .find(|(_, it, _)| matches!(it, Content::Slide(_)));
        if let Some(name) = slide.and_then(|(.., path)| path.file_stem()) {
            attributes.push((
                SLIDE.into(),
                Entry::Category(name.as_encoded_bytes().into()),
            ));
        }
        // An attribute never takes the place of a field or of another column.
        attributes.retain(|(name, _)| {
            self.own.check_new_name(name).is_ok()
                && contents.iter().all(|(field, ..)| field != name)
        });
        (draft.named, draft.objects) = (attributes, objects);

        let mut first = None;
        for (name, content, path) in contents {
            draft.compare_name(&path, &content);
            match draft.add(&self.storage, &self.slides, name, content) {
                Ok(()) => drop(first.get_or_insert(path)),
                Err(cause) => bad_files.push(BadFile { path, cause }),
            }
        }
        // What the table says of a slide overrules its file.
        let given = self.own.columns.iter().zip(&self.positions);
        for (column, _) in given.filter(|(_, at)| draft.record.entries[**at] != Entry::Missing) {
            draft.named.retain(|(name, _)| *name != column.name);
        }
        for (field, _) in &mut draft.record.values {
            field.mode =
                (self.sources.is_grey && field.kind == FieldKind::Image).then_some(Mode::Grey);
        }
        if bad_files.is_empty() {
            Ok((draft, first.unwrap_or_default()))
        } else {
            Err(bad_files)
        }
    }
}
