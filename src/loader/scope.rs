//! The samples that some steps will meet, and the forms of their values.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use crate::Result;
use crate::codec::image::Picture;
use crate::dataset::{Dataset, Forms};
use crate::format::{FieldKind, Form};
use crate::sampler::Sorted;

/// Finds each field's forms once, however many lists of steps are held against them.
pub(super) struct FormCache<'a> {
    dataset: &'a Dataset,
    buckets: Option<&'a Sorted>,
    /// By field, and by whether the shards were read.
    known: RefCell<HashMap<(usize, bool), Rc<Grouped>>>,
}

struct Grouped {
    all: Forms,
    by_bucket: Vec<Vec<Form>>,
}

/// All samples, or those of one bucket.
#[derive(Clone, Copy)]
pub(super) struct Scope<'a> {
    pub dataset: &'a Dataset,
    cache: &'a FormCache<'a>,
    bucket: usize,
}

impl<'a> FormCache<'a> {
    pub fn new(dataset: &'a Dataset, buckets: Option<&'a Sorted>) -> Self {
        Self {
            dataset,
            buckets,
            known: RefCell::default(),
        }
    }

    /// Without buckets, `bucket` is 0.
    pub fn scope(&'a self, bucket: usize) -> Scope<'a> {
        Scope {
            dataset: self.dataset,
            cache: self,
            bucket,
        }
    }

    fn get(&self, field: usize, scans: bool) -> Result<Rc<Grouped>> {
        if let Some(known) = self.known.borrow().get(&(field, scans)) {
            return Ok(known.clone());
        }
        let all = match scans {
            true => self.dataset.scan_forms(field)?,
            false => self.dataset.view.forms(field)?,
        };
        let mut by_bucket = Vec::new();
        let is_image = self.dataset.schema().fields[field].kind == FieldKind::Image;
        if let Some(Sorted { sizes, .. }) = self.buckets.filter(|_| is_image) {
            by_bucket.resize(sizes.sizes.len(), Vec::new());
            for form in &all.forms {
                let bucket = Picture::from_form(form).map_or(0, |it| sizes.nearest(it.size));
                by_bucket[bucket].push(form.clone());
            }
        }
        let grouped = Rc::new(Grouped { all, by_bucket });
        self.known
            .borrow_mut()
            .insert((field, scans), grouped.clone());
        Ok(grouped)
    }
}

impl Scope<'_> {
    /// Gives `fit` a field's forms, and whether some sample lacks it. What suits the stored dataset
    /// suits any view of it, so only otherwise are the shards read.
    pub fn fit<T>(self, field: usize, fit: impl Fn(&[Form], bool) -> Result<T>) -> Result<T> {
        let attempt = |grouped: Rc<Grouped>| {
            // A field with none of this bucket's ratio has sizes of its own.
            let own = grouped
                .by_bucket
                .get(self.bucket)
                .filter(|own| !own.is_empty());
            fit(own.unwrap_or(&grouped.all.forms), grouped.all.absent)
        };
        attempt(self.cache.get(field, false)?).or_else(|_| attempt(self.cache.get(field, true)?))
    }

    pub fn indices(self) -> impl Iterator<Item = u64> {
        let members = self
            .cache
            .buckets
            .map(|buckets| &buckets.members[self.bucket]);
        let len = members.map_or(self.dataset.len(), |members| members.len());
        (0..len).map(move |nth| members.map_or(nth, |members| members.get(nth)))
    }
}
