//! A path for every value: as near to its key as is safe, and shared with nothing else.

use std::collections::{BTreeSet, HashSet};

use bstr::{BString, ByteSlice};

use crate::source::FileKind;

/// The longest name that common file systems take.
const MAX_NAME: usize = 255;
/// The longest path of folders. With a name and the output's own path, Linux takes 4,095 bytes.
const MAX_FOLDERS: usize = 2048;
/// How much of a field's name goes into the names of its files.
const MAX_FIELD: usize = 64;

/// The paths of one sample's files, which differ only in their endings.
#[derive(Default)]
pub(super) struct Place {
    /// Empty, or with a final slash.
    folder: BString,
    stem: BString,
    /// For each field that is unpacked, unless the sample lacks it.
    endings: Vec<Option<BString>>,
    /// Whether the key was unsafe, too long or taken.
    pub is_renamed: bool,
    /// Whether the one file is called exactly as the key.
    is_exact: bool,
}

impl Place {
    /// For a dataset of one field, whose files are called as their keys if the extension suits.
    pub fn single(key: &[u8], extension: Option<&str>) -> Self {
        let (stem, own) = split_extension(key);
        let kind = FileKind::of(key);
        let ending = extension.map(|extension| {
            let suits = match extension {
                "jpg" => kind == FileKind::Image,
                "bin" => !own.is_empty() && !kind.is_sample(),
                _ => own.eq_ignore_ascii_case(format!(".{extension}").as_bytes()),
            };
            BString::from(match (suits, kind) {
                (true, _) => own.into(),
                (false, _) if extension == "tif" && FileKind::is_slide(key) => b".tif".into(),
                (false, FileKind::Other) => [own, b".", extension.as_bytes()].concat(),
                (false, _) => [b".", extension.as_bytes()].concat(),
            })
        });
        let is_exact = ending.as_ref().is_some_and(|ending| ending == own);
        let place = Self::new(stem, vec![ending]);
        Self {
            is_exact: is_exact && !place.is_renamed,
            ..place
        }
    }

    /// For a dataset of several fields, given each one's label and extension.
    pub fn several<'a>(
        key: &[u8],
        files: impl Iterator<Item = (&'a BString, Option<&'a str>)>,
    ) -> Self {
        let ending = |(label, extension): (&BString, Option<&str>)| {
            Some(
                [b"_", &label[..], b".", extension?.as_bytes()]
                    .concat()
                    .into(),
            )
        };
        let stem = match FileKind::of(key) {
            FileKind::Other => key,
            _ => split_extension(key).0,
        };
        Self::new(stem, files.map(ending).collect())
    }

    fn new(path: &[u8], endings: Vec<Option<BString>>) -> Self {
        let (folder, stem) = path.split_at(path.rfind_byte(b'/').map_or(0, |slash| slash + 1));
        let mut place = Self {
            folder: safe_folder(folder),
            endings,
            ..Self::default()
        };
        place.stem = shortened(&safe_name(stem), place.room()).into();
        place.is_renamed = place.folder != folder || place.stem != stem;
        place
    }

    /// The most bytes in the stem.
    fn room(&self) -> usize {
        let endings = self.endings.iter().flatten();
        MAX_NAME - endings.map(|ending| ending.len()).max().unwrap_or(0)
    }

    /// The file of the `position`th of the fields that are unpacked.
    pub fn path(&self, position: usize) -> Option<BString> {
        let ending = self.endings.get(position)?.as_ref()?;
        Some([&self.folder[..], &self.stem, ending].concat().into())
    }

    pub fn forget(&mut self, position: usize) {
        self.endings[position] = None;
    }

    /// Takes the sample's paths, under a numbered stem if one of them is taken.
    fn take_free_name(&mut self, taken: &mut HashSet<BString>, index: usize) {
        let wanted = self.stem.clone();
        for number in index.. {
            let mut paths = Vec::from_iter((0..self.endings.len()).filter_map(|at| self.path(at)));
            if self.endings.len() > 1 {
                // Files that share a stem would be packed again as one sample.
                paths.push([&self.folder[..], &self.stem, b"\0"].concat().into());
            }
            if !paths.iter().any(|path| taken.contains(path)) {
                return taken.extend(paths);
            }
            let mark = format!("~{number}");
            let stem = shortened(&wanted, self.room() - mark.len());
            (self.stem, self.is_renamed) = ([stem, mark.as_bytes()].concat().into(), true);
        }
    }
}

