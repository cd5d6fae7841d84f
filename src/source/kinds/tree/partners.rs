//! The files that are joined to samples by the placeholders that their patterns share.

use bstr::BString;
use indexmap::IndexMap;

use super::pattern::{Capture, Matcher, Pattern};
use super::samples::Tree;
use crate::format::digest;
use crate::{Error, Result};

/// Two files for one field of a sample are an error already. `{field}` allows for more.
const MAX_FILES: [usize; 2] = [2, 256];

#[derive(Default)]
pub(super) struct Partners {
    /// Samples with their files, in order.
    pairs: Vec<(u32, u32)>,
    /// For each joined field, how many samples lack it, and a file of one that does not.
    pub fields: IndexMap<String, (usize, Option<u32>)>,
}

impl Partners {
    pub fn new(tree: &Tree) -> Self {
        let (mut partners, layout, len) = (Self::default(), &tree.layout, tree.sample_count());
        let (mut sorter, mut path, mut key) = (layout.sorter(), Vec::new(), Vec::new());
        let mut is_served = IndexMap::<_, Vec<bool>>::new();
        for (number, pattern) in (layout.patterns.len()..).zip(&layout.joined) {
            let shared = layout.shared(pattern);
            let mut id = |file: u32| {
                tree.listing.write_path(file as usize, &mut path);
                let matcher = &mut sorter.matchers[tree.pattern_number(file)?];
                write_id(matcher, &path, &shared, &mut key).map(|()| digest(&key))
            };
            let own = (0..tree.listing.len() as u32)
                .filter(|&file| tree.pattern_number(file) == Some(number));
            let mut files = Vec::from_iter(own.filter_map(|file| Some((id(file)?, file))));
            files.sort_unstable();

            let field = pattern.field.clone().unwrap_or_default();
            let is_served = is_served
                .entry(field.clone())
                .or_insert_with(|| vec![false; len]);
            let (lacking, example) = partners.fields.entry(field).or_insert((len, None));
            let most = MAX_FILES[usize::from(pattern.has(Pattern::FIELD))];
            for sample in (0..len).filter(|_| !files.is_empty()) {
                let Some(id) = (!is_served[sample])
                    .then(|| id(tree.files(sample)[0]))
                    .flatten()
                else {
                    continue;
                };
                let found = files[files.partition_point(|(other, _)| *other < id)..].iter();
                for &(_, file) in found.take_while(|(other, _)| *other == id).take(most) {
                    partners.pairs.push((sample as u32, file));
                    example.get_or_insert(file);
                    *lacking -= usize::from(!std::mem::replace(&mut is_served[sample], true));
                }
            }
        }
        // The order of a listing is the file system's.
        let place = |file: u32| (tree.pattern_number(file), tree.path(file));
        partners
            .pairs
            .sort_unstable_by(|a, b| a.0.cmp(&b.0).then_with(|| place(a.1).cmp(&place(b.1))));
        partners
    }

    pub fn of(&self, sample: usize) -> impl Iterator<Item = u32> {
        let pairs = &self.pairs[self
            .pairs
            .partition_point(|pair| (pair.0 as usize) < sample)..];
        pairs
            .iter()
            .take_while(move |pair| pair.0 as usize == sample)
            .map(|pair| pair.1)
    }

    pub fn files(&self) -> impl Iterator<Item = u32> {
        self.pairs.iter().map(|pair| pair.1)
    }

    pub fn is_complete(&self, field: &str) -> bool {
        self.fields
            .get(field)
            .is_some_and(|(lacking, _)| *lacking == 0)
    }
}

/// Replaces `id` with the values of the `shared` placeholders, if the pattern has them all.
fn write_id(matcher: &mut Matcher, path: &[u8], shared: &[&str], id: &mut Vec<u8>) -> Option<()> {
    id.clear();
    matcher.matches(path).then_some(())?;
    for name in shared {
        let (_, capture, place) = matcher.captured().find(|(own, ..)| own == name)?;
        let is_padding = |byte: &&u8| capture == Capture::Integer && **byte == b'0';
        id.extend(path[place].iter().skip_while(is_padding));
        id.push(0);
    }
    Some(())
}

impl Tree {
    /// Refuses a given field that no sample has, since its pattern must be wrong.
    pub fn check_joined_fields(&self) -> Result<()> {
        let mut unmatched = self
            .partners
            .fields
            .iter()
            .filter(|(_, (_, example))| example.is_none());
        let unmatched = unmatched.find(|(field, _)| !self.optional.contains(field));
        let Some((field, _)) =
            unmatched.filter(|_| self.layout.row.is_none() && self.sample_count() > 0)
        else {
            return Ok(());
        };
        let files = 0..self.listing.len() as u32;
        let own = files.clone().find(|&file| {
            self.pattern(file)
                .is_some_and(|it| it.field.as_ref() == Some(field))
        });
        let shown = |file| BString::from([&self.listing.within[..], &self.path(file)].concat());
        let found = match (
            own,
            files.clone().find(|&file| self.pattern(file).is_none()),
        ) {
            (Some(own), _) => format!(
                "its files, such as {:?}, agree with no sample on the placeholders",
                shown(own)
            ),
            (_, Some(other)) => format!(
                "its pattern fits no file, and among those left over is {:?}",
                shown(other)
            ),
            _ => "its pattern fits no file".into(),
        };
        Err(Error::Data(format!(
            "no sample, such as {:?}, has a file for the field {field:?}: {found}; correct the pattern",
            shown(self.files(0)[0])
        )))
    }
}
