//! Collating samples that were made one by one, whose types and shapes nothing knew beforehand.

use std::sync::Arc;

use bstr::BString;
use indexmap::IndexSet;

use super::buffer::Pool;
use super::collate::Collator;
use super::{Collate, Part};
use crate::codec::Array;
use crate::transform::ArraySpec;
use crate::transform::item::{describe, interleaved, planar, settled};
use crate::wording::as_list;
use crate::{Error, Item, Result};

#[derive(Clone, Default)]
pub(super) struct Gathering {
    pub way: Collate,
    /// Whether arrays of three or more axes end in channels, height and width.
    pub are_pictures: bool,
    pub channels_last: bool,
    /// What pads a mask.
    pub outside: u16,
}

impl Gathering {
    /// The part, and that which goes with it. Items that are neither arrays nor text stay items.
    pub fn gather(
        &self,
        name: &str,
        items: Vec<Item>,
        keys: &[BString],
        tuple_size: Option<usize>,
        pool: &Arc<Pool>,
    ) -> Result<Vec<(String, Part)>> {
        let about = |sample: usize| {
            move |error: Error| {
                error.about(format_args!("sample {:?}, field {name:?}", keys[sample]))
            }
        };
        let items = items.into_iter().enumerate();
        let items = items.map(|(at, item)| settled(item, false).map_err(about(at)));
        let items = items.collect::<Result<Vec<_>>>()?;
        if !items
            .iter()
            .any(|item| matches!(item, Item::Image(_) | Item::Array(_)))
        {
            return Ok(vec![(name.into(), listed(items))]);
        }
        let is_picture = |item: &Item| match item {
            Item::Array(array) => self.are_pictures && array.shape().len() >= 3,
            _ => true,
        };
        let are_pictures = items.iter().all(is_picture);
        let channels_last = are_pictures && self.channels_last;
        let descriptions = Vec::from_iter(items.iter().map(describe));
        let unlike = |sample: usize, other: usize| {
            about(sample)(Error::Usage(format!(
                "it came out as {}, and sample {:?} as {}, so they do not join; return one type \
                 and shape, or pass {list} for shapes that vary",
                descriptions[sample],
                keys[other],
                descriptions[other],
                list = as_list(name)
            )))
        };
        let first = items
            .iter()
            .position(|it| matches!(it, Item::Image(_) | Item::Array(_)));
        let arrays = items.into_iter().enumerate().map(|(at, item)| match item {
            Item::Image(pixels) if channels_last && pixels.shape().len() == 3 => Ok(pixels),
            Item::Image(pixels) => planar(&pixels).map_err(about(at)),
            Item::Array(array) if channels_last => Ok(interleaved(&array)),
            Item::Array(array) => Ok(array),
            _ => Err(unlike(at, first.unwrap_or(0))),
        });
        let arrays = arrays.collect::<Result<Vec<_>>>()?;
        let (dtype, shape) = (arrays[0].dtype(), arrays[0].shape());
        let differs = |array: &Array| {
            array.dtype() != dtype
                || (self.way == Collate::Stack && array.shape() != shape)
                || (channels_last && array.shape().len() != shape.len())
        };
        if let Some(sample) = arrays.iter().position(differs) {
            return Err(unlike(sample, 0));
        }

        let height = shape.len().saturating_sub(2 + usize::from(channels_last));
        let is_padded = are_pictures && matches!(self.way, Collate::Pad { .. });
        let spec = ArraySpec {
            channels_last,
            ..ArraySpec::plain(dtype, is_padded.then_some([height, height + 1]))
        };
        let joined = self.join(name, &spec, arrays, tuple_size, pool);
        joined.map_err(|error| error.about(format_args!("field {name:?}")))
    }

    fn join(
        &self,
        name: &str,
        spec: &ArraySpec,
        arrays: Vec<Array>,
        tuple_size: Option<usize>,
        pool: &Arc<Pool>,
    ) -> Result<Vec<(String, Part)>> {
        let shapes = Vec::from_iter(arrays.iter().map(Array::shape));
        let distinct = IndexSet::<_>::from_iter(shapes.iter().map(|shape| shape.to_vec()));
        let collator = Collator::new(&self.way, name, spec, &Vec::from_iter(distinct))?;
        let mut collation = collator.begin(name, spec, &shapes, 0, pool)?;
        for (sample, array) in arrays.iter().enumerate() {
            collator.put(&mut collation, sample, array, self.outside);
        }
        let (array, companion) = collator.finish(spec, collation, &shapes, pool)?;
        let tuple_size = tuple_size.filter(|_| collator.stacks());
        let arrays = [(name.into(), array)]
            .into_iter()
            .chain(collator.companion(name).zip(companion));
        Ok(arrays
            .map(|(name, array)| (name, Part::Array(array.in_tuples(tuple_size))))
            .collect())
    }
}

fn listed(items: Vec<Item>) -> Part {
    let (mut texts, mut bytes) = (Vec::new(), Vec::new());
    for item in &items {
        match item {
            Item::Text(text) => texts.push(text.clone()),
            Item::Bytes(own) => bytes.push(own.clone()),
            _ => break,
        }
    }
    match items.len() {
        count if texts.len() == count => Part::Text(texts),
        count if bytes.len() == count => Part::Bytes(bytes),
        _ => Part::Items(items),
    }
}
