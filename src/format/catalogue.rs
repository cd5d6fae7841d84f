//! The catalogue: the dataset's category ids, where each category's samples are, and the forms.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use indexmap::IndexSet;

use super::access::Access;
use super::container::{Container, Index};
use super::table::{Lists, TableLocation, bisect};
use super::version::check_members;
use super::{FieldKind, FileId, Form, Io, Manifest, Removed};
use crate::{BadFile, Result};

pub(crate) struct Catalogue {
    file: Container,
    contents: Contents,
    /// The dataset's samples, which no count can exceed.
    samples: u64,
}

struct Contents {
    /// For each field, the distinct forms, how many values have each, and what they are.
    forms: Vec<(Lists, TableLocation, FieldKind)>,
    columns: Vec<CategoryTables>,
    left_out: [Lists; 2],
    removed: TableLocation,
}

/// A run is the samples of one category in one shard.
#[derive(Default)]
struct CategoryTables {
    names: Lists,
    /// For each shard, the dataset's id of each local id.
    ids: Lists,
    /// For each category, how many of its samples lie in each of its runs and those before.
    run_ends: Lists,
    run_shard: TableLocation,
    run_local_id: TableLocation,
}

/// Where a sample of a category is: the `nth` of those with `local_id` in `shard`.
pub(crate) struct Member {
    pub shard: usize,
    pub local_id: u64,
    pub nth: u64,
}

impl Catalogue {
    pub const EXTENSION: &str = "catalogue";

    pub fn read(access: Access, manifest: &Manifest) -> Result<Self> {
        let (file, contents) = Container::open(access, &manifest.catalogue, |index| {
            index.table("manifest")?;
            Contents::locate(index, manifest)
        })?;
        // Distinct names and paths take room. Forms may be evenly spaced, but not by the million.
        let names = contents.columns.iter().map(|column| &column.names);
        let forms = contents.forms.iter().map(|(forms, ..)| forms.len() / 1024);
        names
            .map(Lists::len)
            .chain(forms)
            .chain([contents.left_out[0].len() / 1024])
            .try_for_each(|count| file.plausible(count).map(drop))?;
        Ok(Self {
            file,
            contents,
            samples: manifest.samples(),
        })
    }

    /// The copy of the manifest that a catalogue holds, if all of it can be written again.
    pub fn manifest_in(path: &Path) -> Result<Manifest> {
        let catalogue = FileId::of(path)?;
        let access = Access::open(path.into(), &catalogue, Io::Pread)?;
        let (_, manifest) = Container::open(access, &catalogue, |index| {
            let manifest: Manifest = index.clone().json("manifest")?;
            check_members(path, &index.json("manifest")?, &manifest)?;
            Contents::locate(index, &manifest).map(|_| manifest)
        })?;
        Manifest {
            catalogue,
            ..manifest
        }
        .checked(path)
    }

    pub fn check(&self) -> Result<()> {
        self.file.check_tables()
    }

    pub fn malformed(&self) -> crate::Error {
        self.file.malformed()
    }

    pub fn forms(&self, field: usize) -> Result<Vec<(Form, u64)>> {
        let (forms, counts, kind) = &self.contents.forms[field];
        let form = |at| Form::from_list(&self.file.list(forms, at)?, *kind, self.file.path());
        let mut left = self.samples;
        let counted = |at| {
            let count = self.file.get(counts, at)?;
            left = left.checked_sub(count).ok_or_else(|| self.malformed())?;
            Ok((form(at)?, count))
        };
        (0..forms.len()).map(counted).collect()
    }

    pub fn category_count(&self, column: usize) -> u32 {
        self.contents.columns[column].names.len() as u32
    }

    pub fn name(&self, column: usize, id: u32) -> Result<&[u8]> {
        self.file
            .string(&self.contents.columns[column].names, id.into())
    }

    /// A column's names by id, which are distinct.
    pub fn names(&self, column: usize) -> Result<IndexSet<&[u8]>> {
        let mut names = IndexSet::new();
        for id in 0..self.category_count(column) {
            if !names.insert(self.name(column, id)?) {
                return Err(self.malformed());
            }
        }
        Ok(names)
    }

    /// The dataset's id for a shard's own.
    pub fn id(&self, column: usize, shard: usize, local_id: u32) -> Result<u32> {
        let tables = &self.contents.columns[column];
        let id = self.file.item(&tables.ids, shard as u64, local_id.into())?;
        if id < tables.names.len() {
            Ok(id as u32)
        } else {
            Err(self.malformed())
        }
    }

    /// How many samples have a category.
    pub fn count(&self, column: usize, id: u32) -> Result<u64> {
        let ends = &self.contents.columns[column].run_ends;
        let last = self.file.span(ends, id.into())?.next_back();
        let count = last.map_or(Ok(0), |run| self.file.get(&ends.items, run))?;
        if count <= self.samples {
            Ok(count)
        } else {
            Err(self.malformed())
        }
    }

    /// Finds the `nth` sample of a category.
    pub fn member(&self, column: usize, id: u32, nth: u64) -> Result<Member> {
        let tables = &self.contents.columns[column];
        let runs = self.file.span(&tables.run_ends, id.into())?;
        let end_of = |run| self.file.get(&tables.run_ends.items, run);
        let run = bisect(runs.clone(), |run| Ok(end_of(run)? > nth))?;
        let before = if run == runs.start {
            0
        } else {
            end_of(run - 1)?
        };
        Ok(Member {
            shard: self.file.get(&tables.run_shard, run)? as usize,
            local_id: self.file.get(&tables.run_local_id, run)?,
            nth: nth.wrapping_sub(before),
        })
    }

    pub fn removed(&self) -> Result<Removed> {
        let table = &self.contents.removed;
        let (digests, _) = self.file.bytes(table, 0..table.len)?.as_chunks();
        Ok(Removed(digests.iter().copied().collect()))
    }

    pub fn left_out(&self) -> Result<Vec<BadFile>> {
        let [paths, causes] = &self.contents.left_out;
        let file = |at| {
            let path = OsStr::from_bytes(self.file.string(paths, at)?).into();
            Ok(BadFile {
                path,
                cause: String::from_utf8_lossy(self.file.string(causes, at)?).into(),
            })
        };
        (0..paths.len()).map(file).collect()
    }
}

impl Contents {
    fn locate(index: &mut Index<'_>, manifest: &Manifest) -> Result<Self> {
        let mut forms = Vec::new();
        for (at, field) in manifest.schema.fields.iter().enumerate() {
            let name = |table: &str| format!("field.{at}.{table}");
            forms.push((
                index.lists(&name("forms"))?,
                index.table(&name("counts"))?,
                field.kind,
            ));
        }
        let mut columns = Vec::new();
        for (at, column) in manifest.schema.columns.iter().enumerate() {
            let name = |table: &str| format!("column.{at}.{table}");
            columns.push(match column.kind.has_names() {
                false => CategoryTables::default(),
                true => CategoryTables {
                    names: index.lists(&name("names"))?,
                    ids: index.lists(&name("ids"))?,
                    run_ends: index.lists(&name("run_ends"))?,
                    run_shard: index.table(&name("run_shard"))?,
                    run_local_id: index.table(&name("run_local_id"))?,
                },
            });
        }
        let left_out = [
            index.lists("left_out.paths")?,
            index.lists("left_out.causes")?,
        ];
        Ok(Self {
            forms,
            columns,
            left_out,
            removed: match manifest.removed {
                0 => TableLocation::default(),
                _ => index.table("removed")?,
            },
        })
    }
}
