//! Entropy-coded data without the zero that follows each of its 0xFF bytes.

/// The end of [`unstuff`]'s output, which it may fill with anything. Bytes that do not fit before it
/// are passed over.
pub(super) const ROOM: usize = 32;

/// Copies the bytes before the next marker, and tells `stuffed` how many there are up to each zero
/// that it leaves out. Returns their number, and the rest from that marker on, which is empty if
/// there is none.
#[inline(always)]
pub(super) fn unstuff<'a>(
    mut data: &'a [u8],
    output: &mut [u8],
    mut stuffed: impl FnMut(usize),
) -> (usize, &'a [u8]) {
    let (mut len, last) = (0, output.len() - ROOM);
    loop {
        // The test of a whole chunk is vectorised.
        while let Some((chunk, rest)) = data.split_first_chunk::<ROOM>()
            && !chunk.iter().fold(false, |any, &byte| any | (byte == 0xff))
        {
            output[last.min(len)..][..ROOM].copy_from_slice(chunk);
            (data, len) = (rest, len + ROOM);
        }
        let mut tail = [0xff; ROOM];
        let chunk = data.first_chunk().unwrap_or_else(|| {
            tail[..data.len()].copy_from_slice(data);
            &tail
        });
        output[last.min(len)..][..ROOM].copy_from_slice(chunk);
        let places: [u8; ROOM] =
            std::array::from_fn(|at| if chunk[at] == 0xff { at as u8 } else { 0xff });
        let at = usize::from(places.into_iter().fold(0xff, u8::min));
        let [0xff, 0, rest @ ..] = &data[at..] else {
            return (len + at, &data[at..]);
        };
        (data, len) = (rest, len + at + 1);
        stuffed(len);
    }
}
