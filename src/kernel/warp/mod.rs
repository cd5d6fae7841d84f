//! Affine and perspective maps of images, bit for bit as Pillow's `Image.transform`, and transposition.

mod affine;
#[cfg(target_arch = "x86_64")]
mod avx2;
mod nearest;
mod portable;
mod source;
#[cfg(test)]
mod tests;
mod transpose;

pub(crate) use affine::Warp;
use source::Source;
pub(crate) use transpose::transpose;
