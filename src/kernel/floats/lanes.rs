//! Eight stored floats to float32 and back, and the one place that picks the instructions.

use bytemuck::{Pod, Zeroable};
use half::{bf16, f16};

use crate::kernel::{DType, Isa};

pub(crate) fn is_supported(dtype: DType) -> bool {
    matches!(dtype, DType::F16 | DType::BF16 | DType::F32)
}

pub(super) trait Lanes: Copy {
    type Stored: Pod;

    fn load(self, stored: [Self::Stored; 8]) -> [f32; 8];

    fn store(self, values: [f32; 8]) -> [Self::Stored; 8];

    /// Loads up to eight, with zeros after them.
    #[inline(always)]
    fn load_some(self, stored: &[Self::Stored]) -> [f32; 8] {
        let mut block = [Zeroable::zeroed(); 8];
        block[..stored.len()].copy_from_slice(stored);
        self.load(block)
    }

    #[inline(always)]
    fn widen(self, input: &[Self::Stored], output: &mut [f32]) {
        let ((blocks, rest), (targets, last)) = (input.as_chunks(), output.as_chunks_mut());
        for (target, block) in targets.iter_mut().zip(blocks) {
            *target = self.load(*block);
        }
        if !rest.is_empty() {
            last.copy_from_slice(&self.load_some(rest)[..rest.len()]);
        }
    }

    #[inline(always)]
    fn narrow(self, input: &[f32], output: &mut [Self::Stored]) {
        let ((blocks, rest), (targets, last)) = (input.as_chunks(), output.as_chunks_mut());
        for (target, block) in targets.iter_mut().zip(blocks) {
            *target = self.store(*block);
        }
        if !rest.is_empty() {
            last.copy_from_slice(&self.store(Single.load_some(rest))[..rest.len()]);
        }
    }
}

macro_rules! portable {
    ($name:ident, $stored:ty, $load:expr, $store:expr) => {
        #[derive(Clone, Copy)]
        struct $name;

        impl Lanes for $name {
            type Stored = $stored;

            #[inline(always)]
            fn load(self, stored: [$stored; 8]) -> [f32; 8] {
                stored.map($load)
            }

            #[inline(always)]
            fn store(self, values: [f32; 8]) -> [$stored; 8] {
                values.map($store)
            }
        }
    };
}

portable!(Single, f32, std::convert::identity, std::convert::identity);
portable!(
    Brain,
    bf16,
    |value| f32::from_bits(u32::from(value.to_bits()) << 16),
    bf16::from_f32
);
portable!(Half, f16, f16::to_f32_const, f16::from_f32_const);

/// A loop that is compiled once for each element type and instruction set. The order of its
/// operations is written out, so every version gives the same bits.
pub(super) trait Kernel {
    /// Implementations are `#[inline(always)]`, so that they take on their caller's instructions.
    fn run<L: Lanes>(self, lanes: L);
}

/// Runs a kernel on a [supported](is_supported) type.
pub(super) fn dispatch(isa: Isa, dtype: DType, kernel: impl Kernel) {
    match isa {
        Isa::Portable | Isa::Neon => by_type(dtype, Half, kernel),
        #[cfg(target_arch = "x86_64")]
        // SAFETY: an `Isa::Avx2` exists only where AVX2 and F16C were detected.
        Isa::Avx2(_) => unsafe { avx2::dispatch(dtype, kernel) },
    }
}

#[inline(always)]
fn by_type(dtype: DType, half: impl Lanes, kernel: impl Kernel) {
    match dtype {
        DType::F16 => kernel.run(half),
        DType::BF16 => kernel.run(Brain),
        DType::F32 => kernel.run(Single),
        other => unreachable!("{other} was checked to be supported"),
    }
}

#[cfg(target_arch = "x86_64")]
mod avx2 {
    use std::arch::x86_64::{_MM_FROUND_TO_NEAREST_INT, _mm256_cvtph_ps, _mm256_cvtps_ph};

    use bytemuck::cast;

    use super::{DType, Kernel, Lanes};

    #[derive(Clone, Copy)]
    struct F16c;

    impl Lanes for F16c {
        type Stored = u16;

        #[inline(always)]
        fn load(self, stored: [u16; 8]) -> [f32; 8] {
            // SAFETY: only `dispatch` makes an `F16c`, and it runs only where F16C is.
            cast(unsafe { _mm256_cvtph_ps(cast(stored)) })
        }

        #[inline(always)]
        fn store(self, values: [f32; 8]) -> [u16; 8] {
            // SAFETY: as in `load`.
            cast(unsafe { _mm256_cvtps_ph::<_MM_FROUND_TO_NEAREST_INT>(cast(values)) })
        }
    }

    #[target_feature(enable = "avx2,f16c")]
    pub fn dispatch(dtype: DType, kernel: impl Kernel) {
        super::by_type(dtype, F16c, kernel);
    }
}
