//! The default number of threads: the cores that the job was given.

use super::affinity::Affinity;
use super::launcher::Launch;
use crate::Result;
use crate::error::require;

const MAX_THREADS: usize = 1024;

/// The cores that a process may run on, and how many it has together with its siblings.
#[derive(Clone, Copy)]
struct Cores {
    own: usize,
    /// Those that the process and its parent may run on. It exceeds `own` if ranks are pinned.
    family: usize,
    /// What a control group's quota allows them together.
    quota: usize,
}

impl Cores {
    fn here() -> Self {
        let own = Affinity::of_process();
        let family = own.with_parents();
        Self {
            own: own.len(),
            family: family.len(),
            quota: family.quota().unwrap_or(usize::MAX),
        }
    }

    /// The share of one of the node's `ranks`.
    fn share(self, launch: &Launch, ranks: usize) -> usize {
        let mut node = launch.cores.unwrap_or(self.family);
        if self.own == self.family && !launch.is_slurm_task {
            node = node.min(self.own);
        }
        (node.min(self.quota) / ranks.max(1))
            .min(self.own)
            .clamp(1, MAX_THREADS)
    }
}

fn checked(requested: Option<usize>, default: impl FnOnce() -> usize) -> Result<usize> {
    let count = requested.unwrap_or_else(default);
    require!(
        (1..=MAX_THREADS).contains(&count),
        "the number of threads must be between 1 and {MAX_THREADS}, not {count}"
    );
    Ok(count)
}

/// The requested number of threads, or one for each core of this process. It suits work that one
/// rank does while the others wait, such as packing.
pub(crate) fn count(requested: Option<usize>) -> Result<usize> {
    checked(requested, || {
        let launch = Launch::from_environment();
        Cores::here().share(&launch, launch.slurm_tasks())
    })
}

/// The same for work that every rank does. `ranks` are the node's, where no launcher tells.
pub(crate) fn count_of_rank(requested: Option<usize>, ranks: Option<usize>) -> Result<usize> {
    checked(requested, || {
        let launch = Launch::from_environment();
        Cores::here().share(&launch, launch.ranks.or(ranks).unwrap_or(1))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn threads([own, family, quota]: [usize; 3], variables: &str) -> usize {
        let launch = Launch::read(|name| {
            let mut pairs = variables.split(' ').filter_map(|pair| pair.split_once('='));
            pairs.find(|pair| pair.0 == name).map(|pair| pair.1.into())
        });
        Cores { own, family, quota }.share(&launch, launch.ranks.unwrap_or(1))
    }

    #[test]
    fn the_jobs_cores_are_divided_among_the_nodes_ranks() {
        const ALL: [usize; 3] = [64, 64, usize::MAX];
        const PINNED: [usize; 3] = [8, 64, usize::MAX];
        const STEP: &str = "SLURM_CPUS_ON_NODE=32 SLURM_STEP_TASKS_PER_NODE=4(x2),2";
        let torchrun_in_a_task =
            "SLURM_CPUS_PER_TASK=32 SLURM_STEP_TASKS_PER_NODE=1(x2) LOCAL_WORLD_SIZE=4";
        let torchrun_in_a_script =
            "SLURM_CPUS_PER_TASK=4 SLURM_TASKS_PER_NODE=8 LOCAL_WORLD_SIZE=8";
        for (cores, variables, expected) in [
            (ALL, "", 64),
            (PINNED, "", 8),
            ([64, 64, 12], "", 12),
            (ALL, "LOCAL_WORLD_SIZE=8 WORLD_SIZE=32", 8),
            (ALL, "LOCAL_WORLD_SIZE=100", 1),
            (ALL, "LOCAL_WORLD_SIZE=none", 64),
            ([64, 64, 12], "LOCAL_WORLD_SIZE=4", 3),
            (PINNED, "LOCAL_WORLD_SIZE=8", 8),
            // Four ranks are pinned to each of two sockets.
            ([32, 64, usize::MAX], "LOCAL_WORLD_SIZE=8", 8),
            ([16, 16, usize::MAX], "LOCAL_WORLD_SIZE=4", 4),
            (ALL, "OMPI_COMM_WORLD_LOCAL_SIZE=4", 16),
            (ALL, "MASTER_ADDR=127.0.0.1 WORLD_SIZE=4", 16),
            (ALL, "MASTER_ADDR=node-7 WORLD_SIZE=4", 64),
            (ALL, "SLURM_CPUS_PER_TASK=6", 6),
            (ALL, "SLURM_CPUS_ON_NODE=10", 10),
            (ALL, &format!("{STEP} SLURM_NODEID=1"), 8),
            (ALL, &format!("{STEP} SLURM_NODEID=2"), 16),
            ([8, 8, usize::MAX], &format!("{STEP} SLURM_NODEID=0"), 8),
            (ALL, torchrun_in_a_task, 8),
            ([16, 16, usize::MAX], torchrun_in_a_task, 4),
            (ALL, torchrun_in_a_script, 4),
        ] {
            assert_eq!(threads(cores, variables), expected, "{cores:?} {variables}");
        }
    }
}
