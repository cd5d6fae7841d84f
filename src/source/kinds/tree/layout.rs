//! A layout: the patterns that make samples, and those of the files that are joined to them.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::bytes::{Regex, RegexBuilder};

use super::pattern::{Matcher, Pattern};
use super::table::{List, ROWS, Row, SPLITS_OF_CLASSES, Use};
use crate::Result;
use crate::error::require;
use crate::format::RecordedLayout;
use crate::source::listing::FileKind;

const GIVEN: &str = "as given";
const WITH_SIDE_FILES: &str = " with side files";

pub(super) static TABLE: LazyLock<Vec<Layout>> =
    LazyLock::new(|| ROWS.iter().map(Layout::of_row).collect());

pub(crate) fn splits_of_classes() -> RecordedLayout {
    Layout::of_row(&SPLITS_OF_CLASSES).recorded()
}

#[derive(Clone, Default)]
pub(in crate::source) struct Layout {
    title: String,
    /// A file belongs to the first that it matches.
    pub(super) patterns: Vec<Pattern>,
    /// Each has a field. Its files go to the samples that agree on the placeholders that both have.
    pub(super) joined: Vec<Pattern>,
    pub(super) row: Option<&'static Row>,
    pub(super) marker: Option<Regex>,
    by_products: Option<Regex>,
    other_data: Option<Regex>,
    /// Class folders of images may hold arrays too, which are then no samples.
    pub(super) images_only: bool,
}

impl Layout {
    /// Without any of `patterns`, those of the first field make the samples.
    fn new(
        title: &str,
        patterns: &[impl AsRef<str>],
        fields: &[(impl AsRef<str>, impl AsRef<str>)],
    ) -> Result<Self> {
        let patterns = patterns.iter().map(|text| Pattern::parse(text.as_ref()));
        let mut patterns = patterns.collect::<Result<Vec<_>>>()?;
        let joined = fields
            .iter()
            .map(|(field, text)| Pattern::of_field(field.as_ref(), text.as_ref()));
        let mut joined = joined.collect::<Result<Vec<_>>>()?;
        if let Some(first) = joined
            .first()
            .map(|it| it.field.clone())
            .filter(|_| patterns.is_empty())
        {
            (patterns, joined) = joined
                .into_iter()
                .partition(|pattern| pattern.field == first);
        }
        require!(
            !patterns.is_empty(),
            "the layout {title:?} has no pattern; give one"
        );
        Ok(Self {
            title: title.into(),
            patterns,
            joined,
            ..Self::default()
        })
    }

    fn of_row(row: &'static Row) -> Self {
        let regex = |text| {
            let regex = RegexBuilder::new(text)
                .unicode(false)
                .dot_matches_new_line(true)
                .build();
            regex.expect("the table's expressions are valid")
        };
        Self {
            row: Some(row),
            marker: row.marker.map(regex),
            by_products: row.by_products.map(regex),
            other_data: row.other_data.map(regex),
            ..Self::new(row.title, row.patterns, row.fields)
                .expect("the table's patterns are valid")
        }
    }

    pub fn given(patterns: &[String], fields: &[(String, String)]) -> Result<Self> {
        require!(
            patterns.len() + fields.len() <= u8::MAX.into(),
            "there are over 255 patterns; give fewer"
        );
        let layout = Self::new(GIVEN, patterns, fields)?;
        let columns = |pattern: &Pattern| {
            BTreeSet::from_iter(pattern.columns().map(|(name, _)| name.clone()))
        };
        require!(
            !layout.gathers()
                || layout
                    .patterns
                    .iter()
                    .all(|it| columns(it) == columns(&layout.patterns[0])),
            "the files of a sample must agree on its columns; give each of {patterns:?} the same placeholders, apart from {{field}}"
        );
        for pattern in &layout.joined {
            require!(
                !layout.shared(pattern).is_empty(),
                "{:?} shares no placeholder with {:?}, so their files cannot be paired; write what \
                 their paths have in common as {{id}} in both",
                pattern.text,
                layout.patterns[0].text
            );
        }
        Ok(layout)
    }

    /// The same samples, with the files that lie beside them under these fields and extensions.
    pub(super) fn with_side_files(&self, sides: &[(&str, &str)]) -> Self {
        let fields = [("image", "*")]
            .iter()
            .chain(sides)
            .flat_map(|&(field, extension)| {
                let folders = self
                    .patterns
                    .iter()
                    .map(|it| it.text.trim_end_matches('*').trim_end_matches("**/"));
                folders.map(move |folders| (field, format!("{folders}{{id:join}}.{extension}")))
            });
        let title = format!("{}{WITH_SIDE_FILES}", self.title);
        let layout = Self::new(&title, &[""; 0], &Vec::from_iter(fields))
            .expect("the table's patterns are valid");
        Self {
            row: self.row,
            images_only: true,
            ..layout
        }
    }

