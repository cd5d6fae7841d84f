//! The pixels that saving an image as a JPEG and reading it back would give.

use std::ops::Range;

use super::block::{CHROMA_STEPS, LUMA_STEPS, Quantiser};
use super::components::{Component, Sampling, to_rgb};
use super::{colour, dct};
use crate::kernel::{Isa, Planes, Region, Size};

/// A round trip of a whole image with 4:2:0 chroma, of which any window can be computed.
#[derive(Clone, Copy, Debug)]
pub(crate) struct RoundTrip {
    pub image: Size,
    /// From 1 to 100.
    pub quality: u8,
}

impl RoundTrip {
    /// The input pixels that `window` of the output depends on.
    pub fn input_region(&self, window: Region) -> Region {
        doubled(self.chroma_blocks(window)).intersection(self.image.whole())
    }

    /// Computes `window` from `input`, which holds exactly its [`Self::input_region`].
    pub fn run(&self, isa: Isa, input: &Planes, window: Region) -> Planes {
        let (luma_blocks, chroma_blocks) = (whole_blocks(window), self.chroma_blocks(window));
        let padded = doubled(chroma_blocks);
        // Grey has flat chroma, which comes back unchanged: one plane serves for RGB too.
        let (luma, chroma) = match input.channels() {
            1 => (pad_grey(input, padded.size), None),
            _ => {
                let (luma, chroma) = separate(isa, input, chroma_blocks.size);
                (luma, Some(chroma))
            }
        };
        let mut luma = luma.crop(luma_blocks.within(padded));
        degrade(isa, &mut luma, &Quantiser::new(LUMA_STEPS, self.quality));
        let Some(mut chroma) = chroma else {
            return luma.crop(window.within(luma_blocks));
        };
        degrade(
            isa,
            &mut chroma,
            &Quantiser::new(CHROMA_STEPS, self.quality),
        );
        let components = [
            Component::new(&luma, 0, luma_blocks),
            Component::new(&chroma, 0, chroma_blocks),
            Component::new(&chroma, 1, chroma_blocks),
        ];
        to_rgb(isa, components, Sampling::Half, self.image, window)
    }

    fn chroma_blocks(&self, window: Region) -> Region {
        whole_blocks(Sampling::Half.chroma_region(self.image, window))
    }
}

fn whole_blocks(region: Region) -> Region {
    let widen = |span: Range<usize>| span.start / 8 * 8..span.end.next_multiple_of(8);
    Region::new(widen(region.columns()), widen(region.rows()))
}

fn doubled(region: Region) -> Region {
    let double = |span: Range<usize>| 2 * span.start..2 * span.end;
    Region::new(double(region.columns()), double(region.rows()))
}

/// Repeats the last of the first `width` samples to the end of the row.
fn extend_right(row: &mut [u8], width: usize) {
    let last = row[width - 1];
    row[width..].fill(last);
}

/// Repeats the last of the first `height` rows to the bottom.
fn extend_down(planes: &mut Planes, height: usize) {
    let (stride, size) = (planes.stride(), planes.size());
    let last = (height - 1) * stride;
    for channel in 0..planes.channels() {
        for y in height..size.height {
            planes
                .plane_mut(channel)
                .copy_within(last..last + size.width, y * stride);
        }
    }
}

fn pad_grey(input: &Planes, size: Size) -> Planes {
    let Size { width, height } = input.size();
    let mut padded = Planes::new(1, size);
    for y in 0..height {
        let row = padded.row_mut(0, y);
        row[..width].copy_from_slice(input.row(0, y));
        extend_right(row, width);
    }
    extend_down(&mut padded, height);
    padded
}

/// Luma, and chroma of the size `half`, filled out to whole blocks as libjpeg does: to the right
/// before chroma is halved, but downwards after.
fn separate(isa: Isa, input: &Planes, half: Size) -> (Planes, Planes) {
    let Size { width, height } = input.size();
    let full = doubled(half.whole()).size;
    let (mut luma, mut chroma) = (Planes::new(1, full), Planes::new(2, half));
    let mut pair = [(); 2].map(|()| [vec![0; full.width], vec![0; full.width]]);
    for half_y in 0..height.div_ceil(2) {
        for (y, [cb, cr]) in (2 * half_y..).zip(&mut pair) {
            let rgb = [0, 1, 2].map(|channel| input.row(channel, y.min(height - 1)));
            let mut ycc = [luma.row_mut(0, y), cb, cr];
            colour::from_rgb(isa, rgb, ycc.each_mut().map(|row| &mut row[..width]));
            ycc.into_iter().for_each(|row| extend_right(row, width));
        }
        for channel in 0..2 {
            let rows = pair.each_ref().map(|rows| &rows[channel][..]);
            colour::downsample(isa, rows, chroma.row_mut(channel, half_y));
        }
    }
    extend_down(&mut luma, height);
    extend_down(&mut chroma, height.div_ceil(2));
    (luma, chroma)
}

/// Replaces each block with what its quantised coefficients give.
fn degrade(isa: Isa, planes: &mut Planes, quantiser: &Quantiser) {
    let (stride, size) = (planes.stride(), planes.size());
    let mut blocks = vec![[0; 64]; size.width / 8];
    for channel in 0..planes.channels() {
        for top in (0..size.height).step_by(8) {
            let strip = &mut planes.plane_mut(channel)[top * stride..];
            dct::forward(isa, strip, stride, quantiser, &mut blocks);
            dct::inverse(isa, &blocks, &quantiser.steps, strip, stride);
        }
    }
}
