//! Files that hold arrays, one module a format.
//!
//! Whatever the file's layout, an array comes out little-endian and in C order.

mod archive;
mod file;
#[cfg(fuzzing)]
pub mod fuzz;
mod hdf5;
mod layout;
mod lzf;
mod ndarray;
mod npy;
mod npz;
mod pickle;
mod safetensors;
mod stack;
mod torch;

use std::fs::File;

pub(super) use layout::ByteOrder;
pub(super) use ndarray::ndarray;
pub(super) use pickle::{Id, Object, Pickle};
pub(super) use stack::Stack;

use crate::codec::{Array, Cause};
use crate::format::Entry;

/// A format that array files come in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ArrayFormat {
    Npy,
    Npz,
    Safetensors,
    Hdf5,
    Torch,
}

impl ArrayFormat {
    pub fn of_extension(lowercase: &[u8]) -> Option<Self> {
        match lowercase {
            b"npy" => Some(Self::Npy),
            b"npz" => Some(Self::Npz),
            b"safetensors" => Some(Self::Safetensors),
            b"h5" | b"hdf5" => Some(Self::Hdf5),
            b"pt" | b"pth" => Some(Self::Torch),
            _ => None,
        }
    }

    pub(super) fn read(self, file: File) -> Result<ArrayFile, Cause> {
        let len = file::len(&file)?;
        match self {
            Self::Npy => npy::read(file, len),
            Self::Npz => npz::read(file, len),
            Self::Safetensors => safetensors::read(file, len),
            Self::Hdf5 => hdf5::read(file, len),
            Self::Torch => torch::read(file, len),
        }
    }
}

/// What an array file holds.
#[derive(Debug)]
pub(super) struct ArrayFile {
    /// One member with no name, or at least one named member, sorted by name.
    pub members: Vec<(Option<String>, Member)>,
    /// HDF5's attributes of one value, sorted by name.
    pub attributes: Vec<(String, Entry)>,
}

/// One value in an array file.
#[derive(Debug)]
pub(super) enum Member {
    Array(Array),
    /// NumPy's 0-d `S` or `V`, with its trailing NULs.
    Bytes(Vec<u8>),
    /// NumPy's 0-d `U`.
    Text(String),
}

impl ArrayFile {
    fn unnamed(member: Member) -> Self {
        Self {
            members: vec![(None, member)],
            attributes: Vec::new(),
        }
    }

    fn named(mut members: Vec<(String, Member)>) -> Result<Self, Cause> {
        if members.is_empty() {
            return Err("it holds no arrays".into());
        }
        members.sort_by(|(left, _), (right, _)| left.cmp(right));
        if let Some(pair) = members.windows(2).find(|pair| pair[0].0 == pair[1].0) {
            return Err(format!("it holds two arrays named {:?}", pair[0].0));
        }
        let members = members.into_iter();
        Ok(Self {
            members: members.map(|(name, member)| (Some(name), member)).collect(),
            attributes: Vec::new(),
        })
    }
}
