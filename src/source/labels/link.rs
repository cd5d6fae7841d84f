//! Which column of the table could name the samples, judged by the column names.

use bstr::BString;

use super::join::Joinable;
use crate::error::require;
use crate::format::{ColumnKind, Entry};
use crate::source::table::{Columns, KEY_NAMES, normalise};
use crate::wording::ON;
use crate::{Error, Result};

/// What the ids are compared with: the samples' keys, or one of their columns.
pub(super) struct Target {
    pub name: String,
    pub kind: ColumnKind,
    column: Option<usize>,
}

impl Target {
    pub fn all(samples: &dyn Joinable) -> Vec<Self> {
        let key = Self {
            name: "key".into(),
            kind: ColumnKind::Category,
            column: None,
        };
        let columns = samples.columns().into_iter().enumerate();
        let columns = columns.map(|(column, (name, kind))| Self {
            name,
            kind,
            column: Some(column),
        });
        columns
            .chain([key])
            .filter(|target| matches!(target.kind, ColumnKind::Category | ColumnKind::Integer))
            .collect()
    }

    pub fn is_key(&self) -> bool {
        self.column.is_none()
    }

    /// Whether a table column of this name would hold such ids.
    pub fn goes_by(&self, name: &str) -> bool {
        if self.is_key() {
            return KEY_NAMES.contains(&name);
        }
        let own = normalise(&self.name);
        name == own || name.strip_suffix("_id") == Some(&own)
    }

    pub fn id(&self, samples: &dyn Joinable, sample: usize) -> Result<Option<BString>> {
        let Some(column) = self.column else {
            return samples.key(sample).map(Some);
        };
        Ok(match samples.entry(sample, column)? {
            Entry::Category(name) => Some(name),
            Entry::Integer(number) => Some(number.to_string().into()),
            _ => None,
        })
    }
}

/// A column of the table, and what it is compared with.
#[derive(Clone, Copy)]
pub(super) struct Link<'a> {
    pub column: usize,
    pub target: &'a Target,
}

impl<'a> Link<'a> {
    /// The links that `on` allows: one at least.
    pub fn candidates(
        on: Option<&str>,
        columns: &Columns,
        targets: &'a [Target],
    ) -> Result<Vec<Self>> {
        let target_names = || targets.iter().map(|target| target.name.as_str());
        let find_target = |name: &str| {
            let is_named = |target: &&Target| normalise(&target.name) == normalise(name);
            let what = "key, category or integer column of the dataset called";
            (targets.iter().find(is_named))
                .ok_or_else(|| Error::unknown(what, name, target_names()))
        };
        let exactly = |column, target| {
            let (column, target) = (columns.find(column)?, find_target(target)?);
            Ok(vec![Self { column, target }])
        };

        let mut links = Self::by_name(columns, targets);
        if let Some(on) = on {
            if let Some((column, target)) = on.rsplit_once('=') {
                return exactly(column, target);
            }
            match (columns.find(on), find_target(on)) {
                (Ok(_), Ok(_)) => return exactly(on, on),
                (Err(_), Ok(target)) => links.retain(|link| link.target.name == target.name),
                (Ok(column), Err(_)) => links.retain(|link| link.column == column),
                (Err(_), Err(_)) => links.clear(),
            }
        }
        require!(
            !links.is_empty(),
            "{}; join with {ON:+} TABLE_COLUMN=DATASET_COLUMN{ON:-}, where the table's header has \
             {:?} and the dataset has {:?}",
            on.map_or(
                "it is not clear which column names the samples".into(),
                |on| { format!("{on:?} is not a column of both the table and the dataset") }
            ),
            Vec::from_iter(columns.names.iter().take(50)),
            Vec::from_iter(target_names())
        );
        Ok(links)
    }

    /// The link as `on` would state it.
    pub fn spec(&self, columns: &Columns) -> String {
        format!("{}={}", columns.names[self.column], self.target.name)
    }

    fn by_name(columns: &Columns, targets: &'a [Target]) -> Vec<Self> {
        let mut links = Vec::new();
        for (column, name) in columns.names.iter().enumerate() {
            let name = normalise(name);
            let fitting = targets.iter().filter(|target| target.goes_by(&name));
            links.extend(fitting.map(|target| Self { column, target }));
        }
        links
    }
}
