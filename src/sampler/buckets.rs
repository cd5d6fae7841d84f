//! Batches whose images have about one aspect ratio.

use std::sync::Arc;

use super::bucket_sizes::{self, BucketSizes};
use super::strategy::Definition;
use super::{Epoch, Length, Order, Strategy};
use crate::dataset::{Dataset, IndexList};
use crate::error::require;
use crate::format::FieldKind;
use crate::kernel::Size;
use crate::random::Permutation;
use crate::{Error, Result};

/// Aspect-ratio bucketing. Each sample belongs to the size whose aspect ratio is nearest, and comes
/// once an epoch. In one step, the batches of all ranks are from one bucket, whose size steps get
/// from [`ByBatch::bucket`](crate::transform::ByBatch::bucket).
///
/// A bucket's last step is filled with samples that are not `valid`, unless `drop_last` drops it.
///
/// ```
/// use shardlens::transform::{ByBatch, CenterCrop};
/// use shardlens::{Buckets, Dataset, Loader, steps};
///
#[doc = include_str!("../doctest_photos.md")]
/// # shardlens::Pack::new(["photos"]).run("photos.shards")?;
/// // The photographs are 48 high and 64 wide.
/// let loader = Loader::builder(&Dataset::open("photos.shards")?, 4)
///     .sampler(Buckets::new([(32, 24), (24, 32)]))
///     .transform(steps![ByBatch::bucket(CenterCrop::new)])
///     .build()?;
/// for batch in &loader {
///     assert_eq!(batch?.array("image")?.shape(), [4, 3, 24, 32]);
/// }
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Buckets {
    sizes: Vec<Size>,
    field: Option<String>,
    shuffle: bool,
}

/// One of [`Buckets`], with what a dataset puts in it.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Bucket {
    /// In pixels.
    pub height: usize,
    /// In pixels.
    pub width: usize,
    /// The number of its samples.
    pub count: u64,
    /// The mean share of an image that is cropped away, once it just covers the bucket.
    pub cropped: f64,
}

impl Buckets {
    /// A bucket for each (height, width).
    pub fn new(sizes: impl IntoIterator<Item = (usize, usize)>) -> Self {
        Self {
            sizes: sizes
                .into_iter()
                .map(|(height, width)| Size { width, height })
                .collect(),
            field: None,
            shuffle: true,
        }
    }

    /// The largest sizes of at most `area` pixels whose sides are multiples of `multiple`, and
    /// differ by a factor of at most `max_ratio`.
    pub fn of_area(area: usize, multiple: usize, max_ratio: f64) -> Result<Self> {
        let sizes = bucket_sizes::filling(area, multiple, max_ratio)?;
        Ok(Self {
            sizes,
            ..Self::new([])
        })
    }

    /// The field whose sizes count. By default it is `image`, or else the only image field.
    pub fn field(self, name: impl Into<String>) -> Self {
        let field = Some(name.into());
        Self { field, ..self }
    }

    /// If false, the buckets come one after another, and their samples in the dataset's order.
    pub fn shuffle(self, shuffle: bool) -> Self {
        Self { shuffle, ..self }
    }

    /// Each bucket's (height, width).
    pub fn sizes(&self) -> Vec<(usize, usize)> {
        self.sizes
            .iter()
            .map(|size| (size.height, size.width))
            .collect()
    }

    /// What a dataset puts in each bucket. No pixel is read.
    pub fn count(&self, dataset: &Dataset) -> Result<Vec<Bucket>> {
        Ok(self.sort(dataset)?.buckets())
    }

    fn sized_field(&self, dataset: &Dataset) -> Result<usize> {
        let fields = dataset.schema().fields.iter();
        let images = fields.filter(|field| field.kind == FieldKind::Image);
        let images = Vec::from_iter(images.map(|field| &field.name[..]));
        let name = match (&self.field, &images[..]) {
            (Some(name), _) => name,
            (None, [only]) => *only,
            (None, _) => "image",
        };
        require!(
            images.contains(&name),
            "Buckets goes by the sizes of an image field, and {name:?} is not one of {images:?}; name one as its field"
        );
        dataset.schema().field(name)
    }

    fn sort(&self, dataset: &Dataset) -> Result<Sorted> {
        let (sizes, field) = (
            BucketSizes::new(self.sizes.clone())?,
            self.sized_field(dataset)?,
        );
        let mut members = vec![IndexList::default(); self.sizes.len()];
        let mut cropped = vec![0.0; self.sizes.len()];
        for index in 0..dataset.len() {
            let size = size_of(dataset, index, field)
                .map_err(|error| dataset.blame(error, index, field))?;
            let bucket = sizes.nearest(size);
            members[bucket].push(index..index + 1);
            cropped[bucket] += bucket_sizes::cropped(size, self.sizes[bucket]);
        }
        Ok(Sorted {
            sizes,
            field,
            members,
            cropped,
            shuffle: self.shuffle,
        })
    }
}

