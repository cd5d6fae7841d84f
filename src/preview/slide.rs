//! A whole slide as a thumbnail, with the outline of its tissue and the squares of its patches.

use super::canvas::Colour;
use super::panel::Panel;
use crate::codec::image::{self, Picture};
use crate::codec::slide::{self, Mask};
use crate::dataset::runs;
use crate::error::require;
use crate::format::{Pyramid, Value};
use crate::kernel::{Planes, Size};
use crate::patches::SLIDE;
use crate::{Dataset, Result};

pub(super) const SIDE: usize = 768;
const TISSUE: Colour = [0, 170, 0];
/// One for each size of patch, in the order in which they come.
const PATCHES: [Colour; 4] = [[0, 0, 0], [0, 90, 255], [255, 130, 0], [0, 200, 200]];

pub(super) fn panel(name: &str, slide: &Value, patches: Option<&Dataset>) -> Result<Panel> {
    let (pyramid, thumbnail) = (Pyramid::read(slide)?, slide::thumbnail(slide)?);
    let pixels = image::decode(&thumbnail, Picture::of(&thumbnail)?.size.whole())?;
    let (mut panel, Size { width, height }) =
        (Panel::with_side(name, pixels, false, SIDE), pyramid.size());
    panel.title = format!("{name} {width}\u{d7}{height}");
    if let Some(image) = &mut panel.image {
        let shown = image.size();
        let scales = [
            width as f64 / shown.width as f64,
            height as f64 / shown.height as f64,
        ];
        if let Some(patches) = patches {
            panel.title += &format!(", {} patches", draw_patches(image, scales, slide, patches)?);
        }
        draw_tissue(
            image,
            scales.map(|scale| scale / pyramid.cell as f64),
            &Mask::read(slide, &pyramid)?,
        );
    }
    Ok(panel)
}

fn paint(image: &mut Planes, [x, y]: [usize; 2], colour: Colour) {
    image
        .rgb_rows_mut(y)
        .into_iter()
        .zip(colour)
        .for_each(|(row, level)| row[x] = level);
}

/// `scales` are the cells of the mask across a pixel, and down it.
fn draw_tissue(image: &mut Planes, scales: [f64; 2], mask: &Mask) {
    let cell = |at: usize, axis: usize| ((at as f64 + 0.5) * scales[axis]) as usize;
    let is_tissue = |x, y| mask.is_tissue(cell(x, 0), cell(y, 1));
    for y in 1..image.size().height {
        for x in 1..image.size().width {
            if [is_tissue(x - 1, y), is_tissue(x, y - 1)] != [is_tissue(x, y); 2] {
                paint(image, [x, y], TISSUE);
            }
        }
    }
}

/// `scales` are the pixels of level 0 across a pixel, and down it. Returns the number of patches.
fn draw_patches(
    image: &mut Planes,
    scales: [f64; 2],
    slide: &Value,
    patches: &Dataset,
) -> Result<u64> {
    require!(
        !patches.schema().fields.is_empty() && patches.has_patches(0)?,
        "only patches are drawn on slides; give the view that patches() makes of them"
    );
    let (last, mut sides, mut count) = (
        [image.size().width - 1, image.size().height - 1],
        Vec::new(),
        0,
    );
    for run in runs(&*patches.view, &[patches.schema().column(SLIDE)?]) {
        for index in run {
            let patch = patches
                .view
                .value(index, 0)?
                .filter(|patch| patch.is(slide));
            let Some(window) = patch.as_ref().and_then(Value::window) else {
                break;
            };
            let (factor, side) = (window.level.downsample, window.size.width as i64);
            let at = |at: i64, axis: usize| {
                ((at as f64 * factor / scales[axis]) as usize).min(last[axis])
            };
            let (columns, rows) = (
                [0, side].map(|it| at(window.left + it, 0)),
                [0, side].map(|it| at(window.top + it, 1)),
            );
            let kind = (window.level.number, side);
            sides.extend((!sides.contains(&kind)).then_some(kind));
            let colour =
                PATCHES[sides.iter().take_while(|&&it| it != kind).count() % PATCHES.len()];
            (columns[0]..=columns[1])
                .for_each(|x| rows.into_iter().for_each(|y| paint(image, [x, y], colour)));
            (rows[0]..=rows[1]).for_each(|y| {
                columns
                    .into_iter()
                    .for_each(|x| paint(image, [x, y], colour))
            });
            count += 1;
        }
    }
    Ok(count)
}
