//! One image, made to fit its place on a sheet.

use super::canvas::Colour;
use super::overlay;
use crate::kernel::resize::{Filter, Resampling};
use crate::kernel::{Isa, Planes, Size};
use crate::loader::{PeekedImage, Shown};

/// The side of a panel. The usual crop is shown pixel for pixel.
pub(super) const SIDE: usize = 224;

pub(super) struct Panel {
    /// The name of the field or output, and its real size.
    pub title: String,
    /// The room that it takes each way.
    pub side: usize,
    /// `None` if the sample lacks the field.
    pub image: Option<Planes>,
}

impl Panel {
    pub fn new(name: &str, image: Planes, is_mask: bool) -> Self {
        Self::with_side(name, image, is_mask, SIDE)
    }

    pub fn with_side(name: &str, image: Planes, is_mask: bool, side: usize) -> Self {
        let (from, to) = (image.size(), shown_size(image.size(), side));
        // Blending would invent ids in a mask, and hide the pixels of a small image.
        let filter = match is_mask || to.area() > from.area() {
            true => Filter::Nearest,
            false => Filter::Lanczos,
        };
        let resize = Resampling {
            from,
            to,
            filter,
            horizontal_first: false,
        };
        let input = image.crop(resize.input_region(to.whole()));
        let shown = resize.run(Isa::best(), input, to.whole());
        Self {
            title: format!("{name} {}\u{d7}{}", from.width, from.height),
            side,
            image: Some(if is_mask && is_grey(&shown) {
                coloured(&shown)
            } else {
                shown
            }),
        }
    }

    pub fn of(image: PeekedImage) -> Self {
        let size = image.pixels.size();
        Self::new(&image.name, image.pixels, image.is_mask).marked(&image.shown, size)
    }

    /// Draws the boxes and the points that lay on it when it had this size.
    pub fn marked(self, shown: &Shown, size: Size) -> Self {
        let image = self.image.map(|image| overlay::draw(image, shown, size));
        Self { image, ..self }
    }

    pub fn absent(name: &str) -> Self {
        Self {
            title: format!("{name} (absent)"),
            side: SIDE,
            image: None,
        }
    }
}

/// Small images grow by a whole factor, so that their pixels stay square.
fn shown_size(size: Size, room: usize) -> Size {
    let longer = size.width.max(size.height);
    let scaled = |side: usize| match room / longer {
        0 => (side * room / longer).max(1),
        factor => side * factor,
    };
    Size {
        width: scaled(size.width),
        height: scaled(size.height),
    }
}

/// A mask that has colours of its own keeps them.
fn is_grey(image: &Planes) -> bool {
    let is_as_first =
        |channel| (0..image.size().height).all(|y| image.row(channel, y) == image.row(0, y));
    (1..image.channels()).all(is_as_first)
}

fn coloured(ids: &Planes) -> Planes {
    let palette: [Colour; 256] = std::array::from_fn(|id| colour_of(id as u8));
    let mut image = Planes::new(3, ids.size());
    for y in 0..ids.size().height {
        for (channel, row) in image.rgb_rows_mut(y).into_iter().enumerate() {
            for (level, &id) in row.iter_mut().zip(ids.row(0, y)) {
                *level = palette[usize::from(id)][channel];
            }
        }
    }
    image
}

/// Black for the background and white for 255, which marks what is ignored. The other hues step by
/// the golden angle, so that neighbouring ids differ most.
fn colour_of(id: u8) -> Colour {
    if matches!(id, 0 | 255) {
        return [id; 3];
    }
    let hue = f64::from(id - 1) * 0.381_966;
    let brightness = [1.0, 0.8, 0.6][usize::from(id - 1) / 8 % 3];
    [0.0, 1.0, 2.0].map(|channel| {
        let wave = (std::f64::consts::TAU * (hue - channel / 3.0)).cos();
        (brightness * (140.0 + 115.0 * wave)) as u8
    })
}
