//! Entropy decoding of several stretches of a scan at once.
//!
//! Each symbol waits for the length of the one before, so a single stream leaves most of a core
//! idle. Here the streams take turns, and nothing branches on their data but rare long codes: a
//! stream's place says which table is next and where the coefficient goes. Every array is as long
//! as its index type counts, so wrong bytes give wrong pixels and no more.

use std::cell::RefCell;

use bytemuck::Zeroable;

use super::header::Header;
use super::huffman::{Codes, QUICK_BITS, TableId, rare};
use super::index::MAX_INTERVAL;
use super::stuffing::unstuff;
use crate::kernel::Isa;
use crate::kernel::jpeg::{Block, ZIGZAG};

/// Four and five were no faster: their state no longer fits the registers of x86-64.
pub(super) const LANES: usize = 3;
/// The symbols of each stream between two refills, which give 56 bits.
const ROUND: usize = 56 / QUICK_BITS as usize;
/// The MCUs that a lane has room for. A stream may run up to a round past its end.
const ROOM: usize = 170;
const _: () = assert!(LANES == 3 && ROUND == 3, "`run` spells out both loops");
const _: () = assert!(MAX_INTERVAL + ROUND <= ROOM && 6 * 64 * ROOM <= SPAN);
const SPAN: usize = 1 << 16;

/// What follows from a stream's place, which counts 64 for each block in the order of the scan.
#[derive(Clone, Copy, Zeroable)]
#[repr(C, align(4))]
struct Place {
    table: TableId,
    /// Where the coefficient just before this place goes.
    target: u16,
}

#[derive(Zeroable)]
#[repr(C, align(64))]
struct Lane {
    /// Each row of blocks of each component in turn, with room for [`ROOM`] MCUs.
    blocks: [Block; SPAN / 64],
    /// Longer than it must be, so that the lanes start in different sets of the cache.
    bytes: [u8; SPAN + 1024],
    /// The byte that the stream's window was loaded from.
    loaded: u16,
    end: usize,
}

#[derive(Clone, Copy)]
struct Stream {
    /// The next bits from the top, and then a 1 whose position counts the bits that were used.
    window: u64,
    place: usize,
}

#[derive(Zeroable)]
#[repr(C)]
pub(super) struct Lanes {
    lanes: [Lane; LANES],
    places: [Place; SPAN],
    pub codes: Codes,
    /// What `places` was made for: each component's tables, the blocks of luma, and the MCUs.
    layout: ([[TableId; 2]; 3], [usize; 3], usize),
    /// The first block of each row of blocks, and its blocks in an MCU.
    rows: [(usize, usize); 4],
    streams: [(u64, usize); LANES],
}

/// Lends this thread's lanes, which stay in its cache from one image to the next.
pub(super) fn with_lanes<T>(task: impl FnOnce(&mut Lanes) -> T) -> T {
    thread_local! {
        static OWN: RefCell<Box<Lanes>> = RefCell::new(bytemuck::zeroed_box());
    }
    OWN.with_borrow_mut(|lanes| task(lanes))
}

impl Lanes {
    /// Readies the lanes for stretches of an image that have at most `mcus`.
    pub fn prepare(&mut self, header: &Header<'_>, mcus: usize) -> Option<()> {
        let (tables, luma) = (self.codes.load(header)?, header.components[0].blocks);
        let shape = [luma.width, luma.height, header.components.len()];
        if (tables, shape) == (self.layout.0, self.layout.1) && mcus <= self.layout.2 {
            return Some(());
        }
        (self.layout, self.rows) = ((tables, shape, mcus), [(0, 0); 4]);
        let (mut rows, mut start, mut mcu) = (self.rows.iter_mut(), 0, Vec::new());
        for (component, tables) in header.components.iter().zip(tables) {
            for row in rows.by_ref().take(component.blocks.height) {
                *row = (start, component.blocks.width);
                mcu.extend((0..row.1).map(|x| (tables, start + x, row.1)));
                start += row.1 * ROOM;
            }
        }
        let blocks = (0..=mcus + ROUND).flat_map(|at| {
            mcu.iter()
                .map(move |&(tables, first, step)| (tables, first + at * step))
        });
        let mut target = 0;
        for (places, ([dc, others], block)) in
            self.places.as_chunks_mut::<64>().0.iter_mut().zip(blocks)
        {
            for (place, position) in places.iter_mut().zip(ZIGZAG) {
                *place = Place {
                    table: others,
                    target,
                };
                target = (64 * block) as u16 + u16::from(position);
            }
            places[0].table = dc;
        }
        Some(())
    }

