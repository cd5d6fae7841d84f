//! [`Patches`]: which patches are cut from slides.

use std::path::PathBuf;

use super::scale::Zoom;
use crate::error::require;
use crate::format::{FieldKind, Schema};
use crate::wording::LAYOUT;
use crate::{Error, Result};

const MAX_SIZE: usize = 8192;
const MAX_ZOOMS: usize = 64;

/// Describes the view that [`Dataset::patches`](crate::Dataset::patches) makes.
///
/// ```no_run
/// use shardlens::{Dataset, Patches};
///
/// let slides = Dataset::open("slides.shards")?;
/// let (patches, warnings) = slides.patches(&Patches::new(256).mag(20.0).mag(5.0))?;
/// # Ok::<(), shardlens::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Patches {
    pub(super) size: usize,
    pub(super) zooms: Vec<Zoom>,
    pub(super) context: Vec<Zoom>,
    pub(super) stride: Option<usize>,
    pub(super) tissue: Option<f64>,
    pub(super) coords: Option<PathBuf>,
    field: Option<String>,
}

impl Patches {
    /// The least share of a patch that is tissue, unless another is stated.
    pub const DEFAULT_TISSUE: f64 = 0.5;

    /// Squares of `size` pixels, side by side, at the magnification of each scan.
    pub fn new(size: usize) -> Self {
        let (zooms, context, stride, tissue, coords, field) = Default::default();
        Self {
            size,
            zooms,
            context,
            stride,
            tissue,
            coords,
            field,
        }
    }

    /// Adds the patches at a magnification. A slide's own is its column `objective_power`, or else
    /// 10 divided by its `mpp`.
    pub fn mag(mut self, magnification: f64) -> Self {
        self.zooms.push(Zoom::Mag(magnification));
        self
    }

    /// Adds the patches at so many micrometres a pixel.
    pub fn mpp(mut self, mpp: f64) -> Self {
        self.zooms.push(Zoom::Mpp(mpp));
        self
    }

    /// Gives each patch a field such as `image_5x`: a patch of the same size and centre at another
    /// magnification. What lies outside the slide is white.
    pub fn context(mut self, magnification: f64) -> Self {
        self.context.push(Zoom::Mag(magnification));
        self
    }

    /// The step from one patch to the next, in their own pixels.
    pub fn stride(self, stride: usize) -> Self {
        Self {
            stride: Some(stride),
            ..self
        }
    }

    /// The least share of a patch that is tissue. With 0, glass is kept too.
    pub fn tissue(self, share: f64) -> Self {
        Self {
            tissue: Some(share),
            ..self
        }
    }

    /// Takes the patches' corners from a folder of CLAM's or TRIDENT's coordinate files. Without a
    /// magnification, a patch covers what it did there.
    pub fn coords(self, folder: impl Into<PathBuf>) -> Self {
        Self {
            coords: Some(folder.into()),
            ..self
        }
    }

    /// The field that is cut, where several hold slides.
    pub fn field(self, name: impl Into<String>) -> Self {
        Self {
            field: Some(name.into()),
            ..self
        }
    }

    /// The number in a magnification such as `20x`, `2.5X` or `10`.
    pub fn parse_mag(text: &str) -> Result<f64> {
        let number = crate::format::Magnification::parse(text.as_bytes()).map(|it| it.0);
        number.ok_or_else(|| {
            Error::Usage(format!(
                "{text:?} is not a magnification; write it as 20x or 2.5x"
            ))
        })
    }

    pub(super) fn check(&self) -> Result<()> {
        let Self {
            size,
            stride,
            tissue,
            ..
        } = *self;
        require!(
            (1..=MAX_SIZE).contains(&size),
            "a patch's size must be between 1 and {MAX_SIZE}, not {size}"
        );
        require!(stride != Some(0), "stride must be at least 1");
        let share = tissue.unwrap_or_default();
        require!(
            (0.0..=1.0).contains(&share),
            "tissue is a share of a patch, from 0 to 1, not {share}"
        );
        require!(
            self.coords.is_none() || (stride, tissue) == (None, None),
            "coords says where the patches lie, so stride and tissue would have no effect; drop them"
        );
        for zooms in [&self.zooms, &self.context] {
            require!(
                zooms.len() <= MAX_ZOOMS,
                "there are over {MAX_ZOOMS} magnifications; give fewer"
            );
            for (at, zoom) in zooms.iter().enumerate() {
                require!(
                    (0.01..=1000.0).contains(&zoom.mag()),
                    "{zoom} is no possible scale; give one such as 20x, or an mpp of 0.5"
                );
                require!(
                    zooms[..at].iter().all(|other| other.name() != zoom.name()),
                    "{} is asked for twice; give it once",
                    zoom.name()
                );
            }
        }
        Ok(())
    }

    /// The position of the field that is cut.
    pub(super) fn find_field(&self, schema: &Schema) -> Result<usize> {
        let slides = schema
            .fields
            .iter()
            .filter(|field| field.kind == FieldKind::Slide);
        let slides = Vec::from_iter(slides.map(|field| &field.name));
        require!(
            !slides.is_empty(),
            "patches are cut from whole slides, and the dataset has none; pack slides, with \
             {LAYOUT:+} slides if they are .tif files"
        );
        match (&self.field, &slides[..]) {
            (Some(name), _) if slides.contains(&name) => schema.field(name),
            (Some(name), _) => Err(Error::unknown("field of slides", name, slides)),
            (None, [only]) => schema.field(only),
            (None, _) => Err(Error::Usage(format!(
                "the fields {slides:?} all hold slides; choose one with field"
            ))),
        }
    }
}
