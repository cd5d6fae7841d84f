//! Tables for passing over several coefficients at once, where only their sizes matter.

use bytemuck::{Pod, Zeroable, cast, cast_slice_mut};

use super::header::Definition;

pub(super) const INDEX_BITS: usize = 12;
/// The most bits in a stride.
pub(super) const STRIDE_BITS: u8 = 19;

/// All the symbols whose codes lie within the next bits, up to the end of a block. As a word, one
/// addition joins two strides.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(4))]
pub(super) struct Stride {
    pub bits: u8,
    /// The coefficients that it covers, without those that the end of a block skips.
    pub advance: u8,
    /// 63 for the end of a block, else 0.
    pub end: u8,
    /// At least the sum of the values' magnitudes.
    pub magnitude: u8,
}

/// Not even one symbol is that short. No block has room for it.
const NONE: Stride = Stride {
    bits: 0,
    advance: 64,
    end: 0,
    magnitude: 0,
};

/// The length and the symbol of each code of up to `bits`, in the order of the codes.
fn codes(definition: Definition<'_>, bits: usize) -> impl Iterator<Item = (usize, u8)> {
    let (counts, symbols) = definition.split_at(16);
    let lengths = (1..=bits).zip(counts);
    let lengths = lengths.flat_map(|(len, &count)| std::iter::repeat_n(len, count.into()));
    lengths.zip(symbols.iter().copied())
}

/// Fills the table of a valid definition for the mean, whose value is not counted.
pub(super) fn for_mean(definition: Definition<'_>, mut table: &mut [Stride]) {
    for (len, size) in codes(definition, INDEX_BITS) {
        let (bits, patterns) = (len as u8 + (size & 15), 1 << (INDEX_BITS - len));
        let stride = Stride {
            bits,
            advance: 1,
            ..NONE
        };
        let patterns = table.split_off_mut(..patterns).unwrap_or_default();
        patterns.fill(if bits <= STRIDE_BITS { stride } else { NONE });
    }
    table.fill(NONE);
}

/// Fills the table of a valid definition for the other coefficients.
pub(super) fn for_others(definition: Definition<'_>, table: &mut [Stride]) {
    // For each `n`, from `2^n` on: the stride within each pattern of `n` bits, or zeros.
    let mut smaller = [0; 1 << INDEX_BITS];
    for bits in 1..=INDEX_BITS {
        let (shorter, own) = smaller.split_at_mut(1 << bits);
        let mut rest = match bits {
            INDEX_BITS => cast_slice_mut(table),
            _ => &mut own[..1 << bits],
        };
        let none = if bits == INDEX_BITS { cast(NONE) } else { 0 };
        for (len, symbol) in codes(definition, bits) {
            let patterns = rest.split_off_mut(..1 << (bits - len)).unwrap_or_default();
            fill(patterns, len, symbol, shorter, none);
        }
        rest.fill(none);
    }
}

/// Fills the patterns that start with one code.
fn fill(patterns: &mut [u32], len: usize, symbol: u8, shorter: &[u32], none: u32) {
    let (run, size) = (symbol >> 4, usize::from(symbol & 15));
    let own = |magnitude: usize| Stride {
        bits: (len + size) as u8,
        advance: run + 1,
        end: 0,
        magnitude: magnitude as u8,
    };
    match patterns.len() >> size {
        _ if size > 8 || len + size > STRIDE_BITS.into() => patterns.fill(none),
        _ if size == 0 && run != 15 => patterns.fill(cast(Stride {
            advance: 0,
            end: 63,
            ..own(0)
        })),
        0 => patterns.fill(cast(own((1 << size) - 1))),
        tails => {
            for (value, patterns) in patterns.chunks_exact_mut(tails).enumerate() {
                let own = own(value.max((1 << size) - 1 - value));
                for (word, &tail) in patterns.iter_mut().zip(&shorter[tails..]) {
                    let Stride {
                        bits,
                        advance,
                        magnitude,
                        ..
                    } = cast(tail);
                    let fits = (bits <= STRIDE_BITS - own.bits)
                        & (advance < 48)
                        & (magnitude <= !own.magnitude);
                    *word = cast::<_, u32>(own) + if fits { tail } else { 0 };
                }
            }
        }
    }
}