    pub(super) fn of_record(record: &RecordedLayout) -> Result<Self> {
        if let Some(known) = TABLE.iter().find(|layout| layout.recorded() == *record) {
            return Ok(known.clone());
        }
        let title = record.name.trim_end_matches(WITH_SIDE_FILES);
        Ok(Self {
            row: ROWS.iter().find(|row| row.title == title),
            ..Self::new(&record.name, &record.patterns, &record.fields)?
        })
    }

    /// Nothing for patterns that were given.
    pub fn record(&self) -> Option<RecordedLayout> {
        (self.title != GIVEN).then(|| self.recorded())
    }

    fn recorded(&self) -> RecordedLayout {
        let plain = self.patterns.iter().filter(|it| it.field.is_none());
        RecordedLayout {
            name: self.title.clone(),
            patterns: plain.map(|it| it.text.clone()).collect(),
            fields: self
                .all()
                .filter_map(|it| Some((it.field.clone()?, it.text.clone())))
                .collect(),
        }
    }

    /// Every pattern, in the order of their numbers.
    pub(super) fn all(&self) -> impl Iterator<Item = &Pattern> {
        self.patterns.iter().chain(&self.joined)
    }

    /// The placeholders that pair a joined pattern's files with samples.
    pub(super) fn shared<'a>(&self, joined: &'a Pattern) -> Vec<&'a str> {
        let names = joined.captures.iter().map(|(name, _)| &name[..]);
        names
            .filter(|&name| name != Pattern::FIELD && self.patterns.iter().any(|it| it.has(name)))
            .collect()
    }

    pub(super) fn columns(&self) -> BTreeSet<&String> {
        self.patterns
            .iter()
            .flat_map(Pattern::columns)
            .map(|(name, _)| name)
            .collect()
    }

    pub fn has_bags(&self) -> bool {
        self.row.is_some_and(|row| row.has_bags)
    }

    pub(super) fn has_slides(&self) -> bool {
        self.row.is_some_and(|row| row.used == Use::WithSlides)
    }

    pub(super) fn is_general(&self) -> bool {
        self.row.is_some_and(Row::is_general)
    }

    /// Whether samples may lack the joined fields, as a test split lacks its masks.
    pub(super) fn is_lenient(&self) -> bool {
        self.row.is_some_and(|row| !row.is_general())
    }

    pub(super) fn lists(&self) -> &'static [List] {
        self.row.map_or(&[], |row| row.lists)
    }

    pub(super) fn is_by_product(&self, path: &[u8]) -> bool {
        self.by_products
            .as_ref()
            .is_some_and(|regex| regex.is_match(path))
    }

    pub(super) fn is_other_data(&self, path: &[u8]) -> bool {
        self.other_data
            .as_ref()
            .is_some_and(|regex| regex.is_match(path))
    }

    /// Whether several files can form one sample by differing in `{field}` alone.
    pub fn gathers(&self) -> bool {
        self.patterns
            .iter()
            .any(|pattern| pattern.has(Pattern::FIELD))
    }

    pub(super) fn sorter(&self) -> Sorter<'_> {
        Sorter {
            layout: self,
            matchers: self.all().map(Pattern::matcher).collect(),
        }
    }

    /// The patterns as the command takes them.
    pub(super) fn as_options(&self, within: &str) -> String {
        Vec::from_iter(self.all().map(|it| it.as_option(within))).join(" ")
    }

    /// A layout with fields is shown as the options that give it. `within` is what wraps the data.
    pub(super) fn describe(&self, within: &str) -> String {
        if self.has_slides() {
            let folders = self.patterns[0]
                .text
                .split("{slide}")
                .next()
                .unwrap_or_default();
            return format!("{} ({within}{folders}{{slide}}.*)", self.title);
        }
        if self.all().any(|pattern| pattern.field.is_some()) {
            return format!("{} ({})", self.title, self.as_options(within));
        }
        let patterns = Vec::from_iter(
            self.patterns
                .iter()
                .map(|it| format!("{within}{}", it.text)),
        );
        format!("{} ({})", self.title, patterns.join(" and "))
    }
}

/// Finds the pattern that a file belongs to.
pub(super) struct Sorter<'a> {
    layout: &'a Layout,
    pub matchers: Vec<Matcher<'a>>,
}

impl Sorter<'_> {
    /// The number of the pattern, whose matcher then holds the placeholders. Of two fields that a
    /// file could be, as `1_mask.png` fits `{id}.*` and `{id}_mask.*`, the one that spells more of it.
    pub fn find(&mut self, path: &[u8], kind: FileKind) -> Option<usize> {
        let is_wanted = kind == FileKind::Image || (kind.is_sample() && !self.layout.images_only);
        if self.layout.has_slides() && kind != FileKind::Slide {
            return None;
        }
        let mut best: Option<(usize, &Pattern)> = None;
        for (number, matcher) in self.matchers.iter_mut().enumerate() {
            let own = matcher.pattern;
            let may_win = best
                .is_none_or(|(_, best)| best.field != own.field && best.literals < own.literals);
            if may_win && (is_wanted || own.spells_extension) && matcher.matches(path) {
                best = Some((number, own));
            }
        }
        best.map(|(number, _)| number)
            .filter(|_| !self.layout.is_other_data(path))
    }
}
