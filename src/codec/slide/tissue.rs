//! Where a slide has tissue: a small overview of it, and the mask that is found from that.

use super::WHITE;
use crate::Result;
use crate::format::{Level, Pyramid, Value};
use crate::kernel::{Planes, Region, Size};

/// The least side of a cell, in pixels of level 0. It doubles until there are few enough cells.
const MIN_CELL: usize = 32;
const MAX_CELLS: usize = 1 << 22;

/// Tissue is more saturated than this, on HSV's scale of 255. CLAM has the same threshold.
const MIN_SATURATION: f32 = 8.0;
/// Scanners fill what they did not see with black.
const BLACK: u8 = 30;
/// On a slide with no colour, tissue lets through less than this share of what glass does.
const MAX_LIGHT: f32 = 0.9;

/// The mean colour of each cell, while its pixels come in.
pub(super) struct Overview {
    cell: usize,
    /// The level that it is made from.
    level: usize,
    all: Sums,
}

/// For some cells, the sums of red, green and blue, and the number of pixels.
pub(super) struct Sums {
    cells: Region,
    values: Vec<[u32; 4]>,
}

impl Sums {
    fn new(cells: Region) -> Self {
        Self {
            cells,
            values: vec![[0; 4]; cells.size.area()],
        }
    }
}

impl Overview {
    pub fn new(pyramid: &Pyramid) -> Self {
        let (size, mut cell) = (pyramid.size(), MIN_CELL);
        while size.reduced(cell).area() > MAX_CELLS {
            cell *= 2;
        }
        let coarsest = |pixels_a_cell: f64| {
            let is_fine = |level: &Level| pixels_a_cell * level.downsample <= 1.01 * cell as f64;
            pyramid.levels.iter().rposition(is_fine).unwrap_or(0)
        };
        // JPEG smears colour over its blocks, so those should be no larger than a cell. That is not
        // worth decoding level 0 for.
        let level = coarsest(8.0).max(coarsest(1.0).min(1));
        Self {
            cell,
            level,
            all: Sums::new(size.reduced(cell).whole()),
        }
    }

    pub fn cell(&self) -> usize {
        self.cell
    }

    pub fn is_made_from(&self, level: &Level) -> bool {
        level.number == self.level
    }

    /// Those of the `pixels` that fill `region` of the level.
    pub fn sums(&self, level: &Level, region: Region, pixels: &Planes) -> Sums {
        // A level may be a little coarser than the cells, none of which must be passed over.
        let scale = (level.downsample / self.cell as f64).min(1.0);
        let cell_of =
            |at: usize, cells: usize| (((at as f64 + 0.5) * scale) as usize).min(cells - 1);
        let Size { width, height } = self.all.cells.size;
        let columns = Vec::from_iter(region.columns().map(|x| cell_of(x, width)));
        let rows = Vec::from_iter(region.rows().map(|y| cell_of(y, height)));
        let span = |cells: &[usize]| cells[0]..cells[cells.len() - 1] + 1;
        let mut sums = Sums::new(Region::new(span(&columns), span(&rows)));
        let widths = Vec::from_iter(columns.chunk_by(usize::eq).map(<[_]>::len));
        for (y, row) in rows.iter().enumerate() {
            let cells = &mut sums.values[(row - rows[0]) * sums.cells.size.width..];
            let mut planes = [0, 1, 2].map(|channel| pixels.row(channel % pixels.channels(), y));
            for (cell, &width) in cells.iter_mut().zip(&widths) {
                for (sum, plane) in cell.iter_mut().zip(&mut planes) {
                    let values = plane.split_off(..width).unwrap_or_default();
                    *sum += values.iter().map(|&value| u32::from(value)).sum::<u32>();
                }
                cell[3] += width as u32;
            }
        }
        sums
    }

    pub fn add(&mut self, sums: Sums) {
        let rows = sums.values.chunks_exact(sums.cells.size.width);
        for (y, row) in sums.cells.rows().zip(rows) {
            let own = &mut self.all.values[y * self.all.cells.size.width + sums.cells.left..];
            let pairs = own.as_flattened_mut().iter_mut().zip(row.as_flattened());
            pairs.for_each(|(own, sum)| *own = own.saturating_add(*sum));
        }
    }

    pub fn into_image(self) -> Planes {
        let mut image = Planes::new(3, self.all.cells.size);
        for channel in 0..3 {
            for (value, sums) in image.plane_mut(channel).iter_mut().zip(&self.all.values) {
                *value = sums[channel]
                    .checked_div(sums[3])
                    .map_or(WHITE, |mean| mean as u8);
            }
        }
        image
    }
}

/// For each row of cells, the columns at which tissue starts and ends, by turns.
pub(crate) struct Mask {
    edges: Vec<u16>,
    /// Where each row's edges end.
    ends: Vec<usize>,
}

