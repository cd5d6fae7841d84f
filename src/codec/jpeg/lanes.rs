//! Entropy decoding of several stretches of a scan at once.
//!
//! Each symbol waits for the length of the one before, so a single stream leaves most of a core
//! idle. Here the streams take turns, and nothing branches on their data but rare long codes: a
//! stream's place says which table is next and where the coefficient goes. Every array is as long
//! as its index can count, so wrong bytes give wrong pixels and no more. The pages that no sound
//! file reaches are never touched.

use std::cell::RefCell;

use bytemuck::Zeroable;

use super::header::Header;
use super::huffman::{Codes, QUICK_BITS, TableId, Tables};
use super::index::MAX_INTERVAL;
use super::stuffing::unstuff;
use crate::kernel::Isa;
use crate::kernel::jpeg::{Block, ZIGZAG};

/// The state of more would not fit the registers of x86-64.
pub(super) const LANES: usize = 4;
/// The symbols of each stream between two refills, which give 56 bits.
const ROUND: usize = 56 / QUICK_BITS as usize;
/// The MCUs that a lane has room for. A stream may run up to a round past its end.
const ROOM: usize = 170;
const _: () = assert!(LANES == 4 && ROUND == 3, "both loops are spelled out");
const _: () = assert!(MAX_INTERVAL + ROUND <= ROOM && 6 * 64 * ROOM <= SPAN);
const SPAN: usize = 1 << 16;

/// A loop over up to four streams. Only if it is spelled out do they stay in registers.
macro_rules! each_lane {
    ($streams:ident, |$at:ident, $stream:ident| $body:expr) => {
        each_lane!($streams, $at, $stream, $body, 0 1 2 3)
    };
    ($streams:ident, $at:ident, $stream:ident, $body:expr, $($lane:literal)*) => {$(
        if let Some($stream) = $streams.get_mut($lane) {
            let $at = $lane;
            $body;
        }
    )*};
}
pub(super) use each_lane;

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

#[derive(Clone, Copy, Zeroable)]
struct Stream {
    /// The next bits from the top, and then a 1 whose position counts the bits that were used.
    window: u64,
    place: usize,
    /// The coefficient before the place. It is stored a step late, once its address is known: a
    /// store that still waits for its address holds up the other streams' loads.
    value: i16,
}

