//! Swapping rows and columns.

use crate::kernel::{Isa, Planes, Size};

pub(crate) fn transpose(isa: Isa, input: &Planes) -> Planes {
    let size = input.size().transposed();
    let mut output = Planes::new(input.channels(), size);
    for channel in 0..input.channels() {
        let (source, target) = (input.plane(channel), output.plane_mut(channel));
        match isa {
            // SAFETY: `Isa::Avx2` proves that the processor has AVX2.
            #[cfg(target_arch = "x86_64")]
            Isa::Avx2(_) if size.width.min(size.height) >= avx2::BLOCK => unsafe {
                avx2::transpose(source, input.stride(), target, size);
            },
            _ => portable(source, input.stride(), target, size),
        }
    }
    output
}

fn portable(source: &[u8], stride: usize, target: &mut [u8], size: Size) {
    for (y, row) in target[..size.area()].chunks_mut(size.width).enumerate() {
        for (x, level) in row.iter_mut().enumerate() {
            *level = source[x * stride + y];
        }
    }
}

#[cfg(target_arch = "x86_64")]
mod avx2 {
    use std::arch::x86_64::*;

    use crate::kernel::Size;

    pub const BLOCK: usize = 16;

    /// `size` is the target's, and at least a block. The last blocks overlap their neighbours.
    #[target_feature(enable = "avx2")]
    pub fn transpose(source: &[u8], stride: usize, target: &mut [u8], size: Size) {
        let starts = |len: usize| (0..len).step_by(BLOCK).map(move |at| at.min(len - BLOCK));
        for top in starts(size.height) {
            for left in starts(size.width) {
                let mut rows = [_mm_setzero_si128(); BLOCK];
                for (index, row) in rows.iter_mut().enumerate() {
                    let bytes = &source[(left + index) * stride + top..][..BLOCK];
                    // SAFETY: `bytes` is 16 bytes long.
                    *row = unsafe { _mm_loadu_si128(bytes.as_ptr().cast()) };
                }
                let columns = riffle(riffle(riffle(riffle(rows))));
                for (index, column) in columns.into_iter().enumerate() {
                    let bytes = &mut target[(top + index) * size.width + left..][..BLOCK];
                    // SAFETY: `bytes` is 16 bytes long.
                    unsafe { _mm_storeu_si128(bytes.as_mut_ptr().cast(), column) };
                }
            }
        }
    }

    /// Rotates the eight bits of each byte's index by one, so four riffles swap row and column.
    #[inline]
    #[target_feature(enable = "avx2")]
    fn riffle(rows: [__m128i; BLOCK]) -> [__m128i; BLOCK] {
        let mut mixed = rows;
        for index in 0..BLOCK / 2 {
            mixed[2 * index] = _mm_unpacklo_epi8(rows[index], rows[index + BLOCK / 2]);
            mixed[2 * index + 1] = _mm_unpackhi_epi8(rows[index], rows[index + BLOCK / 2]);
        }
        mixed
    }
}
