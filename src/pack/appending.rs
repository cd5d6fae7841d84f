//! Which of a source's samples an append adds, and whether they fit the dataset.

use std::os::unix::ffi::OsStrExt;

use super::Pack;
use super::earlier::Earlier;
use super::keys::KeySet;
use super::moved::check_unmoved;
use super::survey::Survey;
use crate::dataset::View;
use crate::error::require;
use crate::format::{Column, Entry, Recipe, Schema};
use crate::source::Notes;
use crate::wording::{APPLY_EXIF, CAST, CODEC, JOIN, LABELS_OPTION, PATTERN, POOL_ONLY};
use crate::{BadFile, Error, Result};

pub(super) fn no_record() -> String {
    format!(
        "the dataset has no record of how it was packed. Its lossy options, pooling and \
         compression were taken over; if it was packed with {PATTERN}, {LABELS_OPTION}, \
         {POOL_ONLY}, {CAST}, {CODEC} or {APPLY_EXIF}, they must be given again"
    )
}

/// The samples whose keys the dataset lacks and never had.
pub(super) fn new_samples(
    pack: &Pack,
    earlier: &Earlier<'_>,
    survey: &Survey,
    notes: &mut Notes,
) -> Result<Vec<usize>> {
    let (mut new, mut keys) = (Vec::new(), KeySet::default());
    for sample in 0..survey.sources.sample_count() {
        let key = survey.sources.sample_key(sample);
        if earlier.index(&key).is_some() {
            notes.ignore("samples that the dataset has already");
        } else if earlier.removed.has_key(&key) {
            notes.ignore("samples that were removed from the dataset");
        } else if keys.insert(&key) {
            new.push(sample);
        } else {
            return Err(Error::Data(format!(
                "two sources both give the new key {key:?}; rename one of the files"
            )));
        }
    }
    check_fields(survey, new.is_empty(), notes)?;
    if new.is_empty() {
        let warning = "nothing was added: the source has no sample that the dataset lacks";
        notes.warnings.push(warning.into());
    } else {
        let recipe = earlier.store.manifest.recipe.as_ref();
        // Without a record, it may be the options that differ.
        if let Some(key) = survey.unlike.stranger.as_ref().filter(|_| recipe.is_some()) {
            return Err(Error::Usage(format!(
                "the source has other samples under keys that the dataset has, such as {key:?}, \
                 and those would be lost; give it together with the earlier source, which starts \
                 its keys with its name"
            )));
        }
        check_unmoved(earlier, &survey.sources, &new, &pack.storage)?;
        check_record(pack, recipe, notes)?;
    }
    Ok(new)
}

fn check_fields(survey: &Survey, adds_nothing: bool, notes: &mut Notes) -> Result<()> {
    if survey.unlike.new_fields.is_empty() {
        return Ok(());
    }
    let message = format!(
        "the source has the fields {:?} for samples that the dataset holds without them, and an \
         append only adds samples; pack those fields into a dataset of their own, and put the two \
         side by side with {JOIN}",
        survey.unlike.new_fields
    );
    require!(adds_nothing, "{message}");
    notes.warnings.push(message);
    Ok(())
}

fn check_record(pack: &Pack, recipe: Option<&Recipe>, notes: &mut Notes) -> Result<()> {
    let Some(recipe) = recipe else {
        notes.warnings.push(no_record());
        return Ok(());
    };
    if let Some(table) = recipe
        .source
        .as_ref()
        .and_then(|source| source.labels.as_ref())
    {
        require!(
            pack.labels.is_some(),
            "the dataset has the columns {:?} from a label table, which the new samples would \
             lack; give the table with {LABELS_OPTION:#}",
            table.columns
        );
    }
    Ok(())
}

/// The files that the dataset had left out, but for those that are tried again.
pub(super) fn still_left_out(
    earlier: &Earlier<'_>,
    survey: &Survey,
    new: &[usize],
) -> Result<Vec<BadFile>> {
    let (mut left_out, mut retried) = (earlier.store.left_out()?, KeySet::default());
    if !left_out.is_empty() {
        new.iter()
            .for_each(|&sample| _ = retried.insert(&survey.sources.sample_key(sample)));
    }
    left_out.retain(|file| !retried.contains(file.path.as_os_str().as_bytes()));
    Ok(left_out)
}

/// The columns and fields that only the old samples have, or only the new.
pub(super) struct Gaps {
    before: Schema,
    /// Whether the dataset had samples, and for each column whether a new one has a value.
    had_samples: bool,
    is_filled: Vec<bool>,
}

impl Gaps {
    pub fn new(earlier: &Earlier<'_>) -> Self {
        Self {
            before: earlier.store.schema().clone(),
            had_samples: earlier.store.len() > 0,
            is_filled: Vec::new(),
        }
    }

    pub fn note(&mut self, entries: &[Entry]) {
        self.is_filled
            .resize(self.is_filled.len().max(entries.len()), false);
        for (is_filled, entry) in self.is_filled.iter_mut().zip(entries) {
            *is_filled |= *entry != Entry::Missing;
        }
    }

    /// `fields` are those that some new sample has.
    pub fn warnings(&self, now: &Schema, fields: &[&String]) -> Vec<String> {
        let is_filled = |at: usize| self.is_filled.get(at) == Some(&true);
        let (old, new) = now.columns.split_at(self.before.columns.len());
        let name = |column: &'_ Column| column.name.clone();
        let had = Vec::from_iter(self.before.fields.iter().map(|field| &field.name));

        let unfilled = (0..).zip(old).filter(|(at, _)| !is_filled(*at));
        let mut lacking = Vec::from_iter(unfilled.map(|(_, column)| name(column)));
        lacking.extend(
            had.iter()
                .filter(|it| !fields.contains(it))
                .map(|&it| it.clone()),
        );
        let mut gained = Vec::from_iter(new.iter().map(name));
        gained.extend(
            fields
                .iter()
                .filter(|it| !had.contains(it))
                .map(|&it| it.clone()),
        );

        let lacking = (!lacking.is_empty()).then(|| {
            format!(
                "the new samples lack {lacking:?}, which the dataset has; check that the source \
                 was read as meant, with {PATTERN} or {LABELS_OPTION}"
            )
        });
        let gained = (self.had_samples && !gained.is_empty())
            .then(|| format!("the earlier samples lack {gained:?}, which the new ones have"));
        lacking.into_iter().chain(gained).collect()
    }
}
