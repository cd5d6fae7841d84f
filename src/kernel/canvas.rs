//! One finished image in its batch, for the steps that follow the last write.

use std::ops::Range;

use bytemuck::Pod;
use half::{bf16, f16};

use super::write::Layout;
use super::{DType, Size};

/// An image of floats at the start of `bytes`, which may have room for more channels.
pub(crate) struct Canvas<'a> {
    pub bytes: &'a mut [u8],
    pub dtype: DType,
    pub layout: Layout,
    pub channels: usize,
    pub size: Size,
}

impl Canvas<'_> {
    /// The bytes of the channels so far.
    pub fn used(&mut self) -> &mut [u8] {
        &mut self.bytes[..self.channels * self.size.area() * self.dtype.size()]
    }

    /// Makes room for more channels, whose contents are arbitrary.
    pub fn widen(&mut self, more: usize) {
        let [narrow, wide] = [self.channels, self.channels + more].map(|n| n * self.dtype.size());
        if self.layout == Layout::ChannelsLast {
            for pixel in (1..self.size.area()).rev() {
                self.bytes
                    .copy_within(pixel * narrow..(pixel + 1) * narrow, pixel * wide);
            }
        }
        self.channels += more;
    }

    /// Sets some of a row to `value(0)`, `value(1)` and so on.
    pub fn fill(
        &mut self,
        channel: usize,
        y: usize,
        columns: Range<usize>,
        mut value: impl FnMut(i32) -> f32,
    ) {
        match self.dtype {
            DType::F16 => self.fill_as(channel, y, columns, |x| f16::from_f32(value(x))),
            DType::BF16 => self.fill_as(channel, y, columns, |x| bf16::from_f32(value(x))),
            _ => self.fill_as(channel, y, columns, value),
        }
    }

    fn fill_as<T: Pod>(
        &mut self,
        channel: usize,
        y: usize,
        columns: Range<usize>,
        mut value: impl FnMut(i32) -> T,
    ) {
        let elements: &mut [T] = bytemuck::cast_slice_mut(self.bytes);
        let pixel = y * self.size.width + columns.start;
        let set = |(x, slot): (usize, &mut T)| *slot = value(x as i32);
        match self.layout {
            Layout::ChannelsFirst => {
                let row = &mut elements[channel * self.size.area() + pixel..][..columns.len()];
                row.iter_mut().enumerate().for_each(set);
            }
            Layout::ChannelsLast => {
                let row = elements[pixel * self.channels + channel..].iter_mut();
                row.step_by(self.channels)
                    .take(columns.len())
                    .enumerate()
                    .for_each(set);
            }
        }
    }
}
