//! Replaces each value by its entry in a table.

use super::ToneTable;
use crate::kernel::{Isa, Planes};

/// Passes one channel through `table`.
pub(crate) fn look_up(isa: Isa, image: &mut Planes, channel: usize, table: &ToneTable) {
    let (size, stride) = (image.size(), image.stride());
    // Rows without gaps are one long row, with only one tail.
    let (len, rows) = if stride == size.width {
        (size.area(), 1)
    } else {
        (size.width, size.height)
    };
    let plane = image.plane_mut(channel);
    for y in 0..rows {
        let row = &mut plane[y * stride..][..len];
        match isa {
            Isa::Portable | Isa::Neon => portable(row, table),
            #[cfg(target_arch = "x86_64")]
            // SAFETY: an `Isa::Avx2` exists only where AVX2 was detected.
            Isa::Avx2(_) => unsafe { avx2::look_up(row, table) },
        }
    }
}

fn portable(row: &mut [u8], table: &ToneTable) {
    for value in row {
        *value = table[usize::from(*value)];
    }
}

#[cfg(target_arch = "x86_64")]
mod avx2 {
    use std::arch::x86_64::*;

    use bytemuck::cast;

    use super::ToneTable;

    /// A shuffle looks in 16 entries, and gives zero for a negative index. Lowering the index by 16
    /// at a time thus visits every line of the table up to the value's own, and as each line is
    /// held as its difference from the one before, all but that one cancel.
    #[target_feature(enable = "avx2")]
    pub fn look_up(row: &mut [u8], table: &ToneTable) {
        let lines: [[__m128i; 8]; 2] = cast(*table);
        let mut differences = [[_mm256_setzero_si256(); 8]; 2];
        for (differences, lines) in differences.iter_mut().zip(lines) {
            let mut previous = _mm_setzero_si128();
            for (difference, line) in differences.iter_mut().zip(lines) {
                *difference = _mm256_broadcastsi128_si256(_mm_xor_si128(line, previous));
                previous = line;
            }
        }
        let (blocks, tail) = row.as_chunks_mut::<32>();
        for block in blocks {
            let (mut values, mut found) = (cast(*block), _mm256_setzero_si256());
            for half in &differences {
                let mut index = values;
                for &line in half {
                    found = _mm256_xor_si256(found, _mm256_shuffle_epi8(line, index));
                    index = _mm256_subs_epi8(index, _mm256_set1_epi8(16));
                }
                values = _mm256_xor_si256(values, _mm256_set1_epi8(i8::MIN));
            }
            *block = cast(found);
        }
        super::portable(tail, table);
    }
}
