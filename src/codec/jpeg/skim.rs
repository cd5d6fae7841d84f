//! Finding where each block of a scan starts, without decoding its values.
//!
//! A single stream leaves most of a core idle, and a new file has no entry points to start others
//! from. But a Huffman decoder that starts anywhere soon falls into step with the true one. So the
//! later lanes start at a guess, and their marks count only from an MCU at which the lane before
//! them arrives too: from there on, both would do the same.

use std::cell::RefCell;

use bytemuck::Zeroable;

use super::header::Header;
use super::huffman::{Codes, Tables, rare};
use super::lanes::{LANES, each_lane};
use super::strides::{self, INDEX_BITS, STRIDE_BITS, Stride};
use crate::kernel::Isa;
use crate::kernel::jpeg::ZIGZAG;

/// Zeros that must follow the data, so that the last symbols are read like any other.
pub(super) const PADDING: usize = 8;
/// A weight from which nothing can be concluded.
pub(super) const HEAVY: u32 = 4096;

/// The strides between two refills.
const ROUND: usize = 3;
const _: () = assert!(ROUND == 3 && ROUND * STRIDE_BITS as usize <= 57);
/// The blocks that a lane passes before its marks are collected. Every kind of MCU divides it.
const LAP: usize = 48;
/// More than the places of a lap and a round.
const PLACES: usize = 1 << 12;
/// The bits that a lane takes at once, and how far it runs on into those of the next.
const SHARE: std::ops::RangeInclusive<u32> = 8 << 10..=256 << 10;
const OVERLAP: u32 = 6 << 10;

/// The start of a block.
#[derive(Clone, Copy, Zeroable)]
pub(super) struct Mark(u64);

impl Mark {
    /// In bits.
    pub fn position(self) -> u32 {
        self.0 as u32
    }

    /// At least how far the block's coefficients after the mean move a sample, in eighths of a
    /// level. It is [`HEAVY`] or more if they are not valid.
    pub fn weight(self) -> u32 {
        (self.0 >> 32) as u32
    }
}

/// What follows from a lane's place, which counts 64 for each block.
#[derive(Clone, Copy, Zeroable)]
#[repr(C, align(8))]
struct Place {
    table: u16,
    /// The places to the end of the block.
    room: u8,
    /// The most that one step of a coefficient before this place moves a sample.
    weight: u16,
    /// The first block that starts here or later.
    block: u8,
    component: u8,
}

#[derive(Clone, Copy, Zeroable)]
struct Stream {
    window: u64,
    place: usize,
    /// The position, below the sum of all weights so far, which wraps.
    tally: u64,
}

#[derive(Zeroable)]
#[repr(C)]
struct Memory {
    /// As long as a place's table and an index can add up to.
    strides: [Stride; (1 << 16) + (1 << INDEX_BITS)],
    places: [Place; 16 * PLACES],
    /// For each lane, its tally at the start of each block of the lap.
    tallies: [[u64; 256]; LANES],
}

pub(super) struct Skimmer<'a> {
    isa: Isa,
    memory: &'a mut Memory,
    codes: &'a Codes,
    tables: [Tables; 3],
    /// The blocks in an MCU.
    period: usize,
    marks: &'a mut [Vec<Mark>; LANES],
}