fn saturation(colour: [f32; 3]) -> f32 {
    let [least, most] =
        [f32::min, f32::max].map(|pick| pick(pick(colour[0], colour[1]), colour[2]));
    255.0 * (most - least) / most.max(1.0)
}

/// The mean of the brightest tenth of the cells, if that could be glass, which is often tinted.
fn glass(colours: &[[u8; 3]]) -> [f32; 3] {
    let darkest = |colour: &[u8; 3]| usize::from(colour[0].min(colour[1]).min(colour[2]));
    let scanned = || colours.iter().filter(|colour| **colour != [WHITE; 3]);
    let mut counts = [0; 256];
    scanned().for_each(|colour| counts[darkest(colour)] += 1);
    let (all, mut brighter) = (scanned().count(), 0);
    let least = (0..256).rfind(|&value| {
        brighter += counts[value];
        10 * brighter >= all
    });
    let brightest = || scanned().filter(|colour| Some(darkest(colour)) >= least);
    let mean = [0, 1, 2]
        .map(|at| brightest().map(|it| u64::from(it[at])).sum::<u64>() as f32 / brighter as f32);
    match least >= Some(180) && brighter > 0 && saturation(mean) <= 20.0 {
        true => mean,
        false => [255.0; 3],
    }
}

impl Mask {
    /// A cell is tissue if most of those around it are coloured, once the glass is made white.
    pub(super) fn find(overview: &Planes) -> Self {
        let size = overview.size();
        let planes = [0, 1, 2].map(|channel| overview.plane(channel));
        let colours = Vec::from_iter((0..size.area()).map(|at| planes.map(|plane| plane[at])));
        let (glass, is_grey) = (
            glass(&colours),
            colours
                .iter()
                .all(|[red, green, blue]| red == green && green == blue),
        );
        let is_stained = Vec::from_iter(colours.iter().map(|colour| {
            let light = [0, 1, 2].map(|at| (255.0 * f32::from(colour[at]) / glass[at]).min(255.0));
            colour.iter().any(|&value| value > BLACK)
                && (saturation(light) > MIN_SATURATION || (is_grey && light[0] < 255.0 * MAX_LIGHT))
        }));
        let around = |at: usize, len: usize| [at.saturating_sub(1), at, (at + 1).min(len - 1)];
        let mut mask = Self {
            edges: Vec::new(),
            ends: Vec::new(),
        };
        for y in 0..size.height {
            let rows = around(y, size.height).map(|y| &is_stained[y * size.width..][..size.width]);
            let counts =
                Vec::from_iter((0..size.width).map(|x| rows.iter().filter(|row| row[x]).count()));
            let mut is_inside = false;
            for x in 0..=size.width {
                let is_tissue = x < size.width
                    && around(x, size.width)
                        .map(|x| counts[x])
                        .iter()
                        .sum::<usize>()
                        >= 5;
                mask.edges.extend(
                    (std::mem::replace(&mut is_inside, is_tissue) != is_tissue).then_some(x as u16),
                );
            }
            mask.ends.push(mask.edges.len());
        }
        mask
    }

    pub(super) fn to_bytes(&self) -> Vec<u8> {
        let rows = (0..self.height()).map(|y| self.edges(y));
        let numbers =
            rows.flat_map(|edges| std::iter::once(edges.len() as u16).chain(edges.iter().copied()));
        numbers.flat_map(u16::to_le_bytes).collect()
    }

    pub fn read(value: &Value, pyramid: &Pyramid) -> Result<Self> {
        let bytes = value.copy_range(pyramid.mask.clone())?;
        let numbers: Vec<u16> = bytemuck::pod_collect_to_vec(&bytes);
        let (size, mut rest) = (pyramid.size().reduced(pyramid.cell), &numbers[..]);
        let mut mask = Self {
            edges: Vec::with_capacity(numbers.len()),
            ends: Vec::new(),
        };
        for _ in 0..size.height {
            let edges = rest
                .split_off_first()
                .and_then(|&count| rest.split_off(..count.into()));
            let edges = edges.filter(|it| it.len() % 2 == 0 && it.is_sorted());
            mask.edges
                .extend(edges.ok_or_else(|| value.damaged("its tissue mask does not fit it"))?);
            mask.ends.push(mask.edges.len());
        }
        Ok(mask)
    }

    pub fn height(&self) -> usize {
        self.ends.len()
    }

    pub fn edges(&self, y: usize) -> &[u16] {
        &self.edges[y.checked_sub(1).map_or(0, |above| self.ends[above])..self.ends[y]]
    }

    pub fn is_tissue(&self, x: usize, y: usize) -> bool {
        y < self.height()
            && self
                .edges(y)
                .partition_point(|&edge| usize::from(edge) <= x)
                % 2
                == 1
    }
}
