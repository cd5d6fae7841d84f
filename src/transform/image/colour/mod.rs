//! Steps that change colours and leave every pixel where it is.

mod adjustment;
mod grey;
mod jitter;
mod rgb;
mod stain;
mod stain_norm;
mod tones;

pub(in crate::transform) use adjustment::Adjustment;
pub use grey::{Grayscale, RandomGrayscale};
pub use jitter::ColorJitter;
pub use rgb::Rgb;
pub use stain::HedJitter;
pub use stain_norm::{Macenko, Reinhard};
pub use tones::{
    RandomAdjustSharpness, RandomAutocontrast, RandomEqualize, RandomInvert, RandomPosterize,
    RandomSolarize, Solarize,
};
pub(super) use {adjustment::Adjust, grey::Grey, stain::Restain, stain_norm::StainNorm};

use crate::transform::register;

register!(Image: ColorJitter, Grayscale, HedJitter, RandomGrayscale, Rgb, Solarize);
register!(Image: RandomAdjustSharpness, RandomAutocontrast, RandomEqualize);
register!(Image: Macenko, Reinhard);
register!(Image: RandomInvert, RandomPosterize, RandomSolarize);
