//! Options on their way into a dataset's record, and out of it into a later job.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fmt::Debug;
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};

use indexmap::{IndexMap, IndexSet};

use super::survey::Survey;
use super::{Pack, Storage};
use crate::codec::ImageCodec;
use crate::dataset::annotations::CLASSES;
use crate::dataset::{Store, View};
use crate::error::require;
use crate::format::{
    AnnotationRecipe, Codec, FieldKind, Name, Recipe, SourceRecipe, StorageRecipe, TableRecipe,
};
use crate::source::Labels;
use crate::wording::{
    APPLY_EXIF, BASELINE_JPEG, CAST, CLASSES_OPTION, CODEC, COLUMNS_OPTION, COMPRESS, FIELD,
    JPEG_QUALITY, JSON_COLUMNS, MAGS, MAX_SIDE, NAME_OPTION, ON, PATTERN, POOL, POOL_ONLY, RENAME,
    SET, SET_SEPARATOR, SHAPE, SQUEEZE, Spelling, TOKEN_FIRST, TYPE, UPRIGHT_OPTION,
};
use crate::{Error, Result};

/// An option that was not given takes the recorded value, and one that was must equal it.
fn agree<T: Clone + Debug + Default + PartialEq>(
    option: Spelling,
    given: &mut T,
    recorded: &T,
) -> Result<()> {
    let unset = T::default();
    let before = match *recorded == unset {
        true => "without it".into(),
        false => format!("with {}", plainly(recorded)),
    };
    require!(
        *given == unset || given == recorded,
        "{option:#} is {}, and the dataset was packed {before}; leave the option \
         out, or pack these samples into a dataset of their own and merge the two",
        plainly(given)
    );
    given.clone_from(recorded);
    Ok(())
}

fn plainly(value: &impl Debug) -> String {
    let text = format!("{value:?}");
    let bare = |(start, end): (&str, char)| text.strip_prefix(start)?.strip_suffix(end);
    let inner = [("Some(", ')'), ("{\"\": ", '}')]
        .into_iter()
        .find_map(bare);
    inner.unwrap_or(&text).into()
}

fn by_name<T, U>(values: &IndexMap<Option<String>, T>, map: fn(&T) -> U) -> BTreeMap<String, U> {
    let named = values.iter();
    BTreeMap::from_iter(named.map(|(field, value)| (field.clone().unwrap_or_default(), map(value))))
}

fn field(name: &str) -> Option<&str> {
    Some(name).filter(|name| !name.is_empty())
}

impl Storage {
    pub(super) fn record(&self) -> StorageRecipe {
        let mut codec = by_name(&self.images.codec, |codec| match codec {
            ImageCodec::Auto => "auto".to_owned(),
            ImageCodec::Raw => "raw".to_owned(),
        });
        if codec.values().all(|codec| codec == "auto") {
            codec.clear();
        }
        let ids = self.ids.keys().map(|column| {
            let names = self.fixed_ids(column).ok().flatten().unwrap_or_default();
            (column.clone(), names.iter().map(Name::new).collect())
        });
        StorageRecipe {
            shard_size: Some(self.shard_bytes).filter(|&size| size != Self::new().shard_bytes),
            codec,
            max_side: by_name(&self.images.max_side, |side| *side),
            jpeg_quality: by_name(&self.images.jpeg_quality, |quality| *quality),
            allow_truncated: self.images.files.allow_truncated,
            apply_exif: self.images.files.apply_exif,
            baseline_jpeg: self.images.files.baseline_jpeg,
            cast: self.cast,
            shape: self.shapes.clone().into_iter().collect(),
            squeeze: self.squeezed.iter().cloned().collect(),
            compress: self.compressed.iter().cloned().collect(),
            pool: self.pooled.clone().into_iter().collect(),
            pool_only: self.pool_only,
            token_first: self.token_first.iter().cloned().collect(),
            ids: ids.collect(),
        }
    }

