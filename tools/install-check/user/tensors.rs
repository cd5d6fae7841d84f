//! A user's program that takes its batches as the tensors of its own `tch`.

use shardlens::transform::{RandomHorizontalFlip, Resize};
use shardlens::{Dataset, Loader, Pack, Shuffle, Verifier, steps};
use tch::{Device, Tensor};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    Pack::new(["photos"]).run("photos.shards")?;
    let verification = Verifier::new().run("photos.shards")?;
    assert!(verification.problems.is_empty());

    let dataset = Dataset::open("photos.shards")?;
    let loader = Loader::builder(&dataset, 6)
        .sampler(Shuffle::new())
        .transform(steps![
            Resize::exact(32, 32),
            RandomHorizontalFlip::new(1.0)
        ])
        .build_on(Device::Cpu)?;
    let batch = loader.iter().next().ok_or("there is no batch")??;

    let mut pixels = Vec::new();
    for key in &batch.keys {
        pixels.extend(std::fs::read(format!("expected/{key}"))?);
    }
    let expected = Tensor::from_slice(&pixels).view([6, 3, 32, 32]);
    assert!(batch.tensor("image")?.equal(&expected));
    Ok(())
}
