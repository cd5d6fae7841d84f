//! Every kernel restores what was packed.

use std::collections::BTreeSet;

use super::*;
use crate::random::Key;

#[test]
fn every_width_predictor_and_size_comes_back() {
    let mut seen = BTreeSet::new();
    for case in 0..600 {
        let mut random = Key::new(case, "bitpack").stream();
        let mut side = || SIDE.min(1 + random.below(160) as usize);
        let size = Size {
            width: side(),
            height: side(),
        };
        // Rows of any brightness suit the gradient, and noise alone the pixel above.
        let stripes = 77 * (case / 9 % 2) as usize;
        let level = |at: usize| (at / size.width * stripes) as u64 + random.below(1 << (case % 9));
        let plane = Vec::from_iter((0..size.area()).map(level).map(|level| level as u8));
        let mut bytes = Vec::new();
        pack(Isa::best(), &plane, size, &mut bytes);
        bytes.extend([0; PADDING]);
        assert!(Packed::take(&mut &bytes[..bytes.len() - 1], size).is_none());

        let packed = Packed::take(&mut &bytes[..], size).unwrap();
        seen.extend(packed.widths.iter().map(|it| (packed.is_gradient, it & 15)));
        for isa in [Isa::Portable, Isa::best()] {
            let mut rows = [[7; SIDE]; SIDE];
            packed.unpack(isa, size.height, &mut rows);
            let found = rows[..size.height]
                .iter()
                .flat_map(|row| &row[..size.width]);
            assert!(found.eq(&plane), "{case} {isa:?}");
        }
    }
    assert_eq!(seen.len(), 2 * 9);
}
