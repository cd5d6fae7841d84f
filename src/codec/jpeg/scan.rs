//! Our own pass over a sequential Huffman scan (T.81, annex F.2). It only counts bits, which makes
//! it several times faster than decoding. Whatever it doubts is left to libjpeg-turbo to judge.

use bstr::ByteSlice;

/// Codes up to this length are found by one look-up.
const FAST_BITS: usize = 11;
const COEFFICIENTS: u32 = 64;

/// A Huffman table as a file defines it.
#[repr(C)]
pub(super) struct Definition {
    /// How many codes have each length. The first entry is unused.
    counts: [u8; 17],
    symbols: [u8; 256],
}

/// A scan's parameters, as libjpeg has parsed and checked them.
#[repr(C)]
pub(super) struct Scan {
    mcus: u64,
    restart_interval: u32,
    components: u32,
    /// For each component, its blocks in an MCU, and its DC and AC tables.
    blocks: [u32; 4],
    tables: [[Definition; 2]; 4],
}

/// What a symbol costs: its bits with those that follow it, and the coefficients that it covers.
#[derive(Clone, Copy, Default)]
#[repr(C, align(2))]
struct Cost {
    bits: u8,
    coefficients: u8,
}

struct Table {
    /// By the next bits. A cost of no bits stands for a longer code.
    fast: Vec<Cost>,
    /// The longer codes in order, each with the first 16-bit value past it.
    slow: Vec<(u32, Cost)>,
}

impl Table {
    fn new(definition: &Definition, is_dc: bool) -> Option<Self> {
        let mut table = Self {
            fast: vec![Cost::default(); 1 << FAST_BITS],
            slow: Vec::new(),
        };
        let (mut symbols, mut end) = (definition.symbols.iter(), 0);
        for (length, &count) in (1..).zip(&definition.counts[1..]) {
            for &symbol in symbols.by_ref().take(count.into()) {
                let coefficients = match (symbol >> 4, symbol & 15) {
                    _ if is_dc => 1,
                    (0..15, 0) => COEFFICIENTS as u8,
                    (run, _) => run + 1,
                };
                let (cost, start) = (
                    Cost {
                        bits: length + (symbol & 15),
                        coefficients,
                    },
                    end,
                );
                end += 1usize << (16 - length);
                match usize::from(length) <= FAST_BITS {
                    true => table
                        .fast
                        .get_mut(start >> (16 - FAST_BITS)..end >> (16 - FAST_BITS))?
                        .fill(cost),
                    false => table.slow.push((end as u32, cost)),
                }
            }
        }
        Some(table)
    }

    #[cold]
    fn long_code(&self, next: u32) -> Option<Cost> {
        self.slow
            .get(self.slow.partition_point(|(end, _)| *end <= next))
            .map(|(_, cost)| *cost)
    }
}

struct Bits<'a> {
    bytes: &'a [u8],
    loaded: usize,
    /// The next bits, from the top. Between symbols at least 16 are valid.
    window: u64,
    valid: u32,
}

impl Bits<'_> {
    #[inline(always)]
    fn refill(&mut self) -> Option<()> {
        let next = self.bytes.get(self.loaded..)?.first_chunk()?;
        self.window |= u64::from_be_bytes(*next) >> self.valid;
        self.loaded += (63 - self.valid as usize) / 8;
        self.valid |= 56;
        Some(())
    }

    /// Passes one symbol, and returns the coefficients that it covers.
    #[inline(always)]
    fn skip(&mut self, table: &Table) -> Option<u32> {
        // Looking up before refilling keeps the refill out of the chain from symbol to symbol.
        let mut cost = table.fast[(self.window >> (64 - FAST_BITS)) as usize];
        self.refill()?;
        if cost.bits == 0 {
            cost = table.long_code((self.window >> 48) as u32)?;
        }
        self.window <<= cost.bits;
        self.valid -= u32::from(cost.bits);
        Some(cost.coefficients.into())
    }
}

impl Scan {
    /// Whether `data`, which starts with the scan's first byte, certainly holds every MCU.
    pub fn is_whole(&self, data: &[u8]) -> bool {
        self.walk(data).is_some()
    }

    fn walk(&self, mut data: &[u8]) -> Option<()> {
        let tables = self.tables.iter().take(self.components as usize);
        let tables = tables.map(|[dc, ac]| Some([Table::new(dc, true)?, Table::new(ac, false)?]));
        let tables: Vec<_> = tables.collect::<Option<_>>()?;
        let mcu = tables.iter().zip(self.blocks);
        let mcu: Vec<_> = mcu
            .flat_map(|(tables, blocks)| std::iter::repeat_n(tables, blocks as usize))
            .collect();

        let interval = if self.restart_interval == 0 {
            self.mcus
        } else {
            self.restart_interval.into()
        };
        let mut segment = Vec::with_capacity(data.len() + 32);
        for number in 0..self.mcus.div_ceil(interval.max(1)) {
            if number > 0 {
                data = data.strip_prefix(&[0xff, 0xd0 + ((number - 1) % 8) as u8])?;
            }
            data = unstuff(data, &mut segment)?;
            skip_mcus(
                &mut segment,
                &mcu,
                interval.min(self.mcus - number * interval),
            )?;
        }
        Some(())
    }
}

/// Copies the bytes before the next marker without their stuffing, and returns the rest.
fn unstuff<'a>(mut data: &'a [u8], segment: &mut Vec<u8>) -> Option<&'a [u8]> {
    segment.clear();
    loop {
        let at = data.find_byte(0xff)?;
        if *data.get(at + 1)? != 0 {
            segment.extend_from_slice(&data[..at]);
            return Some(&data[at..]);
        }
        segment.extend_from_slice(&data[..=at]);
        data = &data[at + 2..];
    }
}

fn skip_mcus(segment: &mut Vec<u8>, mcu: &[&[Table; 2]], count: u64) -> Option<()> {
    let available = 8 * segment.len();
    segment.extend([0; 24]);
    let mut bits = Bits {
        bytes: segment,
        loaded: 0,
        window: 0,
        valid: 0,
    };
    bits.refill()?;
    for _ in 0..count {
        for [dc, ac] in mcu {
            let mut covered = bits.skip(dc)?;
            while covered < COEFFICIENTS {
                covered += bits.skip(ac)?;
            }
        }
    }
    (8 * bits.loaded - bits.valid as usize <= available).then_some(())
}
