//! One finished image in its batch, for the steps that follow the last write.

use std::ops::Range;

use bytemuck::Pod;
use half::{bf16, f16};

use super::write::Layout;
use super::{DType, Mirror, Planes, Size};

/// An image of floats or uint16 at the start of `bytes`, which may have room for more channels.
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

    /// The last write for 16 bits, from high planes and then low ones. `map_of` gives what each
    /// channel's levels become.
    pub fn write_wide<Map: Fn(f32) -> f32>(
        &mut self,
        image: &Planes,
        mirror: Mirror,
        map_of: impl Fn(usize) -> Map,
    ) {
        let (Size { width, height }, channels) = (self.size, self.channels);
        for (channel, map) in (0..channels).map(|channel| (channel, map_of(channel))) {
            for y in 0..height {
                let source = if mirror.vertical { height - 1 - y } else { y };
                let (high, low) = (
                    image.row(channel, source),
                    image.row(channels + channel, source),
                );
                self.fill(channel, y, 0..width, |x| {
                    let x = if mirror.horizontal {
                        width - 1 - x as usize
                    } else {
                        x as usize
                    };
                    map(u16::from_be_bytes([high[x], low[x]]).into())
                });
            }
        }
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
            DType::U16 => self.fill_as(channel, y, columns, |x| value(x) as u16),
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