    pub(super) fn from_record(record: &StorageRecipe) -> Result<Self> {
        let mut storage = Self::new()
            .allow_truncated(record.allow_truncated)
            .apply_exif(record.apply_exif)
            .baseline_jpeg(record.baseline_jpeg)
            .pool_only(record.pool_only);
        storage = record
            .shard_size
            .into_iter()
            .fold(storage, Self::shard_size);
        for (name, codec) in &record.codec {
            storage = storage.codec(field(name), codec.parse()?);
        }
        for (name, &side) in &record.max_side {
            storage = storage.max_side(field(name), side);
        }
        for (name, &quality) in &record.jpeg_quality {
            storage = storage.jpeg_quality(field(name), quality);
        }
        for (column, names) in &record.ids {
            storage = storage.ids(column, names.iter().map(Name::bytes));
        }
        Ok(Self {
            cast: record.cast,
            shapes: record.shape.clone().into_iter().collect(),
            squeezed: record.squeeze.iter().cloned().collect(),
            compressed: record.compress.iter().cloned().collect(),
            pooled: record.pool.clone().into_iter().collect(),
            token_first: record.token_first.iter().cloned().collect(),
            ..storage
        })
    }

    /// These options, with the recorded ones in place of those that were not given.
    pub(super) fn continuing(&self, recorded: &StorageRecipe) -> Result<Self> {
        let mut own = self.record();
        let is_raw = |codecs: &BTreeMap<_, String>| codecs.values().any(|codec| codec == "raw");
        if !self.images.codec.is_empty() && !is_raw(&own.codec) && is_raw(&recorded.codec) {
            own.codec.insert(String::new(), "auto".into());
        }
        agree(CODEC, &mut own.codec, &recorded.codec)?;
        agree(APPLY_EXIF, &mut own.apply_exif, &recorded.apply_exif)?;
        agree(
            BASELINE_JPEG,
            &mut own.baseline_jpeg,
            &recorded.baseline_jpeg,
        )?;
        agree(CAST, &mut own.cast, &recorded.cast)?;
        agree(SQUEEZE, &mut own.squeeze, &recorded.squeeze)?;
        agree(COMPRESS, &mut own.compress, &recorded.compress)?;
        agree(POOL_ONLY, &mut own.pool_only, &recorded.pool_only)?;
        agree_on_losses(&mut own, recorded)?;

        // The rest only say which samples are accepted, or where shards end.
        own.shard_size = own.shard_size.or(recorded.shard_size);
        own.allow_truncated |= recorded.allow_truncated;
        for (name, shape) in &recorded.shape {
            agree(SHAPE, own.shape.entry(name.clone()).or_default(), shape)?;
        }
        for (column, names) in &recorded.ids {
            let own = own.ids.entry(column.clone()).or_insert(names.clone());
            check_ids(column, own, names)?;
        }
        Ok(Self::from_record(&own)?.overwrite(self.overwrite))
    }

    /// The same for a dataset without a record, whose schema and tables reveal only some options.
    pub(super) fn continuing_unrecorded(&self, store: &Store) -> Result<Self> {
        let (mut own, mut revealed) = (self.record(), revealed(store)?);
        let images = store.manifest.schema.fields.iter();
        if let [only] = Vec::from_iter(images.filter(|it| it.kind == FieldKind::Image))[..] {
            name_the_field(&mut own.max_side, &only.name);
            name_the_field(&mut own.jpeg_quality, &only.name);
        }
        // Pooling leaves no trace under `pool_only`, or where no grid was larger.
        if revealed.pool.is_empty() {
            (revealed.pool, revealed.token_first) = (own.pool.clone(), own.token_first.clone());
        }
        agree_on_losses(&mut own, &revealed)?;
        own.compress.extend(revealed.compress);
        Ok(Self::from_record(&own)?.overwrite(self.overwrite))
    }
}

fn name_the_field<T>(values: &mut BTreeMap<String, T>, field: &str) {
    if let Some(value) = values.remove("") {
        values.entry(field.into()).or_insert(value);
    }
}

fn agree_on_losses(own: &mut StorageRecipe, recorded: &StorageRecipe) -> Result<()> {
    agree(MAX_SIDE, &mut own.max_side, &recorded.max_side)?;
    agree(JPEG_QUALITY, &mut own.jpeg_quality, &recorded.jpeg_quality)?;
    agree(POOL, &mut own.pool, &recorded.pool)?;
    agree(TOKEN_FIRST, &mut own.token_first, &recorded.token_first)
}