/// Lends a skimmer for an image whose `tables` are among the `codes`.
pub(super) fn with_skimmer<T>(
    isa: Isa,
    header: &Header<'_>,
    codes: &Codes,
    tables: [Tables; 3],
    task: impl FnOnce(&mut Skimmer<'_>) -> T,
) -> T {
    thread_local! {
        static OWN: RefCell<(Box<Memory>, [Vec<Mark>; LANES])> = RefCell::new((bytemuck::zeroed_box(), Default::default()));
    }
    OWN.with_borrow_mut(|(memory, marks)| {
        let period = isa.compiled_for(
            #[inline(always)]
            || memory.prepare(header),
        );
        task(&mut Skimmer {
            isa,
            memory,
            codes,
            tables,
            period,
            marks,
        })
    })
}

impl Memory {
    /// Returns the blocks in an MCU.
    #[inline(always)]
    fn prepare(&mut self, header: &Header<'_>) -> usize {
        let (components, mut period) = (&header.components, 0);
        for (number, component) in components.iter().enumerate() {
            let twin = components.iter().position(|it| it.codes == component.codes);
            let others = twin.unwrap_or(number) * (2 << INDEX_BITS);
            let mean = others + (1 << INDEX_BITS);
            if twin == Some(number) {
                strides::for_others(component.codes[1], &mut self.strides[others..mean]);
                strides::for_mean(
                    component.codes[0],
                    &mut self.strides[mean..][..1 << INDEX_BITS],
                );
            }
            let mut weight = 0;
            let places: [Place; 64] = std::array::from_fn(|at| {
                let (table, room) = (if at == 0 { mean } else { others } as u16, 64 - at as u8);
                // No place of the block comes after its last coefficient, so that is counted early.
                let before = match at {
                    0 | 1 => &[][..],
                    63 => &ZIGZAG[62..],
                    _ => &ZIGZAG[at - 1..at],
                };
                for &position in before {
                    weight =
                        weight.max(2 * component.steps[usize::from(position)].min(HEAVY as u16));
                }
                Place {
                    table,
                    room,
                    weight,
                    block: 0,
                    component: number as u8,
                }
            });
            for _ in 0..component.blocks.area() {
                self.places[64 * period..][..64].copy_from_slice(&places);
                period += 1;
            }
        }
        for block in (period..PLACES / 64).step_by(period) {
            self.places
                .copy_within(..64 * period.min(PLACES / 64 - block), 64 * block);
        }
        for (at, place) in self.places[..PLACES].iter_mut().enumerate() {
            place.block = at.div_ceil(64) as u8;
        }
        period
    }
}

/// The bits of `bytes` from `position` on, of which at least 57 are valid.
#[inline(always)]
pub(super) fn window(bytes: &[u8], position: u32) -> u64 {
    let word = match bytes.get(position as usize / 8..position as usize / 8 + 8) {
        Some(word) => u64::from_be(bytemuck::pod_read_unaligned(word)),
        None => {
            rare();
            0
        }
    };
    word << (position % 8)
}

impl Skimmer<'_> {
    /// Hands `take` the marks of the `blocks` at the start of `bytes`, in whole MCUs, and returns
    /// the position after them. `bytes` holds under 2^31 bits, and ends with the [`PADDING`].
    pub fn skim(
        &mut self,
        bytes: &[u8],
        mut blocks: usize,
        mut take: impl FnMut(&[Mark]) -> Option<()>,
    ) -> Option<u32> {
        let (mut position, end) = (0, 8 * (bytes.len() - PADDING) as u32);
        while blocks > 0 {
            let left = end.checked_sub(position)?.saturating_sub(OVERLAP);
            let share = left / (left.div_ceil(LANES as u32 * SHARE.end()).max(1) * LANES as u32);
            let lanes = match SHARE.contains(&share) {
                true => self.run::<LANES>(bytes, position, share, share + OVERLAP, LAP),
                false => self.run::<1>(bytes, position, 0, 0, LAP.min(blocks)),
            };
            let mut first = 0;
            for lane in 0..lanes {
                let (own, next) = (
                    &self.marks[lane][first..],
                    self.marks[..lanes].get(lane + 1),
                );
                let meeting = next.and_then(|next| meeting(own, next, self.period));
                let len = meeting.map_or(own.len() - 1, |it| it.0).min(blocks);
                take(&own[..len])?;
                (position, blocks) = (own[len].position(), blocks - len);
                match meeting {
                    Some((_, theirs)) if blocks > 0 => first = theirs,
                    _ => break,
                }
            }
        }
        (position <= end).then_some(position)
    }

    /// Starts lanes `apart` from each other, and runs laps until each has passed more than `reach`
    /// bits. Each lane's marks end with that of the block after its last. Returns the lanes.
    #[inline(never)]
    fn run<const COUNT: usize>(
        &mut self,
        bytes: &[u8],
        first: u32,
        apart: u32,
        reach: u32,
        lap: usize,
    ) -> usize {
        let start = |at: usize| first + at as u32 * apart;
        let mut streams: [Stream; COUNT] = std::array::from_fn(|at| {
            self.marks[at].clear();
            self.marks[at].push(Mark(start(at).into()));
            Stream {
                window: 0,
                place: 0,
                tally: start(at).into(),
            }
        });
        let is_short = |at: usize, marks: &[Mark]| {
            marks
                .last()
                .is_some_and(|it| it.position() <= start(at) + reach)
        };
        while (0..COUNT).any(|at| is_short(at, &self.marks[at])) {
            self.finish_lap(bytes, &mut streams, lap);
            for (at, stream) in streams.iter_mut().enumerate() {
                let (tallies, marks) = (&mut self.memory.tallies[at], &mut self.marks[at]);
                if stream.place >= 64 * lap {
                    tallies[stream.place.div_ceil(64)] = stream.tally;
                    let weighed = |pair: &[u64]| (pair[1] >> 32).wrapping_sub(pair[0] >> 32) << 32;
                    marks.pop();
                    marks.extend(
                        tallies[..=lap]
                            .windows(2)
                            .map(|it| Mark(weighed(it) | u64::from(it[0] as u32))),
                    );
                    marks.push(Mark(tallies[lap]));
                    tallies.copy_within(lap..=lap + ROUND, 0);
                    stream.place -= 64 * lap;
                }
            }
        }
        COUNT
    }

    /// Runs until a lane has passed `lap` blocks.
    fn finish_lap<const COUNT: usize>(
        &mut self,
        bytes: &[u8],
        streams: &mut [Stream; COUNT],
        lap: usize,
    ) {
        while streams.iter().all(|stream| stream.place < 64 * lap) {
            if let Some(at) = self.memory.run(self.isa, bytes, streams, 64 * lap) {
                streams[at] = self
                    .memory
                    .one_symbol(self.codes, &self.tables, bytes, streams[at]);
            }
        }
    }
}