/// Makes all paths differ. Returns the folders, each after its parent, and the table's name.
pub(super) fn settle(
    places: &mut [Option<Place>],
    empty: &[BString],
) -> (BTreeSet<BString>, BString) {
    let mut folders = BTreeSet::<BString>::new();
    for folder in places
        .iter()
        .flatten()
        .map(|place| &place.folder)
        .chain(empty)
    {
        for slash in folder.rfind_iter("/") {
            if !folders.insert(folder[..slash].into()) {
                break;
            }
        }
    }
    let mut taken = HashSet::from_iter(folders.iter().cloned());
    let mut table = Place::new(b"samples", vec![Some(".csv".into())]);
    table.take_free_name(&mut taken, 0);
    // `a.png` keeps its name, and `a.bmp` gives way.
    for is_exact in [true, false] {
        let places = places.iter_mut().enumerate();
        let places = places.filter_map(|(index, place)| Some((index, place.as_mut()?)));
        for (index, place) in places.filter(|(_, place)| place.is_exact == is_exact) {
            place.take_free_name(&mut taken, index);
        }
    }
    (folders, table.path(0).unwrap_or_default())
}

/// What stands for a field in the names of its files. No two fields get the same.
pub(super) fn field_label(name: &str) -> BString {
    let label = name.replace(['/', '\0'], "_");
    match label == name && name.len() <= MAX_FIELD {
        true => label.into(),
        false => marked(label.as_bytes(), name.as_bytes(), MAX_FIELD).into(),
    }
}

/// A path that is empty or ends with a slash, as one that stays inside the output.
pub(super) fn safe_folder(folder: &[u8]) -> BString {
    let mut safe = BString::default();
    for part in folder
        .strip_suffix(b"/")
        .into_iter()
        .flat_map(|path| path.split_str("/"))
    {
        safe.extend(match safe_name(part) {
            name if name.len() > MAX_NAME => marked(&name, part, MAX_NAME),
            name => name,
        });
        safe.push(b'/');
        if safe.len() > MAX_FOLDERS {
            return format!("long-{}/", digest(folder)).into();
        }
    }
    safe
}

/// A name that is empty or starts with a dot would lead elsewhere, or be hidden from `pack`.
fn safe_name(name: &[u8]) -> Vec<u8> {
    let mut safe = name.replace("\0", "_");
    if matches!(safe.first(), None | Some(b'.')) {
        safe.insert(0, b'_');
    }
    safe
}

/// At most `len` bytes, which end with a digest that tells similar names apart.
fn marked(name: &[u8], original: &[u8], len: usize) -> Vec<u8> {
    let mark = format!("~{}", digest(original));
    [shortened(name, len - mark.len()), mark.as_bytes()].concat()
}

fn digest(bytes: &[u8]) -> String {
    blake3::hash(bytes).to_hex()[..16].into()
}

/// At most `len` bytes, without half a character.
fn shortened(name: &[u8], len: usize) -> &[u8] {
    let ends = name.char_indices().map(|(_, end, _)| end);
    &name[..ends.take_while(|&end| end <= len).last().unwrap_or(0)]
}

/// An extension is a dot and up to 16 letters or digits.
fn split_extension(key: &[u8]) -> (&[u8], &[u8]) {
    let is_extension = |&dot: &usize| {
        let end = &key[dot + 1..];
        end.len() <= 16 && end.iter().all(u8::is_ascii_alphanumeric)
    };
    key.split_at(
        key.rfind_byte(b'.')
            .filter(is_extension)
            .unwrap_or(key.len()),
    )
}
