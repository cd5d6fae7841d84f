//! The working form of an image: one plane of bytes a channel, in recycled memory.

use std::cell::RefCell;

use super::{Region, Size};

/// Bytes that follow every row, so that vector kernels need no scalar tail. Reading them gives
/// arbitrary values. Writing them is harmless when planes and rows are written in order.
pub(crate) const SLACK: usize = 64;

/// Fresh memory costs a page fault for every 4 KiB, so each thread keeps what it has used, in
/// order of size, up to these limits on all of them together.
const SPARE_BUFFERS: usize = 8;
pub(super) const SPARE_BYTES: usize = 64 << 20;

thread_local! {
    static SPARE: RefCell<Vec<Vec<u8>>> = const { RefCell::new(Vec::new()) };
}

/// An 8-bit planar image.
#[derive(Debug)]
pub(crate) struct Planes {
    bytes: Vec<u8>,
    start: usize,
    stride: usize,
    plane_stride: usize,
    channels: usize,
    size: Size,
}

impl Planes {
    /// An image with arbitrary contents.
    pub fn new(channels: usize, size: Size) -> Self {
        let plane_stride = size.area();
        let len = channels * plane_stride + SLACK;
        // The smallest that fits, so that a small image does not take a large one's memory.
        let reused = SPARE.with_borrow_mut(|spare| {
            let at = spare.partition_point(|bytes| bytes.len() < len);
            (at < spare.len()).then(|| spare.remove(at))
        });
        let bytes = reused.unwrap_or_else(|| vec![0; roomy(len)]);
        Self {
            bytes,
            start: 0,
            stride: size.width,
            plane_stride,
            channels,
            size,
        }
    }

    pub fn channels(&self) -> usize {
        self.channels
    }

    pub fn size(&self) -> Size {
        self.size
    }

    /// The distance between the starts of two rows.
    pub fn stride(&self) -> usize {
        self.stride
    }

    /// Narrows the image to `region` without moving a pixel.
    pub fn crop(mut self, region: Region) -> Self {
        assert!(region.columns().end <= self.size.width && region.rows().end <= self.size.height);
        self.start += region.top * self.stride + region.left;
        self.size = region.size;
        self
    }

    /// Shows a single plane as `channels` equal ones, for reading only.
    pub fn repeat(mut self, channels: usize) -> Self {
        (self.channels, self.plane_stride) = (channels, 0);
        self
    }

    /// A copy of `region` whose planes can each be written. A single plane is copied to all.
    pub fn copy(&self, region: Region, channels: usize) -> Self {
        let mut copy = Self::new(channels, region.size);
        for channel in 0..channels {
            let plane = self.plane(channel % self.channels);
            let source = &plane[region.top * self.stride + region.left..];
            copy.paste(channel, region.size.whole(), source, self.stride);
        }
        copy
    }

    /// Fills `region` of one channel from the rows that start every `stride` bytes of `source`.
    pub fn paste(&mut self, channel: usize, region: Region, source: &[u8], stride: usize) {
        const BLOCK: usize = 16;
        let (own_stride, Size { width, height }) = (self.stride, region.size);
        if region.size.area() == 0 {
            return;
        }
        let extent = |stride: usize| {
            (height - 1)
                .checked_mul(stride)
                .and_then(|it| it.checked_add(width))
        };
        let target = &mut self.plane_mut(channel)[region.top * own_stride + region.left..];
        assert!(extent(own_stride).is_some_and(|it| it <= target.len()));
        assert!(extent(stride).is_some_and(|it| it <= source.len()));
        let mut copy = |y: usize, x: usize, len: usize| {
            // SAFETY: the assertions cover the last row, and `x + len` is at most the width.
            unsafe {
                let to = target.as_mut_ptr().add(y * own_stride + x);
                to.copy_from_nonoverlapping(source.as_ptr().add(y * stride + x), len);
            }
        };
        // For a tiny image's rows, checks and a call to memcpy cost more than the copy.
        if (BLOCK..=2 * BLOCK).contains(&width) {
            for y in 0..height {
                copy(y, 0, BLOCK);
                copy(y, width - BLOCK, BLOCK);
            }
        } else {
            (0..height).for_each(|y| copy(y, 0, width));
        }
    }

