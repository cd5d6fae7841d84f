//! LZF, the compression that h5py adds to HDF5: runs of literals, and copies of earlier output.

/// Fails on damage, and on more than `limit` bytes of output.
pub(super) fn decompress(mut input: &[u8], limit: usize) -> Option<Vec<u8>> {
    let mut output = Vec::new();
    while let Some(&control) = input.split_off_first() {
        let (mut len, low_bits) = (usize::from(control >> 5), usize::from(control & 31));
        if len == 0 {
            output.extend_from_slice(input.split_off(..=low_bits)?);
        } else {
            if len == 7 {
                len += usize::from(*input.split_off_first()?);
            }
            let distance = (low_bits << 8) + usize::from(*input.split_off_first()?) + 1;
            let start = output.len().checked_sub(distance)?;
            // A copy may overlap its own output, so it goes a byte at a time.
            for position in start..start + len + 2 {
                output.push(output[position]);
            }
        }
        if output.len() > limit {
            return None;
        }
    }
    Some(output)
}
