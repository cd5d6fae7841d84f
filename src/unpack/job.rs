//! One run of [`Unpack`](super::Unpack), from choosing paths to writing the table.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs::{self, File};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use bstr::{BString, ByteSlice};
use rayon::prelude::*;

use super::paths::{self, Place};
use super::table::SampleSheet;
use super::{UnpackReport, files};
use crate::dataset::annotations::LABELS;
use crate::error::require;
use crate::examples::Examples;
use crate::format::{Cell, FieldKind};
use crate::kernel::DType;
use crate::progress::{Observer, report};
use crate::wording::{CLASSES_OPTION, SHOW_CLASSES};
use crate::{Dataset, Error, Result, threads};

/// How many samples each thread writes between two reports of progress.
const STRIDE: usize = 32;
/// Class folders under more parents than this are no splits, and get no empty neighbours.
const MAX_CLASS_PARENTS: usize = 16;

pub(super) struct Job<'a> {
    pub dataset: &'a Dataset,
    pub fields: Vec<usize>,
    pub output: &'a Path,
    pub report: UnpackReport,
}

impl Job<'_> {
    pub fn run(mut self, pool: &rayon::ThreadPool, observer: Observer<'_>) -> Result<UnpackReport> {
        self.check_output()?;
        let mut places = self.places(observer)?;
        let (folders, table) = paths::settle(&mut places, &empty_classes(self.dataset)?);
        fs::create_dir_all(self.output).map_err(Error::io("create", self.output))?;
        for folder in folders.iter().map(|folder| self.inside(folder)) {
            fs::create_dir_all(&folder).map_err(Error::io("create", &folder))?;
        }
        self.write_files(&mut places, pool, observer)?;
        self.write_table(&places, self.inside(&table))?;
        self.warn(&places)?;
        Ok(self.report)
    }

    fn check_output(&self) -> Result<()> {
        let is_empty = || fs::read_dir(self.output).is_ok_and(|mut all| all.next().is_none());
        require!(
            !self.output.as_os_str().is_empty() && (!self.output.exists() || is_empty()),
            "{:?} is not a new or empty folder, and unpack overwrites nothing; choose another",
            self.output
        );
        Ok(())
    }

    fn inside(&self, path: &[u8]) -> PathBuf {
        self.output.join(OsStr::from_bytes(path))
    }

    /// Records damage, and passes on any other error.
    fn note<T>(&mut self, result: Result<T>) -> Result<Option<T>> {
        match result {
            Ok(value) => return Ok(Some(value)),
            Err(error @ Error::Damaged { .. }) => self.report.damaged.push(error.to_string()),
            Err(error) => return Err(error),
        }
        Ok(None)
    }

    /// Where each sample would go if it were alone. One whose key is damaged goes nowhere.
    fn places(&mut self, observer: Observer<'_>) -> Result<Vec<Option<Place>>> {
        let (dataset, all) = (self.dataset, &self.dataset.schema().fields);
        let labels = Vec::from_iter(
            self.fields
                .iter()
                .map(|&at| paths::field_label(&all[at].name)),
        );
        let mut places = Vec::new();
        for index in 0..dataset.len() {
            if index.is_multiple_of(1024) {
                report(observer, index, None)?;
            }
            let about = |error: Error| error.about(format_args!("sample {index}"));
            let Some(key) = self.note(dataset.key(index).map_err(about))? else {
                places.push(None);
                continue;
            };
            let mut extensions = Vec::new();
            for field in self.fields.clone() {
                let value = dataset.view.value(index, field);
                let value = self.note(value.map_err(|error| dataset.blame(error, index, field)))?;
                extensions.push(
                    value
                        .flatten()
                        .map(|it| files::extension(&it, all[field].kind)),
                );
            }
            places.push(Some(match all.len() {
                1 => Place::single(&key, extensions[0]),
                _ => Place::several(&key, labels.iter().zip(extensions)),
            }));
        }
        self.report.samples = dataset.len();
        Ok(places)
    }

    fn write_files(
        &mut self,
        places: &mut [Option<Place>],
        pool: &rayon::ThreadPool,
        observer: Observer<'_>,
    ) -> Result<()> {
        let (len, step) = (places.len(), STRIDE * pool.current_num_threads());
        for start in (0..len).step_by(step) {
            report(observer, start as u64, Some(len as u64))?;
            let indices = start as u64..len.min(start + step) as u64;
            let _fetched = self.dataset.fetch(indices, self.fields.iter().copied())?;
            let mut files = Vec::new();
            for (index, place) in (start..).zip(&places[start..len.min(start + step)]) {
                let file = |at| Some((index, at, place.as_ref()?.path(at)?));
                files.extend((0..self.fields.len()).filter_map(file));
            }
            let written = files.par_iter().map(|(index, at, path)| {
                threads::contained(|| self.write_file(*index as u64, self.fields[*at], path))
            });
            let written: Vec<_> = pool.install(|| written.collect());
            for ((index, at, _), bytes) in files.into_iter().zip(written) {
                if let Some(bytes) = self.note(bytes)? {
                    self.report.files += 1;
                    self.report.bytes += bytes;
                } else if let Some(place) = &mut places[index] {
                    place.forget(at);
                }
            }
        }
        report(observer, len as u64, Some(len as u64))
    }

    /// Returns the file's size. A file is whole or absent.
    fn write_file(&self, index: u64, field: usize, path: &[u8]) -> Result<u64> {
        let blame = |error| self.dataset.blame(error, index, field);
        let Some(value) = self.dataset.view.value(index, field).map_err(blame)? else {
            return Ok(0);
        };
        let kind = self.dataset.schema().fields[field].kind;
        let path = self.inside(path);
        let file = File::create_new(&path).map_err(Error::io("create", &path))?;
        let written = files::write(&value, kind, file, &path);
        written
            .inspect_err(|_| drop(fs::remove_file(&path)))
            .map_err(blame)
    }

    fn write_table(&mut self, places: &[Option<Place>], path: PathBuf) -> Result<()> {
        let mut table = SampleSheet::create(self.dataset, &self.fields, &path)?;
        for (index, place) in (0..).zip(places) {
            let Some(place) = place else { continue };
            let key = self.dataset.key(index)?;
            let row = table.row(index, (0..self.fields.len()).map(|at| place.path(at)));
            let about = |error: Error| error.about(format_args!("sample {key:?}, its columns"));
            if let Some(row) = self.note(row.map_err(about))? {
                table.write(&row)?;
            }
        }
        table.finish()?;
        self.report.table = path;
        Ok(())
    }

    fn warn(&mut self, places: &[Option<Place>]) -> Result<()> {
        let mut renamed = Examples::default();
        for (index, place) in (0..).zip(places) {
            if place.as_ref().is_some_and(|place| place.is_renamed) {
                renamed.add(self.dataset.key(index)?);
            }
        }
        self.report.warnings.extend(renamed.warning(
            "key(s) are unsafe, too long or taken as paths, so the table gives their files",
        ));
        let fields = self
            .fields
            .iter()
            .map(|&at| &self.dataset.schema().fields[at]);
        if self.dataset.is_annotated() && fields.clone().any(|field| field.name == LABELS) {
            self.report.warnings.push(format!(
                "{LABELS:?} holds the numbers of classes, and the table does not keep their \
                 order; to pack the files again, give {CLASSES_OPTION} with the names as \
                 {SHOW_CLASSES} lists them"
            ));
        }
        for field in fields.filter(|field| field.kind == FieldKind::Array(DType::BF16)) {
            self.report.warnings.push(format!(
                "NumPy has no bfloat16, so {:?} was written as float32, with the same values",
                field.name
            ));
        }
        Ok(())
    }
}

