//! The first samples of an epoch as pictures, without moving the loader.

use std::sync::Arc;

use bstr::BString;

use super::assembly::Assembly;
use super::buffer::Pool;
use super::schedule::Schedule;
use super::{BatchArray, Loader};
use crate::Result;
use crate::dataset::Dataset;
use crate::format::FieldKind;
use crate::kernel::floats::cast;
use crate::kernel::{DType, Isa, Planes, Size};
use crate::sampler::Order;
use crate::transform::Outlet;

/// A sample's key, its index, and each of its images with its name and whether it is a mask.
pub(crate) type Peeked = (BString, u64, Vec<(String, Planes, bool)>);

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
        let schedule = Schedule {
            batch_size: count.div_ceil(order.tuple_size().unwrap_or(1)).max(1) as u64,
            order,
            epoch: self.epoch(),
            start: 0,
            drop_last: false,
            rank: 0,
            world_size: 1,
        };
        if schedule.batches() == 0 {
            return Ok(Vec::new());
        }
        let batch = Assembly::plan(recipe, &schedule, 0, &pool, &[])?.complete(recipe, &pool)?;

        let indices = batch
            .keys
            .iter()
            .zip(batch.array("index")?.as_slice::<i64>()?);
        let mut samples = Vec::from_iter(
            indices
                .take(count)
                .map(|(key, &index)| (key.clone(), index as u64, Vec::new())),
        );
        for output in &recipe.outputs {
            if self.dataset().schema().fields[output.field].kind != FieldKind::Image {
                continue;
            }
            for ((name, _), outlet) in output.collators.iter().zip(&output.pipeline.outlets) {
                for (sample, picture) in
                    samples.iter_mut().zip(pictures(batch.array(name)?, outlet))
                {
                    sample.2.push((
                        name.clone(),
                        picture,
                        output.pipeline.options.mask.is_some(),
                    ));
                }
            }
        }
        Ok(samples)
    }
}

fn pictures(array: &BatchArray, outlet: &Outlet) -> impl Iterator<Item = Planes> {
    let stacked = || {
        vec![
            array.shape[array.shape.len() - 3..].to_vec();
            array.shape.iter().rev().skip(3).product()
        ]
    };
    let mut bytes = array.bytes();
    array
        .items
        .clone()
        .unwrap_or_else(stacked)
        .into_iter()
        .map(move |shape| {
            let mut values = vec![0f32; shape.iter().product()];
            let stored = bytes
                .split_off(..values.len() * array.dtype.size())
                .unwrap_or_default();
            cast(
                Isa::best(),
                array.dtype,
                stored,
                DType::F32,
                bytemuck::cast_slice_mut(&mut values),
            );
            picture(&values, &shape, outlet)
        })
}

fn picture(values: &[f32], shape: &[usize], outlet: &Outlet) -> Planes {
    let (channels, size, channel_step, pixel_step) = match outlet.channels_last {
        true => (
            shape[2],
            Size {
                height: shape[0],
                width: shape[1],
            },
            1,
            shape[2],
        ),
        false => (
            shape[0],
            Size {
                height: shape[1],
                width: shape[2],
            },
            shape[1] * shape[2],
            1,
        ),
    };
    // Alpha and coordinates follow the colours, and are not shown.
    let mut picture = Planes::new(if matches!(channels % 4, 1 | 2) { 1 } else { 3 }, size);
    for channel in 0..picture.channels() {
        let normalize = outlet.normalize.as_ref().filter(|_| !outlet.is_deferred);
        let (mean, std) = normalize
            .and_then(|step| step.channels().nth(channel))
            .unwrap_or((
                0.0,
                1.0 / if outlet.dtype == DType::U16 {
                    65535.0
                } else {
                    255.0
                },
            ));
        let values = values[channel * channel_step..].iter().step_by(pixel_step);
        for (level, value) in picture
            .plane_mut(channel)
            .iter_mut()
            .zip(values.take(size.area()))
        {
            *level = ((value * std + mean) * 255.0).round() as u8;
        }
    }
    picture
}
