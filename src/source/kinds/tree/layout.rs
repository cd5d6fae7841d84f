//! Recognising a folder's layout, which means choosing built-in patterns.

use std::collections::BTreeSet;

use bstr::ByteSlice;

use super::pattern::Pattern;
use crate::Result;
use crate::error::require;
use crate::format::RecordedLayout;
use crate::source::kinds::conventions::is_split;
use crate::source::listing::{FileKind, Listing};

const SLIDE_BAGS: [(&str, &str); 5] = [
    ("TRIDENT features", "{mag}/features_{field}/{slide}.h5"),
    ("TRIDENT features", "features_{field}/{slide}.h5"),
    ("CLAM features", "h5_files/{slide}.h5"),
    ("CLAM features", "pt_files/{slide}.pt"),
    ("slide features", "{slide}.h5"),
];

/// How the names of CLAM's and TRIDENT's other folders start.
const BY_PRODUCTS: [&str; 8] = [
    "contours",
    "masks",
    "patches",
    "pt_files",
    "slide_features",
    "stitches",
    "thumbnails",
    "visualization",
];

const FEATURE_TREE: &str = "{mag}/**/{id:int}_{field}.npy";

const GIVEN: &str = "as given";

pub(crate) fn splits_of_classes() -> RecordedLayout {
    RecordedLayout {
        name: "splits of class folders".into(),
        patterns: vec!["{split}/{label}/**/*".into(), "{split}/*".into()],
    }
}

#[derive(Clone)]
pub(in crate::source) struct Layout {
    name: String,
    /// A file belongs to the first that it matches.
    pub(super) patterns: Vec<Pattern>,
    /// Whether files are slides' `features` and `coords`, and `{field}` names the encoder.
    pub has_bags: bool,
    /// Class folders of images may hold arrays too, which are then no samples.
    pub images_only: bool,
}

impl Layout {
    fn new(name: &str, patterns: &[impl AsRef<str>]) -> Result<Self> {
        let patterns = patterns.iter().map(|text| Pattern::parse(text.as_ref()));
        Ok(Self {
            name: name.into(),
            patterns: patterns.collect::<Result<_>>()?,
            has_bags: false,
            images_only: false,
        })
    }

    pub fn given(patterns: &[String]) -> Result<Self> {
        let layout = Self::new(GIVEN, patterns)?;
        let columns = |pattern: &Pattern| {
            let names = pattern.captures.iter().map(|(name, _)| name.clone());
            BTreeSet::from_iter(names.filter(|name| name != Pattern::FIELD))
        };
        require!(
            !layout.gathers()
                || layout
                    .patterns
                    .iter()
                    .all(|pattern| columns(pattern) == columns(&layout.patterns[0])),
            "the files of a sample must agree on its columns; give each of {patterns:?} the same placeholders, apart from {{field}}"
        );
        Ok(layout)
    }

    pub fn recognise(listing: &Listing) -> Result<Self> {
        let has_images = (0..listing.len()).any(|file| listing.kind(file) == FileKind::Image);
        for (name, pattern) in SLIDE_BAGS {
            let layout = Self {
                has_bags: true,
                ..Self::new(name, &[pattern])?
            };
            if layout.fits_most(listing) {
                return Ok(layout);
            }
        }
        let tree = Self::new("features by magnification", &[FEATURE_TREE])?;
        // Class folders are often called 0, 1 and 2. Magnifications have their x.
        let has_x = |folder: &bstr::BString| {
            folder
                .split_str("/")
                .next()
                .is_some_and(|top| top.find_byteset("xX").is_some())
        };
        if listing.folders.iter().any(has_x) && tree.fits_most(listing) {
            return Ok(tree);
        }
        let is_wanted = |&file: &usize| !has_images || listing.kind(file) == FileKind::Image;
        let layout = Self::of_classes(listing, listing.samples().filter(is_wanted))?;
        Ok(Self {
            images_only: has_images,
            ..layout
        })
    }

    fn of_record(record: &RecordedLayout) -> Result<Self> {
        Ok(Self {
            has_bags: SLIDE_BAGS.iter().any(|(name, _)| *name == record.name),
            ..Self::new(&record.name, &record.patterns)?
        })
    }

    /// Nothing for patterns that were given.
    pub fn record(&self) -> Option<RecordedLayout> {
        (self.name != GIVEN).then(|| RecordedLayout {
            name: self.name.clone(),
            patterns: self.patterns.iter().map(|it| it.text.clone()).collect(),
        })
    }

    /// A dataset's own layout, where that fits the listing and gives a column that this does not.
    pub fn or_recorded(self, record: Option<&RecordedLayout>, listing: &Listing) -> Result<Self> {
        let Some(recorded) = record.map(Self::of_record).transpose()? else {
            return Ok(self);
        };
        let captures = |layout: &Self| {
            let all = layout.patterns.iter().flat_map(|pattern| &pattern.captures);
            BTreeSet::from_iter(all.map(|(name, _)| name.clone()))
        };
        Ok(
            match !captures(&recorded).is_subset(&captures(&self)) && recorded.fits_most(listing) {
                true => Self {
                    images_only: self.images_only,
                    ..recorded
                },
                false => self,
            },
        )
    }

    /// Whether the pattern takes at least half of the files that could be samples.
    fn fits_most(&self, listing: &Listing) -> bool {
        let (mut path, mut matcher) = (Vec::new(), self.patterns[0].matcher());
        let (mut fitting, mut others) = (0u64, 0);
        for file in listing.samples() {
            listing.write_path(file, &mut path);
            if matcher.matches(&path) {
                fitting += 1;
            } else if !self.is_by_product(&path) {
                others += 1;
            }
        }
        fitting > 0 && fitting >= others
    }

    /// Whether a file is one of those that the tools which make slide bags leave beside them.
    pub fn is_by_product(&self, path: &[u8]) -> bool {
        let is_known = |part: &[u8]| {
            BY_PRODUCTS
                .iter()
                .any(|known| part.starts_with(known.as_bytes()))
        };
        self.has_bags && path.rsplit_str("/").skip(1).any(is_known)
    }

    fn of_classes(listing: &Listing, samples: impl Iterator<Item = usize>) -> Result<Self> {
        let (mut path, mut deepest, mut only_splits) = (Vec::new(), 0, true);
        for file in samples {
            listing.write_path(file, &mut path);
            if let Some((top, _)) = path.split_once_str("/") {
                deepest = deepest.max(path.iter().filter(|&&byte| byte == b'/').count());
                only_splits &= is_split(top);
            }
        }
        match (deepest, only_splits) {
            (0, _) => Self::new("unlabelled files", &["*"]),
            (1, true) => Self::new("splits of unlabelled files", &["{split}/*"]),
            (_, true) => Self::of_record(&splits_of_classes()),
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
