//! Every write, sync and rename of every job is made to fail in turn, with and without a crash.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use super::{Merge, Pack, Repair, Storage};
use crate::format::faults::{Outcome, fail};
use crate::format::{MANIFEST, Manifest};
use crate::{Dataset, Error, Result, Verifier};

type Files = BTreeMap<OsString, Vec<u8>>;

fn files(folder: &Path) -> Files {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries
        .map(|entry| (entry.file_name(), fs::read(entry.path()).unwrap()))
        .collect()
}

fn lay_out(folder: &Path, files: &Files) {
    let _ = fs::remove_dir_all(folder);
    fs::create_dir_all(folder).unwrap();
    files
        .iter()
        .for_each(|(name, bytes)| fs::write(folder.join(name), bytes).unwrap());
}

/// Every sample as text, with `None` for those that cannot be read.
fn samples(folder: &Path) -> Option<Vec<Option<String>>> {
    let dataset = Dataset::open(folder).ok()?;
    let read = |index| {
        let sample = dataset.get(index).ok()?;
        Some(format!(
            "{} {:?} {:?}",
            sample.key,
            sample.columns,
            sample.fields["image"].as_ref()?.as_array()?.bytes()
        ))
    };
    Some((0..dataset.len()).map(read).collect())
}

struct Scene {
    scratch: tempfile::TempDir,
    output: PathBuf,
}

impl Scene {
    fn new() -> Self {
        // Thousands of syncs are quick only in memory.
        let scratch = tempfile::tempdir_in("/dev/shm")
            .or_else(|_| tempfile::tempdir())
            .unwrap();
        Self {
            output: scratch.path().join("output"),
            scratch,
        }
    }

    /// A pack of two samples a shard.
    fn source(&self, numbers: std::ops::Range<u8>) -> Pack {
        let root = self.scratch.path().join("source");
        for number in numbers {
            let path = root.join(format!(
                "{}/{number}.png",
                ["cat", "dog", "ant"][usize::from(number / 3)]
            ));
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            image::RgbImage::from_pixel(4, 4, [number, 1, 2].into())
                .save(path)
                .unwrap();
        }
        Pack::new([root])
            .threads(1)
            .storage(Storage::new().shard_size(200))
    }

    fn damage_a_value(&self) {
        let (name, mut bytes) = files(&self.output)
            .into_iter()
            .find(|(name, _)| name.to_string_lossy().ends_with("shard"))
            .unwrap();
        bytes[130] ^= 1;
        fs::write(self.output.join(name), bytes).unwrap();
    }

    /// After any failure the folder holds the old dataset or the new one, and the job then finishes
    /// with the files of an undisturbed run.
    fn holds<T>(&self, job: impl Fn(&Path) -> Result<T>) {
        let (output, before, old) = (&self.output, files(&self.output), samples(&self.output));
        job(output).unwrap();
        let (after, new) = (files(output), samples(output));
        assert!(new != old && Verifier::new().run(output).unwrap().is_ok());
        for outcome in [
            Outcome::Error,
            Outcome::NamesLost,
            Outcome::NamesKept,
            Outcome::ManifestKept,
        ] {
            for nth in 0.. {
                lay_out(output, &before);
                let mut has_succeeded = false;
                let has_failed = fail(output, nth, outcome, || has_succeeded = job(output).is_ok());
                let found = samples(output);
                assert!(
                    found == new || (found == old && !has_succeeded),
                    "{outcome:?} at {nth}"
                );
                assert!(
                    found.is_some() || !output.join(MANIFEST).exists(),
                    "{outcome:?} at {nth}"
                );
                if let Err(error) = job(output) {
                    assert!(
                        found == new && error.to_string().contains("already holds"),
                        "{outcome:?} at {nth}: {error}"
                    );
                }
                assert!(
                    files(output) == after,
                    "{outcome:?} at {nth}: {:?}",
                    files(output).keys()
                );
                if !has_failed {
                    assert!(has_succeeded && nth > 5);
                    break;
                }
            }
        }
    }
}

#[test]
fn a_pack_survives_any_failure() {
    let scene = Scene::new();
    let pack = scene.source(0..5);
    scene.holds(|output| pack.run(output));
}

#[test]
fn an_overwrite_survives_any_failure() {
    let scene = Scene::new();
    scene.source(1..4).run(&scene.output).unwrap();
    let pack = scene
        .source(0..5)
        .storage(Storage::new().shard_size(200).overwrite(true));
    scene.holds(|output| pack.run(output));
}

#[test]
fn an_append_survives_any_failure() {
    let scene = Scene::new();
    scene.source(0..3).run(&scene.output).unwrap();
    let pack = scene.source(3..8).append(true);
    scene.holds(|output| pack.run(output));
}

#[test]
fn a_merge_survives_any_failure() {
    let scene = Scene::new();
    let (pack, parts) = (
        scene.source(0..5),
        [0, 1].map(|part| scene.scratch.path().join(part.to_string())),
    );
    (0..)
        .zip(&parts)
        .for_each(|(part, path)| drop(pack.clone().part(part, 2).run(path).unwrap()));
    let inputs = parts.each_ref().map(|part| files(part));
    scene.holds(|output| Merge::new(&parts).run(output));
    assert_eq!(parts.each_ref().map(|part| files(part)), inputs);
}

#[test]
fn a_repair_survives_any_failure() {
    for mend in 0..3 {
        let scene = Scene::new();
        let pack = scene.source(0..5);
        pack.run(&scene.output).unwrap();
        match mend {
            0 => fs::remove_file(scene.output.join(MANIFEST)).unwrap(),
            _ => scene.damage_a_value(),
        }
        let repair = [
            Repair::new(),
            Repair::new().source(pack),
            Repair::new().drop_damaged(true),
        ][mend]
            .clone()
            .threads(1);
        scene.holds(|output| repair.run(output));
    }
}

#[test]
fn a_restored_shard_stays_when_the_repair_then_fails() {
    let scene = Scene::new();
    let pack = scene.source(0..5);
    pack.run(&scene.output).unwrap();
    let shards = Manifest::read(&scene.output).unwrap().shards;
    let [first, last] = [0, 2].map(|number| scene.output.join(shards[number].name()));
    let original = fs::read(&first).unwrap();
    fs::remove_file(&first).and(fs::remove_file(&last)).unwrap();

    let stop_after_first = &mut |_| match first.exists() {
        true => ControlFlow::Break(()),
        false => ControlFlow::Continue(()),
    };
    let outcome = Repair::new()
        .source(pack)
        .run_observed(&scene.output, stop_after_first);
    assert!(matches!(outcome, Err(Error::Interrupted)) && !last.exists());
    assert_eq!(fs::read(&first).unwrap(), original);
}
