//! Between interleaved pixels and planes.

use super::Isa;

/// Splits `RGBXRGBX...` into three rows.
pub(crate) fn split_rgbx(isa: Isa, pixels: &[u8], rows: [&mut [u8]; 3]) {
    match isa {
        Isa::Portable | Isa::Neon => split_portable(pixels, rows),
        #[cfg(target_arch = "x86_64")]
        // SAFETY: an `Isa::Avx2` exists only where AVX2 was detected.
        Isa::Avx2(_) => unsafe { avx2::split_rgbx(pixels, rows) },
    }
}

fn split_portable(pixels: &[u8], [red, green, blue]: [&mut [u8]; 3]) {
    let (pixels, _) = pixels.as_chunks::<4>();
    for (((pixel, red), green), blue) in pixels.iter().zip(red).zip(green).zip(blue) {
        [*red, *green, *blue, _] = *pixel;
    }
}

/// Splits inverted CMYK, as Adobe's JPEG files hold it, into the RGB rows that Pillow gives.
pub(crate) fn split_inverted_cmyk(pixels: &[u8], rows: [&mut [u8]; 3]) {
    let (pixels, _) = pixels.as_chunks::<4>();
    for (channel, row) in rows.into_iter().enumerate() {
        for (value, pixel) in row.iter_mut().zip(pixels) {
            let (ink, light) = (u32::from(255 - pixel[channel]), u32::from(pixel[3]));
            *value = (light - (ink * light + 127) / 255) as u8;
        }
    }
}

#[cfg(target_arch = "x86_64")]
mod avx2 {
    use std::arch::x86_64::*;

    use bytemuck::{cast, pod_read_unaligned};

    #[target_feature(enable = "avx2")]
    pub fn split_rgbx(pixels: &[u8], mut rows: [&mut [u8]; 3]) {
        let width = rows[0].len();
        if width < 32 {
            return super::split_portable(pixels, rows);
        }
        let by_channel: [u8; 16] = [0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15];
        let by_channel = _mm256_broadcastsi128_si256(cast(by_channel));
        let in_order = _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7);
        // The last block overlaps its neighbour, so that there is no tail.
        for x in (0..width).step_by(32).map(|x| x.min(width - 32)) {
            let block: [__m256i; 4] = pod_read_unaligned(&pixels[4 * x..][..128]);
            let [a, b, c, d] = [
                _mm256_shuffle_epi8(block[0], by_channel),
                _mm256_shuffle_epi8(block[1], by_channel),
                _mm256_shuffle_epi8(block[2], by_channel),
                _mm256_shuffle_epi8(block[3], by_channel),
            ];
            let (first, second) = (_mm256_unpacklo_epi32(a, b), _mm256_unpacklo_epi32(c, d));
            let channels = [
                _mm256_unpacklo_epi64(first, second),
                _mm256_unpackhi_epi64(first, second),
                _mm256_unpacklo_epi64(_mm256_unpackhi_epi32(a, b), _mm256_unpackhi_epi32(c, d)),
            ];
            for (row, channel) in rows.iter_mut().zip(channels) {
                let values: [u8; 32] = cast(_mm256_permutevar8x32_epi32(channel, in_order));
                row[x..x + 32].copy_from_slice(&values);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::kernel::{Planes, Size};

    #[test]
    fn the_vector_split_equals_its_portable_twin() {
        for width in 1..140 {
            let pixels = Planes::noise(
                0,
                1,
                Size {
                    width: 4 * width,
                    height: 1,
                },
            );
            let [portable, best] = [Isa::Portable, Isa::best()].map(|isa| {
                let mut image = Planes::new(3, Size { width, height: 1 });
                split_rgbx(isa, pixels.row(0, 0), image.rgb_rows_mut(0));
                image
            });
            assert_eq!(portable, best);
        }
    }
}
