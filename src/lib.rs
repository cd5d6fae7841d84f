//! shardlens packs images and feature arrays into memory-mapped, checksummed shards, and feeds
//! them to training.
//!
//! [`Pack`] writes a dataset, [`Dataset`] reads single samples, [`Loader`] makes augmented batches,
//! and [`Verifier`] checks every byte. With the feature `tch`, batches come as tensors on any device.
//! With the feature `remote`, a dataset may lie at a URL: see [`Remote`].
//!
//! ```
//! use shardlens::transform::{RandomHorizontalFlip, RandomResizedCrop};
//! use shardlens::{Dataset, Loader, Pack, Shuffle, steps};
//!
//! # let scratch = tempfile::tempdir()?;
//! # std::env::set_current_dir(&scratch)?;
//! # std::fs::create_dir_all("photos/cat")?;
//! # image::RgbImage::new(320, 240).save("photos/cat/1.png")?;
//! Pack::new(["photos"]).run("photos.shards")?;
//!
//! let dataset = Dataset::open("photos.shards")?;
//! let loader = Loader::builder(&dataset, 128)
//!     .sampler(Shuffle::new())
//!     .transform(steps![RandomResizedCrop::new(224, 224), RandomHorizontalFlip::new(0.5)])
//!     .build()?;
//!
//! for batch in &loader {
//!     let batch = batch?;
//!     assert_eq!(batch.array("image")?.shape()[1..], [3, 224, 224]);
//!     assert_eq!(batch.array("label")?.as_slice::<i64>()?[0], 0);
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#![warn(missing_docs)]

mod codec;
mod dataset;
mod error;
mod examples;
mod format;
mod hints;
mod insight;
mod kernel;
mod loader;
mod pack;
mod patches;
mod preview;
mod progress;
mod random;
mod remote;
mod sampler;
mod source;
mod spelling;
mod stopwatch;
mod threads;
#[cfg(feature = "tch")]
pub mod torch;
pub mod transform;
mod unpack;
mod wording;

/// The bodies of the targets in `fuzz/`.
#[cfg(fuzzing)]
pub mod fuzz {
    pub use crate::codec::file::fuzz::image_file;
    pub use crate::codec::jpeg::fuzz::jpeg;
    pub use crate::codec::slide::fuzz::slide;
    pub use crate::loader::fuzz::{manifest, shard, tiles};
    pub use crate::source::fuzz::*;
}

#[cfg(doctest)]
#[doc = include_str!("../docs/guides/rust.md")]
struct Manual;

pub use bstr::BString;
pub use half::{bf16, f16};
pub use indexmap::IndexMap;

pub use codec::{Array, ImageCodec, SlideFile, slow_build, use_openslide};
pub use dataset::{
    Condition, Dataset, Depth, FieldSummary, Item, Joining, Problem, ProblemKind, Sample,
    Splitting, Summary, Verification, Verifier,
};
pub use error::{BadFile, Error, Result};
pub use format::{
    Cell, Column, ColumnKind, Entry, Field, FieldKind, Io, Loss, Mode, Schema, VerifyPolicy,
};
pub use insight::{
    Bench, BenchReport, BenchRun, Channels, ColumnStats, Duplicate, DuplicateGroup, Duplicates,
    FieldStats, Shapes, Stats, StatsReport, duplicates, duplicates_observed,
};
pub use kernel::{DType, Element};
pub use loader::{
    Batch, BatchArray, Collate, Explanation, HostMemory, Loader, LoaderBuilder, LoaderState,
    LoaderStats, OnError, Part, Pass, Ranks, Replacement, Request,
};
pub use pack::{
    DryRun, Merge, Pack, PackReport, Remove, RemoveReport, Repair, RepairReport, Save, Storage,
    Transfer, TransferReport, Writer, WriterBuilder,
};
pub use patches::Patches;
pub use preview::{Augment, Preview, PreviewBuilder};
pub use progress::{Observer, Progress};
pub use remote::{Remote, Traffic, is_url, on_long_wait, refuse_url, without_secrets};
pub use sampler::{
    Balanced, Bucket, Buckets, Indices, Length, Sampler, Shuffle, Streamed, Tuples, Weighted,
};
pub use source::{Content, Labels};
pub use spelling::spelled;
pub use threads::become_worker;
pub use unpack::{Unpack, UnpackReport};
pub use wording::word_for_scripts;
