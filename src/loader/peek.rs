//! The first samples of an epoch as pictures, without moving the loader.

use super::assembly::Assembly;
use super::buffer::Pool;
use super::epochs::Cursor;
use super::output::{Found, Output};
use super::schedule::{BatchOrder, Batching};
use super::{Batch, BatchArray, Loader, Part};
use crate::codec::Array;
use crate::dataset::Dataset;
use crate::format::FieldKind;
use crate::kernel::floats::cast;
use crate::kernel::{DType, Isa, Planes, Size};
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
    pub shown: Shown,
}

/// The boxes and the points on an image.
#[derive(Clone, Default)]
pub(crate) struct Shown {
    /// Left, top, right and bottom.
    pub boxes: Vec<[f64; 4]>,
    pub points: Vec<[f64; 2]>,
}

impl Loader {
    pub(crate) fn dataset(&self) -> &Dataset {
        &self.0.recipe.dataset
    }

    /// The first `count` samples of the current epoch, or of a pass that visits `indices`. They are
    /// one batch, unless their sizes depend on the batch.
    pub(super) fn first_batches(
        &self,
        indices: Option<Vec<u64>>,
        count: usize,
    ) -> Result<Vec<BatchOrder>> {
        let (order, own) = (self.0.order_of(indices)?, self.0.batching()?);
        let mut wanted = (count as u64).div_ceil(order.members()).max(1);
        let batch_size = match self.0.recipe.variants.is_single() && self.0.recipe.buckets.is_none()
        {
            true => wanted,
            false => self
                .0
                .settings
                .streamed
                .as_ref()
                .map_or(own, |it| it.batching(own))
                .step(),
        };
        let batching = Batching {
            batch_size,
            drop_last: false,
            ..own.alone()
        };
        let (mut batches, first_place) = (Vec::new(), self.0.first_place()?);
        for batch in batching.schedule(order.clone(), Cursor::start_of(self.epoch())) {
            let mut batch = batch?;
            let taken = wanted.min(batch.real as u64 / order.members());
            batch.positions.end = batch.positions.start + taken;
            (batch.real, wanted) = (batch.samples(), wanted - taken);
            batch.first_place += first_place;
            batches.push(batch);
            if wanted == 0 {
                break;
            }
        }
        Ok(batches)
    }

    /// The [first samples](Self::first_batches) as batches hold them, back in 8 bits.
    pub(crate) fn peek(&self, indices: Option<Vec<u64>>, count: usize) -> Result<Vec<Peeked>> {
        let mut samples = Vec::new();
        for batch in self.first_batches(indices, count)? {
            samples.extend(self.peek_at(&batch)?);
        }
        samples.truncate(count);
        Ok(samples)
    }

    fn peek_at(&self, order: &BatchOrder) -> Result<Vec<Peeked>> {
        let recipe = &self.0.recipe;
        let (batch, variant) = (
            Assembly::make(recipe, order, &Pool::new(0))?,
            recipe.variants.of(order),
        );

        let indices = batch.array("index")?.as_slice::<i64>()?.iter();
        let mut samples = Vec::from_iter(indices.map(|&index| Peeked {
            index: index as u64,
            images: Vec::new(),
        }));
        let fields = &self.dataset().schema().fields;
        let is_image = |output: &&Output| {
            fields[output.field].kind == FieldKind::Image && output.carried.is_none()
        };
        for output in variant.outputs.iter().filter(is_image) {
            let is_mask = output.pipeline.options.mask.is_some();
            let carrier = variant
                .carriers
                .iter()
                .find(|it| it.image == output.field && !it.fields.is_empty());
            for (at, ((name, _), spec)) in output
                .collators
                .iter()
                .zip(&output.pipeline.specs)
                .enumerate()
            {
                for (place, (sample, item)) in
                    (order.first_place..).zip(samples.iter_mut().zip(items(&batch, name)))
                {
                    let found = Found::plainly(self.dataset(), sample.index);
                    let carried = carrier
                        .map(|it| it.carry(self.dataset(), found, order.epoch, place, &mut None));
                    let shown = carried
                        .transpose()?
                        .map(|it| it.shown(at))
                        .unwrap_or_default();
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
                            shown: shown.clone(),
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
