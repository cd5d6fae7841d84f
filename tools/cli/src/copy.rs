//! `shardlens copy`.

use std::path::PathBuf;

use indicatif::BinaryBytes;
use shardlens::{Result, Transfer, without_secrets};

use crate::remote::{self, Store};
use crate::terminal::{Terminal, complain, progress_bar};

#[derive(clap::Args)]
pub struct Arguments {
    /// The dataset's folder or URL
    from: PathBuf,
    /// The folder or URL of the copy
    to: PathBuf,
    #[command(flatten)]
    store: Store,
    /// An option of TO's store. If there is any, --storage is for FROM alone
    #[arg(long, value_name = "NAME=VALUE")]
    to_storage: Vec<String>,
    /// Replace another dataset in TO, once the copy is whole
    #[arg(long)]
    overwrite: bool,
    /// Download and check the shards that the URL TO has already
    #[arg(long)]
    recheck: bool,
    /// How many shards are moved at once [default: 8]
    #[arg(long, value_name = "N")]
    threads: Option<usize>,
    /// Print the report as JSON
    #[arg(long)]
    json: bool,
}

impl Arguments {
    pub fn run(self, terminal: &mut Terminal) -> Result<u8> {
        let mut transfer = Transfer::new()
            .remote(self.store.build()?)
            .overwrite(self.overwrite)
            .recheck(self.recheck);
        if !self.to_storage.is_empty() {
            transfer = transfer.target(remote::parse(&self.to_storage)?);
        }
        let transfer = self.threads.into_iter().fold(transfer, Transfer::threads);
        let report = transfer.run_observed(&self.from, &self.to, &mut progress_bar("copying"))?;
        if self.json {
            terminal.line(report.to_json());
        } else {
            (report.warnings.iter()).for_each(|it| complain("warning", it));
            terminal.line(format_args!(
                "copied {} shard(s), {}, to {}; {} were there already",
                report.copied,
                BinaryBytes(report.bytes),
                without_secrets(&self.to).display(),
                report.skipped
            ));
        }
        Ok(crate::SUCCESS)
    }
}
