//! Carrying out MixUp and CutMix on a finished batch.

use std::sync::Arc;

use super::buffer::Pool;
use super::collate::Collator;
use super::output::Output;
use super::schedule::BatchOrder;
use super::{Batch, BatchArray, Part};
use crate::Result;
use crate::dataset::Dataset;
use crate::error::require;
use crate::format::ColumnKind;
use crate::kernel::floats::{blend_with_partners, is_supported};
use crate::kernel::{DType, Isa, Size};
use crate::random::Key;
use crate::transform::{Drawn, Mixing, Mixture};

const MAX_CLASSES: usize = 1 << 24;

pub(super) struct Mixer {
    name: String,
    mixing: Mixing,
    key: Key,
    /// The categories that the column has, and the width of the soft labels.
    categories: usize,
    classes: usize,
}

impl Mixer {
    /// Takes over the mixing of the one output that has any.
    pub fn new(dataset: &Dataset, outputs: &mut [Output], in_tuples: bool) -> Result<Option<Self>> {
        let mut mixed = outputs
            .iter_mut()
            .filter_map(|output| Some((output.pipeline.mixing.take()?, &*output)));
        let Some((mixing, output)) = mixed.next() else {
            return Ok(None);
        };
        require!(
            mixed.next().is_none()
                && matches!(output.collators[..], [(_, Collator::Stack)])
                && output.pipeline.specs[0].views.is_none()
                && !in_tuples,
            "MixUp and CutMix take one stacked image for each sample; use them on one field, \
             without Branch, Views, collate or Tuples"
        );
        require!(
            !mixing.blends()
                || output.pipeline.is_staged()
                || output.pipeline.specs[0].dtype.is_float(),
            "MixUp blends floats; put Normalize or ToTensor before it"
        );
        let labels = &mixing.labels;
        let column = dataset
            .schema()
            .column(&labels.column)
            .map_err(|error| error.about("mixing labels"))?;
        require!(
            matches!(
                dataset.schema().columns[column].kind,
                ColumnKind::Category | ColumnKind::Set
            ),
            "MixUp and CutMix mix categories, and {:?} holds numbers; choose another column",
            labels.column
        );
        let categories = dataset.view.names(column)?.len();
        let classes = labels.classes.unwrap_or(categories);
        require!(
            (categories.max(1)..=MAX_CLASSES).contains(&classes),
            "num_classes must be between the {categories} categories of {:?} and {MAX_CLASSES}, not {classes}",
            labels.column
        );
        Ok(Some(Self {
            name: output.collators[0].0.clone(),
            key: output.key,
            mixing,
            categories,
            classes,
        }))
    }

    pub fn mix(
        &self,
        batch: &mut Batch,
        order: &BatchOrder,
        indices: &[u64],
        pool: &Arc<Pool>,
    ) -> Result<()> {
        let mut labels = self.soft_labels(batch.array(&self.mixing.labels.column)?, pool)?;
        let is_mixable = |images: &BatchArray| {
            images.shape.len() == 4 && (!self.mixing.blends() || is_supported(images.dtype))
        };
        require!(
            batch.array(&self.name).is_ok_and(is_mixable),
            "MixUp and CutMix take one image for each sample, in floats for MixUp, and the steps \
             before them give something else; return that, without Views"
        );
        if let Some(Part::Array(images)) = batch.parts.get_mut(&self.name) {
            let sides = &images.shape[if images.channels_last { 1 } else { 2 }..];
            let size = Size {
                height: sides[0],
                width: sides[1],
            };
            // A sample's own steps count from 1.
            let random = &mut self
                .key
                .at(order.epoch)
                .at(order.first_place)
                .at(0)
                .stream();
            if let Some(mixture) = self.mixing.draw(size, random)
                && let Some(partners) = partners(indices, order.has_copies)
            {
                mix_images(images, size, &mixture, &partners);
                blend(&mut labels, mixture.lambda, &partners);
                let records = batch.draws.get_mut(&self.name).into_iter().flatten();
                for (draws, &partner) in records.zip(&partners) {
                    let mut record = mixture.record();
                    let partner = ("partner", Drawn::Count(partner));
                    record.values.extend(order.has_copies.then_some(partner));
                    draws.push(record);
                }
            }
        }
        batch
            .parts
            .insert(self.mixing.labels.column.clone(), Part::Array(labels));
        Ok(())
    }