    /// Starts a lane on `mcus` MCUs that begin at bit `skip` of `data`. Returns what follows the
    /// data that it took, from the next marker on.
    #[inline(always)]
    pub fn start<'a>(&mut self, at: usize, data: &'a [u8], skip: usize, mcus: usize) -> &'a [u8] {
        let (lane, mut len) = (&mut self.lanes[at], 0);
        let rest = unstuff(data, |piece| {
            let taken = piece.len().min(SPAN - len);
            lane.bytes[len..len + taken].copy_from_slice(&piece[..taken]);
            len += taken;
        });
        (lane.loaded, lane.end) = (0, 0);
        for (first, width) in self.rows {
            lane.blocks[first..first + width * mcus].fill([0; 64]);
            lane.end += 64 * width * mcus;
        }
        self.streams[at] = (1 << skip, 0);
        rest
    }

    /// The blocks that a finished lane holds for one row of an MCU, with their DC coefficients as differences.
    pub fn row(&mut self, at: usize, row: usize, mcus: usize) -> &mut [Block] {
        let (first, width) = self.rows[row];
        &mut self.lanes[at].blocks[first..first + width * mcus]
    }

    pub fn is_finished(&self, at: usize) -> bool {
        self.streams[at].1 >= self.lanes[at].end
    }

    /// Decodes until a lane is finished. All must have been started, and none be finished.
    #[inline(never)]
    pub fn run_all(&mut self, isa: Isa) {
        isa.compiled_for(
            #[inline(always)]
            || self.run::<LANES>(0),
        );
    }

    /// Finishes one lane on its own.
    #[inline(never)]
    pub fn run_one(&mut self, isa: Isa, at: usize) {
        isa.compiled_for(
            #[inline(always)]
            || self.run::<1>(at),
        );
    }

    #[inline(always)]
    fn run<const COUNT: usize>(&mut self, first: usize) {
        let mut streams: [Stream; COUNT] = std::array::from_fn(|at| {
            let (window, place) = self.streams[first + at];
            Stream { window, place }
        });
        // Loops would do, if the compiler unrolled them: only then do the streams stay in registers.
        macro_rules! each {
            (|$at:ident, $stream:ident| $body:expr) => { each!($at, $stream, $body, 0 1 2) };
            ($at:ident, $stream:ident, $body:expr, $($lane:literal)*) => {$(
                if let Some($stream) = streams.get_mut($lane) {
                    let $at = first + $lane;
                    $body;
                }
            )*};
        }
        'rounds: loop {
            each!(|at, stream| self.lanes[at].refill(stream));
            each!(|at, stream| self.step(at, stream));
            each!(|at, stream| self.step(at, stream));
            each!(|at, stream| self.step(at, stream));
            each!(|at, stream| if stream.place >= self.lanes[at].end {
                break 'rounds;
            });
        }
        each!(|at, stream| self.streams[at] = (stream.window, stream.place));
    }

    #[inline(always)]
    fn step(&mut self, at: usize, stream: &mut Stream) {
        let (table, lane) = (self.places[stream.place % SPAN].table, &mut self.lanes[at]);
        let (mut symbol, mut value) = self.codes.quick(table, stream.window);
        if symbol.bits == 0 {
            rare();
            lane.refill(stream);
            // Only what lies past the stretch can be no code, and its values are not used.
            let Some(found) = self.codes.slow(table, symbol, stream.window) else {
                return stream.place += 1;
            };
            (symbol, value) = found;
            stream.window <<= symbol.bits;
            lane.refill(stream);
        } else {
            stream.window <<= symbol.bits;
        }
        stream.place = symbol.pass(stream.place);
        lane.blocks.as_flattened_mut()[usize::from(self.places[stream.place % SPAN].target)] =
            value;
    }
}

impl Lane {
    #[inline(always)]
    fn refill(&mut self, stream: &mut Stream) {
        let used = stream.window.trailing_zeros();
        self.loaded = self.loaded.wrapping_add(used as u16 / 8);
        let bytes = bytemuck::pod_read_unaligned(&self.bytes[self.loaded.into()..][..8]);
        stream.window = (u64::from_be_bytes(bytes) | 1) << (used % 8);
    }
}
