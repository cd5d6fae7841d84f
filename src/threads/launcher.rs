//! What torchrun, Slurm and MPI say about this node's part of a job.

/// The variables that count a node's ranks: torchrun's, DeepSpeed's, Open MPI's and MPICH's.
const LOCAL_SIZES: [&str; 4] = [
    "LOCAL_WORLD_SIZE",
    "LOCAL_SIZE",
    "OMPI_COMM_WORLD_LOCAL_SIZE",
    "MPI_LOCALNRANKS",
];

pub(super) struct Launch {
    /// The job's cores on this node.
    pub cores: Option<usize>,
    /// The job's ranks on this node.
    pub ranks: Option<usize>,
    /// Whether the ranks are tasks of `srun`, which may have pinned each along with its parent.
    pub is_slurm_task: bool,
    step_tasks: Option<usize>,
}

impl Launch {
    pub fn from_environment() -> Self {
        Self::read(|name| std::env::var(name).ok())
    }

    pub fn read(variable: impl Fn(&str) -> Option<String>) -> Self {
        let number = |name: &str| variable(name)?.trim().parse::<usize>().ok();
        let node = number("SLURM_NODEID").unwrap_or(0);
        let on_node = |name: &str| nth_count(&variable(name)?, node);

        let step_tasks = on_node("SLURM_STEP_TASKS_PER_NODE");
        let tasks = step_tasks
            .or_else(|| on_node("SLURM_TASKS_PER_NODE"))
            .or_else(|| number("SLURM_NTASKS_PER_NODE"));
        let cores = number("SLURM_CPUS_PER_TASK")
            .map(|each| each.saturating_mul(tasks.unwrap_or(1)))
            .or_else(|| number("SLURM_CPUS_ON_NODE"));

        // Ranks that meet at the loopback address are all on this node.
        let is_local = |host: &String| matches!(&host[..], "localhost" | "127.0.0.1" | "::1");
        let ranks = LOCAL_SIZES
            .into_iter()
            .find_map(number)
            .or(step_tasks.filter(|&tasks| tasks > 1))
            .or_else(|| {
                variable("MASTER_ADDR")
                    .filter(is_local)
                    .and(number("WORLD_SIZE"))
            });
        Self {
            cores,
            ranks,
            is_slurm_task: step_tasks.is_some() && step_tasks == ranks,
            step_tasks,
        }
    }

    /// The tasks that `srun` started on this node, each with cores of its own.
    pub fn slurm_tasks(&self) -> usize {
        self.step_tasks.unwrap_or(1)
    }
}

/// A node's entry in a list such as `4(x2),3`, which means 4, 4 and 3.
fn nth_count(list: &str, mut node: usize) -> Option<usize> {
    for entry in list.split(',') {
        let (count, nodes) = entry.split_once("(x").unwrap_or((entry, "1"));
        match node.checked_sub(nodes.trim_end_matches(')').parse().ok()?) {
            Some(later) => node = later,
            None => return count.parse().ok(),
        }
    }
    None
}
