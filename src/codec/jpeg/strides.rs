//! A table for passing over several coefficients at once, where only their sizes matter.

use super::header::Definition;

const INDEX_BITS: usize = 12;
/// Larger values are rare, and their sums would not fit.
const MAX_SIZE: usize = 11;

/// All the symbols whose codes lie within the next bits, up to the end of a block. Its parts share
/// a word, so that one addition joins two strides.
#[derive(Clone, Copy)]
pub(super) struct Stride(u32);

impl Stride {
    const END: u32 = 1 << 15;

    /// 0 if not even one code is that short.
    pub fn bits(self) -> u8 {
        self.0 as u8
    }

    /// The coefficients that it covers, without those that the end of a block skips.
    pub fn advance(self) -> usize {
        (self.0 >> 8) as usize % 128
    }

    pub fn ends_block(self) -> bool {
        self.0 & Self::END != 0
    }

    /// At least the sum of the values' magnitudes.
    pub fn magnitude(self) -> u32 {
        self.0 >> 16
    }
}

/// For each `n`, from `2^n` on: the stride within each pattern of `n` bits.
pub(super) struct Strides(Box<[u32; 2 << INDEX_BITS]>);

impl Strides {
    /// `definition` is that of a valid table, for the coefficients after the mean.
    pub fn new(definition: Definition<'_>) -> Self {
        let (counts, symbols) = definition.split_at(16);
        let lengths = (1..)
            .zip(counts)
            .flat_map(|(len, &count)| std::iter::repeat_n(len, count.into()));
        let mut words: Box<[u32; 2 << INDEX_BITS]> = bytemuck::zeroed_box();
        for bits in 1..=INDEX_BITS {
            let (shorter, mut rest) = words[..2 << bits].split_at_mut(1 << bits);
            for (len, &symbol) in lengths
                .clone()
                .zip(symbols)
                .take_while(|&(len, _)| len <= bits)
            {
                let patterns = rest.split_off_mut(..1 << (bits - len)).unwrap_or_default();
                fill(patterns, len, symbol, shorter);
            }
        }
        Self(words)
    }

    #[inline(always)]
    pub fn get(&self, window: u64) -> Stride {
        Stride(self.0[(1 << INDEX_BITS) + (window >> (64 - INDEX_BITS)) as usize])
    }
}

/// Fills the patterns that start with one code. A stride covers fewer than 64 coefficients.
fn fill(patterns: &mut [u32], len: usize, symbol: u8, shorter: &[u32]) {
    let (run, size) = (u32::from(symbol >> 4), usize::from(symbol & 15));
    let own = |magnitude: usize| (len + size) as u32 | (run + 1) << 8 | (magnitude as u32) << 16;
    match patterns.len() >> size {
        _ if size > MAX_SIZE => {}
        _ if size == 0 && run != 15 => patterns.fill(len as u32 | Stride::END),
        0 => patterns.fill(own(1 << size)),
        tails => {
            for (value, patterns) in patterns.chunks_exact_mut(tails).enumerate() {
                let own = own(value.max((1 << size) - 1 - value));
                for (word, &tail) in patterns.iter_mut().zip(&shorter[tails..]) {
                    *word = own + if Stride(tail).advance() < 48 { tail } else { 0 };
                }
            }
        }
    }
}