    /// Smoothed rows of shares, from ids or multi-hot rows. A missing label gives NaN.
    fn soft_labels(&self, labels: &BatchArray, pool: &Arc<Pool>) -> Result<BatchArray> {
        let (smoothing, shape) = (
            self.mixing.labels.smoothing,
            vec![labels.shape[0], self.classes],
        );
        let is_set = labels.dtype == DType::F32;
        // Each class of a set is a choice between two.
        let off = smoothing / if is_set { 2.0 } else { self.classes as f64 };
        let smooth = |hot: f32| (f64::from(hot) * (1.0 - smoothing) + off) as f32;
        let mut buffer = pool.take(4 * shape[0] * self.classes)?;
        let rows = bytemuck::cast_slice_mut(buffer.bytes_mut()).chunks_exact_mut(self.classes);
        for (sample, row) in rows.enumerate() {
            row.fill(smooth(0.0));
            if is_set {
                let hot = &labels.as_slice::<f32>()?[sample * self.categories..][..self.categories];
                row.iter_mut()
                    .zip(hot)
                    .for_each(|(share, &hot)| *share = smooth(hot));
                continue;
            }
            match usize::try_from(labels.as_slice::<i64>()?[sample]) {
                Ok(id) => row[id] = smooth(1.0),
                Err(_) => row.fill(f32::NAN),
            }
        }
        Ok(BatchArray::new(buffer, DType::F32, shape))
    }
}

/// The sample that each is mixed with: the one before it, and the last for the first. Where there
/// are copies, it lies as far back as their longest run is long, and is never a copy of its own.
/// A batch of nothing but copies of one sample has no partners.
fn partners(indices: &[u64], has_copies: bool) -> Option<Vec<usize>> {
    let count = indices.len();
    let back = |at: usize, distance: usize| (at + count - distance % count) % count;
    if !has_copies {
        return Some((0..count).map(|at| back(at, 1)).collect());
    }
    // For each sample, the nearest before it that is not a copy of it.
    let first = (0..count).find(|&at| indices[at] != indices[back(at, 1)])?;
    let (mut others, mut longest) = (vec![0; count], 1);
    for at in (first..count).chain(0..first) {
        let previous = back(at, 1);
        others[at] = if indices[at] == indices[previous] {
            others[previous]
        } else {
            previous
        };
        longest = longest.max(back(at, others[at]));
    }
    let partner = |at: usize| match back(at, longest) {
        copy if indices[copy] == indices[at] => others[copy],
        other => other,
    };
    Some((0..count).map(partner).collect())
}

fn blend(array: &mut BatchArray, lambda: f64, partners: &[usize]) {
    blend_with_partners(
        Isa::best(),
        array.dtype,
        array.bytes_mut(),
        partners,
        lambda,
    );
}

fn mix_images(images: &mut BatchArray, size: Size, mixture: &Mixture, partners: &[usize]) {
    let Some(region) = mixture.region else {
        return blend(images, mixture.lambda, partners);
    };
    let (planes, depth) = if images.channels_last {
        (1, images.shape[3])
    } else {
        (images.shape[1], 1)
    };
    let pixel = depth * images.dtype.size();
    let (bytes, image) = (images.bytes_mut(), planes * size.area() * pixel);
    let (width, mut rows) = (region.size.width * pixel, Vec::new());
    for plane in 0..planes {
        for y in region.rows() {
            let start = ((plane * size.height + y) * size.width + region.left) * pixel;
            rows.clear();
            for partner in partners {
                rows.extend_from_slice(&bytes[partner * image + start..][..width]);
            }
            for (at, image) in bytes.chunks_exact_mut(image).enumerate() {
                image[start..][..width].copy_from_slice(&rows[at * width..][..width]);
            }
        }
    }
}
