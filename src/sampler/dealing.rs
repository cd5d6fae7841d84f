//! A random order of a round's slots in which each class's visits can be counted without a table.
//!
//! The classes are halved again and again. Each halving deals its stream of slots to its two halves
//! in hands of 64: a hand holds each half's share to within one slot, in random places. So the slots
//! that a half got before any point are a product and a count of bits.

use crate::random::Key;

const HAND: u64 = u64::BITS as u64;
/// The most halvings whose last hand is remembered.
const REMEMBERED: usize = 1024;

#[derive(Clone, Copy)]
struct Hand {
    /// The round, the halving and the hand's number.
    name: (u64, usize, u64),
    /// The slots that the lower half got in earlier hands, and which it gets in this one.
    before: u64,
    lower: u64,
}

pub(super) struct Dealer<'a> {
    /// Where each class's slots start, and then their number.
    starts: &'a [u64],
    key: Key,
    recent: Vec<Option<Hand>>,
}

impl<'a> Dealer<'a> {
    pub fn new(starts: &'a [u64], key: Key) -> Self {
        let recent = vec![None; starts.len().min(REMEMBERED).next_power_of_two()];
        Self {
            starts,
            key,
            recent,
        }
    }

    /// The class at a position of a round, and its earlier visits in that round.
    pub fn visit(&mut self, round: u64, mut position: u64) -> (usize, u64) {
        let (starts, mut low, mut high) = (self.starts, 0, self.starts.len() - 1);
        while high - low > 1 {
            let middle = low.midpoint(high);
            let (name, slot) = (
                (round, middle, position / HAND),
                middle & (self.recent.len() - 1),
            );
            let hand = match self.recent[slot] {
                Some(hand) if hand.name == name => hand,
                _ => {
                    let (lower, all) = (starts[middle] - starts[low], starts[high] - starts[low]);
                    *self.recent[slot].insert(deal(self.key, name, lower, all))
                }
            };
            let bit = 1 << (position % HAND);
            let earlier = hand.before + u64::from((hand.lower & (bit - 1)).count_ones());
            (low, high, position) = match hand.lower & bit {
                0 => (middle, high, position - earlier),
                _ => (low, middle, earlier),
            };
        }
        (low, position)
    }
}

/// A hand of a halving whose lower half gets `lower` of `all` slots.
fn deal(key: Key, name: (u64, usize, u64), lower: u64, all: u64) -> Hand {
    let (round, halving, number) = name;
    let key = key.at(round).at(halving as u64);
    // Without it, a rare class would come at the same points of every round.
    let phase = u128::from(key.word(0) % all);
    let given = |slots: u64| (u128::from(slots) * u128::from(lower) + phase) / u128::from(all);
    let (start, end) = (number * HAND, all.min((number + 1) * HAND));
    let (before, slots) = (given(start) as u64, end - start);

    // Floyd's way to choose some of the slots, with one draw for each.
    let (mut random, mut chosen) = (key.at(number).stream(), 0u64);
    for last in slots - (given(end) as u64 - before)..slots {
        let drawn = 1 << random.below(last + 1);
        chosen |= if chosen & drawn == 0 {
            drawn
        } else {
            1 << last
        };
    }
    Hand {
        name,
        before,
        lower: chosen,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_class_gets_its_quota_and_its_visits_count_up() {
        for case in 0..200 {
            let (key, mut starts) = (Key::new(case, "dealing"), vec![0]);
            let mut random = key.stream();
            for _ in 0..=random.below(40) {
                let most = 1 << random.below(10);
                starts.push(starts[starts.len() - 1] + random.below(most));
            }
            let (mut dealer, mut visits) = (Dealer::new(&starts, key), vec![0; starts.len() - 1]);
            for position in 0..starts[starts.len() - 1] {
                let (class, visit) = dealer.visit(case, position);
                assert_eq!(visit, visits[class]);
                assert_eq!(Dealer::new(&starts, key).visit(case, position).0, class);
                visits[class] += 1;
            }
            assert!(starts.windows(2).map(|pair| pair[1] - pair[0]).eq(visits));
        }
    }
}
