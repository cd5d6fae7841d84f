//! Which of a job's processes this is.

use crate::error::require;
use crate::{Error, Result};

const MAX_WORLD_SIZE: u64 = 1 << 20;

/// A process's place in a distributed job. What is `None` comes from `RANK` and `WORLD_SIZE`, as
/// torchrun sets them, and without those the process is alone.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Ranks {
    /// This process, counted from 0.
    pub rank: Option<u64>,
    /// The number of processes. With 1, this process reads everything.
    pub world_size: Option<u64>,
    /// The processes that share this node's cores, for when no launcher's variables tell.
    pub local_size: Option<usize>,
    /// Whether `world_size` is that of a framework, and not the user's own word.
    pub is_found: bool,
}

impl Ranks {
    /// States both, so that no variable is read.
    pub fn new(rank: u64, world_size: u64) -> Self {
        Self {
            rank: Some(rank),
            world_size: Some(world_size),
            ..Self::default()
        }
    }

    /// The rank and the world size.
    pub(super) fn resolve(self) -> Result<(u64, u64)> {
        let world_size = or_variable(self.world_size, "WORLD_SIZE")?.unwrap_or(1);
        require!(
            (1..=MAX_WORLD_SIZE).contains(&world_size),
            "world_size must be between 1 and {MAX_WORLD_SIZE}, not {world_size}"
        );
        let rank = if world_size == 1 {
            self.rank.or(Some(0))
        } else {
            or_variable(self.rank, "RANK")?
        };
        let rank = rank.ok_or_else(|| {
            Error::Usage(format!(
                "the world size is {world_size}, and the rank is unknown; pass rank, or set RANK"
            ))
        })?;
        require!(
            rank < world_size,
            "rank {rank} is not in a world of size {world_size}; ranks count from 0, so the rank \
             must be below world_size"
        );
        Ok((rank, world_size))
    }
}

fn or_variable(given: Option<u64>, name: &str) -> Result<Option<u64>> {
    let parse = |text: std::ffi::OsString| {
        let number = text.to_string_lossy().trim().parse();
        number.map_err(|_| {
            Error::Usage(format!(
                "{name} is {text:?}; set it to a number, or unset it"
            ))
        })
    };
    given
        .map(Ok)
        .or_else(|| std::env::var_os(name).map(parse))
        .transpose()
}
