//! The caller's own code as a step.

use std::any::Any;
use std::fmt::{self, Debug};
use std::panic::RefUnwindSafe;
use std::sync::Arc;

use super::draws::Draws;
use super::item::{describe, settled};
use super::{Kind, Step};
use crate::error::require;
use crate::stopwatch::{Phase, measure};
use crate::threads::unwound;
use crate::wording::{MAP_SAMPLE, MASKS_OFF, MASKS_ON, WITH_MASKS};
use crate::{Error, Item, Result};

/// What a [`Function`] gives if it fails.
pub type Failure = Box<dyn std::error::Error + Send + Sync>;

/// A closure as a step. Steps before it are planned as ever, and those after it on its result.
///
/// It gets an [`Item::Image`] until a step has made floats, and then an [`Item::Array`] of channels
/// × height × width. Other fields come as a dataset gives them. A closure whose arguments have
/// their types written out is a step by itself.
///
/// ```
/// use shardlens::transform::{Function, RandomResizedCrop, ToTensor};
/// use shardlens::{Item, steps};
///
/// let darken = Function::new("darken", |mut item, call| {
///     if let Item::Image(pixels) = &mut item {
///         let by = (call.seed % 32) as u8;
///         pixels.bytes_mut().iter_mut().for_each(|level| *level = level.saturating_sub(by));
///     }
///     Ok(item)
/// });
/// let steps = steps![RandomResizedCrop::new(224, 224), darken, ToTensor];
/// ```
#[derive(Clone)]
#[must_use]
pub struct Function {
    pub(super) name: String,
    code: Arc<dyn Fn(Item, Call) -> Result<Item, Failure> + Send + Sync>,
    pub(super) masks: Option<bool>,
    pub(super) native: Option<Vec<Step>>,
}

/// What a [`Function`] is told of one call.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Call {
    /// Depends on the loader's seed, the epoch, the sample's position and the step alone. A
    /// function that draws from nothing else resumes exactly.
    pub seed: u64,
    /// Whether the image holds labels, between which nothing may interpolate.
    pub is_mask: bool,
}

/// A result that the next function gets as it is.
// Without `RefUnwindSafe`, an `Item` could not cross `catch_unwind`.
pub trait Foreign: Any + Debug + RefUnwindSafe + Send + Sync {
    /// The value as the library's steps and batches take it, if it has such a form. With
    /// `as_image` a step on images is waiting for it.
    fn settle(&self, as_image: bool) -> Result<Option<Item>, Failure>;

    /// Whether it is an image that loses nothing by settling.
    fn is_plain_image(&self) -> Result<bool, Failure>;

    /// An equal value, which a function may change without changing this one.
    fn copy(&self) -> Result<Item, Failure>;
}

impl Function {
    /// `name` stands in errors and explanations.
    pub fn new(
        name: impl Into<String>,
        code: impl Fn(Item, Call) -> Result<Item, Failure> + Send + Sync + 'static,
    ) -> Self {
        Self {
            name: name.into(),
            code: Arc::new(code),
            masks: None,
            native: None,
        }
    }

    /// Whether it is called on masks too, with their image's seed. If not, it must leave every
    /// pixel in its place. A mask refuses a function for which this is not stated, and boxes and
    /// points refuse any but the second kind.
    pub fn masks(self, masks: bool) -> Self {
        let masks = Some(masks);
        Self { masks, ..self }
    }

    /// Native steps that do the same. They run in its place, unless the function before gave a
    /// [`Foreign`] value that is no plain image.
    pub fn equal_to(self, steps: Vec<Step>) -> Self {
        let native = Some(steps);
        Self { native, ..self }
    }

    pub(super) fn check(&self, is_mask: bool) -> Result<()> {
        require!(
            !is_mask || self.masks.is_some(),
            "it is a mask, and the step {} may or may not move pixels; say whether masks pass \
             through it, with {WITH_MASKS} or {MASKS_OFF}, or use {MAP_SAMPLE}",
            self.name
        );
        Ok(())
    }

    pub(super) fn call(&self, item: Item, draws: &mut Draws, is_mask: bool) -> Result<Item> {
        let seed = draws.next_seed();
        let call = |item| {
            let result = measure(Phase::Calling, || {
                unwound(|| (self.code)(item, Call { seed, is_mask }))
            });
            let result = result.unwrap_or_else(|panic| Err(format!("it panicked: {panic}").into()));
            let place = format_args!("the step {}", self.name);
            result.map_err(|source| Error::Function {
                place: place.to_string(),
                source,
            })
        };
        if self.masks != Some(false) {
            return call(item);
        }
        if is_mask {
            return Ok(item);
        }
        let before = sides(&settled(item.clone(), true)?);
        let result = call(item)?;
        let after = settled(result.clone(), true)?;
        require!(
            sides(&after) == before,
            "the step {} has {MASKS_OFF} and gave {}, which no longer lines up with masks, boxes \
             or geometry; keep the size, or for masks alone pass {MASKS_ON}",
            self.name,
            describe(&after)
        );
        Ok(result)
    }
}

fn sides(item: &Item) -> Option<[usize; 2]> {
    match item {
        Item::Image(pixels) => pixels.shape().first_chunk().copied(),
        Item::Array(array) => array.shape().last_chunk().copied(),
        _ => None,
    }
}

impl Debug for Function {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Function({:?})", self.name)
    }
}

impl From<Function> for Step {
    fn from(step: Function) -> Self {
        Self(Kind::Function(step))
    }
}

impl<F: Fn(Item, Call) -> Result<Item, Failure> + Send + Sync + 'static> From<F> for Step {
    fn from(code: F) -> Self {
        Function::new(std::any::type_name::<F>(), code).into()
    }
}
