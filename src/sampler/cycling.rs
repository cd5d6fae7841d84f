//! Balancing without replacement, as a function of the position.
//!
//! The positions of all epochs form one stream, which is cut into rounds. Each round gives each
//! class a fixed quota of shuffled slots. That says how often the class was visited before, and so
//! which sample of which of its shuffled cycles is due.
//!
//! Where no round reaches across the end of a cycle, a class's visits may come in any order within
//! the round, and one permutation shuffles the slots. Otherwise they have to be dealt in order.

use std::ops::Range;

use super::dealing::Dealer;
use super::order::wrapped;
use super::strata::{Class, Group, Strata};
use super::{Epoch, Order};
use crate::Result;
use crate::random::{Key, Permutation};

/// Rounds are doubled until every quota is this close to its class's share, or they are this long.
const TOLERANCE: f64 = 0.01;
const MAX_ROUND: f64 = (1u64 << 48) as f64;

pub(super) struct Cycling {
    strata: Strata,
    /// Where each class's slots start in a round, and then the round's length.
    starts: Vec<u64>,
    len: u64,
    needs_dealing: bool,
}

impl Cycling {
    /// A round has about `round` positions. The largest weight is 1.
    pub fn new(strata: Strata, weights: &[f64], round: u64, len: u64) -> Self {
        let total: f64 = weights.iter().sum();
        let mut round = (round as f64).clamp(1.0, MAX_ROUND);
        let quotas = loop {
            let quotas: Vec<_> = weights
                .iter()
                .map(|weight| (weight / total * round).round())
                .collect();
            let length: f64 = quotas.iter().sum();
            let is_fair = |(quota, weight): (&f64, &f64)| {
                (quota / length * total - weight).abs() <= TOLERANCE * weight
            };
            if quotas.iter().zip(weights).all(is_fair) || round >= MAX_ROUND {
                break quotas;
            }
            round *= 2.0;
        };
        let mut starts = vec![0];
        quotas
            .iter()
            .for_each(|&quota| starts.push(starts[starts.len() - 1] + quota as u64));
        let mut classes = strata.classes.iter().zip(quotas);
        Self {
            needs_dealing: classes.any(|(class, quota)| crosses_cycles(class, quota as u64)),
            strata,
            starts,
            len,
        }
    }
}

/// Whether a round of `quota` visits can end one of a class's cycles and begin the next.
fn crosses_cycles(class: &Class, quota: u64) -> bool {
    let groups = class.groups.len() as u64;
    let fits = |group: &Group| group.samples == 1 || group.samples.is_multiple_of(quota / groups);
    let stays_within = quota == 0
        || groups.is_multiple_of(quota)
        || (quota.is_multiple_of(groups) && class.groups.iter().all(fits));
    !stays_within
}

/// The item of the `visit`th visit to `count` items, and how often each was visited in full.
fn cycle(key: Key, count: u64, visit: u64) -> (u64, u64) {
    (
        Permutation::new(key.at(visit / count), count).get(visit % count),
        visit / count,
    )
}

impl Cycling {
    /// The class at each position, and how often it was visited before.
    fn visits(&self, epoch: &Epoch, positions: Range<u64>) -> Vec<(usize, u64)> {
        let (key, slots) = (epoch.lasting.at(0), self.starts[self.starts.len() - 1]);
        let mut dealer = self.needs_dealing.then(|| Dealer::new(&self.starts, key));
        let visit = |position| {
            let position = epoch.number.wrapping_mul(self.len).wrapping_add(position);
            let round = position / slots;
            let (class, earlier) = match &mut dealer {
                Some(dealer) => dealer.visit(round, position % slots),
                None => {
                    let slot = cycle(key, slots, position).0;
                    let class = self.starts.partition_point(|&start| start <= slot) - 1;
                    (class, slot - self.starts[class])
                }
            };
            let quota = self.starts[class + 1] - self.starts[class];
            (class, round.wrapping_mul(quota).wrapping_add(earlier))
        };
        wrapped(positions, self.len).map(visit).collect()
    }

    /// The group that a visit to a class reaches, and which of its samples.
    fn member(&self, epoch: &Epoch, (class, visit): (usize, u64)) -> (Group, u64) {
        let groups = &self.strata.classes[class].groups;
        let (group, visit) = match groups.len() as u64 {
            1 => (0, visit),
            count => cycle(epoch.lasting.at(1).at(class as u64), count, visit),
        };
        let group = groups[group as usize];
        let key = epoch.lasting.at(u64::from(group.number) + 2);
        (group, cycle(key, group.samples, visit).0)
    }
}

impl Order for Cycling {
    fn len(&self) -> u64 {
        self.len
    }

    fn index(&self, epoch: &Epoch, position: u64, _: u64) -> Result<u64> {
        Ok(self.indices(epoch, position..position + 1)?[0])
    }

    /// Stage by stage, so that the processor overlaps the long chains of neighbouring draws.
    fn indices(&self, epoch: &Epoch, positions: Range<u64>) -> Result<Vec<u64>> {
        let members: Vec<_> = self
            .visits(epoch, positions)
            .into_iter()
            .map(|visit| self.member(epoch, visit))
            .collect();
        members
            .into_iter()
            .map(|(group, nth)| self.strata.nth(group, nth))
            .collect()
    }
}