/// A list of ids may grow at its end.
pub(super) fn check_ids(column: &str, own: &[Name], recorded: &[Name]) -> Result<()> {
    let is_erased = |id: usize| recorded[id].bytes() == super::erasure::placeholder(id);
    let differing =
        (0..recorded.len()).find(|&id| own.get(id) != Some(&recorded[id]) && !is_erased(id));
    let option = if column == "label" {
        CLASSES_OPTION
    } else {
        MAGS
    };
    differing.map_or(Ok(()), |id| {
        Err(Error::Usage(format!(
            "{option:#} must give the {column} {:?} the id {id}, which it has \
             in the dataset; leave the option out, or add new names at the end of the list",
            recorded[id].bytes()
        )))
    })
}

/// The storage options that a dataset's manifest and forms show.
pub(super) fn revealed(store: &Store) -> Result<StorageRecipe> {
    let (manifest, mut record) = (&store.manifest, StorageRecipe::default());
    for loss in &manifest.lossy {
        let field = || loss.field.clone();
        record
            .max_side
            .extend(loss.max_side.map(|side| (field(), side)));
        record
            .jpeg_quality
            .extend(loss.jpeg_quality.map(|quality| (field(), quality)));
    }
    for (position, field) in manifest.schema.fields.iter().enumerate() {
        if let Some(pooled) = &field.pooled {
            record.pool.insert(pooled.of.clone(), pooled.side);
            record
                .token_first
                .extend(pooled.token_first.then(|| pooled.of.clone()));
        }
        let forms = store.with_catalogue(|catalogue| catalogue.forms(position));
        let forms = super::repair::if_sound(forms)?.unwrap_or_default();
        if !forms.is_empty()
            && forms
                .iter()
                .all(|(form, _)| form.codec == Codec::ShuffledZstd)
        {
            record.compress.insert(field.name.clone());
        }
    }
    Ok(record)
}

/// Where a file lies within one of the sources, if it does.
fn place_within(path: &Path, roots: &[PathBuf]) -> Option<Name> {
    let path = path.canonicalize().ok()?;
    let within = |root: &PathBuf| path.strip_prefix(root.canonicalize().ok()?).ok();
    Some(Name::new(
        roots.iter().find_map(within)?.as_os_str().as_bytes(),
    ))
}

/// What the only source to have anything at that place has there.
fn found_within(roots: &[PathBuf], place: &[u8]) -> Option<PathBuf> {
    let place = Path::new(OsStr::from_bytes(place));
    let is_inside = place
        .components()
        .all(|part| matches!(part, Component::Normal(_)));
    let mut paths = roots
        .iter()
        .map(|root| root.join(place))
        .filter(|path| path.exists());
    paths.next().filter(|_| is_inside && paths.next().is_none())
}

fn continue_table(labels: &Labels, recorded: &TableRecipe) -> Result<Labels> {
    let mut labels = labels.clone();
    let ((is_workbook, is_text), own) = (labels.takes(), &mut labels.options);
    agree(ON, &mut own.on, &recorded.on).or_else(|error| {
        // Stating the join that was found by itself contradicts nothing.
        if recorded.on.is_none() {
            Ok(())
        } else {
            Err(error)
        }
    })?;
    agree(RENAME, &mut own.rename, &recorded.rename)?;
    agree(TYPE, &mut own.types, &recorded.types)?;
    agree(SET, &mut own.sets, &recorded.sets)?;
    agree(COLUMNS_OPTION, &mut own.keep, &recorded.keep)?;
    agree(
        SET_SEPARATOR,
        &mut own.set_separator,
        &recorded.set_separator,
    )?;
    // The rest say how a file is written, and a later one may be written otherwise.
    own.na.retain(|word| !recorded.na.contains(word));
    own.na.extend(recorded.na.iter().cloned());
    own.sheet = own
        .sheet
        .take()
        .or(recorded.sheet.clone().filter(|_| is_workbook));
    own.delimiter = own.delimiter.or(recorded.delimiter.filter(|_| is_text));
    if own.column_names.is_empty() && (is_workbook || is_text) {
        own.column_names.clone_from(&recorded.column_names);
    }
    Ok(labels)
}

