//! Planned equals step by step, over random chains of steps.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::flip::Flip;
use super::image_step::Frame;
use super::operation::Operate;
use super::plan_tree::Next;
use super::tree::Tree;
use super::*;
use crate::kernel::{Planes, Size};
use crate::random::Key;
use crate::transform::draws::Draws;
use crate::transform::{PipelineOptions, Step};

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
        HedJitter::new(0.2),
        Macenko::default(),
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
    (filter, any::<bool>(), 0..10usize).prop_map(|(filter, expand, which)| {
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
            5 => RandomPerspective::new(0.9, 0.9).filter(filter).into(),
            6 => AutoAugment::new(AutoAugmentPolicy::Svhn)
                .filter(filter)
                .into(),
            7 => AugMix::new(10).fill([1, 2, 3]).into(),
            8 => {
                let change = |name| TimmChange::new(name, 1.0, 7.0).unwrap().filters(&[filter]);
                let changes = ["Rotate", "GaussianBlur", "Equalize"].map(change);
                TimmAugMix::new(changes.into()).blended(expand).into()
            }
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
            resize.filters(&[Filter::Bilinear, Filter::Bicubic]).into()
        }),
        Just(RandomResize::new(1, 12).filters(&Filter::ALL).into()),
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
        Just(GaussianBlur::pillow().sigma(0.0, 6.0).into()),
        (1..30usize).prop_map(|side| AdmCenterCrop::new(side).into()),
        sides().prop_map(|(h, w)| RandomCropOrPad::new(h, w).padding_mode(Reflect).into()),
        Just(GaussianBlur::scipy().sigma(0.0, 4.0).into()),
        (0..6usize, 0..6usize).prop_map(|(x, y)| GaussianBlur::new(2 * x + 1, 2 * y + 1).into()),
    ]
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 2000, rng_seed: RngSeed::Fixed(0), ..Default::default() })]

    #[test]
    fn planned_equals_step_by_step(
        trunk in any_steps(5),
        branches in prop::collection::vec(any_steps(3), 0..3),
        mask in prop::option::weighted(0.1, any::<u8>().prop_map(|outside| [outside; 3])),
        ((width, height), seed) in (any_size(), any::<u64>()),
        (planes, channels) in prop::sample::select(&[(3, 3), (1, 3), (1, 1)][..]),
    ) {
        let size = Size { width, height };
        let options = PipelineOptions { mask, ..Default::default() };
        let mut steps = trunk;
        if !branches.is_empty() {
            let branches = branches.into_iter().enumerate();
            steps.push(branches.fold(Branch::new(), |all, (at, steps)| all.output(at.to_string(), steps)).into());
        }
        let mut writes = Vec::new();
        let tree = Tree::new(String::new(), &steps, options, &mut writes)?;
        let input = Frame { size, channels, mask };
        // A chain may rightly refuse an input, such as a blur that is wider than the image.
        let is_taken = tree.outcomes(input, &mut |_, _| Ok(())).is_ok();
        prop_assume!(is_taken);
        let draws = Draws::new(Key::new(seed, ""), false);
        let mut planned = super::PlanTree::new(input);
        tree.plan(&mut planned, draws, &mut |at, view, plan, mut draws| writes[at].plan(plan, view, &mut draws))?;

        let image = || Planes::noise(seed, planes, size);
        let mut expected = Vec::new();
        step_by_step(&planned, image(), &mut expected);
        let mut delivered = 0;
        planned.run(&mut |region| Ok(image().crop(region)), &mut |at, pixels, mirror, _| {
            let size = pixels.size();
            assert!(Flip { size, mirror }.run(pixels, size.whole()) == expected[at]);
            delivered += 1;
        })?;
        prop_assert_eq!(delivered, expected.len());
    }
}

fn step_by_step(tree: &PlanTree, image: Planes, outputs: &mut Vec<Planes>) {
    let image = tree.plan.run_step_by_step(image);
    assert_eq!(image.size(), tree.plan.size());
    match &tree.next {
        Next::Output(..) => outputs.push(image),
        Next::Forks(forks) => {
            for fork in forks {
                step_by_step(
                    fork,
                    image.copy(image.size().whole(), image.channels()),
                    outputs,
                );
            }
        }
    }
}

fn any_steps(longest: usize) -> impl Strategy<Value = Vec<Step>> {
    let few = || prop::collection::vec(any_step(), 0..3);
    let step = prop_oneof![
        8 => any_step(),
        1 => few().prop_map(|steps| RandomApply::new(steps, 0.5).into()),
        1 => prop::collection::vec(few(), 1..3).prop_map(|options| RandomChoice::new(options).into()),
        1 => Just(RandomErasing::new(1.0).value(&[7.0]).into()),
    ];
    prop::collection::vec(step, 0..=longest)
}

fn any_size() -> impl Strategy<Value = (usize, usize)> {
    prop_oneof![6 => (1..80usize, 1..80usize), 1 => Just((1, 1)), 1 => (1..3usize, 300..900usize), 1 => (300..900usize, 1..3usize)]
}