/// The folders of the classes that have no sample, if the keys show class folders.
fn empty_classes(dataset: &Dataset) -> Result<Vec<BString>> {
    let Ok(column) = dataset.named_column("label") else {
        return Ok(Vec::new());
    };
    let names = dataset.view.names(column)?;
    let (mut is_empty, mut parents) = (vec![true; names.len()], BTreeSet::new());
    for index in 0..dataset.len() {
        // Damage is reported where the sample is written.
        let (Ok(Cell::Category(id)), Ok(key)) =
            (dataset.view.cell(index, column), dataset.key(index))
        else {
            continue;
        };
        is_empty[id as usize] = false;
        let folder = [b"/", &names[id as usize][..], b"/"].concat();
        match [b"/", &key[..]].concat().find(folder) {
            Some(start) if parents.len() < MAX_CLASS_PARENTS => {
                parents.insert(key[..start].to_vec())
            }
            _ => return Ok(Vec::new()),
        };
    }
    let empty = names.iter().zip(is_empty).filter(|&(_, is_empty)| is_empty);
    let folders = empty.flat_map(|(name, _)| {
        let folder = |parent: &Vec<u8>| paths::safe_folder(&[parent, &name[..], b"/"].concat());
        parents.iter().map(folder)
    });
    Ok(folders.collect())
}
