//! A repair removes no shard, unless a link to it has been set aside.

use std::path::Path;

use super::RepairReport;
use crate::Result;
use crate::format::{Shard, Staged};
use crate::pack::commits;
use crate::pack::destination::Destination;
use crate::pack::journal::Checkpoint;

/// The extension of a damaged shard that was replaced by one with fewer samples.
pub(in crate::pack) const DAMAGED: &str = "damaged";

/// Claims the folder, and spares unfinished work and the shards that were not set aside.
pub(super) fn acquire_for_repair(folder: &Path) -> Result<Destination> {
    let mut destination = Destination::lock(folder)?;
    let shards = destination
        .files(Shard::EXTENSION)
        .into_iter()
        .filter(|path| !path.with_extension(DAMAGED).exists());
    let unfinished = [
        Checkpoint::EXTENSION,
        commits::EXTENSION,
        commits::OPEN_EXTENSION,
    ];
    let spared = shards.chain(unfinished.into_iter().flat_map(|it| destination.files(it)));
    destination.spare = spared
        .filter_map(|path| path.file_name().map(Into::into))
        .collect();
    Ok(destination)
}

pub(super) fn set_aside(
    destination: &mut Destination,
    name: &Path,
    report: &mut RepairReport,
) -> Result<()> {
    let (path, kept) = (
        destination.folder().join(name),
        name.with_extension(DAMAGED),
    );
    if path.exists() {
        Staged::share(&path, destination.folder(), "shard-aside")?
            .publish(&kept.to_string_lossy())?;
        destination.spare.remove(name.as_os_str());
        report.set_aside.push(destination.folder().join(kept));
    }
    Ok(())
}
