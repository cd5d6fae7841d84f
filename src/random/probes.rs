//! A few places that stand for many.

/// Up to `count` positions below `len`, spread so that no period in the order hides a kind of item.
pub(crate) fn probes(len: usize, count: usize) -> impl Iterator<Item = usize> {
    const GOLDEN: f64 = 0.618_033_988_749_895;
    let scattered = move |number: usize| ((number as f64 * GOLDEN).fract() * len as f64) as usize;
    (0..len.min(count)).map(move |number| {
        if len <= count {
            number
        } else {
            scattered(number)
        }
    })
}
