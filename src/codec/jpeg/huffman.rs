//! Huffman tables (T.81, annexes C and F.2) that give one or two coefficients without a branch.
//!
//! A table is indexed by a symbol's code and the first bit after it, which is the value's sign.
//! With both known, the value is all of the symbol's bits as a number, plus a constant. Where the
//! index also has room for a whole symbol before that one, which skips no coefficient, the entry
//! holds both.

use bytemuck::Zeroable;
use smallvec::SmallVec;

use super::header::{Definition, Header};

const INDEX_BITS: u32 = 11;
const TABLE_LEN: usize = 1 << INDEX_BITS;
/// Two definitions for each component, rounded up to a power of two.
const DEFINITIONS: usize = 8;
/// All that a [`TableId`] and an index can add up to, so that no look-up needs a check.
const REACH: usize = (1 << 16) + TABLE_LEN;

/// The most bits that a step from [`Codes::quick`] takes.
pub(super) const QUICK_BITS: u32 = 18;

/// What one or two symbols do to a stream.
#[derive(Clone, Copy, Zeroable)]
#[repr(C, align(8))]
pub(super) struct Step {
    /// Their codes and values together. In a table, 0 stands for a symbol that is not quick.
    pub bits: u8,
    /// `64 - bits`, or for a symbol that is not quick, the least length of its code.
    rest: u8,
    /// 63 for the end of a block, else 0.
    end: u8,
    advance: u8,
    /// The coefficient at the step's own place: the first of a pair, and else 0.
    pub first: i16,
    constant: i16,
}

impl Step {
    fn new(code_len: u32, symbol: u8, is_mean: bool) -> Self {
        let (run, size) = (if is_mean { 0 } else { symbol >> 4 }, symbol & 15);
        let (bits, is_end) = (code_len as u8 + size, !is_mean && size == 0 && run != 15);
        Self {
            bits,
            rest: 64 - bits,
            end: if is_end { 63 } else { 0 },
            advance: if is_end { 1 } else { run + 1 },
            first: 0,
            constant: 0,
        }
    }

    /// The place after the last coefficient. Places count 64 for each block.
    #[inline(always)]
    pub fn pass(&self, place: usize) -> usize {
        (place | usize::from(self.end)) + usize::from(self.advance)
    }

    /// The last coefficient of a quick step that starts at the top of `window`.
    #[inline(always)]
    pub fn value(&self, window: u64) -> i16 {
        (window.wrapping_shr(self.rest.into()) as i16).wrapping_add(self.constant)
    }
}

/// A table in canonical form, for the symbols that are not quick.
#[derive(Zeroable)]
struct Canonical {
    /// For each length, the first 16-bit value past its codes, and the number of its first symbol
    /// less its first code.
    lengths: [(u32, u32); 17],
    /// How many codes have each length, once the tables are whole.
    counts: [u8; 16],
    symbols: [u8; 256],
    is_mean: bool,
}

/// The tables of one image.
#[derive(Zeroable)]
#[repr(C)]
pub(super) struct Codes {
    /// For each definition, the table of single symbols and that of pairs.
    steps: [Step; REACH],
    canonical: [Canonical; DEFINITIONS],
}

/// Where a table starts among the [`Codes`].
#[derive(Clone, Copy, Default, PartialEq, Zeroable)]
pub(super) struct TableId(u16);

/// A component's tables: that of the mean, and that of the other coefficients.
#[derive(Clone, Copy, Default, PartialEq, Zeroable)]
pub(super) struct Tables([TableId; 2]);

impl Tables {
    /// The table for one of a block's 64 places.
    pub fn at(self, place: usize) -> TableId {
        let [mean, others] = self.0;
        match place {
            0 => mean,
            // After a block's last coefficient comes another table, so no pair may start with it.
            63 => others,
            _ => TableId(others.0 + TABLE_LEN as u16),
        }
    }
}

impl Codes {
    /// Builds an image's tables, and returns those of each component.
    pub fn load(&mut self, header: &Header<'_>) -> Option<[Tables; 3]> {
        let (mut ids, mut seen) = ([Tables::default(); 3], SmallVec::<[_; DEFINITIONS]>::new());
        for (ids, component) in ids.iter_mut().zip(&header.components) {
            for (class, definition) in component.codes.into_iter().enumerate() {
                let number = seen.iter().position(|&other| other == (class, definition));
                let number = number.unwrap_or(seen.len());
                if number == seen.len() {
                    self.build(number, definition, class == 0)?;
                    seen.push((class, definition));
                }
                ids.0[class] = TableId((2 * number * TABLE_LEN) as u16);
            }
        }
        Some(ids)
    }

