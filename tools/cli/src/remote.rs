//! The options of the commands that take a URL.

use std::path::{Path, PathBuf};

use shardlens::{Dataset, Error, Remote, Result};

#[derive(clap::Args)]
pub struct Store {
    /// For a URL: an option of its store, such as endpoint=https://host:9000 or anonymous=true
    #[arg(long, value_name = "NAME=VALUE")]
    storage: Vec<String>,
}

#[derive(clap::Args)]
pub struct CachedStore {
    #[command(flatten)]
    store: Store,
    /// For a URL: keep what is fetched in this folder
    #[arg(long, value_name = "FOLDER")]
    cache: Option<PathBuf>,
    /// The most that the cache holds, such as 200GB [default: half of the room on its disk]
    #[arg(long, value_name = "SIZE", requires = "cache")]
    cache_size: Option<String>,
}

/// clap's own error would repeat a value, which may be a secret.
pub fn parse(options: &[String]) -> Result<Remote> {
    options.iter().try_fold(Remote::new(), |remote, option| {
        let unsound = || Error::Usage("a storage option has no =; write it as NAME=VALUE".into());
        let (name, value) = option.split_once('=').ok_or_else(unsound)?;
        Ok(remote.option(name.trim(), value))
    })
}

impl Store {
    pub fn build(&self) -> Result<Remote> {
        parse(&self.storage)
    }

    pub fn open(&self, dataset: &Path) -> Result<Dataset> {
        Dataset::open_remote(dataset, &self.build()?)
    }
}

impl CachedStore {
    pub fn open(&self, dataset: &Path) -> Result<Dataset> {
        let remote = self.cache.iter().fold(self.store.build()?, Remote::cache);
        let size = self.cache_size.as_deref().map(Remote::parse_size);
        let remote = size
            .transpose()?
            .into_iter()
            .fold(remote, Remote::cache_size);
        Dataset::open_remote(dataset, &remote)
    }
}
