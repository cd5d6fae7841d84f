//! Steps that change colours and leave every pixel where it is.

mod adjustment;
mod grey;
mod jitter;
mod rgb;
mod stain;
mod tones;

pub(in crate::transform) use adjustment::Adjustment;
pub use grey::{Grayscale, RandomGrayscale};
pub use jitter::ColorJitter;
pub use rgb::Rgb;
pub use stain::HEDJitter;
pub use tones::{
    RandomAdjustSharpness, RandomAutocontrast, RandomEqualize, RandomInvert, RandomPosterize,
    RandomSolarize, Solarize,
};

use crate::transform::draws::Draws;
use crate::transform::{Drawn, register};

register!(Image: ColorJitter, Grayscale, HEDJitter, RandomGrayscale, Rgb, Solarize);
register!(Image: RandomAdjustSharpness, RandomAutocontrast, RandomEqualize);
register!(Image: RandomInvert, RandomPosterize, RandomSolarize);

/// Draws and records whether `step` happens.
fn applies(step: &'static str, probability: f64, draws: &mut Draws) -> bool {
    let applied = draws.next_stream().unit() < probability;
    draws.record(step, || vec![("applied", Drawn::Flag(applied))]);
    applied
}
