//! The order of a block's coefficients, and the tables that quantise them.

/// The quantised coefficients of 8 by 8 samples, each at its [`position`].
pub(crate) type Block = [i16; 64];

/// The step that each coefficient counts in, at its [`position`].
pub(crate) type QuantTable = [u16; 64];

/// Frequencies, in the pairs that a transform multiplies and adds in one instruction.
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
pub(super) const PAIRED: [usize; 8] = [0, 4, 2, 6, 1, 3, 5, 7];

/// Where each frequency stands among those.
pub(super) const RANK: [usize; 8] = [0, 4, 2, 5, 1, 6, 3, 7];

/// Where a block keeps the coefficient of a vertical and a horizontal frequency. The mean is first.
///
/// Each quarter of a block interleaves a pair of rows, and both axes run in `PAIRED` order. The
/// inverse transform so starts without a shuffle, and has only pairs to transpose between passes.
pub(super) const fn position(down: usize, across: usize) -> usize {
    RANK[down] / 2 * 16 + RANK[across] * 2 + RANK[down] % 2
}

/// The [`position`] of each coefficient, in the order of a file's scans and tables.
pub(crate) const ZIGZAG: [u8; 64] = {
    let mut positions = [0; 64];
    let (mut found, mut cell) = (0, 0);
    while found < 64 {
        let (diagonal, along) = (cell / 8, cell % 8);
        if along <= diagonal && diagonal - along < 8 {
            positions[found] = match diagonal % 2 {
                0 => position(diagonal - along, along),
                _ => position(along, diagonal - along),
            } as u8;
            found += 1;
        }
        cell += 1;
    }
    positions
};

/// QuantTable K.1 of the standard, in zigzag order.
pub(super) const LUMA_STEPS: &[u8] = &[
    16, 11, 12, 14, 12, 10, 16, 14, 13, 14, 18, 17, 16, 19, 24, 40, 26, 24, 22, 22, 24, 49, 35, 37,
    29, 40, 58, 51, 61, 60, 57, 51, 56, 55, 64, 72, 92, 78, 64, 68, 87, 69, 55, 56, 80, 109, 81,
    87, 95, 98, 103, 104, 103, 62, 77, 113, 121, 112, 100, 120, 92, 101, 103, 99,
];

/// QuantTable K.2 of the standard, in zigzag order. Its last step repeats to the end.
pub(super) const CHROMA_STEPS: &[u8] =
    &[17, 18, 18, 24, 21, 24, 47, 26, 26, 47, 99, 66, 56, 66, 99];

/// A table with steps from 1 to 255, and the multipliers that stand in for dividing by them.
pub(super) struct Quantiser {
    pub steps: QuantTable,
    /// Below 2^14, `n / (8 * step)` is `(n * reciprocal >> 16) * scale >> 16`.
    pub reciprocals: QuantTable,
    pub scales: QuantTable,
}

impl Quantiser {
    /// Scales one of the standard's tables to a quality from 1 to 100.
    pub fn new(standard: &[u8], quality: u8) -> Self {
        let percent = match u32::from(quality) {
            low @ ..50 => 5000 / low,
            high => 200 - 2 * high,
        };
        let mut steps = [0; 64];
        for (index, position) in ZIGZAG.into_iter().enumerate() {
            let step = u32::from(standard[index.min(standard.len() - 1)]);
            steps[usize::from(position)] = ((step * percent + 50) / 100).clamp(1, 255) as u16;
        }
        Self {
            steps,
            reciprocals: steps.map(|step| {
                (u32::from(step.next_power_of_two()) << 15).div_ceil(step.into()) as u16
            }),
            scales: steps.map(|step| (1 << 14) / step.next_power_of_two()),
        }
    }

    /// The nearest number of steps to a coefficient that is 8 times too large. Halves round outwards.
    #[inline]
    pub fn quantise(&self, value: i16, position: usize) -> i16 {
        let high = |a: u16, b: u16| ((u32::from(a) * u32::from(b)) >> 16) as u16;
        let size = value.unsigned_abs() + 4 * self.steps[position];
        high(
            high(size, self.reciprocals[position]),
            self.scales[position],
        ) as i16
            * value.signum()
    }
}
