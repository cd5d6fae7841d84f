//! A shuffle that needs no table: a Feistel network, walked until it lands in range.

use super::Key;

const ROUNDS: u64 = 8;

/// Narrower networks reach too few permutations, which shows as a pattern in small shuffles.
const MIN_BITS: u32 = 8;

/// A pseudo-random bijection of `0..len`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Permutation {
    key: Key,
    len: u64,
    bits: u32,
}

impl Permutation {
    pub fn new(key: Key, len: u64) -> Self {
        let bits = u64::BITS - len.saturating_sub(1).leading_zeros();
        Self {
            key,
            len,
            bits: bits.max(MIN_BITS),
        }
    }

    /// Where `position` goes. The walk ends because `position` is in range and on its own cycle.
    pub fn get(&self, position: u64) -> u64 {
        debug_assert!(position < self.len);
        if self.len == 1 {
            return 0;
        }
        let mut value = self.scramble(position);
        while value >= self.len {
            value = self.scramble(value);
        }
        value
    }

    fn scramble(&self, value: u64) -> u64 {
        let low_bits = self.bits / 2;
        let (low_mask, high_mask) = ((1 << low_bits) - 1, (1 << (self.bits - low_bits)) - 1);
        let (mut high, mut low) = (value >> low_bits, value & low_mask);
        for round in (0..ROUNDS).step_by(2) {
            // Adding, unlike exclusive or, also reaches the odd permutations.
            high = high.wrapping_add(self.key.word(low * ROUNDS + round)) & high_mask;
            low = low.wrapping_add(self.key.word(high * ROUNDS + round + 1)) & low_mask;
        }
        high << low_bits | low
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;

    use super::*;

    fn order(key: Key, len: u64) -> Vec<u64> {
        let permutation = Permutation::new(key, len);
        (0..len).map(|position| permutation.get(position)).collect()
    }

    #[test]
    fn every_length_gives_each_index_once() {
        for len in (0..70).chain([255, 256, 257, 1000, 4097]) {
            let mut indices = order(Key::new(len, "test"), len);
            indices.sort_unstable();
            assert!(indices.into_iter().eq(0..len));
        }
    }

    #[test]
    fn all_orders_of_five_are_equally_likely() {
        let mut counts = HashMap::new();
        for epoch in 0..12_000 {
            *counts
                .entry(order(Key::new(0, "test").at(epoch), 5))
                .or_insert(0.0) += 1.0;
        }
        let chi_square: f64 = counts
            .values()
            .map(|n| (n - 100.0) * (n - 100.0) / 100.0)
            .sum();
        assert_eq!(counts.len(), 120);
        // The 99.9th percentile for 119 degrees of freedom.
        assert!(chi_square < 172.4, "{chi_square}");
    }
}
