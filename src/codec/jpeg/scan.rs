//! The one pass over a file's whole scan when it is packed. It proves that the data is all there
//! and that every decoder gives the same pixels, and records the entry points. Whatever it doubts is
//! left to libjpeg-turbo.

use super::header::{Component, Header};
use super::huffman::{Codes, TableId, rare};
use super::index::{Entry, MAX_STRETCH_BYTES, Preamble};
use super::lanes::with_lanes;
use super::strides::Strides;
use super::stuffing::unstuff;
use crate::kernel::Isa;
use crate::kernel::jpeg::{Block, ZIGZAG, is_tame};

/// The file with its index in front, if the scan is sound and an index is worth its bytes.
pub(super) fn indexed(isa: Isa, header: &Header<'_>, file: &[u8]) -> Option<Vec<u8>> {
    let preamble = Preamble::plan(file.len(), header.len, header.grid().area())?;
    let mut stored = Vec::with_capacity(preamble.file + file.len());
    stored.extend(preamble.to_bytes());
    let data = &file[header.len..];
    let entries = with_lanes(|lanes| walk(isa, header, &mut lanes.codes, data, preamble.interval))?;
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
) -> Option<Vec<Entry>> {
    let components = codes.load(header)?.into_iter().zip(&header.components);
    let readers =
        Vec::from_iter(components.map(|(tables, component)| Reader::new(codes, tables, component)));
    let (mcus, mut rest) = (header.grid().area(), data);
    let (mut entries, mut bytes, mut stuffed) = (
        Vec::new(),
        Vec::with_capacity(data.len() + PADDING),
        Vec::new(),
    );
    for (number, first) in (0..mcus).step_by(header.restart_interval).enumerate() {
        if number > 0 {
            rest = rest.strip_prefix(&[0xff, 0xd0 + ((number - 1) % 8) as u8])?;
        }
        let start = 8 * (data.len() - rest.len());
        bytes.clear();
        stuffed.clear();
        rest = unstuff(rest, |piece| {
            bytes.extend_from_slice(piece);
            stuffed.push(8 * bytes.len());
        });
        stuffed.pop();
        let available = 8 * bytes.len();
        bytes.extend([0; PADDING]);

        let mut stream = Stream {
            bytes: &bytes,
            loaded: 0,
            window: 0,
            valid: 0,
        };
        let mut dc_predictors = [0; 3];
        stream.refill()?;
        let (mut mcu, end) = (
            first,
            mcus.min(first.saturating_add(header.restart_interval)),
        );
        while mcu < end {
            if mcu.is_multiple_of(interval) {
                let zeros = stuffed.partition_point(|&after| after <= stream.position());
                entries.push(Entry {
                    position: start + stream.position() + 8 * zeros,
                    dc_predictors,
                });
            }
            let next = end.min((mcu + 1).next_multiple_of(interval));
            stream = pass_mcus(isa, &readers, stream, &mut dc_predictors, next - mcu)?;
            mcu = next;
        }
        if stream.position() > available || rest.len() < 2 {
            return None;
        }
    }
    entries.push(Entry {
        position: 8 * (data.len() - rest.len()),
        dc_predictors: [0; 3],
    });
    Some(entries)
}

/// Zeros after the data, so that the last symbols are read like any other.
const PADDING: usize = 24;

#[derive(Clone, Copy)]
struct Stream<'a> {
    bytes: &'a [u8],
    loaded: usize,
    /// The next bits, from the top. Between symbols at least 25 are valid.
    window: u64,
    valid: u32,
}

