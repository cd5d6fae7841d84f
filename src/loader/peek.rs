//! The first samples of an epoch as pictures, without moving the loader.

use std::sync::Arc;

use super::assembly::Assembly;
use super::buffer::Pool;
use super::epochs::Cursor;
use super::output::Output;
use super::schedule::{BatchOrder, Batching};
use super::{Batch, BatchArray, Loader, Part};
use crate::codec::Array;
use crate::dataset::Dataset;
use crate::format::FieldKind;
use crate::kernel::floats::cast;
use crate::kernel::{DType, Isa, Planes, Size};
use crate::sampler::Order;
use crate::transform::ArraySpec;
use crate::transform::item::settled;
use crate::{Item, Result};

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

    /// The first `count` samples of the current epoch in `order`, as one batch.
    pub(super) fn first_batch(
        &self,
        order: Arc<dyn Order>,
        count: usize,
    ) -> Result<Option<BatchOrder>> {
        let batching = Batching {
            batch_size: (count as u64).div_ceil(order.members()).max(1),
            drop_last: false,
            rank: 0,
            world_size: 1,
        };
        let first_place = self.0.first_place()?;
        let first = batching.batch(&order, Cursor::start_of(self.epoch()));
        Ok(first.map(|first| BatchOrder {
            first_place,
            ..first
        }))
    }

    /// Like [`Self::peek`], in another order than the sampler's.
    pub(crate) fn peek_at(&self, order: Arc<dyn Order>, count: usize) -> Result<Vec<Peeked>> {
        let Some(first) = self.first_batch(order, count)? else {
            return Ok(Vec::new());
        };
        let recipe = &self.0.recipe;
        let batch = Assembly::make(recipe, &first, &Pool::new(0))?;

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
                for (sample, item) in samples.iter_mut().zip(items(&batch, name)) {
                    let (mut pictures, channels_last) =
                        (Vec::new(), is_channels_last(&batch, name));
                    add_pictures(item, channels_last, spec, is_mask, &mut pictures)?;
                    let is_single = pictures.len() == 1;
                    for (view, pixels) in pictures.into_iter().enumerate() {
                        let name = if is_single {
                            name.clone()
                        } else {
                            format!("{name} {view}")
                        };
                        sample.images.push(PeekedImage {
                            name,
                            pixels,
                            is_mask,
                        });
                    }
                }
            }
        }
        Ok(samples)
    }
}

fn is_channels_last(batch: &Batch, name: &str) -> bool {
    batch.array(name).is_ok_and(BatchArray::is_channels_last)
}

/// Each sample's share of a part.
fn items(batch: &Batch, name: &str) -> Vec<Item> {
    let array = match batch.parts.get(name) {
        Some(Part::Items(items)) => return items.clone(),
        Some(Part::Array(array)) => array,
        _ => return Vec::new(),
    };
    let shapes = array.items.clone().unwrap_or_else(|| {
        let shape = array
            .shape
            .iter()
            .skip(1 + usize::from(batch.tuple_size.is_some()));
        vec![shape.copied().collect(); batch.keys.len()]
    });
    let mut bytes = array.bytes();
    let item = |shape: Vec<usize>| {
        let own = bytes.split_off(..array.dtype.bytes(&shape)?)?;
        Array::from_bytes(array.dtype, &shape, own)
            .ok()
            .map(Item::Array)
    };
    shapes.into_iter().map_while(item).collect()
}

/// What is no image is passed over.
fn add_pictures(
    item: Item,
    channels_last: bool,
    spec: &ArraySpec,
    is_mask: bool,
    pictures: &mut Vec<Planes>,
) -> Result<()> {
    let (array, channels_last) = match settled(item, true)? {
        Item::Image(pixels) => (pixels, true),
        Item::Array(array) => (array, channels_last),
        Item::List(items) => {
            let add = |item| add_pictures(item, false, spec, is_mask, pictures);
            return items.into_iter().try_for_each(add);
        }
        _ => return Ok(()),
    };
    let Some(&shape) = array
        .shape()
        .last_chunk::<3>()
        .filter(|_| !array.bytes().is_empty())
    else {
        return Ok(());
    };
    let mut values = vec![0f32; array.shape().iter().product()];
    let floats = bytemuck::cast_slice_mut(&mut values);
    cast(
        Isa::best(),
        array.dtype(),
        array.bytes(),
        DType::F32,
        floats,
    );
    for values in values.chunks(shape.iter().product()) {
        let level = levels(values, array.dtype(), spec, is_mask);
        pictures.push(picture(values, shape, channels_last, level));
    }
    Ok(())
}

/// From a channel and a value back to 8 bits.
fn levels(
    values: &[f32],
    dtype: DType,
    spec: &ArraySpec,
    is_mask: bool,
) -> impl Fn(usize, f32) -> u8 {
    let normalize = spec.normalize.as_ref().filter(|_| dtype.is_float());
    // Only the function that made such floats knows their scale.
    let range = || {
        let least = values.iter().copied().fold(f32::INFINITY, f32::min);
        (least, values.iter().copied().fold(least, f32::max) - least)
    };
    let stretch = (dtype.is_float() && !is_mask).then(range);
    move |channel, value| {
        let scaling = normalize.and_then(|step| step.channels().nth(channel));
        match (scaling, stretch, dtype) {
            (Some((mean, std)), ..) => ((value * std + mean) * 255.0).round() as u8,
            (_, Some((least, span)), _) => ((value - least) / span * 255.0).round() as u8,
            (.., DType::U16) if !is_mask => (value / 257.0).round() as u8,
            // The low byte tells neighbouring ids apart.
            _ => value as u16 as u8,
        }
    }
}

fn picture(
    values: &[f32],
    shape: [usize; 3],
    channels_last: bool,
    level: impl Fn(usize, f32) -> u8,
) -> Planes {
    let ([channels, height, width], [channel_step, pixel_step]) = match channels_last {
        true => ([shape[2], shape[0], shape[1]], [1, shape[2]]),
        false => (shape, [shape[1] * shape[2], 1]),
    };
    // Alpha and coordinates follow the colours, and are not shown.
    let shown = if matches!(channels % 4, 1 | 2) { 1 } else { 3 };
    let mut picture = Planes::new(shown, Size { width, height });
    for channel in 0..shown {
        let values = values[channel * channel_step..].iter().step_by(pixel_step);
        for (slot, &value) in picture.plane_mut(channel)[..width * height]
            .iter_mut()
            .zip(values)
        {
            *slot = level(channel, value);
        }
    }
    picture
}
