//! Finding the patches of each slide.

use std::sync::Arc;

use bstr::{BString, ByteSlice};
use rayon::prelude::*;

use super::coords::{self, Coords};
use super::places::{Filter, Places};
use super::scale::{Resolution, Scale, Zoom};
use super::{Patches, SLIDE};
use crate::codec::slide::{MPP, Mask, OBJECTIVE_POWER};
use crate::dataset::NamedColumn;
use crate::format::{Magnification, Pyramid};
use crate::{Dataset, Error, Result, threads};

/// Fewer slides are not worth threads.
const MANY: u64 = 64;

/// The patches of one slide at one magnification.
pub(super) struct Sheet {
    pub slide: u64,
    pub mag: Option<BString>,
    pub places: Places,
    /// That of the patches, and then that of each context.
    pub scales: Vec<Scale>,
    /// Whether its coordinates were made for patches that cover another area.
    pub covers_otherwise: bool,
}

pub(super) struct Survey<'a> {
    slides: &'a Dataset,
    how: &'a Patches,
    field: usize,
    /// `mpp`, `objective_power` and `slide`, as far as the dataset has them.
    columns: [Option<NamedColumn<'a>>; 3],
}

impl<'a> Survey<'a> {
    /// Each slide's sheets. One that lacks the field or its coordinate file has none.
    pub fn run(slides: &'a Dataset, how: &'a Patches, field: usize) -> Result<Vec<Vec<Sheet>>> {
        if let Some(folder) = &how.coords {
            folder.read_dir().map_err(Error::io("list", folder))?;
        }
        let named = |name| {
            slides
                .schema()
                .column(name)
                .ok()
                .map(|at| NamedColumn::new(slides, at))
                .transpose()
        };
        let survey = Self {
            slides,
            how,
            field,
            columns: [named(MPP)?, named(OBJECTIVE_POWER)?, named(SLIDE)?],
        };
        let of_slide = |slide| {
            threads::contained(|| survey.sheets(slide))
                .map_err(|error| slides.blame(error, slide, field))
        };
        if slides.len() < MANY {
            return (0..slides.len()).map(of_slide).collect();
        }
        let all: Vec<_> = threads::pool(None)?
            .install(|| (0..slides.len()).into_par_iter().map(of_slide).collect());
        all.into_iter().collect()
    }

    fn text(&self, slide: u64, column: usize) -> Result<Option<BString>> {
        self.columns[column]
            .as_ref()
            .map_or(Ok(None), |column| Ok(column.texts(slide)?.pop()))
    }

    fn resolution(&self, slide: u64) -> Result<Resolution> {
        let number = |column, name| {
            let parse = |text: BString| {
                Magnification::parse(&text).map(|it| it.0).ok_or_else(|| {
                Error::Data(format!("its {name} is {text:?}; correct that to a positive number, with with_columns"))
            })
            };
            self.text(slide, column)?.map(parse).transpose()
        };
        Ok(Resolution {
            mpp: number(0, MPP)?,
            power: number(1, OBJECTIVE_POWER)?,
        })
    }

    /// The file is called as the slide's column `slide` has it, or else as its own file was.
    fn coords(
        &self,
        folder: &std::path::Path,
        slide: u64,
        pyramid: &Pyramid,
    ) -> Result<Option<Coords>> {
        let key = self.slides.key(slide)?;
        let name = key.rsplit_str("/").next().unwrap_or_default();
        let stem = name.rsplit_once_str(".").map_or(name, |(stem, _)| stem);
        let stem = stem.strip_suffix(b".ome").unwrap_or(stem);
        let path = self
            .text(slide, 2)?
            .and_then(|name| coords::find(folder, &name))
            .or_else(|| coords::find(folder, stem));
        path.map(|path| Coords::read(&path, pyramid).map_err(Error::Data))
            .transpose()
    }

    fn sheets(&self, slide: u64) -> Result<Vec<Sheet>> {
        let Some(value) = self.slides.view.value(slide, self.field)? else {
            return Ok(Vec::new());
        };
        let (how, pyramid, resolution) =
            (self.how, Pyramid::read(&value)?, self.resolution(slide)?);
        let coords = match how
            .coords
            .as_ref()
            .map(|folder| self.coords(folder, slide, &pyramid))
            .transpose()?
        {
            Some(None) => return Ok(Vec::new()),
            coords => coords.flatten(),
        };
        let share = how.tissue.unwrap_or(Patches::DEFAULT_TISSUE);
        let mask = (coords.is_none() && share > 0.0)
            .then(|| Mask::read(&value, &pyramid))
            .transpose()?;
        let (levels, size) = (
            Vec::from_iter(pyramid.levels.into_iter().map(Arc::new)),
            how.size as f64,
        );
        let scale = |factor| Scale::new(&levels, factor, how.size).map_err(Error::Data);
        let at = |zoom: &Zoom| scale(resolution.factor(*zoom).map_err(Error::Data)?);

        let mut scales = how
            .zooms
            .iter()
            .map(|zoom| Ok((Some(*zoom), at(zoom)?)))
            .collect::<Result<Vec<_>>>()?;
        if scales.is_empty() {
            let side = coords.as_ref().map_or(Some(size), |coords| coords.side).ok_or_else(|| {
                Error::Data("its coordinate file does not say how large its patches are; give mag or mpp".into())
            })?;
            let own = scale(side / size)?;
            // A level's factor is seldom quite whole.
            let rounded = |mag: f64| Zoom::Mag((mag * size / side * 20.0).round().max(1.0) / 20.0);
            scales.push((resolution.mag().map(rounded), own));
        }
        let context = how.context.iter().map(at).collect::<Result<Vec<_>>>()?;
        let sheet = |(zoom, scale): (Option<Zoom>, Scale)| {
            let (side, step) = (
                size * scale.factor,
                how.stride.unwrap_or(how.size) as f64 * scale.factor,
            );
            let filter = mask.as_ref().map(|mask| Filter {
                mask,
                cell: pyramid.cell as f64,
                side,
                share,
            });
            let places = match &coords {
                Some(coords) => Places::Listed(coords.corners.clone()),
                None => Places::grid(scale.grid(step), step, filter).map_err(Error::Data)?,
            };
            let stated = coords.as_ref().and_then(|coords| coords.side);
            Ok(Sheet {
                slide,
                mag: zoom.map(Zoom::name),
                places,
                scales: [&[scale], &context[..]].concat(),
                covers_otherwise: stated.is_some_and(|stated| (stated / side - 1.0).abs() > 0.02),
            })
        };
        scales.into_iter().map(sheet).collect()
    }
}