impl Memory {
    /// Runs until a lane has reached the place `end`, or returns one that has no stride. What is
    /// rare is left to the caller, so that the streams stay in registers.
    #[inline(never)]
    fn run<const COUNT: usize>(
        &mut self,
        isa: Isa,
        bytes: &[u8],
        lanes: &mut [Stream; COUNT],
        end: usize,
    ) -> Option<usize> {
        isa.compiled_for(
            #[inline(always)]
            move || {
                let mut streams = *lanes;
                let stuck = 'rounds: loop {
                    each_lane!(streams, |_at, stream| stream.window =
                        window(bytes, stream.tally as u32));
                    // With this the compiler sees that a round cannot leave `places`.
                    each_lane!(streams, |_at, stream| stream.place %= PLACES);
                    macro_rules! stride {
                        () => {
                            each_lane!(streams, |at, stream| if !self.stride(at, stream) {
                                break 'rounds Some(at);
                            })
                        };
                    }
                    stride!();
                    stride!();
                    stride!();
                    each_lane!(streams, |_at, stream| if stream.place >= end {
                        break 'rounds None;
                    });
                };
                each_lane!(streams, |at, stream| (lanes[at].place, lanes[at].tally) =
                    (stream.place, stream.tally));
                stuck
            },
        )
    }

    #[inline(always)]
    fn stride(&mut self, at: usize, stream: &mut Stream) -> bool {
        let place = &self.places[stream.place];
        self.tallies[at][usize::from(place.block)] = stream.tally;
        let index = (stream.window >> (64 - INDEX_BITS)) as usize;
        let stride = &self.strides[usize::from(place.table) + index];
        if stride.advance >= place.room {
            return false;
        }
        let (after, end) = (
            stream.place + usize::from(stride.advance),
            usize::from(stride.end),
        );
        let weight = u64::from(stride.magnitude) * u64::from(self.places[after].weight);
        stream.window <<= stride.bits;
        stream.tally = stream
            .tally
            .wrapping_add(weight << 32 | u64::from(stride.bits));
        stream.place = (after + end) & !end;
        true
    }

    /// Passes a symbol that is long, or near the end of its block. What is not valid ends the block.
    #[inline(always)]
    fn one_symbol(
        &self,
        codes: &Codes,
        tables: &[Tables; 3],
        bytes: &[u8],
        stream: Stream,
    ) -> Stream {
        let (at, end) = (stream.place % 64, stream.place | 63);
        let tables = tables[usize::from(self.places[stream.place % PLACES].component) % 3];
        let symbol = codes.single(tables, at, window(bytes, stream.tally as u32));
        let (bits, place, weight) =
            match symbol.map(|(step, value)| (step.bits, step.pass(stream.place), value)) {
                Some((bits, place, value)) if place <= end + 1 => {
                    let weight = u32::from(self.places[place.min(end) % PLACES].weight);
                    (
                        bits,
                        place,
                        HEAVY.min(weight * u32::from(value.unsigned_abs())),
                    )
                }
                _ => (1, end + 1, HEAVY),
            };
        let tally = stream
            .tally
            .wrapping_add(u64::from(weight) << 32 | u64::from(bits));
        Stream {
            place,
            tally,
            ..stream
        }
    }
}

/// The first MCU that two lanes share, as a block of each.
fn meeting(earlier: &[Mark], later: &[Mark], period: usize) -> Option<(usize, usize)> {
    let before = earlier.partition_point(|it| it.position() < later[0].position());
    let (mut own, mut theirs) = (before.next_multiple_of(period), 0);
    loop {
        match earlier
            .get(own)?
            .position()
            .cmp(&later.get(theirs)?.position())
        {
            std::cmp::Ordering::Less => own += period,
            std::cmp::Ordering::Equal => return Some((own, theirs)),
            std::cmp::Ordering::Greater => theirs += period,
        }
    }
}
