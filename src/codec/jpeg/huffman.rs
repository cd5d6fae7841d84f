//! Huffman tables (T.81, annexes C and F.2) that give a coefficient without a branch.
//!
//! A table is indexed by a symbol's code and the first bit after it, which is the value's sign.
//! With both known, the value is all of the symbol's bits as a number, plus a constant.

use bytemuck::Zeroable;

use super::header::{Definition, Header};

const INDEX_BITS: u32 = 11;
const TABLE_LEN: usize = 1 << INDEX_BITS;
/// Two for each component, rounded up to a power of two.
const TABLES: usize = 8;
/// All that a [`TableId`] and an index can add up to, so that no look-up needs a check.
const REACH: usize = (1 << 16) + TABLE_LEN;

/// The most bits that a symbol from [`Codes::quick`] takes.
pub(super) const QUICK_BITS: u32 = 18;

/// What a symbol does to a stream.
#[derive(Clone, Copy, Zeroable)]
#[repr(C, align(4))]
pub(super) struct Symbol {
    /// Its code and its value together. In a table, 0 stands for a symbol that is not quick.
    pub bits: u8,
    /// `64 - bits`, or for a symbol that is not quick, the least length of its code.
    rest: u8,
    /// 63 for the end of a block, else 0.
    end: u8,
    advance: u8,
}

impl Symbol {
    fn new(code_len: u32, symbol: u8, is_mean: bool) -> Self {
        let (run, size) = (if is_mean { 0 } else { symbol >> 4 }, symbol & 15);
        let (bits, is_end) = (code_len as u8 + size, !is_mean && size == 0 && run != 15);
        Self {
            bits,
            rest: 64 - bits,
            end: if is_end { 63 } else { 0 },
            advance: if is_end { 1 } else { run + 1 },
        }
    }

    /// The place after the symbol's coefficient. Places count 64 for each block.
    #[inline(always)]
    pub fn pass(self, place: usize) -> usize {
        (place | usize::from(self.end)) + usize::from(self.advance)
    }
}

/// A table in canonical form, for the symbols that are not quick.
#[derive(Zeroable)]
struct Canonical {
    /// For each length, the first 16-bit value past its codes, and the number of its first symbol
    /// less its first code.
    lengths: [(u32, u32); 17],
    symbols: [u8; 256],
    is_mean: bool,
}

/// The tables of one image.
#[derive(Zeroable)]
#[repr(C)]
pub(super) struct Codes {
    symbols: [Symbol; REACH],
    constants: [i16; REACH],
    canonical: [Canonical; TABLES],
}

/// Where a table starts among the [`Codes`].
#[derive(Clone, Copy, Default, PartialEq, Zeroable)]
pub(super) struct TableId(u16);

impl Codes {
    /// Builds an image's tables, and returns each component's two.
    pub fn load(&mut self, header: &Header<'_>) -> Option<[[TableId; 2]; 3]> {
        let (mut ids, mut built) = ([[TableId::default(); 2]; 3], Vec::with_capacity(TABLES));
        for (ids, component) in ids.iter_mut().zip(&header.components) {
            for (class, definition) in component.codes.into_iter().enumerate() {
                let table = built
                    .iter()
                    .position(|&other| other == (class, definition))
                    .unwrap_or(built.len());
                if table == built.len() {
                    self.build(table, definition, class == 0)?;
                    built.push((class, definition));
                }
                ids[class] = TableId((table * TABLE_LEN) as u16);
            }
        }
        Some(ids)
    }

    fn build(&mut self, table: usize, definition: Definition<'_>, is_mean: bool) -> Option<()> {
        let (counts, values) = definition.split_at_checked(16)?;
        let canonical = &mut self.canonical[table];
        canonical
            .symbols
            .get_mut(..values.len())?
            .copy_from_slice(values);
        canonical.is_mean = is_mean;
        let symbols = &mut self.symbols[table * TABLE_LEN..][..TABLE_LEN];
        let constants = &mut self.constants[table * TABLE_LEN..][..TABLE_LEN];
        let slow = |len: u32| Symbol {
            rest: len as u8,
            ..Symbol::zeroed()
        };

        let (mut code, mut number, mut filled) = (0u32, 0u32, 0);
        for (len, &count) in (1..).zip(counts) {
            let end = code + u32::from(count);
            if end > 1 << len {
                return None;
            }
            canonical.lengths[len as usize] = (end << (16 - len), number.wrapping_sub(code));
            for (code, &value) in (code..end)
                .zip(&values[number as usize..])
                .filter(|_| len < INDEX_BITS)
            {
                let (symbol, size) = (Symbol::new(len, value, is_mean), value & 15);
                let (start, half) = (filled, TABLE_LEN >> (len + 1));
                filled += 2 * half;
                symbols[start..filled].fill(if u32::from(symbol.bits) > QUICK_BITS {
                    slow(len)
                } else {
                    symbol
                });
                let positive = (code << size).wrapping_neg() as i16;
                constants[start..start + half]
                    .fill(positive.wrapping_sub(((1 << size) - 1) as i16));
                constants[start + half..filled].fill(positive);
            }
            (code, number) = (end << 1, number + u32::from(count));
        }
        symbols[filled..].fill(slow(INDEX_BITS));
        Some(())
    }

    /// The symbol at the top of `window` and its value, unless its `bits` are 0.
    #[inline(always)]
    pub fn quick(&self, table: TableId, window: u64) -> (Symbol, i16) {
        let at = usize::from(table.0) + (window >> (64 - INDEX_BITS)) as usize;
        let symbol = self.symbols[at];
        (
            symbol,
            (window.wrapping_shr(symbol.rest.into()) as i16).wrapping_add(self.constants[at]),
        )
    }

    /// What [`Self::quick`] left open by giving `hint`, or `None` if the bits are no code. The
    /// symbol takes at most 31 bits.
    #[inline(always)]
    pub fn slow(&self, table: TableId, hint: Symbol, window: u64) -> Option<(Symbol, i16)> {
        let canonical = &self.canonical[usize::from(table.0) / TABLE_LEN % TABLES];
        let (next, least) = ((window >> 48) as u32, u32::from(hint.rest));
        let (len, (_, offset)) = (least..)
            .zip(canonical.lengths.get(least as usize..)?)
            .find(|(_, (end, _))| next < *end)?;
        let value =
            canonical.symbols[usize::from((next >> (16 - len)).wrapping_add(*offset) as u8)];
        let (bits, size) = (window << len, value & 15);
        let negative = if bits >> 63 == 0 { (1 << size) - 1 } else { 0 };
        let number = (bits >> 1 >> (63 - size)) as i32 - negative;
        Some((Symbol::new(len, value, canonical.is_mean), number as i16))
    }
}

/// Marks the path of a symbol that is not quick, so that the compiler moves it out of the loop.
#[cold]
pub(super) fn rare() {}
