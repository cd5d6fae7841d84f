//! A shard's members as samples, where names have further dots or come twice.

use std::collections::HashMap;

use bstr::ByteSlice;
use indexmap::IndexMap;

use super::members::Member;
use super::shards::{Shard, split_name};
use crate::source::listing::Listing;

/// A sample's members, and how many samples of the shard had its key before.
pub(super) type Group = (Vec<Member>, u32);

impl Shard {
    /// In the order of their first members. With `is_literal`, every name is cut at its first dot.
    pub fn samples(&self, listing: &Listing, is_literal: bool) -> Vec<Group> {
        let mut members = self.members(listing, is_literal);
        let offset = |member: &Member| {
            listing
                .place(member.file as usize)
                .map(|place| place.member.offset)
        };
        if self.has_repeats {
            members.sort_by_key(offset);
        }
        let (mut groups, mut latest) = (Vec::<Group>::new(), HashMap::new());
        let mut earlier = IndexMap::new();
        for member in members {
            let key = (listing.folder(member.file as usize), member.stem(listing));
            let is_taken = |&at: &usize| {
                let (known, _): &Group = &groups[at];
                self.has_repeats
                    && known
                        .iter()
                        .take(1024)
                        .any(|it| it.suffix(listing) == member.suffix(listing))
            };
            match latest.get(&key).copied() {
                Some(at) if !is_taken(&at) => groups[at].0.push(member),
                before => {
                    earlier.extend(before.map(|before| (groups.len(), before)));
                    latest.insert(key, groups.len());
                    groups.push((vec![member], before.map_or(0, |at| groups[at].1 + 1)));
                }
            }
        }
        // Fewer members than before are no sample, but updates, as `tar -r` appends them.
        let mut merged = HashMap::new();
        for (later, before) in earlier {
            let before = merged.get(&before).copied().unwrap_or(before);
            if groups[later].0.len() < groups[before].0.len() {
                for update in std::mem::take(&mut groups[later].0) {
                    groups[before]
                        .0
                        .retain(|it| it.suffix(listing) != update.suffix(listing));
                    groups[before].0.push(update);
                }
                merged.insert(later, before);
            }
        }
        groups.retain(|(members, _)| !members.is_empty());
        if !self.has_repeats {
            let places: HashMap<_, _> = self.files.iter().zip(0usize..).collect();
            groups.sort_by_cached_key(|(members, _)| places[&members[0].file]);
        }
        groups
    }

    /// A name such as `photo 2.0.jpg` is cut where that gives it a suffix that is usual in the shard.
    fn members(&self, listing: &Listing, is_literal: bool) -> Vec<Member> {
        let (groups, mut counts) = (self.groups(listing), HashMap::<_, usize>::new());
        let suffix = |file: &u32| {
            split_name(listing.name(*file as usize))
                .unwrap_or_default()
                .1
        };
        groups
            .iter()
            .flatten()
            .for_each(|file| *counts.entry(suffix(file)).or_default() += 1);
        let count = |suffix: &[u8]| counts.get(suffix).copied().unwrap_or(0);
        let mut members = Vec::new();
        for group in &groups {
            let is_plain = group.iter().any(|file| !suffix(file).contains(&b'.'));
            for &file in group {
                let name = listing.name(file as usize);
                let dots = name.find_iter(".").take(if is_literal { 1 } else { 16 });
                let first = count(suffix(&file));
                // Beside a plain member, a longer suffix is a field that only some samples have.
                let is_field = |dot: &usize| {
                    is_plain && name.get(dot + 1).is_some_and(u8::is_ascii_alphabetic)
                };
                let mut dots = dots.peekable();
                let own = dots.peek().copied().unwrap_or(0);
                let is_usual = |dot: &usize| {
                    2 * count(&name[dot + 1..]) >= groups.len() && count(&name[dot + 1..]) >= first
                };
                let usual = dots
                    .skip(1)
                    .find(is_usual)
                    .filter(|_| !is_field(&own) && 2 * first <= groups.len());
                members.push(Member {
                    file,
                    stem_len: usual.unwrap_or(own) as u16,
                });
            }
        }
        members
    }
}
