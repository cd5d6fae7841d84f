//! Parquet files with images in them, as Hugging Face publishes them.

mod columns;
mod cursor;
mod part;
mod recognition;
mod roles;
mod samples;

pub(super) use recognition::recognise;
