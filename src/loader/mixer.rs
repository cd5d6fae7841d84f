//! Carrying out MixUp and CutMix on a finished batch.

use std::sync::Arc;

use super::buffer::Pool;
use super::collate::Collator;
use super::output::Output;
use super::{Batch, BatchArray, Part};
use crate::Result;
use crate::dataset::Dataset;
use crate::error::require;
use crate::format::ColumnKind;
use crate::kernel::floats::blend_with_previous;
use crate::kernel::{DType, Isa, Size};
use crate::random::Key;
use crate::transform::{Mixing, Mixture};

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
                && !in_tuples,
            "MixUp and CutMix take one stacked image for each sample; use them on one field, \
             without Branch, collate or Tuples"
        );
        require!(
            !mixing.blends() || output.pipeline.outlets[0].dtype.is_float(),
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

    /// `place` is that of the batch's first sample in `epoch`.
    pub fn mix(&self, batch: &mut Batch, epoch: u64, place: u64, pool: &Arc<Pool>) -> Result<()> {
        let mut labels = self.soft_labels(batch.array(&self.mixing.labels.column)?, pool)?;
        if let Some(Part::Array(images)) = batch.parts.get_mut(&self.name) {
            let sides = &images.shape[if images.channels_last { 1 } else { 2 }..];
            let size = Size {
                height: sides[0],
                width: sides[1],
            };
            // A sample's own steps count from 1.
            let random = &mut self.key.at(epoch).at(place).at(0).stream();
            if let Some(mixture) = self.mixing.draw(size, random) {
                mix_images(images, size, &mixture);
                blend(&mut labels, mixture.lambda);
                for draws in batch.draws.get_mut(&self.name).into_iter().flatten() {
                    draws.push(mixture.record());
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

fn blend(array: &mut BatchArray, lambda: f64) {
    let (dtype, count) = (array.dtype, array.shape[0]);
    blend_with_previous(Isa::best(), dtype, array.bytes_mut(), count, lambda);
}

fn mix_images(images: &mut BatchArray, size: Size, mixture: &Mixture) {
    let Some(region) = mixture.region else {
        return blend(images, mixture.lambda);
    };
    let (planes, depth) = if images.channels_last {
        (1, images.shape[3])
    } else {
        (images.shape[1], 1)
    };
    let pixel = depth * images.dtype.size();
    let (bytes, image) = (images.bytes_mut(), planes * size.area() * pixel);
    let mut carried = vec![0; region.size.width * pixel];
    for plane in 0..planes {
        for y in region.rows() {
            let start = ((plane * size.height + y) * size.width + region.left) * pixel;
            let row = start..start + carried.len();
            carried.copy_from_slice(&bytes[bytes.len() - image..][row.clone()]);
            bytes
                .chunks_exact_mut(image)
                .for_each(|image| image[row.clone()].swap_with_slice(&mut carried));
        }
    }
}
