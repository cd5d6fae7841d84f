//! Cutting the MCUs that a region needs into stretches, each of which starts at an entry point or a
//! restart marker, and having the lanes decode them.

use std::ops::Range;

use super::header::Header;
use super::index::Entry;
use super::lanes::{LANES, Lanes};
use crate::kernel::jpeg::Block;
use crate::kernel::{Isa, Region, prefetch};

/// About the blocks in a stretch. Fewer cost more starts, and more do not stay in the nearest cache.
const STRETCH_BLOCKS: usize = 48;

/// Part of a file's scan, with the entry points of all of it.
pub(super) struct Scan<'a> {
    pub header: &'a Header<'a>,
    pub interval: usize,
    pub entries: &'a [[u8; Entry::LEN]],
    pub data: &'a [u8],
    /// Where `data` starts in the scan.
    pub offset: usize,
}

/// Blocks that lie side by side, of which the first is at column `x` and row `y` of a component's.
pub(super) struct Run<'a> {
    pub component: usize,
    pub x: usize,
    pub y: usize,
    pub blocks: &'a [Block],
}

struct Stretch {
    mcus: Range<usize>,
    dc_predictors: [i16; 3],
}

/// The stretches that are still to be started.
struct Queue<'a> {
    scan: &'a Scan<'a>,
    wanted: Region,
    across: usize,
    longest: usize,
    /// What is left between two entry points after a restart marker, and its bytes.
    pending: Range<usize>,
    rest: &'a [u8],
    upcoming: Option<(Range<usize>, Entry, &'a [u8])>,
}

impl Scan<'_> {
    /// Hands `take` the blocks of the `wanted` MCUs. `None` means that the index is not the file's.
    pub fn decode(
        &self,
        isa: Isa,
        lanes: &mut Lanes,
        wanted: Region,
        mut take: impl FnMut(Run<'_>),
    ) -> Option<()> {
        let blocks: usize = self
            .header
            .components
            .iter()
            .map(|component| component.blocks.area())
            .sum();
        let longest = self.interval * (STRETCH_BLOCKS / blocks / self.interval).max(1);
        lanes.prepare(self.header, longest)?;
        let across = self.header.grid().width;
        let mut queue = Queue {
            scan: self,
            wanted,
            across,
            longest,
            pending: 0..0,
            rest: &[],
            upcoming: None,
        };
        queue.look_ahead()?;
        let mut running = [const { None }; LANES];
        isa.compiled_for(
            #[inline(always)]
            || loop {
                for (at, slot) in running.iter_mut().enumerate() {
                    if let Some(stretch) = slot.take_if(|_| lanes.is_finished(at)) {
                        queue.deliver(lanes, at, stretch, &mut take);
                    }
                    if slot.is_none() {
                        *slot = queue.start(lanes, at)?;
                    }
                }
                match running.iter().position(Option::is_some) {
                    _ if running.iter().all(Option::is_some) => lanes.run::<LANES>(isa, 0),
                    Some(at) => lanes.run::<1>(isa, at),
                    None => return Some(()),
                }
            },
        )
    }

    /// The bytes that hold some MCUs, the first of which is at an entry point.
    fn bytes(&self, entry: Entry, end: usize) -> Option<&[u8]> {
        let data = self
            .data
            .get((entry.position / 8).checked_sub(self.offset)?..)?;
        let next = self
            .entries
            .get(end.div_ceil(self.interval))
            .map(|&bytes| Entry::from_bytes(bytes));
        let len = next.map_or(Some(data.len()), |next| {
            bytes_before(next).checked_sub(entry.position / 8)
        })?;
        Some(&data[..len.min(data.len())])
    }
}

/// How many bytes hold all that precedes an entry point. The last may need its stuffed zero.
pub(super) fn bytes_before(entry: Entry) -> usize {
    entry.position / 8 + 2
}