impl Stream<'_> {
    fn position(&self) -> usize {
        8 * self.loaded - self.valid as usize
    }

    #[inline(always)]
    fn refill(&mut self) -> Option<()> {
        let next = self.bytes.get(self.loaded..)?.first_chunk()?;
        self.window |= u64::from_be_bytes(*next) >> self.valid;
        self.loaded += (63 - self.valid as usize) / 8;
        self.valid |= 56;
        Some(())
    }

    /// Reads the symbol at `place` of a block, and returns the place after it with its value.
    #[inline(always)]
    fn read(&mut self, codes: &Codes, table: TableId, place: usize) -> Option<(usize, i16)> {
        // Looking up before refilling keeps the refill out of the chain from symbol to symbol.
        let (mut symbol, mut value) = codes.quick(table, self.window);
        self.refill()?;
        if symbol.bits == 0 {
            rare();
            (symbol, value) = codes.slow(table, symbol, self.window)?;
        }
        self.skip(symbol.bits);
        Some((symbol.pass(place), value))
    }

    #[inline(always)]
    fn skip(&mut self, bits: u8) {
        self.window <<= bits;
        self.valid -= u32::from(bits);
    }
}

/// What a component's blocks are read with.
struct Reader<'a> {
    codes: &'a Codes,
    tables: [TableId; 2],
    component: &'a Component<'a>,
    strides: Strides,
    /// For each place, the most that one step of a coefficient before it moves a sample, in eighths.
    weights: [u32; 128],
}

impl<'a> Reader<'a> {
    fn new(codes: &'a Codes, tables: [TableId; 2], component: &'a Component<'a>) -> Self {
        let mut weights = [0; 128];
        for (place, position) in ZIGZAG.into_iter().enumerate() {
            let weight = u32::from(component.steps[usize::from(position)]) << u8::from(place > 0);
            weights[place + 1] = weight.max(weights[place]);
        }
        Self {
            codes,
            tables,
            component,
            strides: Strides::new(component.codes[1]),
            weights,
        }
    }

    /// Passes a block if it is tame, which the sum of its coefficients mostly shows.
    #[inline(always)]
    fn pass(&self, isa: Isa, stream: &mut Stream<'_>, dc: &mut i16) -> Option<()> {
        let weigh = |magnitude: u32, place: usize| {
            u64::from(magnitude) * u64::from(self.weights[place % 128])
        };
        let (mut place, difference) = stream.read(self.codes, self.tables[0], 0)?;
        *dc = dc.checked_add(difference)?;
        let (start, mut eighths) = (*stream, weigh(dc.unsigned_abs().into(), place));
        while place < 64 {
            let stride = self.strides.get(stream.window);
            // After a block's last coefficient comes another table.
            if stride.bits() == 0 || place + stride.advance() >= 64 {
                let value;
                (place, value) = stream.read(self.codes, self.tables[1], place)?;
                eighths += weigh(value.unsigned_abs().into(), place);
                continue;
            }
            stream.refill()?;
            stream.skip(stride.bits());
            place += stride.advance();
            eighths += weigh(stride.magnitude(), place);
            if stride.ends_block() {
                break;
            }
        }
        (place <= 64 && (eighths < 8 * 500 || self.is_tame(isa, start, *dc) == Some(true)))
            .then_some(())
    }

    /// Decodes a block from after its DC coefficient, to be sure.
    #[cold]
    fn is_tame(&self, isa: Isa, mut stream: Stream<'_>, dc: i16) -> Option<bool> {
        let (mut block, mut place): (Block, _) = ([0; 64], 1);
        block[0] = dc;
        while place < 64 {
            let value;
            (place, value) = stream.read(self.codes, self.tables[1], place)?;
            block[usize::from(*ZIGZAG.get(place - 1)?)] = value;
        }
        Some(is_tame(isa, &block, &self.component.steps))
    }
}

fn pass_mcus<'a>(
    isa: Isa,
    readers: &[Reader<'_>],
    stream: Stream<'a>,
    dc_predictors: &mut [i16; 3],
    count: usize,
) -> Option<Stream<'a>> {
    isa.compiled_for(
        #[inline(always)]
        || {
            let mut stream = stream;
            for _ in 0..count {
                for (reader, dc) in readers.iter().zip(&mut *dc_predictors) {
                    for _ in 0..reader.component.blocks.area() {
                        reader.pass(isa, &mut stream, dc)?;
                    }
                }
            }
            Some(stream)
        },
    )
}
