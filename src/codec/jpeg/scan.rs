//! The one pass over a file's whole scan when it is packed. It proves that the data is all there
//! and that every decoder gives the same pixels, and records the entry points. Whatever it doubts is
//! left to libjpeg-turbo.

use super::header::{Component, Header};
use super::huffman::{Codes, Tables};
use super::index::{Entry, MAX_SCAN_BYTES, MAX_STRETCH_BYTES, Preamble};
use super::lanes::with_lanes;
use super::skim::{Mark, PADDING, window, with_skimmer};
use super::stuffing::{ROOM, unstuff};
use crate::kernel::Isa;
use crate::kernel::jpeg::{Block, ZIGZAG, is_tame};

/// A block is tame if all its coefficients together move no sample this far, in eighths of a level.
const LIGHT: u64 = 8 * 500;
const _: () = assert!(LIGHT <= super::skim::HEAVY as u64);

/// The file with its index in front, if the scan is sound and an index is worth its bytes.
pub(super) fn indexed(isa: Isa, header: &Header<'_>, file: &[u8]) -> Option<Vec<u8>> {
    let preamble = Preamble::plan(file.len(), header.len, header.grid().area())?;
    // No entry could point further.
    let data = &file[header.len..file.len().min(header.len + MAX_SCAN_BYTES)];
    // The value's own memory serves first for the unstuffed scan.
    let mut stored = vec![0; (preamble.file + file.len()).max(data.len() + ROOM)];
    let entries = with_lanes(|lanes| {
        walk(
            isa,
            header,
            &mut lanes.codes,
            data,
            preamble.interval,
            &mut stored,
        )
    })?;
    stored.clear();
    stored.extend(preamble.to_bytes());
    for pair in entries.windows(2) {
        stored.extend(pair[0].to_bytes()?);
        if pair[1].position - pair[0].position > 8 * MAX_STRETCH_BYTES {
            return None;
        }
    }
    stored.extend(file);
    Some(stored)
}

/// An entry for every `interval` MCUs, and one for the end.
fn walk(
    isa: Isa,
    header: &Header<'_>,
    codes: &mut Codes,
    data: &[u8],
    interval: usize,
    room: &mut [u8],
) -> Option<Vec<Entry>> {
    let (tables, codes) = (codes.load(header)?, &*codes);
    let components = header.components.iter().zip(tables).enumerate();
    let readers = Vec::from_iter(components.flat_map(|(number, (component, tables))| {
        let reader = Reader {
            isa,
            codes,
            tables,
            number,
            component,
        };
        std::iter::repeat_n(reader, component.blocks.area())
    }));
    let (mcus, mut rest) = (header.grid().area(), data);
    let (mut entries, mut stuffed) = (Vec::with_capacity(mcus / interval + 2), Vec::new());
    with_skimmer(isa, header, codes, tables, |skimmer| {
        for (number, first) in (0..mcus).step_by(header.restart_interval).enumerate() {
            if number > 0 {
                rest = rest.strip_prefix(&[0xff, 0xd0 + ((number - 1) % 8) as u8])?;
            }
            let start = 8 * (data.len() - rest.len());
            stuffed.clear();
            let (len, after) = isa.compiled_for(
                #[inline(always)]
                || unstuff(rest, room, |len| stuffed.push(8 * len)),
            );
            if after.len() < 2 {
                return None;
            }
            room[len..][..PADDING].fill(0);
            let bytes = &room[..len + PADDING];
            rest = after;

            let (mut dc_predictors, mut zeros) = ([0; 3], 0);
            let mut to_entry = first.next_multiple_of(interval) - first;
            let blocks = header.restart_interval.min(mcus - first) * readers.len();
            skimmer.skim(bytes, blocks, |marks| {
                isa.compiled_for(
                    #[inline(always)]
                    || {
                        for marks in marks.chunks_exact(readers.len()) {
                            if to_entry == 0 {
                                let position = marks[0].position() as usize;
                                zeros += stuffed[zeros..]
                                    .iter()
                                    .take_while(|&&it| it <= position)
                                    .count();
                                entries.push(Entry {
                                    position: start + position + 8 * zeros,
                                    dc_predictors,
                                });
                                to_entry = interval;
                            }
                            to_entry -= 1;
                            for (reader, &mark) in readers.iter().zip(marks) {
                                reader.pass(bytes, mark, &mut dc_predictors[reader.number])?;
                            }
                        }
                        Some(())
                    },
                )
            })?;
        }
        Some(())
    })?;
    entries.push(Entry {
        position: 8 * (data.len() - rest.len()),
        dc_predictors: [0; 3],
    });
    Some(entries)
}

/// What a component's blocks are read with.
#[derive(Clone, Copy)]
struct Reader<'a> {
    isa: Isa,
    codes: &'a Codes,
    tables: Tables,
    number: usize,
    component: &'a Component<'a>,
}

impl Reader<'_> {
    /// Passes a block if it is valid and tame, which its weight mostly shows.
    #[inline(always)]
    fn pass(&self, bytes: &[u8], mark: Mark, dc: &mut i16) -> Option<()> {
        let (step, difference) =
            self.codes
                .single(self.tables, 0, window(bytes, mark.position()))?;
        *dc = dc.checked_add(difference)?;
        let mean = u64::from(dc.unsigned_abs()) * u64::from(self.component.steps[0]);
        let start = mark.position() + u32::from(step.bits);
        (mean + u64::from(mark.weight()) < LIGHT || self.is_tame(bytes, start, *dc)?).then_some(())
    }

    /// Decodes a block from after its DC coefficient, to be sure.
    #[cold]
    fn is_tame(&self, bytes: &[u8], mut position: u32, dc: i16) -> Option<bool> {
        self.isa.compiled_for(
            #[inline(always)]
            || {
                let (mut block, mut place): (Block, _) = ([0; 64], 1);
                let mut bits = window(bytes, position);
                block[0] = dc;
                while place < 64 {
                    // Loading before the look-up keeps the load out of the chain from symbol to symbol.
                    let fresh = window(bytes, position);
                    let mut step = *self.codes.quick(self.tables.at(place), bits);
                    let mut value = step.value(fresh);
                    if step.bits == 0 {
                        (step, value) = self.codes.single(self.tables, place, fresh)?;
                    }
                    block[usize::from(ZIGZAG[place]) % 64] = step.first;
                    (bits, position, place) = (
                        fresh << step.bits,
                        position + u32::from(step.bits),
                        step.pass(place),
                    );
                    block[usize::from(*ZIGZAG.get(place - 1)?) % 64] = value;
                }
                Some(is_tame(self.isa, &block, &self.component.steps))
            },
        )
    }
}
