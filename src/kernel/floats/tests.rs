//! Each vector kernel equals its portable twin.

use super::*;
use crate::kernel::{DType, Isa, Size};
use crate::random::Key;

/// Runs a kernel with each instruction set, on memory that is aligned for any element.
fn twins(len: usize, kernel: impl Fn(Isa, &mut [u8])) -> Vec<u64> {
    let [portable, best] = [Isa::Portable, Isa::best()].map(|isa| {
        let mut words = vec![0u64; len.div_ceil(8)];
        kernel(isa, &mut bytemuck::cast_slice_mut(&mut words)[..len]);
        words
    });
    assert_eq!(portable, best);
    best
}

#[test]
fn each_vector_kernel_equals_its_portable_twin() {
    for case in 0..300 {
        let mut random = Key::new(case, "floats").stream();
        let mut side = || 1 + random.below(60) as usize;
        let (planes, from, side) = (side(), Size::square(side()), side());
        let to = Size {
            width: from.width.min(side),
            height: from.height.min(side),
        };
        let dtype = [DType::F16, DType::BF16, DType::F32][case as usize % 3];
        let values: Vec<_> = (0..planes * from.area())
            .map(|_| random.between(-9.0, 9.0) as f32)
            .collect();

        let len = values.len() * dtype.size();
        let input = twins(len, |isa, output| {
            cast(
                isa,
                DType::F32,
                bytemuck::cast_slice(&values),
                dtype,
                output,
            )
        });
        let input = &bytemuck::cast_slice(&input)[..len];
        let pooling = Pooling { from, to };
        twins(planes * to.area() * dtype.size(), |isa, output| {
            pool(isa, dtype, pooling, input, output)
        });
        let how = Standardizing {
            channels: planes,
            positions: from.width,
            epsilon: 1e-8,
        };
        twins(len, |isa, output| {
            standardize(isa, dtype, how, input, output)
        });
    }
}

#[test]
fn every_float16_survives_widening_and_narrowing() {
    let halves: Vec<_> = (0..=u16::MAX)
        .filter(|&bits| !half::f16::from_bits(bits).is_nan())
        .collect();
    let halves: &[u8] = bytemuck::cast_slice(&halves);
    let wide = twins(2 * halves.len(), |isa, output| {
        cast(isa, DType::F16, halves, DType::F32, output)
    });
    let wide = &bytemuck::cast_slice(&wide)[..2 * halves.len()];
    let narrow = twins(halves.len(), |isa, output| {
        cast(isa, DType::F32, wide, DType::F16, output)
    });
    assert_eq!(
        &bytemuck::cast_slice::<_, u8>(&narrow)[..halves.len()],
        halves
    );
}
