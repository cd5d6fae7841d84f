//! Files that hold arrays, one module a format.
//!
//! Whatever the file's layout, an array comes out little-endian and in C order.

mod archive;
mod elements;
mod file;
mod format;
#[cfg(fuzzing)]
pub(crate) mod fuzz;
mod hdf5;
mod layout;
mod lzf;
mod members;
mod ndarray;
mod npy;
mod npz;
mod pickle;
mod safetensors;
mod stack;
mod torch;
mod torch_dict;

pub(super) use elements::{float_at, integer_at};
pub(crate) use format::ArrayFormat;
pub(super) use layout::ByteOrder;
pub(super) use members::{Attributes, Member};
pub(super) use ndarray::ndarray;
pub(super) use pickle::{Id, Object, Pickle};
pub(super) use stack::Stack;
