//! Decoding at a half, a quarter or an eighth of the size: each component is averaged down as its
//! blocks arrive, so that colours are converted and resized at the small size. It is not exact.

use super::header::Header;
use super::seekable::{Read, Seekable};
use super::stretch::Run;
use crate::kernel::jpeg::{Component, QuantTable, Sampling, inverse, to_rgb};
use crate::kernel::{Isa, Planes, Region, Size};

impl<'a> Seekable<'a> {
    /// `region` counts in the reduced image, whose sides are rounded up.
    pub fn decode_reduced(
        &self,
        isa: Isa,
        read: Read<'a, '_>,
        header: &Header<'_>,
        region: Region,
        reduction: usize,
    ) -> Option<Planes> {
        let mcu = Size {
            width: header.mcu().width / reduction,
            height: header.mcu().height / reduction,
        };
        let (mcus, covered) = (region.cells(mcu), region.cells(mcu).scaled(mcu));
        let mut planes = Planes::new(header.components.len(), covered.size);
        let (mut strip, mut sums) = (Vec::new(), Vec::new());
        self.blocks(isa, read, header, mcus, |run| {
            let component = &header.components[run.component];
            // What one block becomes: chroma that is subsampled shrinks less.
            let block = Size {
                width: mcu.width / component.blocks.width,
                height: mcu.height / component.blocks.height,
            };
            let target = Region::new(run.x..run.x + run.blocks.len(), run.y..run.y + 1)
                .scaled(block)
                .within(covered);
            if block.area() == 1 {
                let row = &mut planes.row_mut(run.component, target.top)[target.columns()];
                return block_averages(&run, &component.steps, row);
            }
            let width = 8 * run.blocks.len();
            strip.resize(8 * width, 0);
            inverse(isa, run.blocks, &component.steps, &mut strip, width);
            for (y, rows) in target.rows().zip(strip.chunks(8 / block.height * width)) {
                let row = &mut planes.row_mut(run.component, y)[target.columns()];
                isa.compiled_for(
                    #[inline(always)]
                    || average(rows, width, &mut sums, row),
                );
            }
        })?;
        if header.sampling.is_none() {
            return Some(planes.crop(region.within(covered)));
        }
        let components = [0, 1, 2].map(|at| Component::new(&planes, at, covered));
        Some(to_rgb(isa, components, Sampling::Full, header.size, region))
    }
}

fn block_averages(run: &Run<'_>, steps: &QuantTable, row: &mut [u8]) {
    for (sample, block) in row.iter_mut().zip(run.blocks) {
        *sample =
            (128 + ((i64::from(block[0]) * i64::from(steps[0]) + 4) >> 3)).clamp(0, 255) as u8;
    }
}

/// Averages some rows of `width` into one shorter row.
#[inline(always)]
fn average(rows: &[u8], width: usize, sums: &mut Vec<u16>, output: &mut [u8]) {
    sums.clear();
    sums.resize(width, 0);
    for row in rows.chunks_exact(width) {
        sums.iter_mut()
            .zip(row)
            .for_each(|(sum, &sample)| *sum += u16::from(sample));
    }
    let shift = (rows.len() / output.len()).ilog2();
    match width / output.len() {
        1 => narrow::<1>(sums, shift, output),
        2 => narrow::<2>(sums, shift, output),
        _ => narrow::<4>(sums, shift, output),
    }
}

#[inline(always)]
fn narrow<const BY: usize>(sums: &[u16], shift: u32, output: &mut [u8]) {
    for (sample, sums) in output.iter_mut().zip(sums.as_chunks::<BY>().0) {
        *sample = ((sums.iter().sum::<u16>() + (1 << shift >> 1)) >> shift) as u8;
    }
}
