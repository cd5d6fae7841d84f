//! A Rust program is told of this crate's methods, and never of the command's or Python's options.

use std::fs;
use std::path::Path;

use shardlens::{Dataset, Loader, Pack, Storage, Summary, word_for_scripts};

fn write_photos(folder: &Path) {
    fs::create_dir_all(folder).unwrap();
    for (name, side) in [("a.png", 90), ("b.png", 91), ("cut.png", 92)] {
        let noise = |x, y| image::Rgb([(x * y) as u8, (x * 7) as u8, (x ^ y) as u8]);
        let image = image::RgbImage::from_fn(side, side, noise);
        image.save(folder.join(name)).unwrap();
    }
    let whole = fs::read(folder.join("cut.png")).unwrap();
    fs::write(folder.join("cut.png"), &whole[..whole.len() / 2]).unwrap();
}

/// One test, because the wording belongs to the process.
#[test]
fn messages_name_the_callers_options_and_datasets_do_not_depend_on_them() {
    let scratch = tempfile::tempdir().unwrap();
    let at = |name| scratch.path().join(name);
    write_photos(&at("photos"));
    let pack = Pack::new([at("photos")]);
    let refusal = |pack: &Pack, name| pack.run(at(name)).unwrap_err().to_string();

    let bad_files = refusal(&pack, "refused");
    assert!(bad_files.contains("; Storage::allow_truncated keeps what decodes"));
    assert!(bad_files.ends_with("leave them out with Pack::skip_bad"));
    let mended = pack.clone().storage(Storage::new().allow_truncated(true));
    assert_eq!(mended.run(at("mended")).unwrap().samples, 3);
    let skipping = pack.clone().skip_bad(true);
    let from_rust = skipping.run(at("from-rust")).unwrap();

    let exists = refusal(&skipping, "from-rust");
    assert!(exists.ends_with("with Pack::append, or replace it with Storage::overwrite"));
    let dataset = Dataset::open(at("from-rust")).unwrap();
    let shapes = Loader::builder(&dataset, 2).build().err().unwrap();
    assert!(
        shapes
            .to_string()
            .contains(r#"collate("image", Collate::List)"#)
    );

    word_for_scripts();
    assert!(refusal(&pack, "refused").ends_with("--skip-bad (skip_bad=True in Python)"));
    let from_script = skipping.run(at("from-script")).unwrap();
    assert_eq!(from_script.fingerprint, from_rust.fingerprint);
    assert_eq!(Summary::of(&dataset).unwrap().left_out.len(), 1);
}