impl Queue<'_> {
    /// The first wanted MCUs from `mcu` on, as far as they lie side by side.
    fn wanted_from(&self, mcu: usize) -> Option<Range<usize>> {
        let columns = self.wanted.columns();
        let row = (mcu / self.across + usize::from(mcu % self.across >= columns.end))
            .max(self.wanted.top);
        let start = row * self.across;
        (row < self.wanted.rows().end).then(|| mcu.max(start + columns.start)..start + columns.end)
    }

    /// The MCUs from the next entry point that is needed to the last that is wanted soon after.
    fn next_mcus(&self) -> Option<Range<usize>> {
        let (interval, first) = (self.scan.interval, self.wanted_from(self.pending.end)?);
        let start = first.start - first.start % interval;
        let (limit, mut end) = (start + self.longest, first.end);
        while end < limit
            && let Some(next) = self.wanted_from(end)
            && next.start < limit
            && next.start - next.start % interval <= end
        {
            end = next.end;
        }
        Some(start..end.min(limit))
    }

    /// Finds the stretch after the pending one, so that its bytes arrive from memory in time.
    #[inline(always)]
    fn look_ahead(&mut self) -> Option<()> {
        if let Some(mcus) = self.next_mcus() {
            let entry = Entry::from_bytes(*self.scan.entries.get(mcus.start / self.scan.interval)?);
            let bytes = self.scan.bytes(entry, mcus.end)?;
            prefetch::all(bytes);
            self.upcoming = Some((mcus, entry, bytes));
        }
        Some(())
    }

    /// Starts a lane on the next stretch, if there is one.
    #[inline(always)]
    fn start(&mut self, lanes: &mut Lanes, at: usize) -> Option<Option<Stretch>> {
        loop {
            let (mut skip, mut dc_predictors) = (0, [0; 3]);
            if self.pending.is_empty() {
                let Some((mcus, entry, bytes)) = self.upcoming.take() else {
                    return Some(None);
                };
                (self.rest, skip, dc_predictors) = (bytes, entry.position % 8, entry.dc_predictors);
                self.pending = mcus;
                self.look_ahead()?;
            } else {
                self.rest = self.rest.get(2..)?;
            }
            let (first, restart) = (self.pending.start, self.scan.header.restart_interval);
            let end = if restart == usize::MAX {
                restart
            } else {
                (first + 1).next_multiple_of(restart)
            };
            let mcus = first..end.min(self.pending.end);
            self.pending.start = mcus.end;
            self.rest = lanes.start(at, self.rest, skip, mcus.len());
            if self.pending.is_empty()
                || self
                    .wanted_from(first)
                    .is_some_and(|wanted| wanted.start < mcus.end)
            {
                return Some(Some(Stretch {
                    mcus,
                    dc_predictors,
                }));
            }
        }
    }

    #[inline(always)]
    fn deliver(
        &self,
        lanes: &mut Lanes,
        at: usize,
        Stretch {
            mcus,
            dc_predictors,
        }: Stretch,
        take: &mut impl FnMut(Run<'_>),
    ) {
        let (components, mut first_row) = (&self.scan.header.components, 0);
        for (component, (size, mut dc)) in components
            .iter()
            .map(|component| component.blocks)
            .zip(dc_predictors)
            .enumerate()
        {
            let mut add = |block: &mut Block| {
                dc = dc.wrapping_add(block[0]);
                block[0] = dc;
            };
            if size.height == 1 {
                lanes
                    .row(at, first_row, mcus.len())
                    .iter_mut()
                    .for_each(add);
            } else {
                for mcu in 0..mcus.len() {
                    for row in first_row..first_row + size.height {
                        lanes.row(at, row, mcu + 1)[mcu * size.width..]
                            .iter_mut()
                            .for_each(&mut add);
                    }
                }
            }
            let mut next = mcus.start;
            while next < mcus.end
                && let Some(wanted) = self
                    .wanted_from(next)
                    .filter(|wanted| wanted.start < mcus.end)
            {
                next = wanted.end.min(mcus.end);
                let (x, y) = (
                    wanted.start % self.across * size.width,
                    wanted.start / self.across * size.height,
                );
                for row in 0..size.height {
                    let blocks = &lanes.row(at, first_row + row, next - mcus.start)
                        [(wanted.start - mcus.start) * size.width..];
                    take(Run {
                        component,
                        x,
                        y: y + row,
                        blocks,
                    });
                }
            }
            first_row += size.height;
        }
    }
}
