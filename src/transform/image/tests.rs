//! Planned equals step by step, over random chains of steps.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::flip::Flip;
use super::operation::{Frame, Operation};
use super::*;
use crate::kernel::{Planes, Size};
use crate::random::Key;
use crate::transform::draws::Draws;
use crate::transform::{Kind, Step};

fn sides() -> impl Strategy<Value = (usize, usize)> {
    (1..50usize, 1..50usize)
}

fn filter() -> impl Strategy<Value = Filter> {
    prop::sample::select(&Filter::ALL[..])
}

fn any_colour_step() -> impl Strategy<Value = Step> {
    prop::sample::select(crate::steps![
        ColorJitter::new(0.5, 0.5, 0.5, 0.2),
        Grayscale::new(1),
        Grayscale::new(3),
        HEDJitter::new(0.2),
        RandomAdjustSharpness::new(1.7, 0.9),
        RandomAutocontrast::new(0.9),
        RandomEqualize::new(0.9),
        RandomGrayscale::new(0.5),
        RandomInvert::new(0.9),
        RandomPosterize::new(3, 0.9),
        RandomSolarize::new(100.0, 0.9),
    ])
}

fn any_warp() -> impl Strategy<Value = Step> {
    let filter = prop::sample::select(&crate::kernel::warp::Warp::FILTERS[..]);
    (filter, any::<bool>(), 0..6usize).prop_map(|(filter, expand, which)| {
        let affine = RandomAffine::new(-180.0, 180.0)
            .translate(0.5, 0.5)
            .scale(0.3, 3.0);
        let timm = TimmRandAugment::new("rand-m7-mstd0.5-inc1-p1").unwrap();
        match which {
            0 => RandomRotation::new(-180.0, 180.0)
                .expand(expand)
                .filter(filter)
                .into(),
            1 => affine
                .shear_x(-40.0, 40.0)
                .filter(filter)
                .fill([1, 2, 3])
                .into(),
            2 => RandAugment::default().filter(filter).into(),
            3 => TrivialAugmentWide::default().filter(filter).into(),
            4 => timm.filter(filter).into(),
            _ => RandomQuarterTurn::default().into(),
        }
    })
}

fn any_step() -> impl Strategy<Value = Step> {
    use PaddingMode::*;
    let mode = prop::sample::select(&[Constant, Edge, Reflect, Symmetric][..]);
    prop_oneof![
        (sides(), filter()).prop_map(|((h, w), f)| Resize::exact(h, w).filter(f).into()),
        (sides(), filter()).prop_map(|((h, w), f)| RandomResizedCrop::new(h, w).filter(f).into()),
        sides().prop_map(|(h, w)| {
            let resize = Resize::exact(h, w).antialias(false);
            resize.filters([Filter::Bilinear, Filter::Bicubic]).into()
        }),
        Just(RandomResize::new(1, 12).filters(Filter::ALL).into()),
        prop::array::uniform4(0..9isize).prop_map(|sides| Pad::new(sides).fill([4, 5, 6]).into()),
        sides().prop_map(|(h, w)| CenterCrop::new(h, w).into()),
        (sides(), prop::array::uniform4(0..30usize), mode).prop_map(|((h, w), padding, mode)| {
            let crop = RandomCrop::new(h, w).padding(padding).pad_if_needed(true);
            crop.padding_mode(mode).fill([1, 2, 3]).into()
        }),
        Just(RandomHorizontalFlip::new(0.5).into()),
        Just(RandomVerticalFlip::new(0.5).into()),
        any_colour_step(),
        Just(Jpeg::between(1, 100).into()),
        any_warp(),
        Just(GaussianBlur::scipy().sigma(0.0, 4.0).into()),
        (0..6usize, 0..6usize).prop_map(|(x, y)| GaussianBlur::new(2 * x + 1, 2 * y + 1).into()),
    ]
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 2000, rng_seed: RngSeed::Fixed(0), ..Default::default() })]

    #[test]
    fn planned_equals_step_by_step(
        steps in prop::collection::vec(any_step(), 0..6),
        (width, height, seed) in (1..80usize, 1..80usize, any::<u64>()),
        (planes, channels) in prop::sample::select(&[(3, 3), (1, 3), (1, 1)][..]),
    ) {
        let size = Size { width, height };
        let mut plan = Plan::new(Frame { size, channels, mask: None });
        let mut draws = Draws::new(Key::new(seed, ""), false);
        for step in &steps {
            let Kind::Image(step) = &step.0 else { unreachable!() };
            // Stains cannot be told apart in one channel.
            if plan.frame().channels == 1 && step.output(plan.frame()).is_err() {
                continue;
            }
            step.plan(&mut draws, &mut plan)?;
        }
        let image = || Planes::noise(seed, planes, size);
        let (planned, mirror) = plan.run(|region| Ok(image().crop(region)))?;
        let planned = Flip { size: plan.size(), mirror }.run(planned, plan.size().whole());
        prop_assert!(planned == plan.run_step_by_step(image()));
    }
}
