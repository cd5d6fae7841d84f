//! The cores that a process may run on.
//!
//! Under `OMP_PROC_BIND`, loading torch's OpenMP library pins the thread that loads it to one core,
//! and every thread that it starts inherits that. The library still knows the cores that it found.

use std::collections::BTreeSet;
use std::num::NonZeroUsize;

/// The variables with which GNU's, LLVM's and Intel's OpenMP pin threads.
const BINDINGS: [&str; 4] = [
    "OMP_PROC_BIND",
    "OMP_PLACES",
    "GOMP_CPU_AFFINITY",
    "KMP_AFFINITY",
];

type CoreSet = BTreeSet<usize>;

/// It is empty where the system does not tell.
#[derive(Clone)]
pub(super) struct Affinity(CoreSet);

impl Affinity {
    /// The calling thread's cores, as they were before OpenMP narrowed them.
    pub fn of_process() -> Self {
        let mut cores = system::own();
        if binding().is_some() {
            // Each copy of the library has seen only what the one before left, so this may widen twice.
            let libraries = system::openmp_places();
            for _ in 0..libraries.len() {
                for places in &libraries {
                    if places.contains(&cores) {
                        cores.extend(places.iter().flatten());
                    }
                }
            }
        }
        Self(cores)
    }

    pub fn with_parents(&self) -> Self {
        Self(&self.0 | &system::parents())
    }

    pub fn len(&self) -> usize {
        NonZeroUsize::new(self.0.len()).map_or_else(parallelism, NonZeroUsize::get)
    }

    /// Lets the calling thread run on these cores.
    pub fn adopt(&self) {
        system::adopt(&self.0);
    }

    /// The cores' worth of time that the control group allows, if that is less than these have.
    pub fn quota(&self) -> Option<usize> {
        // The standard library gives the lesser of the quota and the asking thread's affinity.
        let ask = || {
            self.adopt();
            Some(parallelism()).filter(|&cores| cores < system::own().len())
        };
        std::thread::scope(|scope| {
            let thread = std::thread::Builder::new().spawn_scoped(scope, ask);
            thread.ok()?.join().ok()?
        })
    }
}

fn parallelism() -> usize {
    std::thread::available_parallelism().map_or(1, NonZeroUsize::get)
}

fn binding() -> Option<&'static str> {
    let is_on = |name: &&str| std::env::var(name).is_ok_and(|it| !it.eq_ignore_ascii_case("false"));
    BINDINGS.into_iter().find(is_on)
}

/// A launcher that imports torch is pinned itself, and its ranks never learn of the other cores.
pub(crate) fn binding_warning() -> Option<String> {
    let (variable, cores) = (binding()?, Affinity::of_process());
    let is_inherited = std::env::var_os("LOCAL_RANK").is_some() && cores.0 == system::parents();
    (is_inherited
        && system::openmp_places()
            .iter()
            .any(|places| places.len() == 1))
    .then(|| {
        format!(
            "{variable} has pinned the launcher to {} core(s), which all of its ranks now share; \
             unset it before you start the launcher",
            cores.len()
        )
    })
}

#[cfg(target_os = "linux")]
mod system {
    use std::collections::BTreeSet;
    use std::ffi::{CStr, CString, c_int, c_void};

    use rustix::process::{Pid, getppid};
    use rustix::thread::{CpuSet, sched_getaffinity, sched_setaffinity};

    use super::CoreSet;

    fn of(process: Option<Pid>) -> CoreSet {
        let listed = |set: CpuSet| {
            (0..CpuSet::MAX_CPU)
                .filter(|&core| set.is_set(core))
                .collect()
        };
        sched_getaffinity(process).map(listed).unwrap_or_default()
    }

    pub fn own() -> CoreSet {
        of(None)
    }

    pub fn parents() -> CoreSet {
        of(getppid())
    }

    pub fn adopt(cores: &CoreSet) {
        let mut set = CpuSet::new();
        cores.iter().for_each(|&core| set.set(core));
        // If it is refused, the thread keeps the cores that it inherited.
        let _ = sched_setaffinity(None, &set);
    }

    /// For each OpenMP library that is loaded, the sets of cores that it pins threads to.
    pub fn openmp_places() -> Vec<Vec<CoreSet>> {
        let maps = std::fs::read_to_string("/proc/self/maps").unwrap_or_default();
        let is_openmp = |path: &&str| {
            let name = path.rsplit('/').next().unwrap_or_default();
            ["libgomp", "libomp", "libiomp"]
                .iter()
                .any(|start| name.starts_with(start))
        };
        let paths = maps.lines().filter_map(|line| line.get(line.find('/')?..));
        let paths = BTreeSet::from_iter(paths.filter(is_openmp));
        paths.into_iter().filter_map(places).collect()
    }

    fn places(path: &str) -> Option<Vec<CoreSet>> {
        let path = CString::new(path).ok()?;
        // SAFETY: with `RTLD_NOLOAD` this only counts a reference to a library that is there. The
        // reference is kept, so the functions below stay valid.
        let library = unsafe { libc::dlopen(path.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD) };
        let function = |name: &CStr| {
            // SAFETY: the handle is valid, and the name ends in a NUL.
            let address =
                (!library.is_null()).then(|| unsafe { libc::dlsym(library, name.as_ptr()) });
            address.filter(|address| !address.is_null())
        };
        type Count = unsafe extern "C" fn() -> c_int;
        type Size = unsafe extern "C" fn(c_int) -> c_int;
        type List = unsafe extern "C" fn(c_int, *mut c_int);
        // SAFETY: these are the signatures of OpenMP 4.5, and `list` writes `size` numbers.
        unsafe {
            let count = std::mem::transmute::<*mut c_void, Count>(function(c"omp_get_num_places")?);
            let size =
                std::mem::transmute::<*mut c_void, Size>(function(c"omp_get_place_num_procs")?);
            let list =
                std::mem::transmute::<*mut c_void, List>(function(c"omp_get_place_proc_ids")?);
            let place = |number| {
                let mut cores = vec![0; size(number).max(0) as usize];
                list(number, cores.as_mut_ptr());
                let cores = cores.into_iter().map(|core| core as usize);
                cores.filter(|&core| core < CpuSet::MAX_CPU).collect()
            };
            Some((0..count()).map(place).collect())
        }
    }
}

/// Other systems have no affinity that a thread inherits.
#[cfg(not(target_os = "linux"))]
mod system {
    use super::CoreSet;

    pub fn own() -> CoreSet {
        CoreSet::new()
    }

    pub fn parents() -> CoreSet {
        CoreSet::new()
    }

    pub fn adopt(_: &CoreSet) {}

    pub fn openmp_places() -> Vec<Vec<CoreSet>> {
        Vec::new()
    }
}
