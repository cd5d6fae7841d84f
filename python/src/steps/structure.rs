//! Steps that hold other steps, and checks.

use std::collections::HashMap;

use shardlens::transform::*;

use super::forms::*;
use super::{given, steps};

steps! {
    /// Runs all of its steps with probability `p`, and else none.
    RandomApply(transforms: Steps, p: f64 = "0.5") => RandomApply::new(transforms, p);

    /// Runs one step or list of steps, each as likely as its share of the weights `p`.
    RandomChoice(transforms: Lists, p: Weights = "None")
        => given(RandomChoice::new(transforms), p.as_deref(), RandomChoice::weights);

    /// Gives several outputs from one decoded image, each under its name in the batch.
    ///
    /// The steps before it run once. Each branch makes its own draws, and the steps after
    /// it are added to every branch.
    Branch(outputs: NamedLists)
        => outputs.into_iter().fold(Branch::new(), |all, (name, steps)| all.output(name, steps));

    /// Changes nothing, but the loader refuses an image that reaches it in another size.
    CheckSize(; square: bool = "False", min_size: Option<usize> = "None")
        => given(CheckSize::new(), min_size, CheckSize::min_size).square(square);

    /// Runs its steps `count` times on one decoded image, and gives count x C x H x W.
    ///
    /// Each view makes its own draws, and the steps after it are added to every view.
    Views(transforms: Steps, count: usize) => Views::new(transforms, count);

    /// One step for each bucket's size, as `BUCKET` stands for.
    _ByBucket(sizes: Sizes, transforms: Steps) => {
        let steps = HashMap::<_, _>::from_iter(sizes.into_iter().zip(transforms));
        ByBatch::bucket(move |height, width| steps[&[height, width]].clone())
    };

    /// One step from each epoch on, as a `Schedule` stands for.
    _ByEpoch(epochs: Counts, transforms: Steps)
        => ByBatch::schedule(epochs.into_iter().map(|epoch| epoch as u64).zip(transforms));

    /// One step for each size of a `PerBatch`.
    _ByDraw(transforms: Steps) => ByBatch::drawn(transforms);

    /// Runs a function of yours in worker processes. Any other callable in a list does too.
    ///
    /// It gets a Pillow image before `ToTensor` and a tensor after it, or with `numpy` an
    /// array: H x W x C before, and C x H x W after. `masks` says whether it is called on
    /// masks too, with their image's seed; if not, it must move no pixel.
    Python(function: Code; numpy: bool = "False", masks: Option<bool> = "None")
        => given(function.step(numpy)?, masks, Function::masks);
}
