//! The sizes of buckets, and which of them an image belongs to.

use std::cmp::Ordering;

use crate::Result;
use crate::error::require;
use crate::kernel::Size;

const MAX_BUCKETS: usize = 1024;

/// Every size whose sides are multiples, and neither of which could grow within `area`. From the
/// tallest to the widest.
pub(super) fn filling(area: usize, multiple: usize, max_ratio: f64) -> Result<Vec<Size>> {
    require!(
        multiple > 0 && (multiple.saturating_mul(multiple)..=Size::MAX_AREA).contains(&area),
        "Buckets: area counts pixels, from multiple x multiple up to 2^28, and multiple must be \
         positive; they are {area} and {multiple}"
    );
    require!(
        max_ratio >= 1.0,
        "Buckets: max_ratio must be at least 1, not {max_ratio}"
    );
    let cells = area / (multiple * multiple);
    let tall = (1..=cells.isqrt()).map(|across| (across, cells / across));
    let tall = tall.filter(|&(across, down)| down as f64 <= max_ratio * across as f64);
    let mut sizes = Vec::from_iter(tall.map(|(across, down)| Size {
        width: across * multiple,
        height: down * multiple,
    }));
    // Square images are common, so they have a bucket even where it could grow.
    let square = Size::square(cells.isqrt() * multiple);
    sizes.retain(|size| *size != square);
    let wide = Vec::from_iter(sizes.iter().rev().map(|size| size.transposed()));
    Ok([sizes, vec![square], wide].concat())
}

pub(crate) struct BucketSizes {
    pub sizes: Vec<Size>,
    /// The buckets of each aspect ratio, from the tallest ratio and the smallest bucket on.
    by_ratio: Vec<Vec<usize>>,
}

fn by_ratio(first: Size, second: Size) -> Ordering {
    (first.width * second.height).cmp(&(second.width * first.height))
}

impl BucketSizes {
    pub(super) fn new(sizes: Vec<Size>) -> Result<Self> {
        require!(
            (1..=MAX_BUCKETS).contains(&sizes.len()),
            "Buckets needs between 1 and {MAX_BUCKETS} sizes, not {}",
            sizes.len()
        );
        for (at, size) in sizes.iter().enumerate() {
            require!(
                size.is_allowed(),
                "Buckets: a size {size} does not have between 1 and 2^28 pixels"
            );
            require!(
                !sizes[..at].contains(size),
                "Buckets: the size {size} is there twice; drop one"
            );
        }
        let mut sorted = Vec::from_iter(0..sizes.len());
        sorted.sort_by(|&a, &b| {
            by_ratio(sizes[a], sizes[b]).then(sizes[a].width.cmp(&sizes[b].width))
        });
        let groups = sorted.chunk_by(|&a, &b| by_ratio(sizes[a], sizes[b]).is_eq());
        Ok(Self {
            by_ratio: groups.map(Vec::from).collect(),
            sizes,
        })
    }

    /// The bucket whose aspect ratio is the smallest factor away, and so crops the least. Among
    /// several of that ratio it is the largest that needs no enlarging, or else the smallest.
    pub fn nearest(&self, image: Size) -> usize {
        let product = |sides: [usize; 4]| {
            sides
                .into_iter()
                .fold(1, |all: u128, side| all.saturating_mul(side as u128))
        };
        let (mut first, mut last) = (0, self.by_ratio.len() - 1);
        while first < last {
            let middle = (first + last) / 2;
            let [taller, wider] = [middle, middle + 1].map(|at| self.sizes[self.by_ratio[at][0]]);
            // Against the geometric mean of the two ratios, in integers.
            if product([image.width, image.width, taller.height, wider.height])
                > product([image.height, image.height, taller.width, wider.width])
            {
                first = middle + 1;
            } else {
                last = middle;
            }
        }
        let alike = &self.by_ratio[first];
        let fits = |&&at: &&usize| {
            self.sizes[at].width <= image.width && self.sizes[at].height <= image.height
        };
        *alike.iter().rfind(fits).unwrap_or(&alike[0])
    }
}

/// The share of an image that lies outside a bucket which it just covers.
pub(super) fn cropped(image: Size, bucket: Size) -> f64 {
    let factor =
        (image.width as f64 * bucket.height as f64) / (image.height as f64 * bucket.width as f64);
    1.0 - factor.min(1.0 / factor)
}
