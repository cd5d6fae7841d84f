//! Recovering a lost manifest: from the catalogue's copy, or else from the shards.

use super::RepairReport;
use super::aside::set_aside;
use super::shard::if_sound;
use crate::format::{Catalogue, MANIFEST, Manifest, Order, Schema, Shard, ShardEntry};
use crate::pack::destination::Destination;
use crate::pack::journal::Checkpoint;
use crate::pack::keys::KeySet;
use crate::pack::registry::Registry;
use crate::pack::sink::Sink;
use crate::pack::{Storage, commits};
use crate::wording::{DROP, RESUME};
use crate::{Error, Result};

pub(super) const NEW_IDS: &str = "the order of the categories was lost with the catalogue: ids now follow the sorted names, \
     without empty classes or an order that was fixed; check them before using a trained model";

/// Does nothing if the manifest is sound.
pub(super) fn recover(
    mut destination: Destination,
    drop: bool,
    report: &mut RepairReport,
) -> Result<()> {
    let folder = destination.folder().to_owned();
    let error = match Manifest::read(&folder) {
        Ok(_) => return Ok(()),
        Err(error) => error,
    };
    let (catalogues, shards) = (
        destination.files(Catalogue::EXTENSION),
        destination.files(Shard::EXTENSION),
    );
    let is_lost = matches!(error, Error::Damaged { .. }) || !folder.join(MANIFEST).exists();
    if !is_lost || (catalogues.is_empty() && shards.is_empty()) {
        return Err(error);
    }
    report.rebuilt.push("manifest");
    let mut copies = Vec::new();
    for path in &catalogues {
        copies.extend(if_sound(Catalogue::manifest_in(path))?);
    }
    if copies.len() > 1 {
        copies.retain(|copy| {
            copy.shards
                .iter()
                .all(|shard| folder.join(shard.name()).exists())
        });
        if copies.len() != 1 {
            return Err(ambiguous(
                &destination,
                "it holds the catalogues of several datasets",
            ));
        }
    }
    match copies.pop() {
        Some(mut copy) => destination.publish(&mut copy),
        None => from_shards(destination, drop, report),
    }
}

fn ambiguous(destination: &Destination, cause: &str) -> Error {
    Error::Data(format!(
        "the manifest of {} cannot be rebuilt for certain, because {cause}; move away the files that do not belong, \
         or restore the manifest from a copy",
        destination.folder().display()
    ))
}

/// Refuses sorted orders that repeat, or unless `drop`, that have a gap.
fn check_orders(destination: &Destination, orders: &[Order], drop: bool) -> Result<()> {
    if orders.windows(2).any(|pair| pair[0] == pair[1]) {
        let cause = "its shards come from several packs, whose order was lost";
        return Err(ambiguous(destination, cause));
    }
    let follows = |order: &Order| match order.number.checked_sub(1) {
        Some(number) => orders.binary_search(&Order { number, ..*order }).is_ok(),
        None => true,
    };
    if !drop && !orders.iter().all(follows) {
        return Err(Error::Data(format!(
            "{} lacks shards as well as its manifest; restore them, or accept that with {DROP}",
            destination.folder().display()
        )));
    }
    Ok(())
}

fn from_shards(mut destination: Destination, drop: bool, report: &mut RepairReport) -> Result<()> {
    let shown = destination.folder().display().to_string();
    if !destination.files(Checkpoint::EXTENSION).is_empty() {
        return Err(Error::Data(format!(
            "{shown} holds a pack that was interrupted; run that pack again to finish it"
        )));
    }
    if !destination.files(commits::EXTENSION).is_empty() {
        return Err(Error::Data(format!(
            "{shown} holds the unfinished work of a Writer; finish it with {RESUME}"
        )));
    }
    let mut shards: Vec<(ShardEntry, Schema)> = Vec::new();
    for path in destination.files(Shard::EXTENSION) {
        match Shard::describe(&path) {
            Err(Error::Damaged { .. }) if drop => set_aside(
                &mut destination,
                path.file_name().unwrap_or_default().as_ref(),
                report,
            )?,
            described => shards.push(described?),
        }
    }
    shards.sort_by_key(|(entry, _)| entry.order);
    let orders = Vec::from_iter(shards.iter().map(|(entry, _)| entry.order));
    check_orders(&destination, &orders, drop)?;

    let (mut schema, mut registry, mut keys) = (
        Schema::default(),
        Registry::new(&Storage::new())?,
        KeySet::default(),
    );
    shards.iter().try_for_each(|(_, own)| schema.join(own))?;
    registry.start_from(schema, Vec::new());
    let repeated = ambiguous(&destination, "two of its shards hold the same sample").to_string();
    let mut sink = Sink::new(destination, u64::MAX);
    for (entry, _) in &shards {
        sink.adopt(entry, &registry.schema, |record| {
            keys.insert(&record.key)
                .then_some(())
                .ok_or_else(|| Error::Data(repeated.clone()))
        })?;
    }
    report.rebuilt.push("catalogue");
    report.warnings.push(NEW_IDS.into());
    report.warnings.push("nothing shows whether a last shard was lost too, which options were used, or which samples were removed; check the number of samples".into());
    sink.publish(&registry, Vec::new()).map(|_| ())
}
