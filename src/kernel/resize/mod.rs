//! Resizing that equals Pillow's bit for bit, and computes only the window that is kept.

#[cfg(target_arch = "x86_64")]
mod avx2;
mod filter;
mod interpolation;
#[cfg(target_arch = "aarch64")]
mod neon;
mod portable;
mod recent;
mod resampling;
mod taps;
#[cfg(test)]
mod tests;

pub use filter::Filter;
pub(crate) use interpolation::Interpolation;
pub(crate) use resampling::Resampling;
