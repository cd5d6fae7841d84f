//! Any elements to floats, each rounded once, to nearest.

use bytemuck::{cast_slice, cast_slice_mut};

use super::lanes::{Kernel, Lanes, dispatch, is_supported};
use crate::kernel::{DType, Isa};

const BLOCK: usize = 2048;

struct Widen<'a>(&'a [u8], &'a mut [f32]);

impl Kernel for Widen<'_> {
    #[inline(always)]
    fn run<L: Lanes>(self, lanes: L) {
        lanes.widen(cast_slice(self.0), self.1);
    }
}

struct Narrow<'a>(&'a [f32], &'a mut [u8]);

impl Kernel for Narrow<'_> {
    #[inline(always)]
    fn run<L: Lanes>(self, lanes: L) {
        lanes.narrow(self.0, cast_slice_mut(self.1));
    }
}

/// `to` is a floating-point type.
pub(crate) fn cast(isa: Isa, from: DType, input: &[u8], to: DType, output: &mut [u8]) {
    let mut singles = [0.0; BLOCK];
    for (input, output) in input
        .chunks(BLOCK * from.size())
        .zip(output.chunks_mut(BLOCK * to.size()))
    {
        let singles = &mut singles[..input.len() / from.size()];
        match (is_supported(from), to) {
            (true, _) => dispatch(isa, from, Widen(input, singles)),
            (false, DType::F64) => convert(from, input, cast_slice_mut(output), |value| value),
            (false, DType::F32) => convert(from, input, singles, |value| value as f32),
            (false, _) => convert(from, input, singles, round_to_odd),
        }
        if is_supported(to) {
            dispatch(isa, to, Narrow(singles, output));
        } else if is_supported(from) {
            convert(
                DType::F32,
                cast_slice(singles),
                cast_slice_mut(output),
                |value| value,
            );
        }
    }
}

fn convert<T>(from: DType, input: &[u8], output: &mut [T], finish: impl Fn(f64) -> T) {
    macro_rules! each {
        ($element:ty) => {
            for (slot, &value) in output.iter_mut().zip(cast_slice::<u8, $element>(input)) {
                *slot = finish(value as f64);
            }
        };
    }
    match from {
        DType::Bool | DType::U8 => each!(u8),
        DType::I8 => each!(i8),
        DType::U16 => each!(u16),
        DType::I16 => each!(i16),
        DType::U32 => each!(u32),
        DType::I32 => each!(i32),
        DType::U64 => each!(u64),
        DType::I64 => each!(i64),
        DType::F32 => each!(f32),
        DType::F64 => each!(f64),
        DType::F16 | DType::BF16 => unreachable!("these are widened by a kernel"),
    }
}

/// Of the two nearest floats, the odd one. Rounding that further equals rounding `value` once.
fn round_to_odd(value: f64) -> f32 {
    let nearest = value as f32;
    if f64::from(nearest) == value || !nearest.is_finite() || nearest.to_bits() & 1 == 1 {
        nearest
    } else if f64::from(nearest) < value {
        nearest.next_up()
    } else {
        nearest.next_down()
    }
}
