//! Finding values that are not finite.

use bytemuck::{Pod, cast_slice};

use crate::kernel::DType;

/// The number of NaNs and infinities: the elements whose exponent has every bit set.
pub(crate) fn count_non_finite(dtype: DType, bytes: &[u8]) -> u64 {
    fn count<T: Pod + PartialEq + std::ops::BitAnd<Output = T>>(bytes: &[u8], exponent: T) -> u64 {
        let in_block = |block: &[T]| {
            block
                .iter()
                .map(|&bits| u32::from(bits & exponent == exponent))
                .sum::<u32>()
        };
        cast_slice(bytes)
            .chunks(1 << 20)
            .map(|block| u64::from(in_block(block)))
            .sum()
    }
    match dtype {
        DType::F16 => count(bytes, half::f16::INFINITY.to_bits()),
        DType::BF16 => count(bytes, half::bf16::INFINITY.to_bits()),
        DType::F32 => count(bytes, f32::INFINITY.to_bits()),
        DType::F64 => count(bytes, f64::INFINITY.to_bits()),
        _ => 0,
    }
}
