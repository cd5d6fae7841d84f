//! The `shardlens` command, as a library so that the Python package can hold it too.

mod bench;
mod completions;
mod copy;
mod duplicates;
mod info;
mod list;
mod merge;
mod options;
mod pack;
mod pack_options;
mod preview;
mod remote;
mod remove;
mod repair;
mod save;
mod selection;
mod source;
mod stats;
mod terminal;
mod unpack;
mod verify;

use std::ffi::OsString;
use std::io::ErrorKind;

use clap::Parser;
pub use pack_options::Values;
use shardlens::Error;
use terminal::Terminal;

const SUCCESS: u8 = 0;
const BAD_DATA: u8 = 1;
const WRONG_USAGE: u8 = 2;

/// Packs images and features into checksummed shards, and inspects them.
#[derive(Parser)]
#[command(name = "shardlens", bin_name = "shardlens", version)]
#[command(after_help = "Exit status: 0 for success, 1 for bad or damaged data, 2 for wrong usage.")]
enum Command {
    /// Pack folders, archives or lists of files into a dataset
    Pack(Box<pack::Arguments>),
    /// Show what a dataset holds
    Info(info::Arguments),
    /// List the samples with their columns
    Ls(list::Arguments),
    /// Count classes and sizes, and find each channel's mean and deviation
    Stats(stats::Arguments),
    /// Find samples with identical content, within and across datasets
    Duplicates(duplicates::Arguments),
    /// Draw samples with their labels on a PNG contact sheet
    Preview(preview::Arguments),
    /// Time loading a dataset on this machine
    Bench(bench::Arguments),
    /// Write the samples as ordinary files, with a CSV table of their columns
    Unpack(unpack::Arguments),
    /// Check every byte, and name each damaged sample
    Verify(Box<verify::Arguments>),
    /// Restore damaged samples from the source, or rebuild a lost manifest
    Repair(Box<repair::Arguments>),
    /// Copy a dataset to or from object storage, checking every byte
    Copy(copy::Arguments),
    /// Join datasets, or the parts of a pack, without rewriting their samples
    Merge(merge::Arguments),
    /// Write some of a dataset's samples as a dataset, without encoding them again
    Save(save::Arguments),
    /// Remove samples from a dataset for good
    Remove(remove::Arguments),
    /// Print a script that completes this command in a shell
    Completions(completions::Arguments),
}

/// Runs the command, whose first argument is the program's name, and returns its exit status.
pub fn run(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    shardlens::word_for_scripts();
    let parsed = Command::try_parse_from(arguments);
    let wants_speed = match &parsed {
        Ok(command) => matches!(command, Command::Pack(_) | Command::Bench(_)),
        Err(error) => error.kind() == clap::error::ErrorKind::DisplayVersion,
    };
    if let Some(advice) = shardlens::slow_build().filter(|_| wants_speed) {
        terminal::complain("warning", advice);
    }
    let command = match parsed {
        Ok(command) => command,
        Err(error) => {
            // There is nowhere left to report a failure to print.
            let _ = error.print();
            return if error.use_stderr() {
                WRONG_USAGE
            } else {
                SUCCESS
            };
        }
    };
    let mut terminal = Terminal::new();
    let status = match command {
        Command::Pack(arguments) => arguments.run(&mut terminal),
        Command::Info(arguments) => arguments.run(&mut terminal),
        Command::Ls(arguments) => arguments.run(&mut terminal),
        Command::Stats(arguments) => arguments.run(&mut terminal),
        Command::Duplicates(arguments) => arguments.run(&mut terminal),
        Command::Preview(arguments) => arguments.run(&mut terminal),
        Command::Bench(arguments) => arguments.run(&mut terminal),
        Command::Unpack(arguments) => arguments.run(&mut terminal),
        Command::Repair(arguments) => arguments.run(&mut terminal),
        Command::Copy(arguments) => arguments.run(&mut terminal),
        Command::Merge(arguments) => arguments.run(&mut terminal),
        Command::Save(arguments) => arguments.run(&mut terminal),
        Command::Remove(arguments) => arguments.run(&mut terminal),
        Command::Verify(arguments) => arguments.run(&mut terminal),
        Command::Completions(arguments) => arguments.run(&mut terminal),
    };
    let printed = terminal.finish();
    status
        .and_then(|status| printed.map(|()| status))
        .unwrap_or_else(|error| {
            terminal::complain("error", &error);
            match error {
                Error::Usage(_) | Error::Locked(_) => WRONG_USAGE,
                Error::Io { source, .. }
                    if matches!(
                        source.kind(),
                        ErrorKind::NotFound | ErrorKind::NotADirectory
                    ) =>
                {
                    WRONG_USAGE
                }
                Error::Remote {
                    kind: ErrorKind::NotFound,
                    ..
                } => WRONG_USAGE,
                _ => BAD_DATA,
            }
        })
}
