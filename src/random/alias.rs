//! Weighted draws in constant time, by Vose's alias method in double precision.

use super::Stream;

pub(crate) struct Alias {
    /// For each slot, the chance that it stands for itself, and whom it stands for otherwise.
    slots: Vec<(f64, usize)>,
}

impl Alias {
    /// The weights are finite and not negative, and one is positive.
    pub fn new(weights: &[f64]) -> Self {
        let (heaviest, largest) =
            weights
                .iter()
                .copied()
                .enumerate()
                .fold(
                    (0, 0.0),
                    |best, next| if next.1 > best.1 { next } else { best },
                );
        // Dividing by the largest first keeps the sum from overflowing.
        let scale =
            weights.len() as f64 / weights.iter().map(|weight| weight / largest).sum::<f64>();
        // Whatever rounding leaves over goes to the heaviest, and so never to a weight of zero.
        let mut slots: Vec<_> = weights
            .iter()
            .map(|weight| (weight / largest * scale, heaviest))
            .collect();
        let (mut short, mut full): (Vec<_>, Vec<_>) =
            (0..slots.len()).partition(|&slot| slots[slot].0 < 1.0);
        while let (Some(slot), Some(&donor)) = (short.pop(), full.last()) {
            slots[slot].1 = donor;
            slots[donor].0 -= 1.0 - slots[slot].0;
            if slots[donor].0 < 1.0 {
                short.extend(full.pop());
            }
        }
        Self { slots }
    }

    pub fn draw(&self, random: &mut Stream) -> usize {
        let slot = random.below(self.slots.len() as u64) as usize;
        let (chance, other) = self.slots[slot];
        // Without a branch, the cache misses of successive draws overlap.
        std::hint::select_unpredictable(random.unit() < chance, slot, other)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random::Key;

    #[test]
    fn weights_are_right_beyond_two_to_the_24() {
        // Half of the weight lies past 2^24, on odd indices alone, which float32 cannot hold.
        let (head, tail) = (1 << 24, 1024);
        let weight = |index: usize| {
            if index < head {
                1.0
            } else {
                (index % 2 * 2 * head / tail) as f64
            }
        };
        let alias = Alias::new(&Vec::from_iter((0..head + tail).map(weight)));
        let mut random = Key::new(0, "alias").stream();
        let late: Vec<_> = (0..100_000)
            .map(|_| alias.draw(&mut random))
            .filter(|&index| index >= head)
            .collect();
        assert!((49_400..50_600).contains(&late.len()), "{}", late.len());
        assert!(late.iter().all(|index| index % 2 == 1));
    }
}