    fn build(&mut self, number: usize, definition: Definition<'_>, is_mean: bool) -> Option<()> {
        let (counts, values) = definition.split_first_chunk::<16>()?;
        let canonical = &mut self.canonical[number];
        // Most files of a dataset have the standard's tables.
        if (canonical.counts, canonical.is_mean) == (*counts, is_mean)
            && !values.is_empty()
            && canonical.symbols.starts_with(values)
        {
            return Some(());
        }
        canonical.counts = [0; 16];
        canonical
            .symbols
            .get_mut(..values.len())?
            .copy_from_slice(values);
        canonical.is_mean = is_mean;
        let tables = &mut self.steps[2 * number * TABLE_LEN..][..2 * TABLE_LEN];
        let (singles, pairs) = tables.split_at_mut(TABLE_LEN);
        let slow = |len: u32| Step {
            rest: len as u8,
            ..Step::zeroed()
        };

        // For each length, where the entries of the codes that are no longer end.
        let mut ends = [0; 17];
        let (mut code, mut count_so_far, mut filled) = (0u32, 0u32, 0);
        for (len, &count) in (1..).zip(counts) {
            let end = code + u32::from(count);
            if end > 1 << len {
                return None;
            }
            canonical.lengths[len as usize] = (end << (16 - len), count_so_far.wrapping_sub(code));
            for (code, &value) in (code..end)
                .zip(&values[count_so_far as usize..])
                .filter(|_| len < INDEX_BITS)
            {
                let (step, size) = (Step::new(len, value, is_mean), value & 15);
                let step = if u32::from(step.bits) > QUICK_BITS {
                    slow(len)
                } else {
                    step
                };
                let positive = (code << size).wrapping_neg() as i16;
                for constant in [positive.wrapping_sub(((1 << size) - 1) as i16), positive] {
                    let half = TABLE_LEN >> (len + 1);
                    singles[filled..filled + half].fill(Step { constant, ..step });
                    filled += half;
                }
            }
            ends[len as usize] = filled;
            (code, count_so_far) = (end << 1, count_so_far + u32::from(count));
        }
        singles[filled..].fill(slow(INDEX_BITS));
        if !is_mean {
            pair_up(singles, &ends, pairs);
        }
        canonical.counts = *counts;
        Some(())
    }

    /// The step at the top of `window`, unless its `bits` are 0.
    #[inline(always)]
    pub fn quick(&self, table: TableId, window: u64) -> &Step {
        &self.steps[usize::from(table.0) + (window >> (64 - INDEX_BITS)) as usize]
    }

    /// One symbol at a block's `place` and its value, or `None` if the bits are no code.
    #[inline(always)]
    pub fn single(&self, tables: Tables, place: usize, window: u64) -> Option<(Step, i16)> {
        let table = tables.0[usize::from(place > 0)];
        let step = self.quick(table, window);
        if step.bits == 0 {
            rare();
            return self.slow(table, step, window);
        }
        Some((*step, step.value(window)))
    }

    /// What [`Self::quick`] left open by giving `hint`, or `None` if the bits are no code. The
    /// symbol takes at most 31 bits.
    #[inline(always)]
    pub fn slow(&self, table: TableId, hint: &Step, window: u64) -> Option<(Step, i16)> {
        let canonical = &self.canonical[usize::from(table.0) / (2 * TABLE_LEN) % DEFINITIONS];
        let (next, least) = ((window >> 48) as u32, u32::from(hint.rest));
        let (len, (_, offset)) = (least..)
            .zip(canonical.lengths.get(least as usize..)?)
            .find(|(_, (end, _))| next < *end)?;
        let value =
            canonical.symbols[usize::from((next >> (16 - len)).wrapping_add(*offset) as u8)];
        let (bits, size) = (window << len, value & 15);
        let negative = if bits >> 63 == 0 { (1 << size) - 1 } else { 0 };
        let number = (bits >> 1 >> (63 - size)) as i32 - negative;
        Some((Step::new(len, value, canonical.is_mean), number as i16))
    }
}

/// Fills the table of pairs. `ends` is where the single codes of up to each length end.
fn pair_up(singles: &[Step], ends: &[usize; 17], pairs: &mut [Step]) {
    pairs.copy_from_slice(singles);
    let mut start = 0;
    while start < TABLE_LEN {
        let first = singles[start];
        let (bits, spare) = (
            first.bits,
            INDEX_BITS.saturating_sub(first.bits.into()) as usize,
        );
        if bits == 0 || spare < 2 {
            start += 1 << (spare * usize::from(bits > 0));
            continue;
        }
        let value = first.value((start as u64) << (64 - INDEX_BITS));
        if (first.end, first.advance) == (0, 1) {
            let seconds = singles[..ends[spare - 1]].iter().step_by(1 << bits);
            for (pair, second) in pairs[start..].iter_mut().zip(seconds) {
                if (1..=QUICK_BITS as u8 - bits).contains(&second.bits) {
                    *pair = Step {
                        bits: bits + second.bits,
                        rest: second.rest - bits,
                        end: second.end,
                        advance: second.advance + u8::from(second.end == 0),
                        first: value,
                        constant: second
                            .constant
                            .wrapping_sub((start >> spare << second.bits) as i16),
                    };
                }
            }
        }
        start += 1 << spare;
    }
}

/// Marks the path of a symbol that is not quick, so that the compiler moves it out of the loop.
#[cold]
pub(super) fn rare() {}
