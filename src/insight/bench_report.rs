//! What a [`Bench`](super::Bench) measured.

use std::time::Duration;

use serde_json::json;

use crate::loader::LoaderStats;

/// What a [`Bench`](super::Bench) did, and how fast.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct BenchReport {
    /// The samples in a batch.
    pub batch_size: usize,
    /// Each field that was read, and for an image the side of its crops.
    pub fields: Vec<(String, Option<usize>)>,
    /// The fields that were not read, because some samples lack them.
    pub left_out: Vec<String>,
    /// Samples that are read for the first time: from the disk, if they are not cached, and with
    /// their checksums. It has the most threads, and ends with the epoch at the latest.
    pub first: BenchRun,
    /// The same samples over and over, once for each number of threads.
    pub again: Vec<BenchRun>,
}

/// One timed run of a [`Bench`](super::Bench).
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct BenchRun {
    /// The loader's threads.
    pub threads: usize,
    /// The time from the start to the last batch.
    pub elapsed: Duration,
    /// The samples, and where the threads' time went.
    pub stats: LoaderStats,
}

impl BenchRun {
    /// Samples a second.
    pub fn rate(&self) -> f64 {
        self.stats.samples as f64 / self.elapsed.as_secs_f64()
    }

    /// The name of each kind of work, and its share of the threads' busy time.
    pub fn shares(&self) -> impl Iterator<Item = (&'static str, f64)> + use<> {
        let phases = [
            ("planning", self.stats.planning),
            ("reading", self.stats.reading),
            ("decoding", self.stats.decoding),
            ("transforming", self.stats.transforming),
        ];
        let total: Duration = phases.iter().map(|&(_, time)| time).sum();
        phases
            .into_iter()
            .map(move |(name, time)| (name, time.div_duration_f64(total)))
    }

    fn to_json(self) -> serde_json::Value {
        let shares = self
            .shares()
            .map(|(name, share)| (name.into(), json!(share)));
        json!({
            "threads": self.threads,
            "samples": self.stats.samples,
            "seconds": self.elapsed.as_secs_f64(),
            "rate": self.rate(),
            "shares": serde_json::Map::from_iter(shares),
        })
    }
}

impl BenchReport {
    /// The report as `shardlens bench --json` prints it.
    pub fn to_json(&self) -> serde_json::Value {
        let fields = self.fields.iter();
        json!({
            "batch_size": self.batch_size,
            "fields": Vec::from_iter(fields.map(|(name, side)| json!({"name": name, "side": side}))),
            "left_out": self.left_out,
            "first": self.first.to_json(),
            "again": Vec::from_iter(self.again.iter().map(|run| run.to_json())),
        })
    }
}
