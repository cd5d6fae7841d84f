//! A user's program that needs no torch.

use shardlens::transform::{RandomHorizontalFlip, Resize};
use shardlens::{Dataset, Loader, Pack, Shuffle, Verifier, steps};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    assert_eq!(shardlens::slow_build(), None);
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
        .build()?;
    let batch = loader.iter().next().ok_or("there is no batch")??;

    let images = batch.array("image")?;
    assert_eq!(images.shape(), [6, 3, 32, 32]);
    for (key, image) in batch.keys.iter().zip(images.bytes().chunks(3 * 32 * 32)) {
        assert!(image == std::fs::read(format!("expected/{key}"))?, "{key}");
    }
    Ok(())
}
