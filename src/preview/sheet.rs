//! [`Preview`]: cards laid out in a grid, as a PNG.

use std::io::{Cursor, ErrorKind, Read};
use std::path::Path;

use super::PreviewBuilder;
use super::canvas::{Canvas, Colour};
use super::caption::Captions;
use super::panel::{Panel, SIDE};
use super::text::GLYPH;
use crate::error::require;
use crate::kernel::{Region, Size};
use crate::{Dataset, Error, Result};

/// The most images on a sheet, which then has about 70 million pixels.
const MAX_PANELS: usize = 1024;

const GAP: usize = 10;
const PADDING: usize = 4;
const PAPER: Colour = [255; 3];
const CARD: Colour = [236, 238, 241];
const INK: Colour = [0; 3];
const FAINT_INK: Colour = [84, 90, 100];

/// A contact sheet: samples side by side, with their labels and keys under them.
///
/// [`Preview::builder`] shows a dataset, and [`Loader::preview`](crate::Loader::preview) a pipeline.
#[derive(Clone)]
pub struct Preview {
    png: Vec<u8>,
    indices: Vec<u64>,
}

/// One sample.
pub(super) struct Card {
    pub index: u64,
    pub panels: Vec<Panel>,
}

impl Preview {
    /// How many samples are shown unless another number is asked for.
    pub const DEFAULT_COUNT: usize = 24;

    /// Starts to describe a sheet of samples drawn from all of `dataset`.
    pub fn builder(dataset: &Dataset) -> PreviewBuilder {
        PreviewBuilder::new(dataset.clone())
    }

    /// The sheet as a PNG file.
    pub fn png(&self) -> &[u8] {
        &self.png
    }

    /// The samples that are shown, row by row.
    pub fn indices(&self) -> &[u64] {
        &self.indices
    }

    /// Writes the PNG. It replaces another PNG, and nothing else.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let path = path.as_ref();
        require!(
            path.extension()
                .is_some_and(|end| end.eq_ignore_ascii_case("png")),
            "a preview is a PNG, and cannot be saved as {path:?}; end the name in .png"
        );
        require!(
            is_free_or_png(path).map_err(Error::io("read", path))?,
            "{path:?} exists and is not a PNG, so it is not replaced; choose another name"
        );
        std::fs::write(path, &self.png).map_err(Error::io("write", path))
    }

    pub(super) fn check_count(samples: usize, images_each: usize) -> Result<()> {
        require!(
            (1..=MAX_PANELS).contains(&samples.saturating_mul(images_each)),
            "a preview holds 1 to {MAX_PANELS} images, not {samples} sample(s) with \
             {images_each} each; change the count"
        );
        Ok(())
    }

    pub(super) fn draw(dataset: &Dataset, cards: &[Card]) -> Result<Self> {
        require!(
            !cards.is_empty(),
            "there are no samples to show; widen the selection"
        );
        let panels = cards
            .iter()
            .map(|card| card.panels.len())
            .max()
            .unwrap_or(0);
        require!(
            panels > 0,
            "there are no images to show; a preview needs an image field"
        );
        Self::check_count(cards.len(), panels)?;
        let side = cards
            .iter()
            .flat_map(|card| &card.panels)
            .fold(SIDE, |side, panel| side.max(panel.side));

        let captions = Captions::new(dataset)?;
        let grid = Grid::new(
            cards.len(),
            panels,
            side,
            captions.lines(cards[0].index)?.len(),
        );
        let mut canvas = Canvas::new(grid.size(), PAPER);
        for (place, card) in cards.iter().enumerate() {
            let (frame, key) = (grid.frame(place), dataset.key(card.index)?.to_string());
            card.draw(&mut canvas, frame, side, &captions.lines(card.index)?, &key);
        }
        let mut png = Cursor::new(Vec::new());
        (canvas.0.write_to(&mut png, image::ImageFormat::Png))
            .map_err(|cause| Error::Data(format!("the preview cannot be encoded: {cause}")))?;
        Ok(Self {
            png: png.into_inner(),
            indices: cards.iter().map(|card| card.index).collect(),
        })
    }
}

impl std::fmt::Debug for Preview {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter
            .debug_struct("Preview")
            .field("indices", &self.indices)
            .finish_non_exhaustive()
    }
}

fn is_free_or_png(path: &Path) -> std::io::Result<bool> {
    const SIGNATURE: &[u8] = b"\x89PNG\r\n\x1a\n";
    match path.metadata() {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(true),
        Err(error) => Err(error),
        // Opening a pipe could wait for ever.
        Ok(found) if !found.is_file() => Ok(false),
        Ok(_) => {
            let mut start = Vec::new();
            std::fs::File::open(path)?
                .take(SIGNATURE.len() as u64)
                .read_to_end(&mut start)?;
            Ok(start == SIGNATURE)
        }
    }
}

impl Card {
    /// From the top: the panels' titles, the panels, the captions, the key.
    fn draw(
        &self,
        canvas: &mut Canvas,
        frame: Region,
        side: usize,
        captions: &[String],
        key: &str,
    ) {
        canvas.fill(frame, CARD);
        let (left, top) = (frame.left + PADDING, frame.top + PADDING);
        for (place, panel) in self.panels.iter().enumerate() {
            let left = left + place * (side + PADDING);
            let from = |top| Region::new(left..left + side, top..top + side);
            canvas.text(from(top), &panel.title, FAINT_INK);
            if let Some(image) = &panel.image {
                canvas.image(from(top + GLYPH.height), image);
            }
        }
        let line = |number: usize| {
            let top = top + side + PADDING + (1 + number) * GLYPH.height;
            Region::new(left..frame.columns().end - PADDING, top..top + GLYPH.height)
        };
        for (number, caption) in captions.iter().enumerate() {
            canvas.text(line(number), caption, INK);
        }
        canvas.text(line(captions.len()), key, FAINT_INK);
    }
}

struct Grid {
    card: Size,
    columns: usize,
    rows: usize,
}

impl Grid {
    /// A sheet that is a little wider than it is high.
    fn new(cards: usize, panels: usize, side: usize, captions: usize) -> Self {
        let card = Size {
            width: PADDING + panels * (side + PADDING),
            height: side + 3 * PADDING + (captions + 2) * GLYPH.height,
        };
        let columns = (1.5 * cards as f64 / panels as f64).sqrt().round() as usize;
        let rows = cards.div_ceil(columns.max(1));
        Self {
            card,
            columns: cards.div_ceil(rows),
            rows,
        }
    }

    fn size(&self) -> Size {
        Size {
            width: GAP + self.columns * (self.card.width + GAP),
            height: GAP + self.rows * (self.card.height + GAP),
        }
    }

    fn frame(&self, place: usize) -> Region {
        Region {
            left: GAP + place % self.columns * (self.card.width + GAP),
            top: GAP + place / self.columns * (self.card.height + GAP),
            size: self.card,
        }
    }
}
