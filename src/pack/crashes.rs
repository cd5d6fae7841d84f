//! Every write, sync and rename of every job is made to fail in turn, with and without a crash.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use super::{Merge, Pack, Remove, Repair, Save, Storage, Writer};
use crate::format::faults::{Outcome, fail};
use crate::format::{MANIFEST, Manifest};
use crate::{Array, Content, Dataset, Error, Result, Verifier};

type Files = BTreeMap<OsString, Vec<u8>>;

const OUTCOMES: [Outcome; 4] = [
    Outcome::Error,
    Outcome::NamesLost,
    Outcome::NamesKept,
    Outcome::ManifestKept,
];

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
        for outcome in OUTCOMES {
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
                    let is_done = |words| error.to_string().contains(words);
                    assert!(
                        found == new && (is_done("already holds") || is_done("no such sample")),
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

/// Adds the samples that the folder lacks, three to a shard. Those that were `committed` must be there.
fn write(output: &Path, count: u8, committed: &Cell<u8>) -> Result<()> {
    let storage = Storage::new().shard_size(300);
    let mut writer = Writer::builder(&storage).resume(true).open(output)?;
    for number in 0..count {
        if !writer.contains([number]) {
            assert!(number >= committed.get(), "sample {number} is lost");
            let pixels = Content::Array(Array::new(&[50], &[number; 50])?);
            writer.add(
                [number],
                [("image", pixels)],
                [("label", ["b", "a"][usize::from(number % 2)].into())],
            )?;
            writer.commit()?;
            committed.set(number + 1);
        }
    }
    writer.finish().map(drop)
}

#[test]
fn a_writer_survives_any_failure_with_all_that_it_committed() {
    for earlier in [0, 2] {
        let (scene, committed, is_again) = (Scene::new(), Cell::new(0), Cell::new(true));
        if earlier > 0 {
            write(&scene.output, earlier, &committed).unwrap();
        }
        // After the undisturbed run, each that fails is followed by one that resumes it.
        scene.holds(|output| {
            if !is_again.replace(!is_again.get()) {
                committed.set(0);
            }
            write(output, 7, &committed)
        });
    }
}

#[test]
fn setting_work_aside_survives_any_failure() {
    let scene = Scene::new();
    let (output, storage) = (&scene.output, Storage::new().shard_size(300));
    let mut writer = Writer::create(output, &storage).unwrap();
    for number in 0..5u8 {
        let bytes = [("image", Content::Bytes(vec![number; 64]))];
        writer
            .add([number], bytes, [])
            .and_then(|()| writer.commit())
            .unwrap();
    }
    drop(writer);
    let work = files(output);
    for outcome in OUTCOMES {
        for nth in 0.. {
            lay_out(output, &work);
            let has_failed = fail(output, nth, outcome, || {
                drop(Writer::create(output, &storage))
            });
            let has_all = |folder: &Path| {
                work.iter()
                    .all(|(name, bytes)| fs::read(folder.join(name)).is_ok_and(|it| it == *bytes))
            };
            assert!(
                has_all(output) || has_all(&output.join("unfinished-1")),
                "{outcome:?} at {nth}"
            );
            if !has_failed {
                assert!(nth > 5 && !has_all(output));
                break;
            }
        }
    }
}

#[test]
fn a_save_survives_any_failure() {
    let scene = Scene::new();
    let whole = scene.scratch.path().join("whole");
    scene.source(0..6).run(&whole).unwrap();
    let (before, view) = (
        files(&whole),
        Dataset::open(&whole)
            .unwrap()
            .subset(vec![0, 1, 2, 4, 5])
            .unwrap(),
    );
    scene.holds(|output| Save::new(&view).run(output));
    assert_eq!(files(&whole), before);
}

#[test]
fn a_removal_survives_any_failure() {
    let scene = Scene::new();
    scene.source(0..6).run(&scene.output).unwrap();
    scene.holds(|output| Remove::new().keys(["cat/1.png", "dog/5.png"]).run(output));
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