#[derive(Zeroable)]
#[repr(C)]
pub(super) struct Lanes {
    /// First, so that no register has to hold its address.
    pub codes: Codes,
    lanes: [Lane; LANES],
    places: [Place; 8 * SPAN],
    /// What `places` was made for: each component's tables, the blocks of luma, and the MCUs.
    layout: ([Tables; 3], [usize; 3], usize),
    /// The first block of each row of blocks, and its blocks in an MCU.
    rows: [(usize, usize); 4],
    streams: [Stream; LANES],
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
        for (places, (tables, block)) in self.places.as_chunks_mut::<64>().0.iter_mut().zip(blocks)
        {
            for (at, (place, position)) in places.iter_mut().zip(ZIGZAG).enumerate() {
                *place = Place {
                    table: tables.at(at),
                    target,
                };
                target = (64 * block) as u16 + u16::from(position);
            }
        }
        Some(())
    }

    /// Starts a lane on `mcus` MCUs that begin at bit `skip` of `data`. Returns what follows the
    /// data that it took, from the next marker on.
    #[inline(always)]
    pub fn start<'a>(&mut self, at: usize, data: &'a [u8], skip: usize, mcus: usize) -> &'a [u8] {
        let lane = &mut self.lanes[at];
        let (_, rest) = unstuff(data, &mut lane.bytes, |_| {});
        (lane.loaded, lane.end) = (0, 0);
        for (first, width) in self.rows {
            lane.blocks[first..first + width * mcus].fill([0; 64]);
            lane.end += 64 * width * mcus;
        }
        self.streams[at] = Stream {
            window: 1 << skip,
            place: 0,
            value: 0,
        };
        rest
    }

    /// The blocks that a finished lane holds for one row of an MCU, with their DC coefficients as differences.
    pub fn row(&mut self, at: usize, row: usize, mcus: usize) -> &mut [Block] {
        let (first, width) = self.rows[row];
        &mut self.lanes[at].blocks[first..first + width * mcus]
    }

    pub fn is_finished(&self, at: usize) -> bool {
        self.streams[at].place >= self.lanes[at].end
    }

    /// Decodes until one of `COUNT` lanes from `first` on is finished. All must have been started.
    pub fn run<const COUNT: usize>(&mut self, isa: Isa, first: usize) {
        while !(first..first + COUNT).any(|at| self.is_finished(at)) {
            if let Some(at) = self.run_quickly::<COUNT>(isa, first) {
                self.step_slowly(at);
            }
        }
        for (lane, stream) in self.lanes.iter_mut().zip(&self.streams) {
            lane.set(self.places[stream.place].target, stream.value);
        }
    }

    /// Runs until a lane is finished, or returns one whose next symbol is not quick. What is rare is
    /// left to the caller, so that the streams stay in registers.
    #[inline(never)]
    fn run_quickly<const COUNT: usize>(&mut self, isa: Isa, first: usize) -> Option<usize> {
        isa.compiled_for(
            #[inline(always)]
            move || {
                let first = if COUNT == LANES { 0 } else { first % LANES };
                let mut streams: [Stream; COUNT] =
                    std::array::from_fn(|at| self.streams[first + at]);
                let stuck = 'rounds: loop {
                    each_lane!(streams, |at, stream| self.lanes[first + at].refill(stream));
                    // With this the compiler sees that a round cannot leave `places`.
                    each_lane!(streams, |_at, stream| stream.place %= SPAN);
                    macro_rules! step {
                        () => {
                            each_lane!(streams, |at, stream| if !self.step(first + at, stream) {
                                break 'rounds Some(first + at);
                            })
                        };
                    }
                    step!();
                    step!();
                    step!();
                    each_lane!(
                        streams,
                        |at, stream| if stream.place >= self.lanes[first + at].end {
                            break 'rounds None;
                        }
                    );
                };
                each_lane!(streams, |at, stream| self.streams[first + at] = *stream);
                stuck
            },
        )
    }

    #[inline(always)]
    fn step(&mut self, at: usize, stream: &mut Stream) -> bool {
        let (place, next) = (self.places[stream.place], self.places[stream.place + 1]);
        let (step, lane) = (
            self.codes.quick(place.table, stream.window),
            &mut self.lanes[at],
        );
        lane.set(place.target, stream.value);
        if step.bits == 0 {
            return false;
        }
        lane.set(next.target, step.first);
        stream.value = step.value(stream.window);
        stream.window <<= step.bits;
        stream.place = step.pass(stream.place);
        true
    }

    fn step_slowly(&mut self, at: usize) {
        let (stream, lane) = (&mut self.streams[at], &mut self.lanes[at]);
        lane.refill(stream);
        let table = self.places[stream.place].table;
        let hint = self.codes.quick(table, stream.window);
        // Only what lies past the stretch can be no code, and its values are not used.
        let Some((step, value)) = self.codes.slow(table, hint, stream.window) else {
            return stream.place += 1;
        };
        (stream.window, stream.place, stream.value) =
            (stream.window << step.bits, step.pass(stream.place), value);
    }
}

impl Lane {
    #[inline(always)]
    fn set(&mut self, target: u16, value: i16) {
        self.blocks.as_flattened_mut()[usize::from(target)] = value;
    }

    #[inline(always)]
    fn refill(&mut self, stream: &mut Stream) {
        let used = stream.window.trailing_zeros();
        self.loaded = self.loaded.wrapping_add(used as u16 / 8);
        let bytes = bytemuck::pod_read_unaligned(&self.bytes[self.loaded.into()..][..8]);
        stream.window = (u64::from_be_bytes(bytes) | 1) << (used % 8);
    }
}
