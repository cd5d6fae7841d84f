//! A shuffle that needs no table: a Feistel network, walked until it lands in range.

use super::Key;

/// A network this narrow reaches too few orders, so up to here the items are really shuffled.
const SHUFFLED_LEN: u64 = 16;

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
        Self { key, len, bits }
    }

    /// Where `position` goes. The walk ends because `position` is in range and on its own cycle.
    pub fn get(&self, position: u64) -> u64 {
        debug_assert!(position < self.len);
        if self.len <= SHUFFLED_LEN {
            return self.shuffled(position);
        }
        let mut value = self.scramble(position);
        while value >= self.len {
            value = self.scramble(value);
        }
        value
    }

    /// A Fisher-Yates shuffle, as far as `position`.
    fn shuffled(&self, position: u64) -> u64 {
        let mut items: [u8; SHUFFLED_LEN as usize] = std::array::from_fn(|item| item as u8);
        let mut random = self.key.stream();
        for place in 0..=position {
            items.swap(
                place as usize,
                (place + random.below(self.len - place)) as usize,
            );
        }
        items[position as usize].into()
    }

    fn scramble(&self, value: u64) -> u64 {
        // Narrow halves collide more often, and need more rounds to hide it.
        let rounds = match self.bits {
            ..8 => 12,
            8..16 => 8,
            _ => 6,
        };
        let low_bits = self.bits / 2;
        let (low_mask, high_mask) = ((1 << low_bits) - 1, (1 << (self.bits - low_bits)) - 1);
        let (mut high, mut low) = (value >> low_bits, value & low_mask);
        for round in (0..rounds).step_by(2) {
            // Adding, unlike exclusive or, also reaches the odd permutations.
            high = high.wrapping_add(self.key.round(round, low)) & high_mask;
            low = low.wrapping_add(self.key.round(round + 1, high)) & low_mask;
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
    fn the_first_two_items_of_the_narrowest_network_are_independent() {
        let mut counts = HashMap::new();
        for epoch in 0..17 * 16 * 200 {
            let permutation = Permutation::new(Key::new(0, "test").at(epoch), 17);
            *counts
                .entry([0, 1].map(|position| permutation.get(position)))
                .or_insert(0.0) += 1.0;
        }
        let chi_square: f64 = counts
            .values()
            .map(|n| (n - 200.0) * (n - 200.0) / 200.0)
            .sum();
        // The 99.9th percentile for 271 degrees of freedom.
        assert!(
            counts.len() == 17 * 16 && chi_square < 348.7,
            "{chi_square}"
        );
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
