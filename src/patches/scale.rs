//! From a magnification to the level that is read, and how much of it.

use std::fmt;
use std::sync::Arc;

use bstr::BString;

use crate::codec::Cause;
use crate::codec::slide::{MPP, OBJECTIVE_POWER};
use crate::format::{Level, Magnification, Window};
use crate::kernel::Size;
use crate::wording::{PACK_LABELS, WHERE};

/// A level that is this near to what was asked for is taken as it is.
const TOLERANCE: f64 = 0.01;
/// The most pixels of a level along a patch's side.
const MAX_SOURCE_SIDE: usize = 8192;
/// A magnification times its micrometres a pixel.
const POWER_TIMES_MPP: f64 = 10.0;

#[derive(Clone, Copy, Debug)]
pub(super) enum Zoom {
    Mag(f64),
    Mpp(f64),
}

impl Zoom {
    pub fn mag(self) -> f64 {
        match self {
            Self::Mag(mag) => mag,
            Self::Mpp(mpp) => POWER_TIMES_MPP / mpp,
        }
    }

    /// Its category in the column `mag`.
    pub fn name(self) -> BString {
        Magnification((self.mag() * 1000.0).round() / 1000.0)
            .to_string()
            .into()
    }
}

impl fmt::Display for Zoom {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Mag(_) => self.name().fmt(formatter),
            Self::Mpp(mpp) => write!(formatter, "{mpp} micrometres a pixel"),
        }
    }
}

/// How fine a slide's level 0 is, as far as its columns say.
#[derive(Clone, Copy)]
pub(super) struct Resolution {
    pub mpp: Option<f64>,
    pub power: Option<f64>,
}

impl Resolution {
    pub fn mag(self) -> Option<f64> {
        self.power.or(self.mpp.map(|mpp| POWER_TIMES_MPP / mpp))
    }

    /// The pixels of level 0 along one pixel of a patch.
    pub fn factor(self, zoom: Zoom) -> Result<f64, Cause> {
        let (own, column) = match zoom {
            Zoom::Mag(_) => (
                self.mag().map(Zoom::Mag),
                format!("{OBJECTIVE_POWER} or {MPP}"),
            ),
            Zoom::Mpp(_) => (self.mpp.map(Zoom::Mpp), MPP.into()),
        };
        let own = own.ok_or_else(|| {
            format!(
                "it states no {column}, so it cannot be cut at {zoom}; give it that column, with \
             {PACK_LABELS} or with_columns, or leave it out with {WHERE}"
            )
        })?;
        match own.mag() / zoom.mag() {
            factor if factor >= 1.0 / (1.0 + TOLERANCE) => Ok(factor),
            _ => Err(format!(
                "it was scanned at {own}, and {zoom} is finer; ask for less, or leave it out with \
                 {WHERE}"
            )),
        }
    }
}

/// How the patches of one slide are read at one magnification.
#[derive(Clone)]
pub(super) struct Scale {
    level: Arc<Level>,
    /// The pixels of that level along a patch's side.
    side: usize,
    /// Those of level 0 along one pixel of a patch.
    pub factor: f64,
}

impl Scale {
    pub fn new(levels: &[Arc<Level>], factor: f64, size: usize) -> Result<Self, Cause> {
        let is_near =
            |level: &&Arc<Level>| (factor / level.downsample).ln().abs() <= TOLERANCE.ln_1p();
        if let Some(level) = levels.iter().find(is_near) {
            return Ok(Self {
                level: level.clone(),
                side: size,
                factor: level.downsample,
            });
        }
        let level = levels.iter().rfind(|level| level.downsample < factor);
        let level = level.ok_or_else(|| {
            format!("a patch of {size} pixels would be finer than the scan; choose a smaller size")
        })?;
        let side = (size as f64 * factor / level.downsample).round() as usize;
        if side > MAX_SOURCE_SIDE {
            return Err(format!(
                "it has no level near that magnification, so a patch would take {side} pixels a side from level {}, past \
                 the limit of {MAX_SOURCE_SIDE}; choose a smaller size or a higher magnification",
                level.number
            ));
        }
        Ok(Self {
            level: level.clone(),
            side,
            factor,
        })
    }

    /// What is read for the patch whose corner is at this point of level 0.
    pub fn window(&self, corner: [f64; 2]) -> Window {
        let [left, top] = corner.map(|at| (at / self.level.downsample).round() as i64);
        Window {
            level: self.level.clone(),
            left,
            top,
            size: Size::square(self.side),
        }
    }

    /// How many patches that lie `step` pixels of level 0 apart fit across the level, and down it.
    pub fn grid(&self, step: f64) -> Size {
        let count = |len: usize| match len.checked_sub(self.side) {
            Some(room) => ((room as f64 + 0.25) * self.level.downsample / step) as usize + 1,
            None => 0,
        };
        Size {
            width: count(self.level.width),
            height: count(self.level.height),
        }
    }
}
