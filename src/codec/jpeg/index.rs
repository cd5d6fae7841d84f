//! The entry points that are stored in front of a JPEG file, from which decoding can start.

/// The index takes at most this share of the file's bytes, in hundredths.
pub(in crate::codec) const MAX_PERCENT: usize = 3;

/// Closer entry points would save less than it costs to start from one.
const MIN_INTERVAL: usize = 2;
/// Limits that let a decoder's buffers have a fixed size.
pub(super) const MAX_INTERVAL: usize = 160;
pub(super) const MAX_STRETCH_BYTES: usize = 60_000;

const POSITION_BITS: u32 = 28;
/// The last entry point lies within the positions, and the scan ends a stretch later at most.
pub(super) const MAX_SCAN_BYTES: usize = (1 << POSITION_BITS) / 8 + MAX_STRETCH_BYTES + 2;
const DC_BITS: u32 = 12;

/// The state of a decoder at the start of an MCU.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Entry {
    /// In bits from the start of the entropy-coded data, stuffing and markers included.
    pub position: usize,
    /// The DC coefficient of each component's previous block.
    pub dc_predictors: [i16; 3],
}

impl Entry {
    pub const LEN: usize = 8;

    /// `None` if it does not fit.
    pub fn to_bytes(self) -> Option<[u8; Self::LEN]> {
        let dc = |word: u64, &dc: &i16| word << DC_BITS | (dc as u64 & ((1 << DC_BITS) - 1));
        let word =
            self.dc_predictors.iter().rev().fold(0, dc) << POSITION_BITS | self.position as u64;
        Some(word.to_le_bytes()).filter(|&bytes| Self::from_bytes(bytes) == self)
    }

    pub fn from_bytes(bytes: [u8; Self::LEN]) -> Self {
        let word = u64::from_le_bytes(bytes);
        let dc = |above: u32| ((word << (above * DC_BITS)) as i64 >> (64 - DC_BITS)) as i16;
        Self {
            position: (word & ((1 << POSITION_BITS) - 1)) as usize,
            dc_predictors: [dc(2), dc(1), dc(0)],
        }
    }
}

/// The start of a stored value, which says where its parts are.
#[derive(Clone, Copy)]
pub(super) struct Preamble {
    /// The MCUs from one entry point to the next, in the order of the scan.
    pub interval: usize,
    /// Where the entry points end and the file starts.
    pub file: usize,
    /// Where the file's entropy-coded data starts.
    pub data: usize,
}

impl Preamble {
    pub const LEN: usize = 12;

    /// The closest entry points that a file of `len` bytes can afford, if they are close enough.
    pub fn plan(len: usize, header_len: usize, mcus: usize) -> Option<Self> {
        let affordable = (len / 100 * MAX_PERCENT).checked_sub(Self::LEN)? / Entry::LEN;
        let interval = (affordable > 0).then(|| mcus.div_ceil(affordable).max(MIN_INTERVAL))?;
        let file = Self::LEN + Entry::LEN * mcus.div_ceil(interval);
        (interval <= MAX_INTERVAL && u32::try_from(file + len).is_ok()).then_some(Self {
            interval,
            file,
            data: file + header_len,
        })
    }

    pub fn to_bytes(self) -> [u8; Self::LEN] {
        bytemuck::cast(
            [self.interval, self.file, self.data].map(|number| (number as u32).to_le_bytes()),
        )
    }

    pub fn parse(bytes: &[u8]) -> Option<Self> {
        let numbers: [[u8; 4]; 3] = bytemuck::cast(*bytes.first_chunk::<{ Self::LEN }>()?);
        let [interval, file, data] = numbers.map(|bytes| u32::from_le_bytes(bytes) as usize);
        ((1..=MAX_INTERVAL).contains(&interval) && (Self::LEN..=data).contains(&file)).then_some(
            Self {
                interval,
                file,
                data,
            },
        )
    }
}
