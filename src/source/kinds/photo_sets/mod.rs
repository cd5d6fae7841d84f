//! The published sets of photographs: Caltech-101, Caltech-256 and ImageNet.

mod caltech;
mod devkit;
mod files;
#[cfg(fuzzing)]
pub(crate) mod fuzz;
mod imagenet;
mod mat;

pub(super) use caltech::recognise as caltech;
pub(super) use imagenet::recognise as imagenet;
