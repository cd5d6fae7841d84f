//! Writing the catalogue, from what each shard's writer knew.

use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use bstr::BString;
use indexmap::{IndexMap, IndexSet};

use super::table::{ListsBuilder, Tables};
use super::{Form, Manifest, Removed, ShardSummary, Staged, header};
use crate::wording::recorded_cause;
use crate::{BadFile, Result};

/// Gathers the summaries of a dataset's shards.
#[derive(Default)]
pub(crate) struct CatalogueWriter {
    pub shards: Vec<ShardSummary>,
    pub left_out: Vec<BadFile>,
    pub removed: Removed,
}

impl CatalogueWriter {
    /// The names that occur in a column.
    pub fn names(&self, column: usize) -> IndexSet<&BString> {
        let categories = self
            .shards
            .iter()
            .filter_map(|shard| shard.categories.get(column));
        categories.flatten().map(|(name, _)| name).collect()
    }

    /// Writes the catalogue with a copy of `manifest`, and then enters it there. For each column with
    /// names, `ids` holds them all in their order.
    pub fn seal(
        &self,
        folder: &Path,
        manifest: &mut Manifest,
        ids: &[Option<IndexSet<BString>>],
    ) -> Result<Staged> {
        let mut tables = Tables::default();
        tables.add_bytes(
            "manifest",
            serde_json::to_vec(manifest).expect("a manifest is plain data"),
        );
        for field in 0..manifest.schema.fields.len() {
            self.add_forms(field, &mut tables);
        }
        for (column, names) in ids.iter().enumerate() {
            if let Some(names) = names {
                self.add_categories(column, names, &mut tables);
            }
        }
        let paths = self
            .left_out
            .iter()
            .map(|file| file.path.as_os_str().as_bytes().iter().copied());
        tables.add_strings("left_out.paths", paths.collect());
        tables.add_strings(
            "left_out.causes",
            self.left_out
                .iter()
                .map(|file| recorded_cause(&file.cause).into_bytes().into_iter())
                .collect(),
        );
        if manifest.removed > 0 {
            tables.add_optional_bytes(
                "removed",
                self.removed.0.iter().flatten().copied().collect(),
            );
        }

        let mut file = header::begin(folder, "catalogue")?;
        manifest.catalogue = header::seal(&mut file, &tables)?;
        Ok(file)
    }

    fn add_forms(&self, field: usize, tables: &mut Tables) {
        let mut counts = IndexMap::<&Form, u64>::new();
        for (form, count) in self
            .shards
            .iter()
            .filter_map(|shard| shard.forms.get(field))
            .flatten()
        {
            *counts.entry(form).or_default() += count;
        }
        tables.add_lists(
            &format!("field.{field}.forms"),
            &counts.keys().map(|form| form.to_list()).collect(),
        );
        tables.add(
            &format!("field.{field}.counts"),
            &counts.into_values().collect::<Vec<_>>(),
        );
    }

    fn add_categories(&self, column: usize, names: &IndexSet<BString>, tables: &mut Tables) {
        let mut ids = ListsBuilder::default();
        let mut runs = vec![Vec::<[u64; 3]>::new(); names.len()];
        for (shard, summary) in (0..).zip(&self.shards) {
            let categories = summary.categories.get(column).into_iter().flatten();
            ids.push((0..).zip(categories).map(|(local_id, (name, count))| {
                let id = names.get_index_of(name).expect("every name has an id");
                let before = runs[id].last().map_or(0, |[end, ..]| *end);
                runs[id].push([before + count, shard, local_id]);
                id as u64
            }));
        }
        let name = |table: &str| format!("column.{column}.{table}");
        let part = |part: usize| -> ListsBuilder<u64> {
            runs.iter()
                .map(|runs| runs.iter().map(|run| run[part]))
                .collect()
        };
        tables.add_strings(
            &name("names"),
            names.iter().map(|name| name.iter().copied()).collect(),
        );
        tables.add_lists(&name("ids"), &ids);
        tables.add_lists(&name("run_ends"), &part(0));
        tables.add(&name("run_shard"), &part(1).items);
        tables.add(&name("run_local_id"), &part(2).items);
    }
}
