//! What a pack notes beside each finished shard, so that another run can continue from there.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::registry::Registry;
use crate::Result;
use crate::format::{Loss, Schema, ShardEntry, Staged, open_regular};

/// The state of a pack at the end of a shard. No manifest lists it, and publishing removes it.
#[derive(Serialize, Deserialize)]
pub(super) struct Checkpoint {
    pub shard: ShardEntry,
    #[serde(flatten)]
    pub state: State,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct State {
    /// How many of the job's samples are done.
    pub done: usize,
    /// A hash of the options, and of those samples' keys, columns, and files' sizes and times.
    pub stamp: String,
    /// Those that were bad, since the shard before.
    pub bad: Vec<usize>,
    pub schema: Schema,
    pub lossy: Vec<Loss>,
    pub channels: BTreeMap<String, usize>,
    pub warnings: Vec<String>,
}

impl State {
    pub fn of(registry: &Registry, warnings: Vec<String>) -> Self {
        Self {
            schema: registry.schema.clone(),
            lossy: registry.tally.lossy.clone(),
            channels: registry.channels.clone(),
            warnings,
            ..Self::default()
        }
    }

    /// What is noted beside the shard that ends here. The next one starts without bad samples.
    pub fn cut(&mut self, stamp: &blake3::Hasher, registry: &Registry) -> Self {
        Self {
            done: self.done,
            stamp: stamp.finalize().to_string(),
            bad: std::mem::take(&mut self.bad),
            ..Self::of(registry, registry.warnings())
        }
    }
}

impl Checkpoint {
    pub const EXTENSION: &str = "journal";

    pub fn name(number: u32) -> String {
        format!("shard-{number}.{}", Self::EXTENSION)
    }

    /// Those of an earlier run in their order, as far as they can be read.
    pub fn all(folder: &Path) -> impl Iterator<Item = Self> + use<> {
        let folder = PathBuf::from(folder);
        (0..).map_while(move |number| Self::read(&folder.join(Self::name(number))))
    }

    /// One that is missing or damaged only costs the work that it would have saved.
    pub fn read(path: &Path) -> Option<Self> {
        let text = std::io::read_to_string(open_regular(path).ok()?).ok()?;
        let (hash, json) = text.as_bytes().split_at_checked(64)?;
        (blake3::hash(json).to_hex().as_bytes() == hash)
            .then(|| serde_json::from_slice(json).ok())?
    }

    pub fn publish(&self, folder: &Path) -> Result<()> {
        let json = serde_json::to_string(self).expect("a checkpoint is plain data");
        let mut file = Staged::create(folder, "journal")?;
        file.append(format!("{}{json}", blake3::hash(json.as_bytes())).as_bytes())?;
        file.publish(&Self::name(self.shard.order.number))
    }
}
