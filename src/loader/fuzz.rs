//! What the fuzzer, and a quick seeded test, ask of everything that reads a dataset.
//!
//! One part of a small dataset is replaced with any bytes, whose checksums are made to match.

use std::fs;
use std::path::Path;
use std::sync::{Arc, LazyLock};

use super::Loader;
use crate::codec::image::{self, Picture};
use crate::codec::modes;
use crate::dataset::{Dataset, Store, Summary};
use crate::format::{
    Codec, Encoded, Field, FieldKind, Form, Io, MANIFEST, Manifest, Mode, Order, Record, Schema,
    Shard, ShardWriter, VerifyPolicy, forgery,
};
use crate::kernel::{Region, Size};
use crate::transform::RandomCrop;
use crate::{Array, Balanced, Collate, Content, Entry, Storage, Writer};

/// Larger images only slow the search down.
const MAX_AREA: usize = 1 << 16;

/// A sound dataset of one shard, with every kind of field and column.
struct Original {
    manifest: Manifest,
    /// What follows the manifest's fingerprint, the shard, and the catalogue.
    files: [Vec<u8>; 3],
}

static ORIGINAL: LazyLock<Original> = LazyLock::new(|| {
    let folder = scratch();
    let mut writer = Writer::create(folder.path(), &Storage::new().compress("packed")).unwrap();
    for (number, side) in [(0, 3), (1, 65), (2, 4)] {
        let pixels = Array::new(&[side, side, 3], &vec![number as u8; 3 * side * side]).unwrap();
        let floats = || Content::Array(Array::new(&[2], &[1.0, number as f32]).unwrap());
        let fields = [
            ("image", Content::Pixels(pixels)),
            ("array", floats()),
            ("packed", floats()),
            ("text", Content::Text("é".into())),
        ];
        let (label, tags) = (
            ["cat", "dog"][number % 2].into(),
            Entry::Set(vec!["a".into(), "b".into()]),
        );
        let columns = [
            ("label", label),
            ("tags", tags),
            ("id", Entry::Integer(7)),
            ("score", Entry::Float(0.5)),
        ];
        writer
            .add(format!("key {number}"), fields, columns)
            .unwrap();
    }
    writer.finish().unwrap();
    let manifest = Manifest::read(folder.path()).unwrap();
    let [whole, shard, catalogue] =
        names(&manifest).map(|name| fs::read(folder.path().join(name)).unwrap());
    let rest = whole[forgery::manifest(b"").len()..].into();
    Original {
        manifest,
        files: [rest, shard, catalogue],
    }
});

fn scratch() -> tempfile::TempDir {
    tempfile::tempdir_in("/dev/shm")
        .or_else(|_| tempfile::tempdir())
        .unwrap()
}

fn names(manifest: &Manifest) -> [String; 3] {
    [
        MANIFEST.into(),
        manifest.shards[0].file.name(Shard::EXTENSION),
        manifest.catalogue.name("catalogue"),
    ]
}

/// The input lies over the sound bytes by exclusive or, so that the search starts from those.
fn laid_over(original: &[u8], input: &[u8]) -> Vec<u8> {
    let byte = |bytes: &[u8], at: usize| bytes.get(at).copied().unwrap_or(0);
    (0..original.len().max(input.len()))
        .map(|at| byte(original, at) ^ byte(input, at))
        .collect()
}

/// The input is the manifest's text after its fingerprint, or if it starts with a zero, lies over it.
pub fn manifest(input: &[u8]) {
    let (folder, Original { manifest, files }) = (scratch(), &*ORIGINAL);
    let rest = input
        .strip_prefix(&[0])
        .map_or_else(|| input.into(), |input| laid_over(&files[0], input));
    for (name, bytes) in
        names(manifest)
            .iter()
            .zip([&forgery::manifest(&rest), &files[1], &files[2]])
    {
        fs::write(folder.path().join(name), bytes).unwrap();
    }
    read_everything(folder.path(), Io::Mmap);
}

/// The first byte chooses the shard or the catalogue, and a way to read. The rest lies over that file.
pub fn shard(input: &[u8]) {
    let Some((&choice, input)) = input.split_first() else {
        return;
    };
    let (folder, mut manifest, mut files) =
        (scratch(), ORIGINAL.manifest.clone(), ORIGINAL.files.clone());
    let which = 1 + usize::from(choice % 4 == 0);
    let Some((id, forged)) = forgery::container(&laid_over(&files[which], input)) else {
        return;
    };
    *(if which == 1 {
        &mut manifest.shards[0].file
    } else {
        &mut manifest.catalogue
    }) = id;
    files[which] = forged;
    names(&manifest)
        .iter()
        .zip(files)
        .skip(1)
        .for_each(|(name, bytes)| fs::write(folder.path().join(name), bytes).unwrap());
    Manifest::publish(folder.path(), manifest.seal().as_bytes()).unwrap();
    read_everything(
        folder.path(),
        if choice < 128 { Io::Mmap } else { Io::Pread },
    );
}

