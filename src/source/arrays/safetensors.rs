//! safetensors: a JSON header, then named tensors. Its free-form metadata is passed over.

use std::fs::File;
use std::io::Read;

use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};

use super::file::{check_total, in_member};
use super::layout::{self, ByteOrder};
use super::members::{ArrayFile, Member};
use crate::codec::Cause;
use crate::kernel::DType;
use crate::source::span::unreadable;

pub(super) fn read(mut file: File, len: u64) -> Result<ArrayFile, Cause> {
    check_total(len)?;
    let mut bytes = vec![0; len as usize];
    file.read_exact(&mut bytes).map_err(unreadable)?;
    let tensors = SafeTensors::deserialize(&bytes)
        .map_err(|cause| format!("it cannot be read as safetensors: {cause}"))?;
    let mut tensors = tensors.tensors();
    // Of several faults, the same one is reported each time.
    tensors.sort_by(|(left, _), (right, _)| left.cmp(right));
    let mut members = Vec::new();
    for (name, tensor) in tensors {
        let member = member(&tensor).map_err(|cause| in_member(&name, cause))?;
        members.push((name, member));
    }
    ArrayFile::named(members)
}

fn member(tensor: &TensorView) -> Result<Member, Cause> {
    let dtype = match tensor.dtype() {
        Dtype::BOOL => DType::Bool,
        Dtype::U8 => DType::U8,
        Dtype::I8 => DType::I8,
        Dtype::U16 => DType::U16,
        Dtype::I16 => DType::I16,
        Dtype::U32 => DType::U32,
        Dtype::I32 => DType::I32,
        Dtype::U64 => DType::U64,
        Dtype::I64 => DType::I64,
        Dtype::F16 => DType::F16,
        Dtype::BF16 => DType::BF16,
        Dtype::F32 => DType::F32,
        Dtype::F64 => DType::F64,
        other => return Err(format!("its dtype {other} is not supported")),
    };
    let array = layout::copy(dtype, tensor.shape(), tensor.data())?;
    Ok(Member::Array(layout::normalise(array, ByteOrder::Little)))
}