fn size_of(dataset: &Dataset, index: u64, field: usize) -> Result<Size> {
    dataset.size(index, field)?.ok_or_else(|| {
        let name = &dataset.schema().fields[field].name;
        Error::Usage(format!(
            "it is absent, so the sample has no bucket; load the view dataset.having({name:?})"
        ))
    })
}

impl Strategy for Buckets {
    fn definition(&self) -> String {
        let sizes = Vec::from_iter(
            self.sizes
                .iter()
                .map(|it| format!("{}x{}", it.height, it.width)),
        );
        Definition::new("Buckets", Length::Dataset)
            .with("sizes", Some(sizes.join(" ")))
            .with("field", self.field.as_ref().map(|name| format!("{name:?}")))
            .with("shuffle", (!self.shuffle).then_some(false))
            .finish()
    }

    fn bind(&self, dataset: &Dataset) -> Result<Arc<dyn Order>> {
        Ok(Arc::new(self.sort(dataset)?).in_steps(1, false))
    }
}

/// A dataset's samples, by bucket.
pub(crate) struct Sorted {
    pub sizes: BucketSizes,
    pub field: usize,
    pub members: Vec<IndexList>,
    /// Summed over each bucket's samples.
    cropped: Vec<f64>,
    shuffle: bool,
}

impl Sorted {
    pub fn buckets(&self) -> Vec<Bucket> {
        let buckets = self
            .sizes
            .sizes
            .iter()
            .zip(&self.members)
            .zip(&self.cropped);
        let bucket = |((size, members), cropped): ((&Size, &IndexList), &f64)| Bucket {
            height: size.height,
            width: size.width,
            count: members.len(),
            cropped: cropped / members.len().max(1) as f64,
        };
        buckets.map(bucket).collect()
    }

    pub fn holds(&self, dataset: &Dataset, bucket: usize, index: u64) -> Result<bool> {
        let size = crate::error::if_available(size_of(dataset, index, self.field))?;
        Ok(size.is_some_and(|size| self.sizes.nearest(size) == bucket))
    }

    /// The order for steps of this many samples, on all ranks together.
    pub fn in_steps(self: Arc<Self>, step: u64, drop_last: bool) -> Arc<dyn Order> {
        let mut total = 0;
        let ends = self.members.iter().map(|members| {
            total += if drop_last {
                members.len() / step
            } else {
                members.len().div_ceil(step)
            };
            total
        });
        Arc::new(Stepped {
            ends: ends.collect(),
            sorted: self,
            step,
        })
    }
}

struct Stepped {
    sorted: Arc<Sorted>,
    step: u64,
    /// The steps of all buckets up to the end of each.
    ends: Vec<u64>,
}

impl Stepped {
    fn steps(&self) -> u64 {
        self.ends[self.ends.len() - 1]
    }

    fn shuffled(&self, epoch: &Epoch, list: usize, len: u64, place: u64) -> u64 {
        match self.sorted.shuffle {
            true => Permutation::new(epoch.key.at(list as u64), len).get(place),
            false => place,
        }
    }

    /// A position's bucket, and its place there. Those past the bucket's samples are filler.
    fn locate(&self, epoch: &Epoch, position: u64) -> (usize, u64) {
        let step = self.shuffled(epoch, 0, self.steps(), position / self.step);
        let bucket = self.ends.partition_point(|&end| end <= step);
        let before = bucket.checked_sub(1).map_or(0, |bucket| self.ends[bucket]);
        (bucket, (step - before) * self.step + position % self.step)
    }
}

impl Order for Stepped {
    fn len(&self) -> u64 {
        self.steps() * self.step
    }

    fn index(&self, epoch: &Epoch, position: u64, _: u64) -> Result<u64> {
        let (bucket, place) = self.locate(epoch, position);
        let members = &self.sorted.members[bucket];
        Ok(members.get(self.shuffled(epoch, 1 + bucket, members.len(), place % members.len())))
    }

    fn buckets(&self) -> Option<&Arc<Sorted>> {
        Some(&self.sorted)
    }

    fn run_from(&self, epoch: &Epoch, position: u64) -> (usize, u64) {
        let (bucket, place) = self.locate(epoch, position);
        (
            bucket,
            self.sorted.members[bucket].len().saturating_sub(place),
        )
    }
}
