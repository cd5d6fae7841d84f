//! Small packed folders of made-up pictures.

use std::path::{Path, PathBuf};

use shardlens::{Pack, Storage};
use tempfile::TempDir;
use turbojpeg::{Image, PixelFormat, Subsamp};

pub struct Packed {
    pub path: PathBuf,
    _scratch: TempDir,
}

/// Packs one picture for each side into two classes: JPEG files at even positions, else PNG.
pub fn pack(sides: &[usize], shard_size: u64) -> Packed {
    let scratch = tempfile::tempdir().unwrap();
    let (source, path) = (scratch.path().join("source"), scratch.path().join("packed"));
    for (number, &side) in sides.iter().enumerate() {
        let class = source.join(["cat", "dog"][number % 3 % 2]);
        std::fs::create_dir_all(&class).unwrap();
        write_picture(&class, number, side);
    }
    Pack::new([source])
        .storage(Storage::new().shard_size(shard_size))
        .run(&path)
        .unwrap();
    Packed {
        path,
        _scratch: scratch,
    }
}

fn write_picture(folder: &Path, number: usize, side: usize) {
    let picture = image::RgbImage::from_fn(side as u32, side as u32, |x, y| {
        image::Rgb([x * 3 + number as u32, y * 5, x + y].map(|level| level as u8))
    });
    if number % 2 == 1 {
        return picture.save(folder.join(format!("{number}.png"))).unwrap();
    }
    let format = PixelFormat::RGB;
    let image = Image {
        pixels: &picture.as_raw()[..],
        width: side,
        pitch: 3 * side,
        height: side,
        format,
    };
    let jpeg = turbojpeg::compress(image, 90, Subsamp::Sub2x2).unwrap();
    std::fs::write(folder.join(format!("{number}.jpg")), jpeg).unwrap();
}
