//! [`Augment`]: named lists of steps, for previews that have no loader to show.

use std::str::FromStr;

use super::panel::SIDE;
use crate::transform::{ColorJitter, RandAugment, RandomHorizontalFlip, RandomResizedCrop, Step};
use crate::{Error, steps};

/// A common augmentation. [`Loader::preview`](crate::Loader::preview) shows any other.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Augment {
    /// `RandomResizedCrop(224)` and `RandomHorizontalFlip()`.
    Crop,
    /// [`Self::Crop`], then `ColorJitter(0.4, 0.4, 0.4, 0.1)`.
    Colour,
    /// [`Self::Crop`], then `RandAugment(2, 9)`.
    RandAugment,
}

impl Augment {
    /// Every preset.
    pub const ALL: &[Self] = &[Self::Crop, Self::Colour, Self::RandAugment];

    /// The name that the command takes.
    pub fn name(self) -> &'static str {
        match self {
            Self::Crop => "crop",
            Self::Colour => "colour",
            Self::RandAugment => "randaugment",
        }
    }

    pub(super) fn steps(self) -> Vec<Step> {
        let mut steps = steps![
            RandomResizedCrop::new(SIDE, SIDE),
            RandomHorizontalFlip::new(0.5)
        ];
        match self {
            Self::Crop => {}
            Self::Colour => steps.push(ColorJitter::new(0.4, 0.4, 0.4, 0.1).into()),
            Self::RandAugment => steps.push(RandAugment::new(2, 9).into()),
        }
        steps
    }
}

impl FromStr for Augment {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let presets = || Self::ALL.iter().copied();
        let found = presets().find(|preset| preset.name() == text);
        found.ok_or_else(|| Error::unknown("preset", text, presets().map(Self::name)))
    }
}
