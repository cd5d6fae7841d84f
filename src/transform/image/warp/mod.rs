//! Rotations, other affine maps, and perspectives.

mod affine;
mod perspective;
mod rotation;
mod sampling;

pub(super) use affine::Motion;
pub use affine::RandomAffine;
pub use perspective::RandomPerspective;
pub use rotation::RandomRotation;
pub(super) use rotation::Rotation;
pub(super) use sampling::{Sampling, sampling_builders};

use crate::transform::register;

register!(Image: RandomAffine, RandomPerspective, RandomRotation);
