//! Sends calls until they succeed or it is time to give up.
//!
//! HTTP is reqwest's. Credentials and signatures are reqsign's, the library that OpenDAL uses.

mod endpoint;
mod exchange;
mod fault;
mod gate;
mod network;
mod signing;

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::io::ErrorKind;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant};

use reqwest::Url;

use self::fault::Fault;
use self::gate::Gate;
use self::network::Network;
use self::signing::Signing;
use super::address::Address;
use super::call::{Call, Count, Failure, Outcome};
use super::options::Settings;
use crate::Result;

const FIRST_BACKOFF: Duration = Duration::from_millis(100);
const MAX_BACKOFF: Duration = Duration::from_secs(4);
/// How often credentials or an address are got afresh for one call, and how often the first call of
/// all tries to connect again.
const FEW: u32 = 2;

type Shared<T> = tokio::sync::Mutex<Option<T>>;

pub(super) struct Client {
    address: Address,
    settings: Settings,
    network: Arc<Network>,
    gate: Arc<Gate>,
    signing: Shared<Arc<Signing>>,
    /// The bucket's own, once S3 has named it.
    region: OnceLock<String>,
    /// Where the Hub has sent us for each object.
    redirects: Mutex<HashMap<String, Arc<Shared<Url>>>>,
}

/// Dropping it gives the call up.
pub(super) struct Ticket(tokio::task::AbortHandle);

impl Drop for Ticket {
    fn drop(&mut self) {
        self.0.abort();
    }
}

/// Answers even if the call's task panics, since its caller would otherwise wait for ever.
struct Answer<F: FnOnce(Outcome)>(Option<F>);

impl<F: FnOnce(Outcome)> Drop for Answer<F> {
    fn drop(&mut self) {
        if let Some(done) = self.0.take() {
            let cause = "shardlens hit a bug of its own; please report it";
            done(Err(Failure::Other(ErrorKind::Other, cause.into())));
        }
    }
}

impl Client {
    pub fn new(address: &Address, settings: &Settings) -> Result<Arc<Self>> {
        endpoint::check(address, settings)?;
        let network = Network::of_process()?;
        Ok(Arc::new(Self {
            gate: network.gate(&address.root, settings.connections),
            address: address.clone(),
            settings: settings.clone(),
            network,
            signing: Shared::default(),
            region: OnceLock::new(),
            redirects: Mutex::default(),
        }))
    }

    /// Calls are sent in the order in which they are started. `done` runs on one of the client's threads.
    pub fn start(
        self: &Arc<Self>,
        call: Call,
        done: impl FnOnce(Outcome) + Send + 'static,
    ) -> Ticket {
        let client = self.clone();
        let task = self.network.runtime.spawn(async move {
            let mut answer = Answer(Some(done));
            let outcome = client.persist(&call).await;
            answer.0.take().map(|done| done(outcome))
        });
        Ticket(task.abort_handle())
    }

    /// Runs a job that waits for the disk.
    pub fn aside(&self, job: impl FnOnce() + Send + 'static) {
        self.network.runtime.spawn_blocking(job);
    }

    async fn persist(&self, call: &Call) -> Outcome {
        let queued = Instant::now();
        let mut place = self.gate.enter().await;
        let (begun, mut attempts, mut renewals) = (Instant::now(), 0, 0);
        loop {
            let fault = match self.attempt(call).await {
                Ok(reply) => return Ok(reply).inspect(|_| place.succeeded()),
                Err(fault) => fault,
            };
            attempts += 1;
            // While nothing at all gets through, the time in the queue counts too.
            let failing = begun.min(queued.max(self.gate.last_success())).elapsed();
            let left = self.settings.retry_for.saturating_sub(failing);
            let (cause, least) = match fault {
                Fault::Unsigned(cause) if left.is_zero() || (call.is_first && attempts > 1) => {
                    return Err(Failure::Other(ErrorKind::PermissionDenied, cause));
                }
                Fault::Final(failure) => return Err(failure),
                Fault::Stale(failure) if renewals == FEW => return Err(failure),
                Fault::Stale(_) => {
                    renewals += 1;
                    call.meter.add(Count::Retries, 1);
                    continue;
                }
                Fault::Unreachable(cause) if call.is_first && attempts > FEW => {
                    let cause = format!("{cause}; check the URL, the endpoint and the network");
                    return Err(Failure::Other(ErrorKind::NotConnected, cause));
                }
                Fault::Busy(cause, wait) => {
                    place.throttled();
                    (cause, wait)
                }
                Fault::Unreachable(cause) | Fault::Passing(cause) | Fault::Unsigned(cause) => {
                    (cause, Duration::ZERO)
                }
            };
            // One attempt at an upload may take longer than all the retries of a read.
            if left.is_zero() && (call.body.is_empty() || attempts > FEW) {
                let cause = format!(
                    "{cause}, after {attempts} attempt(s) in {:.0} s; check the store and the network, \
                     or raise the storage option retry_for",
                    failing.as_secs_f64()
                );
                return Err(Failure::Other(ErrorKind::TimedOut, cause));
            }
            tokio::time::sleep(backoff(attempts).max(least).min(left)).await;
            call.meter.add(Count::Retries, 1);
        }
    }
}

/// Doubles with each attempt, and is random so that ranks do not come back together.
fn backoff(attempts: u32) -> Duration {
    let most = MAX_BACKOFF.min(FIRST_BACKOFF * (1 << (attempts - 1).min(16)));
    most.mul_f64(RandomState::new().hash_one(attempts) as f64 / u64::MAX as f64)
}
