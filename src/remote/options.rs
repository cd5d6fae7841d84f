//! [`Remote`]: what a user can say about reaching a URL.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use super::address::Service;
use crate::error::require;
use crate::{Error, Result};

const FOR_ALL: [&str; 6] = [
    "anonymous",
    "buffer",
    "connections",
    "instance_metadata",
    "retry_for",
    "timeout",
];

/// The credentials, limits and cache of a dataset at a URL. It needs the feature `remote`.
///
/// ```no_run
/// use shardlens::{Dataset, Remote};
///
/// let remote = Remote::new().option("profile", "lab").cache("/scratch/cache");
/// let dataset = Dataset::open_remote("s3://bucket/train.shards", &remote)?;
/// # Ok::<(), shardlens::Error>(())
/// ```
#[derive(Clone, Default, PartialEq, Eq)]
#[must_use]
pub struct Remote {
    options: BTreeMap<String, String>,
    pub(super) cache: Option<PathBuf>,
    pub(super) cache_size: Option<u64>,
}

/// The options, once they are checked against a service.
#[derive(Clone)]
#[cfg_attr(not(feature = "remote"), expect(dead_code))]
pub(super) struct Settings {
    given: Remote,
    pub is_anonymous: bool,
    pub asks_metadata: bool,
    pub buffer: usize,
    pub connections: usize,
    pub retry_for: Duration,
    pub timeout: Duration,
}

impl Remote {
    /// The environment's credentials, and no cache.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets a storage option, such as `endpoint` or `anonymous`. The manual lists them.
    pub fn option(mut self, name: impl Into<String>, value: impl ToString) -> Self {
        self.options.insert(name.into(), value.to_string());
        self
    }

    /// Keeps what is fetched in this folder, which other processes may use too.
    pub fn cache(self, folder: impl Into<PathBuf>) -> Self {
        let cache = Some(folder.into());
        Self { cache, ..self }
    }

    /// The most bytes that the cache holds. The default is half of the room on its disk.
    pub fn cache_size(self, bytes: u64) -> Self {
        let cache_size = Some(bytes);
        Self { cache_size, ..self }
    }

    pub(crate) fn without_cache(self) -> Self {
        Self {
            options: self.options,
            ..Self::default()
        }
    }

    /// Reads a size such as `200GB` or `1.5 GiB`.
    pub fn parse_size(text: &str) -> Result<u64> {
        let bytes = parse_size::parse_size(text.trim());
        bytes.map_err(|_| Error::Usage(format!("{text:?} is no size; write it as in \"200GB\"")))
    }

    pub(super) fn settings(&self, service: Service) -> Result<Settings> {
        let own: &[&str] = match service {
            Service::S3 => &[
                "access_key_id",
                "endpoint",
                "profile",
                "region",
                "secret_access_key",
                "session_token",
            ],
            Service::Google => &["credentials_file", "endpoint", "token"],
            Service::Azure => &["account", "account_key", "endpoint", "sas_token", "token"],
            Service::Hub => &["endpoint", "token"],
            Service::Web => &["token"],
        };
        let known = || own.iter().chain(&FOR_ALL);
        if let Some(name) = self.options.keys().find(|it| !known().any(|own| own == it)) {
            return Err(Error::unknown("storage option", name, known()));
        }
        require!(
            self.cache.is_some() || self.cache_size.is_none(),
            "the cache has a size and no folder; give it one"
        );
        let flag = |name, default| {
            let parse = |text: &str| text.to_lowercase().parse().ok();
            self.parsed(name, "true or false", default, parse)
        };
        let seconds = |name, default| {
            let parse = |text: &str| text.parse().ok().filter(|it| (1e-3..=1e6).contains(it));
            let seconds = self.parsed(name, "a number of seconds above 0", default, parse);
            seconds.map(Duration::from_secs_f64)
        };
        let settings = Settings {
            is_anonymous: flag("anonymous", false)?,
            asks_metadata: flag("instance_metadata", true)?,
            buffer: self.parsed("buffer", "a size such as 512MB", 512 << 20, |text| {
                Self::parse_size(text).ok().map(|bytes| bytes as usize)
            })?,
            connections: self.parsed("connections", "from 1 to 4096", 128, |text| {
                text.parse().ok().filter(|it| (1..=4096).contains(it))
            })?,
            retry_for: seconds("retry_for", 120.0)?,
            timeout: seconds("timeout", 10.0)?,
            given: self.clone(),
        };
        self.check_credentials(settings.is_anonymous)?;
        Ok(settings)
    }

    fn check_credentials(&self, is_anonymous: bool) -> Result<()> {
        let has = |name: &&str| self.options.contains_key(*name);
        let ways = [
            "access_key_id",
            "account_key",
            "credentials_file",
            "profile",
            "sas_token",
            "token",
        ];
        let ways = ways.into_iter().filter(has);
        let ways = Vec::from_iter(ways.chain(is_anonymous.then_some("anonymous")));
        require!(
            ways.len() < 2,
            "the storage options {ways:?} each say who you are; keep one"
        );
        let [id, secret, token] =
            ["access_key_id", "secret_access_key", "session_token"].map(|it| has(&it));
        require!(
            id == secret && (id || !token),
            "the storage options lack access_key_id or secret_access_key; give both"
        );
        Ok(())
    }

    fn parsed<T>(
        &self,
        name: &str,
        expected: &str,
        default: T,
        parse: impl FnOnce(&str) -> Option<T>,
    ) -> Result<T> {
        let Some(text) = self.options.get(name) else {
            return Ok(default);
        };
        parse(text.trim()).ok_or_else(|| {
            Error::Usage(format!(
                "the storage option {name} is {text:?}; make it {expected}"
            ))
        })
    }
}

#[cfg(feature = "remote")]
impl Settings {
    /// Without the line end that a pasted secret often has.
    pub fn text(&self, name: &str) -> Option<&str> {
        self.given.options.get(name).map(|text| text.trim())
    }
}

impl std::fmt::Debug for Remote {
    /// Shows no option's value.
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter
            .debug_struct("Remote")
            .field("options", &self.options.keys())
            .field("cache", &self.cache)
            .field("cache_size", &self.cache_size)
            .finish()
    }
}
