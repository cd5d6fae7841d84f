//! The first samples of an epoch as pictures, without moving the loader.

use std::sync::Arc;

use super::assembly::Assembly;
use super::buffer::Pool;
use super::epochs::Cursor;
use super::output::Output;
use super::schedule::{BatchOrder, Batching};
use super::{BatchArray, Loader};
use crate::Result;
use crate::dataset::Dataset;
use crate::format::FieldKind;
use crate::kernel::floats::cast;
use crate::kernel::{DType, Isa, Planes, Size};
use crate::sampler::Order;
use crate::transform::ArraySpec;

/// A sample as a batch holds it.
pub(crate) struct Peeked {
    pub index: u64,
    pub images: Vec<PeekedImage>,
}

pub(crate) struct PeekedImage {
    /// Its name in the batch.
    pub name: String,
    /// Grey or RGB.
    pub pixels: Planes,
    pub is_mask: bool,
}

impl Loader {
    pub(crate) fn dataset(&self) -> &Dataset {
        &self.0.recipe.dataset
    }

    /// The first `count` samples of the current epoch as one batch holds them, back in 8 bits.
    pub(crate) fn peek(&self, count: usize) -> Result<Vec<Peeked>> {
        self.peek_at(self.0.order.clone(), count)
    }

    /// Like [`Self::peek`], in another order than the sampler's.
    pub(crate) fn peek_at(&self, order: Arc<dyn Order>, count: usize) -> Result<Vec<Peeked>> {
        let (recipe, pool) = (&self.0.recipe, Pool::new(0));
        let batching = Batching {
            batch_size: (count as u64).div_ceil(order.members()).max(1),
            drop_last: false,
            rank: 0,
            world_size: 1,
        };
        let Some(first) = batching.batch(&order, Cursor::start_of(self.epoch())) else {
            return Ok(Vec::new());
        };
        let first = BatchOrder {
            first_place: self.0.first_place()?,
            ..first
        };
        let batch = Assembly::make(recipe, &first, &pool)?;

        let indices = batch.array("index")?.as_slice::<i64>()?.iter().take(count);
        let mut samples = Vec::from_iter(indices.map(|&index| Peeked {
            index: index as u64,
            images: Vec::new(),
        }));
        let fields = &self.dataset().schema().fields;
        let is_image = |output: &&Output| fields[output.field].kind == FieldKind::Image;
        for output in recipe.outputs.iter().filter(is_image) {
            let is_mask = output.pipeline.options.mask.is_some();
            for ((name, _), spec) in output.collators.iter().zip(&output.pipeline.specs) {
                for (sample, (shape, values)) in samples.iter_mut().zip(images(batch.array(name)?))
                {
                    sample.images.push(PeekedImage {
                        name: name.clone(),
                        pixels: picture(&values, &shape, spec, is_mask),
                        is_mask,
                    });
                }
            }
        }
        Ok(samples)
    }
}

/// The shape and the values of each image.
fn images(array: &BatchArray) -> impl Iterator<Item = (Vec<usize>, Vec<f32>)> {
    let shapes = array.items.clone().unwrap_or_else(|| {
        let (counts, shape) = array.shape.split_at(array.shape.len() - 3);
        vec![shape.to_vec(); counts.iter().product()]
    });
    let mut bytes = array.bytes();
    shapes.into_iter().map(move |shape| {
        let mut values = vec![0f32; shape.iter().product()];
        let stored = bytes
            .split_off(..values.len() * array.dtype.size())
            .unwrap_or_default();
        let floats = bytemuck::cast_slice_mut(&mut values);
        cast(Isa::best(), array.dtype, stored, DType::F32, floats);
        (shape, values)
    })
}

fn picture(values: &[f32], shape: &[usize], spec: &ArraySpec, is_mask: bool) -> Planes {
    let ([channels, height, width], [channel_step, pixel_step]) = match spec.channels_last {
        true => ([shape[2], shape[0], shape[1]], [1, shape[2]]),
        false => ([shape[0], shape[1], shape[2]], [shape[1] * shape[2], 1]),
    };
    // Alpha and coordinates follow the colours, and are not shown.
    let shown = if matches!(channels % 4, 1 | 2) { 1 } else { 3 };
    let mut picture = Planes::new(shown, Size { width, height });
    for channel in 0..shown {
        let normalize = spec.normalize.as_ref().filter(|_| !spec.is_deferred);
        let scaling = normalize.and_then(|step| step.channels().nth(channel));
        let level = |value: f32| match (scaling, spec.dtype) {
            (Some((mean, std)), _) => ((value * std + mean) * 255.0).round() as u8,
            (None, DType::U16) if !is_mask => (value / 257.0).round() as u8,
            // The low byte tells neighbouring ids apart.
            (None, _) => value as u16 as u8,
        };
        let values = values[channel * channel_step..].iter().step_by(pixel_step);
        for (slot, &value) in picture.plane_mut(channel)[..width * height]
            .iter_mut()
            .zip(values)
        {
            *slot = level(value);
        }
    }
    picture
}
