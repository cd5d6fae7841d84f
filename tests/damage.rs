//! No change to a stored byte goes unnoticed, and none gives wrong data.

mod pictures;

use std::path::Path;

use shardlens::{Cell, Dataset, Result};

type Contents = Vec<(String, Cell, Vec<u8>)>;

fn read_all(path: &Path) -> Result<Contents> {
    let dataset = Dataset::open(path)?;
    let read = |index| {
        let sample = dataset.get(index)?;
        let pixels = sample.fields["image"]
            .as_ref()
            .unwrap()
            .as_array()
            .unwrap()
            .bytes()
            .to_vec();
        Ok((
            sample.key.to_string(),
            sample.columns["label"].clone(),
            pixels,
        ))
    };
    (0..dataset.len()).map(read).collect()
}

fn is_sound(path: &Path) -> bool {
    shardlens::Verifier::new()
        .threads(1)
        .run(path)
        .unwrap()
        .is_ok()
}

#[test]
fn every_flipped_byte_and_every_cut_is_caught() {
    let packed = pictures::pack(&[8, 4, 9, 65], 700);
    let original = read_all(&packed.path).unwrap();
    assert!(is_sound(&packed.path));

    for file in Vec::from_iter(
        packed
            .path
            .read_dir()
            .unwrap()
            .map(|entry| entry.unwrap().path()),
    ) {
        let bytes = std::fs::read(&file).unwrap();
        for at in 0..bytes.len() {
            let mut flipped = bytes.clone();
            flipped[at] ^= 1 << (at % 8);
            for damaged in [&flipped[..], &bytes[..at]] {
                std::fs::remove_file(&file).unwrap();
                std::fs::write(&file, damaged).unwrap();
                assert!(!is_sound(&packed.path), "{file:?} at {at}");
                assert!(
                    read_all(&packed.path)
                        .ok()
                        .is_none_or(|read| read == original),
                    "{file:?} at {at}"
                );
            }
        }
        std::fs::write(&file, bytes).unwrap();
    }
}
