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

pub(super) struct Layout {
    pub name: &'static str,
    /// A file belongs to the first that it matches.
    pub patterns: Vec<Pattern>,
}

impl Layout {
    fn new(name: &'static str, patterns: &[impl AsRef<str>]) -> Result<Self> {
        let patterns = patterns.iter().map(|text| Pattern::parse(text.as_ref()));
        Ok(Self {
            name,
            patterns: patterns.collect::<Result<_>>()?,
        })
    }

    pub fn recognise(listing: &Listing) -> Result<Self> {
        let (mut path, mut deepest, mut only_splits) = (Vec::new(), 0, true);
        for file in (0..listing.len()).filter(|&file| FileKind::of(listing.name(file)).is_sample())
        {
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

    pub fn describe(&self) -> String {
        let patterns: Vec<_> = self
            .patterns
            .iter()
            .map(|pattern| &pattern.text[..])
            .collect();
        format!("{} ({})", self.name, patterns.join(" and "))
    }
}
