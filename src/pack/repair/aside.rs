//! A repair removes no shard, unless a link to it has been set aside.

use std::path::Path;

use super::RepairReport;
use crate::Result;
use crate::format::{Shard, Staged};
use crate::pack::destination::Destination;
use crate::pack::journal::Checkpoint;

/// The extension of a damaged shard that was replaced by one with fewer samples.
const SET_ASIDE: &str = "damaged";

/// Claims the folder, and spares its journals and the shards that were not set aside.
pub(super) fn claim(folder: &Path) -> Result<Destination> {
    let mut destination = Destination::lock(folder)?;
    let shards = destination
        .files(Shard::EXTENSION)
        .into_iter()
        .filter(|path| !path.with_extension(SET_ASIDE).exists());
    let spared = shards.chain(destination.files(Checkpoint::EXTENSION));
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
        name.with_extension(SET_ASIDE),
    );
    if path.exists() {
        Staged::share(&path, destination.folder(), "shard-aside")?
            .publish(&kept.to_string_lossy())?;
        destination.spare.remove(name.as_os_str());
        report.set_aside.push(destination.folder().join(kept));
    }
    Ok(())
}
