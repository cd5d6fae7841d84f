//! The threads and connections of a process, which all its datasets share.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use super::fault::innermost;
use super::gate::Gate;
use crate::remote::process::PerProcess;
use crate::{Error, Result, threads};

/// One thread receives and checks as much as about so many decode.
const CORES_A_THREAD: usize = 4;
/// For the cache's reads and writes, and for looking up names.
const DISK_THREADS: usize = 16;
/// S3 closes a connection that has been idle for a little longer.
const IDLE: Duration = Duration::from_secs(15);

static NETWORK: PerProcess<Network> = PerProcess::new();

pub(super) struct Network {
    pub runtime: &'static tokio::runtime::Runtime,
    pub http: reqwest::Client,
    gates: Mutex<HashMap<(String, usize), Arc<Gate>>>,
}

impl Network {
    pub fn of_process() -> Result<Arc<Self>> {
        NETWORK.get(|| {
            let refused = |cause: String| Error::Usage(format!("cannot use the network: {cause}"));
            // The program may have chosen a provider already.
            #[allow(
                deprecated,
                reason = "it lacks post-quantum keys, and builds anywhere in seconds"
            )]
            let _ = rustls::crypto::ring::default_provider().install_default();
            let http = reqwest::Client::builder()
                .user_agent(concat!("shardlens/", env!("CARGO_PKG_VERSION")))
                .redirect(reqwest::redirect::Policy::none())
                .pool_idle_timeout(IDLE)
                .build()
                .map_err(|error| {
                    let cause = innermost(&error);
                    refused(format!("{cause}; install the package ca-certificates"))
                })?;
            let runtime = tokio::runtime::Builder::new_multi_thread()
                .worker_threads((threads::count(None)? / CORES_A_THREAD).clamp(1, 8))
                .max_blocking_threads(DISK_THREADS)
                .thread_name("shardlens-fetch")
                .on_thread_start(threads::on_every_core())
                .enable_all()
                .build()
                .map_err(|error| refused(error.to_string()))?;
            Ok(Self {
                runtime: Box::leak(Box::new(runtime)),
                http,
                gates: Mutex::default(),
            })
        })
    }

    /// The one for a bucket or a host.
    pub fn gate(&self, root: &str, connections: usize) -> Arc<Gate> {
        let mut gates = self.gates.lock().unwrap_or_else(PoisonError::into_inner);
        let gate = gates.entry((root.into(), connections));
        gate.or_insert_with(|| Arc::new(Gate::new(connections)))
            .clone()
    }
}