/// Every result may be an error. Values are not checked, so that their decoders are reached too.
fn read_everything(folder: &Path, io: Io) {
    let (Ok(dataset), Ok(store)) = (
        Dataset::open_with(folder, VerifyPolicy::Never, io),
        Store::open(folder, VerifyPolicy::Never, io),
    ) else {
        return;
    };
    let _ = (Summary::read(folder), dataset.magnifications());
    for (number, entry) in store.manifest.shards.iter().enumerate().take(2) {
        if let Ok(shard) = store.open_shard(number).map(Arc::new) {
            let _ = (
                shard.check_structure(),
                shard.summary(entry.clone()),
                shard.record(0),
            );
        }
    }
    let Ok(first) = dataset.subset((0..dataset.len().min(3)).collect()) else {
        return;
    };
    for column in &dataset.schema().columns {
        let _ = (first.column(&column.name), dataset.counts(&column.name));
    }
    let values = (0..first.len())
        .flat_map(|index| (0..first.schema().fields.len()).map(move |field| (index, field)));
    let mut forms = values
        .filter_map(|(index, field)| first.view.value(index, field).ok()?)
        .map(|value| value.form);
    if forms.any(|form| {
        form.shape
            .iter()
            .fold(1usize, |all, &side| all.saturating_mul(side.max(1)))
            > MAX_AREA
    }) {
        return;
    }
    (0..first.len()).for_each(|index| drop(first.get(index)));
    let builder = Loader::builder(&dataset, 2)
        .sampler(Balanced::new("label"))
        .collate("image", Collate::List);
    if let Ok(loader) = builder
        .transform(crate::steps![RandomCrop::new(2, 2)])
        .build()
    {
        let _ = loader.peek(None, 2);
    }
}

/// Six bytes give an image's form and a region of it, and the rest is its stored tiles.
pub fn tiles(input: &[u8]) {
    let Some((&[height, width, kind, left, top, side], bytes)) = input.split_first_chunk() else {
        return;
    };
    let size = Size {
        width: 1 + usize::from(width),
        height: 1 + usize::from(height),
    };
    let mut shape = vec![
        size.height,
        size.width,
        1 + usize::from(kind % 4),
        1 + usize::from(kind / 4 % 2),
    ];
    shape.extend((kind & 8 != 0).then_some(1));
    let form = Form {
        codec: [
            Codec::Tiles,
            Codec::Raw,
            Codec::PackedTiles,
            Codec::PackedTiles,
        ][usize::from(kind / 16 % 4)],
        shape: shape.into(),
    };
    let field = Field {
        name: "image".into(),
        kind: FieldKind::Image,
        pooled: None,
        mode: None,
    };
    let (folder, schema) = (
        scratch(),
        Schema {
            fields: vec![field.clone()],
            columns: Vec::new(),
        },
    );
    let mut writer = ShardWriter::create(folder.path(), Order::default()).unwrap();
    let values = vec![(field, Encoded::new(FieldKind::Image, form, bytes.into()))];
    writer
        .add(
            &schema,
            Record {
                values,
                ..Record::default()
            },
        )
        .unwrap();
    let (file, summary) = writer.seal(&schema).unwrap();
    file.publish(&summary.entry.file.name(Shard::EXTENSION))
        .unwrap();

    let shard = Arc::new(Shard::open(folder.path(), &summary.entry, &schema, Io::Mmap).unwrap());
    let value = shard.value(0, 0, VerifyPolicy::Once).unwrap().unwrap();
    let span = |start: u8, len: usize| {
        usize::from(start) % len..len.min(usize::from(start) % len + 1 + usize::from(side))
    };
    let (region, count) = (
        Region::new(span(left, size.width), span(top, size.height)),
        Picture::of(&value).unwrap().planes(),
    );
    if let Ok(whole) = image::decode_planes(&value, size.whole(), count) {
        assert!(image::decode_planes(&value, region, count).unwrap() == whole.crop(region));
    }
    for mode in [Mode::Grey, Mode::GreyAlpha, Mode::Palette, Mode::Rgb16] {
        let _ = modes::decode(&value, region, mode);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random::Key;

    #[test]
    fn no_forged_byte_makes_a_reader_panic() {
        let mut random = Key::new(0, "forgery").stream();
        for (file, target, choice) in [
            (0, manifest as fn(&[u8]), 0),
            (1, shard, 1),
            (1, shard, 129),
            (2, shard, 0),
        ] {
            for at in 0..ORIGINAL.files[file].len() {
                let mut input = vec![0; at + 2];
                (input[0], input[at + 1]) = (choice, [1, 0x80, random.word() as u8][at % 3]);
                target(&input);
            }
        }
        for _ in 0..500 {
            tiles(&Vec::from_iter(
                (0..6 + random.below(300)).map(|_| (random.word() >> 1) as u8 % 64),
            ));
        }
    }
}
