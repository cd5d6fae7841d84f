//! Recognising a folder's layout, which means choosing built-in patterns.

use bstr::ByteSlice;

use super::content::FileKind;
use super::listing::Listing;
use super::pattern::Pattern;
use crate::Result;

const SPLITS: [&str; 10] = [
    "train",
    "training",
    "val",
    "valid",
    "validation",
    "dev",
    "test",
    "testing",
    "src",
    "ref",
];

/// Layouts that one file is enough to recognise, because their folders also hold other things.
const SLIDE_BAGS: [(&str, &str); 5] = [
    ("TRIDENT features", "{mag}/features_{field}/{slide}.h5"),
    ("TRIDENT features", "features_{field}/{slide}.h5"),
    ("CLAM features", "h5_files/{slide}.h5"),
    ("CLAM features", "pt_files/{slide}.pt"),
    ("slide features", "{slide}.h5"),
];

const FEATURE_TREE: &str = "{mag}/**/{id:int}_{field}.npy";

pub(super) struct Layout {
    name: &'static str,
    /// A file belongs to the first that it matches.
    pub patterns: Vec<Pattern>,
    /// Whether files are slides' `features` and `coords`, and `{field}` names the encoder.
    pub has_bags: bool,
    /// Class folders of images may hold arrays too, which are then no samples.
    pub images_only: bool,
}

impl Layout {
    fn new(name: &'static str, patterns: &[impl AsRef<str>]) -> Result<Self> {
        let patterns = patterns.iter().map(|text| Pattern::parse(text.as_ref()));
        Ok(Self {
            name,
            patterns: patterns.collect::<Result<_>>()?,
            has_bags: false,
            images_only: false,
        })
    }

    pub fn given(patterns: &[String]) -> Result<Self> {
        Self::new("as given", patterns)
    }

    pub fn recognise(listing: &Listing) -> Result<Self> {
        let kind = |file| FileKind::of(listing.name(file));
        let has_images = (0..listing.len()).any(|file| kind(file) == FileKind::Image);
        for (name, pattern) in SLIDE_BAGS {
            // A lone HDF5 file beside class folders of images is not the dataset.
            let layout = Self::new(name, &[pattern])?;
            if (pattern.contains('/') || !has_images) && layout.fits_a_file(listing) {
                return Ok(Self {
                    has_bags: true,
                    ..layout
                });
            }
        }
        let tree = Self::new("features by magnification", &[FEATURE_TREE])?;
        // Class folders are often called 0, 1 and 2. Magnifications have their x.
        let is_marked = |folder: &bstr::BString| {
            folder
                .split_str("/")
                .next()
                .is_some_and(|top| top.find_byteset("xX").is_some())
        };
        if listing.folders.iter().any(is_marked) && tree.fits_a_file(listing) {
            return Ok(tree);
        }
        let is_sample = |&file: &usize| {
            if has_images {
                kind(file) == FileKind::Image
            } else {
                kind(file).is_sample()
            }
        };
        let layout = Self::of_classes(listing, (0..listing.len()).filter(is_sample))?;
        Ok(Self {
            images_only: has_images,
            ..layout
        })
    }

    fn fits_a_file(&self, listing: &Listing) -> bool {
        let (mut path, mut matcher) = (Vec::new(), self.patterns[0].matcher());
        (0..listing.len()).any(|file| {
            listing.write_path(file, &mut path);
            matcher.matches(&path)
        })
    }

    fn of_classes(listing: &Listing, samples: impl Iterator<Item = usize>) -> Result<Self> {
        let (mut path, mut deepest, mut only_splits) = (Vec::new(), 0, true);
        for file in samples {
            listing.write_path(file, &mut path);
            if let Some((top, _)) = path.split_once_str("/") {
                deepest = deepest.max(path.iter().filter(|&&byte| byte == b'/').count());
                only_splits &= SPLITS
                    .iter()
                    .any(|split| top.eq_ignore_ascii_case(split.as_bytes()));
            }
        }
        match (deepest, only_splits) {
            (0, _) => Self::new("unlabelled files", &["*"]),
            (1, true) => Self::new("splits of unlabelled files", &["{split}/*"]),
            (_, true) => Self::new(
                "splits of class folders",
                &["{split}/{label}/**/*", "{split}/*"],
            ),
            (_, false) => Self::new("class folders", &["{label}/**/*"]),
        }
    }

    /// Whether several files can form one sample.
    pub fn gathers(&self) -> bool {
        self.patterns
            .iter()
            .flat_map(|pattern| &pattern.captures)
            .any(|(name, _)| name == Pattern::FIELD)
    }

    pub fn describe(&self) -> String {
        let patterns: Vec<_> = self
            .patterns
            .iter()
            .map(|pattern| &pattern.text[..])
            .collect();
        format!("{} ({})", self.name, patterns.join(" and "))
    }
}
