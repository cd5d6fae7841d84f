//! One element of an array of any type, as a number.

use crate::codec::Array;
use crate::kernel::DType;

/// A `u64` of 2^63 or more comes out negative.
pub(in crate::source) fn integer_at(array: &Array, index: usize) -> i64 {
    match array.dtype() {
        DType::Bool | DType::U8 => u8::from_le_bytes(element(array, index)).into(),
        DType::I8 => i8::from_le_bytes(element(array, index)).into(),
        DType::U16 => u16::from_le_bytes(element(array, index)).into(),
        DType::I16 => i16::from_le_bytes(element(array, index)).into(),
        DType::U32 => u32::from_le_bytes(element(array, index)).into(),
        DType::I32 => i32::from_le_bytes(element(array, index)).into(),
        DType::U64 | DType::I64 => i64::from_le_bytes(element(array, index)),
        DType::F16 | DType::BF16 | DType::F32 | DType::F64 => float_at(array, index) as i64,
    }
}

pub(in crate::source) fn float_at(array: &Array, index: usize) -> f64 {
    match array.dtype() {
        DType::F16 => half::f16::from_le_bytes(element(array, index)).into(),
        DType::BF16 => half::bf16::from_le_bytes(element(array, index)).into(),
        DType::F32 => f32::from_le_bytes(element(array, index)).into(),
        DType::F64 => f64::from_le_bytes(element(array, index)),
        _ => integer_at(array, index) as f64,
    }
}

fn element<const SIZE: usize>(array: &Array, index: usize) -> [u8; SIZE] {
    array.bytes().as_chunks().0[index]
}
