//! Trains a small network on packed class folders, and scores it on a held-out fifth.
//!
//! ```sh
//! cargo run --release --features tch --example train -- photos.shards [--device cpu|cuda]
//! ```

use std::error::Error;
use std::process::ExitCode;

use shardlens::torch::TensorLoader;
use shardlens::transform::{
    CenterCrop, Normalize, RandomHorizontalFlip, RandomResizedCrop, Resize,
};
use shardlens::{Dataset, Loader, Mode, Shuffle, Splitting, steps};
use tch::nn::{self, Module, OptimizerConfig};
use tch::{Device, Kind, Tensor};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const SIDE: usize = 32;
const BATCH_SIZE: usize = 32;
const EPOCHS: usize = 10;

/// The loaders for training and for validation.
fn loaders(dataset: &Dataset, device: Device) -> Result<(TensorLoader, TensorLoader)> {
    let how = Splitting::new().stratify("label");
    let views = dataset.split(&[("train", 0.8), ("val", 0.2)], &how)?;
    let normalize = Normalize::new(&[0.485, 0.456, 0.406], &[0.229, 0.224, 0.225]);
    let training = Loader::builder(&views["train"], BATCH_SIZE)
        .sampler(Shuffle::new())
        .transform(steps![
            RandomResizedCrop::new(SIDE, SIDE).scale(0.5, 1.0),
            RandomHorizontalFlip::new(0.5),
            normalize.clone(),
        ])
        .build_on(device)?;
    let validation = Loader::builder(&views["val"], BATCH_SIZE)
        .transform(steps![
            Resize::shorter_side(SIDE),
            CenterCrop::new(SIDE, SIDE),
            normalize,
        ])
        .build_on(device)?;
    Ok((training, validation))
}

fn network(root: &nn::Path, classes: usize) -> impl Module + use<> {
    let halving = nn::ConvConfig {
        stride: 2,
        padding: 1,
        ..Default::default()
    };
    nn::seq()
        .add(nn::conv2d(root / "first", 3, 16, 3, halving))
        .add_fn(|maps| maps.relu())
        .add(nn::conv2d(root / "second", 16, 32, 3, halving))
        .add_fn(|maps| maps.relu().adaptive_avg_pool2d([2, 2]).flat_view())
        .add(nn::linear(
            root / "head",
            32 * 2 * 2,
            classes as i64,
            Default::default(),
        ))
}

/// Makes one pass over the loader, which is its next epoch, and returns the mean loss.
fn train_epoch(
    network: &impl Module,
    optimiser: &mut nn::Optimizer,
    loader: &TensorLoader,
) -> Result<f64> {
    let mut losses = Vec::new();
    for batch in loader {
        let batch = batch?;
        let logits = network.forward(batch.tensor("image")?);
        let loss = logits.cross_entropy_for_logits(batch.tensor("label")?);
        optimiser.backward_step(&loss);
        // Reading the number here would wait for the GPU at every step.
        losses.push(loss.detach());
    }
    Ok(Tensor::stack(&losses, 0).mean(Kind::Double).try_into()?)
}

fn accuracy(network: &impl Module, loader: &TensorLoader) -> Result<f64> {
    let _no_gradients = tch::no_grad_guard();
    let mut right = Vec::new();
    for batch in loader.iter() {
        let batch = batch?;
        let guesses = network.forward(batch.tensor("image")?).argmax(1, false);
        right.push(guesses.eq_tensor(batch.tensor("label")?));
    }
    Ok(Tensor::cat(&right, 0).mean(Kind::Double).try_into()?)
}

/// Returns each epoch's loss and accuracy.
fn train(dataset: &Dataset, device: Device) -> Result<Vec<(f64, f64)>> {
    let (training, validation) = loaders(&dataset.with_mode(None, Mode::Rgb)?, device)?;
    tch::manual_seed(0);
    let weights = nn::VarStore::new(device);
    let network = network(&weights.root(), dataset.classes()?.len());
    let mut optimiser = nn::Adam::default().build(&weights, 3e-3)?;

    let mut history = Vec::new();
    for epoch in 0..EPOCHS {
        let loss = train_epoch(&network, &mut optimiser, &training)?;
        let accuracy = accuracy(&network, &validation)?;
        println!("epoch {epoch} on {device:?}: loss {loss:.3}, accuracy {accuracy:.3}");
        history.push((loss, accuracy));
    }
    Ok(history)
}

fn run(arguments: &[&str]) -> Result<Vec<(f64, f64)>> {
    let (path, device) = match *arguments {
        [path] if !path.starts_with('-') => (path, Device::cuda_if_available()),
        [path, "--device", "cpu"] => (path, Device::Cpu),
        [path, "--device", "cuda"] => (path, Device::Cuda(0)),
        _ => return Err("usage: train DATASET [--device cpu|cuda]".into()),
    };
    train(&Dataset::open(path)?, device)
}

fn main() -> ExitCode {
    let arguments = Vec::from_iter(std::env::args().skip(1));
    match run(&Vec::from_iter(arguments.iter().map(String::as_str))) {
        Ok(_) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("{error}");
            ExitCode::FAILURE
        }
    }
}

#[test]
fn the_network_learns_which_way_stripes_run() -> Result<()> {
    let scratch = tempfile::tempdir()?;
    let (source, packed) = (scratch.path().join("source"), scratch.path().join("packed"));
    for (axis, class) in ["upright", "level"].into_iter().enumerate() {
        std::fs::create_dir_all(source.join(class))?;
        for number in 0..100 {
            let picture = image::GrayImage::from_fn(40, 40, |x, y| {
                let angle = [x, y][axis] as f32 * (0.5 + number as f32 / 200.0) + number as f32;
                image::Luma([(128.0 + 100.0 * angle.sin()) as u8])
            });
            picture.save(source.join(format!("{class}/{number}.png")))?;
        }
    }
    shardlens::Pack::new([source]).run(&packed)?;

    let history = run(&[&packed.to_string_lossy()])?;
    let ((first_loss, _), (last_loss, accuracy)) = (history[0], history[EPOCHS - 1]);
    assert!(
        last_loss < first_loss / 4.0 && accuracy >= 0.95,
        "{history:?}"
    );
    Ok(())
}
