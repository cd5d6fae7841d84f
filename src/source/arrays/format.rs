//! The formats that array files come in, and the reader of each.

use std::fs::File;

use super::members::{ArrayFile, Attributes, Member};
use super::{file, hdf5, npy, npz, safetensors, torch};
use crate::codec::{Array, Cause};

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

    /// Reads no array.
    pub(in crate::source) fn attributes(
        self,
        file: impl FnOnce() -> Result<File, Cause>,
    ) -> Result<Attributes, Cause> {
        let read = match self {
            Self::Hdf5 => hdf5::attributes,
            Self::Torch => torch::attributes,
            _ => return Ok(Vec::new()),
        };
        let file = file()?;
        let len = file::len(&file)?;
        read(file, len)
    }

    /// The array of a name, with the file's attributes.
    pub fn read_named(self, file: File, name: &str) -> Result<(Array, Attributes), Cause> {
        let ArrayFile {
            members,
            attributes,
        } = self.read(file)?;
        match members
            .into_iter()
            .find(|(own, _)| own.as_deref() == Some(name))
        {
            Some((_, Member::Array(array))) => Ok((array, attributes)),
            _ => Err(format!("it has no array {name:?}")),
        }
    }

    pub(in crate::source) fn read(self, file: File) -> Result<ArrayFile, Cause> {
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
