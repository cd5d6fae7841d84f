//! Keys, and the streams of numbers that they name.

/// An odd constant whose multiples spread evenly: 2^64 divided by the golden ratio.
const SPREAD: u64 = 0x9e37_79b9_7f4a_7c15;

/// The SplitMix64 finaliser: a bijection in which each input bit moves every output bit.
fn mix(mut value: u64) -> u64 {
    value = (value ^ (value >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    value = (value ^ (value >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    value ^ (value >> 31)
}

/// Names an endless sequence of random words, any of which can be computed directly.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Key([u64; 2]);

impl Key {
    /// The key of `purpose` under `seed`. Hashing both makes neighbouring seeds unrelated.
    pub fn new(seed: u64, purpose: impl AsRef<[u8]>) -> Self {
        let mut hasher = blake3::Hasher::new();
        let hash = hasher
            .update(&seed.to_le_bytes())
            .update(purpose.as_ref())
            .finalize();
        let (words, _) = hash.as_bytes().as_chunks();
        Self([u64::from_le_bytes(words[0]), u64::from_le_bytes(words[1])])
    }

    /// The key of an epoch, position or step below this key.
    pub fn at(self, counter: u64) -> Self {
        let [first, second] = self.0;
        Self([
            Self([second, !first]).word(counter),
            Self([!second, first]).word(counter),
        ])
    }

    pub fn word(self, counter: u64) -> u64 {
        mix(mix(counter.wrapping_mul(SPREAD).wrapping_add(self.0[0])) ^ self.0[1])
    }

    /// A Feistel network's round function. It has half the latency of [`Self::word`], which is
    /// enough because several rounds follow each other.
    pub(super) fn round(self, round: u64, half: u64) -> u64 {
        mix(half ^ self.0[0].wrapping_add(round.wrapping_mul(self.0[1] | 1)))
    }

    pub fn stream(self) -> Stream {
        Stream {
            key: self,
            counter: 0,
        }
    }
}

/// Successive draws from one [`Key`].
pub(crate) struct Stream {
    key: Key,
    counter: u64,
}

impl Stream {
    pub fn word(&mut self) -> u64 {
        self.counter += 1;
        self.key.word(self.counter)
    }

    /// Exactly uniform in `0..bound`, by Lemire's rejection method. A bound of 0 gives 0.
    pub fn below(&mut self, bound: u64) -> u64 {
        loop {
            let product = u128::from(self.word()) * u128::from(bound);
            let low = product as u64;
            if low >= bound || low >= bound.wrapping_neg() % bound {
                return (product >> 64) as u64;
            }
        }
    }

    /// Uniform in `[0, 1)`.
    pub fn unit(&mut self) -> f64 {
        (self.word() >> 11) as f64 / (1u64 << 53) as f64
    }

    pub fn between(&mut self, low: f64, high: f64) -> f64 {
        low + (high - low) * self.unit()
    }

    /// A position in `weights`, with a probability in proportion to it. One of them is positive.
    pub fn weighted(&mut self, weights: impl Iterator<Item = f64> + Clone) -> usize {
        let mut left = self.unit() * weights.clone().sum::<f64>();
        let mut chosen = 0;
        for (position, weight) in weights.enumerate().filter(|&(_, weight)| weight > 0.0) {
            (chosen, left) = (position, left - weight);
            if left < 0.0 {
                break;
            }
        }
        chosen
    }

    /// Beta(alpha, alpha), as the share of one of two gamma variates.
    pub fn symmetric_beta(&mut self, alpha: f64) -> f64 {
        1.0 / (1.0 + (self.log_gamma(alpha) - self.log_gamma(alpha)).exp())
    }

    /// `count` shares of one, from a Dirichlet distribution whose parameters are all `alpha`.
    pub fn dirichlet(&mut self, alpha: f64, count: usize) -> Vec<f64> {
        let logs = Vec::from_iter((0..count).map(|_| self.log_gamma(alpha)));
        let share = |own: &f64| 1.0 / logs.iter().map(|log| (log - own).exp()).sum::<f64>();
        logs.iter().map(share).collect()
    }

    /// The logarithm of a gamma variate, which a small shape would otherwise round to zero.
    /// Marsaglia and Tsang's method gives one of `shape + 1`, and a power of a uniform lowers it.
    fn log_gamma(&mut self, shape: f64) -> f64 {
        let d = shape + 1.0 - 1.0 / 3.0;
        loop {
            let x = self.normal();
            let v = (1.0 + x / (9.0 * d).sqrt()).powi(3);
            if v > 0.0 && self.unit().ln() < 0.5 * x * x + d * (1.0 - v + v.ln()) {
                return (d * v).ln() + (1.0 - self.unit()).ln() / shape;
            }
        }
    }

    /// Standard normal, by Box and Muller's method.
    pub fn normal(&mut self) -> f64 {
        let radius = (-2.0 * (1.0 - self.unit()).ln()).sqrt();
        radius * (std::f64::consts::TAU * self.unit()).cos()
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn neighbouring_seeds_epochs_and_positions_share_no_word() {
        let mut seen = HashSet::new();
        for seed in 0..16 {
            for epoch in 0..16 {
                for position in 0..16 {
                    let mut stream = Key::new(seed, "test").at(epoch).at(position).stream();
                    assert!((0..16).all(|_| seen.insert(stream.word())));
                }
            }
        }
    }

    #[test]
    fn a_bound_near_the_word_size_has_no_modulo_bias() {
        let mut stream = Key::new(0, "test").stream();
        let thirds = (0..30_000)
            .filter(|_| stream.below(3 << 62).is_multiple_of(3))
            .count();
        assert!((9_700..10_300).contains(&thirds), "{thirds}");
    }
}
