//! Sets whose images lie stacked in a few large arrays: MNIST and its kin, CIFAR, and NumPy files.

mod batch;
mod cifar;
mod files;
#[cfg(fuzzing)]
pub(crate) mod fuzz;
mod idx;
mod mnist;
mod named;
mod numbers;
mod pairs;
mod stacked;
mod variant;

pub(super) use cifar::recognise as cifar;
pub(super) use mnist::recognise as mnist;
pub(super) use pairs::recognise as pairs;
pub(super) use variant::refuse_options;