impl Pack {
    /// The record of this pack, after that of the dataset that it continues.
    pub(super) fn record(&self, survey: &Survey, earlier: Option<&SourceRecipe>) -> Recipe {
        let (reading, sources) = (&self.reading, &survey.sources);
        let labels = self.labels.as_ref().map(|labels| TableRecipe {
            file: labels
                .file()
                .and_then(|path| place_within(path, &reading.roots)),
            columns: survey.table_columns(),
            ..labels.options.clone()
        });
        let mut source = earlier.cloned().unwrap_or_else(|| SourceRecipe {
            layout: sources.layout(),
            pattern: reading.patterns.clone(),
            field: reading.fields.clone(),
            layout_name: reading.layout_name.clone(),
            json_columns: reading.json_columns.clone(),
            name: reading.name.clone(),
            subset: reading.subset.clone(),
            upright: reading.upright,
            list: reading.list.as_ref().map(|list| list.options.clone()),
            annotations: sources.annotations().map(|format| AnnotationRecipe {
                format: format.into(),
                files: reading
                    .annotations
                    .iter()
                    .filter_map(|path| place_within(path, &reading.roots))
                    .collect(),
            }),
            ..SourceRecipe::default()
        });
        source.labels = source.labels.or(labels.filter(|it| !it.columns.is_empty()));
        source.optional.extend(reading.optional.iter().cloned());
        let mut prefixes = IndexSet::<_>::from_iter(source.prefixes.iter().map(Name::bytes));
        prefixes.extend(
            (0..sources.part_count())
                .filter_map(|part| sources.part_name(part))
                .cloned(),
        );
        source.prefixes = prefixes.iter().map(Name::new).collect();
        Recipe {
            storage: self.storage.record(),
            source: Some(source),
        }
    }

    /// This pack, with the options that a dataset has recorded.
    pub(super) fn continuing(&self, store: &Store) -> Result<Self> {
        let mut pack = self.clone();
        let Some(recipe) = &store.manifest.recipe else {
            pack.reading.layout = super::earlier::revealed_layout(store);
            pack.reading.is_unrecorded = true;
            pack.storage = self.storage.continuing_unrecorded(store)?;
            return Ok(pack);
        };
        pack.storage = self.storage.continuing(&recipe.storage)?;
        if let Some(source) = &recipe.source {
            pack.continue_reading(source)?;
            pack.continue_annotations(source.annotations.as_ref(), store)?;
        }
        Ok(pack)
    }

    fn continue_annotations(
        &mut self,
        recorded: Option<&AnnotationRecipe>,
        store: &Store,
    ) -> Result<()> {
        let (reading, Some(recorded)) = (&mut self.reading, recorded) else {
            return Ok(());
        };
        if reading.annotations.is_empty() {
            reading.earlier_annotations = Some(recorded.format.clone());
            let files = recorded.files.iter();
            reading
                .annotations
                .extend(files.filter_map(|place| found_within(&reading.roots, &place.bytes())));
        }
        let column = store.manifest.schema.column(CLASSES);
        reading.earlier_classes = column.map_or(Ok(Vec::new()), |column| store.names(column))?;
        Ok(())
    }

    fn continue_reading(&mut self, recorded: &SourceRecipe) -> Result<()> {
        let reading = &mut self.reading;
        // Where the layout was recognised, a pattern says how another source lies.
        if !(recorded.pattern.is_empty() && recorded.field.is_empty()) {
            agree(PATTERN, &mut reading.patterns, &recorded.pattern)?;
            agree(FIELD, &mut reading.fields, &recorded.field)?;
        } else if reading.patterns.is_empty() && reading.fields.is_empty() {
            reading.layout_name = reading.layout_name.take().or(recorded.layout_name.clone());
        }
        agree(
            JSON_COLUMNS,
            &mut reading.json_columns,
            &recorded.json_columns,
        )?;
        agree(NAME_OPTION, &mut reading.name, &recorded.name)?;
        agree(UPRIGHT_OPTION, &mut reading.upright, &recorded.upright)?;
        reading.subset = reading.subset.take().or(recorded.subset.clone());
        reading.layout = recorded.layout.clone();
        reading
            .optional
            .retain(|field| !recorded.optional.contains(field));
        reading.optional.extend(recorded.optional.iter().cloned());
        if let Some(recorded) = &recorded.list {
            let list = reading.list.take().unwrap_or_else(Labels::of_list);
            reading.list = Some(continue_table(&list, recorded)?);
        }
        let Some(recorded) = &recorded.labels else {
            return Ok(());
        };
        let found =
            || found_within(&reading.roots, &recorded.file.as_ref()?.bytes()).map(Labels::new);
        let labels = self.labels.take().or_else(found);
        self.labels = labels.map(|it| continue_table(&it, recorded)).transpose()?;
        reading.has_labels = true;
        Ok(())
    }
}