    #[inline]
    fn plane_len(&self) -> usize {
        self.size.height.saturating_sub(1) * self.stride + self.size.width + SLACK
    }

    /// One channel from its first pixel to [`SLACK`] bytes past its last.
    #[inline]
    pub fn plane(&self, channel: usize) -> &[u8] {
        &self.bytes[self.start + channel * self.plane_stride..][..self.plane_len()]
    }

    #[inline]
    pub fn plane_mut(&mut self, channel: usize) -> &mut [u8] {
        let len = self.plane_len();
        &mut self.bytes[self.start + channel * self.plane_stride..][..len]
    }

    /// All the planes of an image that has not been cropped.
    pub fn pixels_mut(&mut self) -> &mut [u8] {
        assert_eq!(self.plane_stride, self.size.area());
        &mut self.bytes[..self.channels * self.plane_stride]
    }

    #[inline]
    pub fn row(&self, channel: usize, y: usize) -> &[u8] {
        &self.plane(channel)[y * self.stride..][..self.size.width]
    }

    #[inline]
    pub fn row_mut(&mut self, channel: usize, y: usize) -> &mut [u8] {
        let (stride, width) = (self.stride, self.size.width);
        &mut self.plane_mut(channel)[y * stride..][..width]
    }

    /// Row `y` of the first three channels.
    pub fn rgb_rows_mut(&mut self, y: usize) -> [&mut [u8]; 3] {
        let rest = &mut self.bytes[self.start + y * self.stride..];
        let (red, rest) = rest.split_at_mut(self.plane_stride);
        let (green, blue) = rest.split_at_mut(self.plane_stride);
        [red, green, blue].map(|row| &mut row[..self.size.width])
    }

    #[cfg(test)]
    pub fn noise(seed: u64, channels: usize, size: Size) -> Self {
        let mut stream = crate::random::Key::new(seed, "noise").stream();
        let mut image = Self::new(channels, size);
        for channel in 0..channels {
            image.plane_mut(channel).fill_with(|| stream.word() as u8);
        }
        image
    }
}

/// Leaves room for the next image, which is often a little larger. Untouched pages cost nothing.
fn roomy(len: usize) -> usize {
    match len <= SPARE_BYTES / 16 {
        true => len.next_power_of_two(),
        false => len,
    }
}

impl PartialEq for Planes {
    fn eq(&self, other: &Self) -> bool {
        let rows_agree = |c| (0..self.size.height).all(|y| self.row(c, y) == other.row(c, y));
        (self.channels, self.size) == (other.channels, other.size)
            && (0..self.channels).all(rows_agree)
    }
}

impl Drop for Planes {
    fn drop(&mut self) {
        // Fails only while the thread is ending, when there is nothing to keep memory for.
        let _ = SPARE.try_with(|spare| {
            let mut spare = spare.borrow_mut();
            if self.bytes.len() <= SPARE_BYTES {
                let at = spare.partition_point(|bytes| bytes.len() < self.bytes.len());
                spare.insert(at, std::mem::take(&mut self.bytes));
            }
            if spare.len() > SPARE_BUFFERS {
                spare.remove(0);
            }
            while spare.iter().map(Vec::len).sum::<usize>() > SPARE_BYTES {
                spare.remove(0);
            }
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_thread_keeps_no_more_than_its_limit() {
        let sides = [100, 2000, 3000, 4000, 4500, 9000];
        drop(sides.map(|side| Planes::new(3, Size::square(side))));
        let kept = SPARE.with_borrow(|spare| spare.iter().map(Vec::len).sum::<usize>());
        assert!((3 * 4500 * 4500..=SPARE_BYTES).contains(&kept), "{kept}");
    }
}
