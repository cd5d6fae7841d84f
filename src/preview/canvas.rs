//! The surface that a sheet is drawn on.

use image::{Rgb, RgbImage};

use super::text;
use crate::kernel::{Planes, Region, Size};

pub(super) type Colour = [u8; 3];

/// Whatever is drawn must lie within it.
pub(super) struct Canvas(pub RgbImage);

impl Canvas {
    pub fn new(size: Size, colour: Colour) -> Self {
        Self(RgbImage::from_pixel(
            size.width as u32,
            size.height as u32,
            Rgb(colour),
        ))
    }

    /// Changes each pixel of `region`, given its column and row there.
    fn paint(&mut self, region: Region, colour: impl Fn(usize, usize, Colour) -> Colour) {
        for (y, row) in region.rows().enumerate() {
            for (x, column) in region.columns().enumerate() {
                let pixel = &mut self.0[(column as u32, row as u32)].0;
                *pixel = colour(x, y, *pixel);
            }
        }
    }

    pub fn fill(&mut self, region: Region, colour: Colour) {
        self.paint(region, |_, _, _| colour);
    }

    /// Draws a grey or RGB image in the middle of `frame`.
    pub fn image(&mut self, frame: Region, image: &Planes) {
        let size = image.size();
        let region = Region {
            left: frame.left + (frame.size.width - size.width) / 2,
            top: frame.top + (frame.size.height - size.height) / 2,
            size,
        };
        self.paint(region, |x, y, _| {
            [0, 1, 2].map(|channel| image.row(channel % image.channels(), y)[x])
        });
    }

    /// Writes one line at the top of `frame`, shortened to its width.
    pub fn text(&mut self, frame: Region, line: &str, ink: Colour) {
        for (place, glyph) in text::glyphs(line, frame.size.width).enumerate() {
            let left = frame.left + place * text::GLYPH.width;
            self.paint(
                Region {
                    left,
                    top: frame.top,
                    size: text::GLYPH,
                },
                |x, y, paper| {
                    let cover = u32::from(glyph.pixel(x, y).unwrap_or(0));
                    let mix =
                        |ink, paper| u32::from(ink) * cover + u32::from(paper) * (255 - cover);
                    [0, 1, 2].map(|channel| (mix(ink[channel], paper[channel]) / 255) as u8)
                },
            );
        }
    }
}
