//! Path patterns, such as `{split}/{label}/**/*`.

use std::ops::Range;

use regex::bytes::{CaptureLocations, Regex};

use crate::error::require;
use crate::format::Magnification;
use crate::{Error, Result};

/// What a placeholder takes from a path.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Capture {
    /// `{name}`: a category.
    Category,
    /// `{name:int}`: an integer.
    Integer,
    /// `{name:path}`: a category, which is the whole path up to there.
    Path,
}

#[derive(Clone, Debug)]
pub(super) struct Pattern {
    pub text: String,
    pub captures: Vec<(String, Capture)>,
    /// Whether it ends in a literal extension, and so asks for files of any type.
    pub spells_extension: bool,
    regex: Regex,
}

impl Pattern {
    /// The placeholder that names a field, not a column.
    pub const FIELD: &str = "field";

    pub fn parse(text: &str) -> Result<Self> {
        Self::compile(text).map_err(|error| error.about(format_args!("pattern {text:?}")))
    }

    fn compile(text: &str) -> Result<Self> {
        require!(
            !text.starts_with('/'),
            "it must be relative to the source folder"
        );
        let (mut expression, mut captures) =
            (String::from("(?s-u)^"), Vec::<(String, Capture)>::new());
        let mut rest = text.trim_start_matches("./");
        while !rest.is_empty() {
            let globs = [("**/", "(?:[^/]+/)*"), ("**", ".*"), ("*", "[^/]*")];
            if let Some((glob, meaning)) = globs.iter().find(|(glob, _)| rest.starts_with(glob)) {
                expression.push_str(meaning);
                rest = &rest[glob.len()..];
            } else if let Some((placeholder, after)) =
                rest.strip_prefix('{').and_then(|rest| rest.split_once('}'))
            {
                let (name, capture) = parse_placeholder(placeholder)?;
                require!(
                    captures.iter().all(|(other, _)| other != name),
                    "{{{name}}} appears twice"
                );
                if capture == Capture::Integer && expression.ends_with('*') {
                    // A glob just before the number must leave it all of its digits.
                    expression.push('?');
                }
                expression.push_str(if capture == Capture::Integer {
                    "([0-9]+)"
                } else {
                    "([^/]+?)"
                });
                captures.push((name.into(), capture));
                rest = after;
            } else {
                let (literal, after) =
                    rest.split_at(rest.find(['*', '{', '}']).unwrap_or(rest.len()));
                require!(
                    !literal.is_empty(),
                    "a brace has no partner; write placeholders as {{name}}"
                );
                let is_extension = after.is_empty() && literal.rfind('.') == Some(0);
                let flags = if is_extension { "i" } else { "u" };
                expression.push_str(&format!("(?{flags}:{})", regex::escape(literal)));
                rest = after;
            }
        }
        let regex = Regex::new(&format!("{expression}$"))
            .map_err(|cause| Error::Usage(cause.to_string()))?;
        let spells_extension = text
            .rsplit(['*', '}', '/'])
            .next()
            .is_some_and(|end| end.contains('.'));
        Ok(Self {
            text: text.into(),
            captures,
            spells_extension,
            regex,
        })
    }

    /// The pattern of the class folders alone, if this one has such folders at a fixed depth.
    pub fn class_folders(&self) -> Option<Self> {
        let (before, _) = self.text.split_once("{label}/")?;
        (!before.contains("**")).then(|| Self::compile(&format!("{before}{{label}}/")).ok())?
    }

    pub fn matcher(&self) -> Matcher<'_> {
        Matcher {
            pattern: self,
            locations: self.regex.capture_locations(),
        }
    }
}

fn parse_placeholder(placeholder: &str) -> Result<(&str, Capture)> {
    let (name, capture) = match placeholder.split_once(':') {
        None => (placeholder, Capture::Category),
        Some((name, "int")) => (name, Capture::Integer),
        Some((name, "path")) => (name, Capture::Path),
        Some((_, other)) => return Err(Error::unknown("placeholder type", other, ["int", "path"])),
    };
    require!(
        !name.is_empty()
            && name
                .chars()
                .all(|letter| letter.is_alphanumeric() || letter == '_'),
        "{{{placeholder}}} needs a name of letters, digits and underscores"
    );
    Ok((name, capture))
}

/// Matches many paths without allocating.
pub(super) struct Matcher<'a> {
    pub pattern: &'a Pattern,
    locations: CaptureLocations,
}

impl Matcher<'_> {
    pub fn matches(&mut self, path: &[u8]) -> bool {
        let is_sound = |(name, _, place): (&str, Capture, Range<usize>)| {
            name != Magnification::COLUMN || Magnification::parse(&path[place]).is_some()
        };
        self.pattern
            .regex
            .captures_read(&mut self.locations, path)
            .is_some()
            && self.captured().all(is_sound)
    }

    /// Each placeholder's name, type and place in the path that last matched.
    pub fn captured(&self) -> impl Iterator<Item = (&str, Capture, Range<usize>)> {
        self.pattern
            .captures
            .iter()
            .enumerate()
            .map(|(at, (name, capture))| {
                let (start, end) = self.locations.get(at + 1).unwrap_or_default();
                (
                    &name[..],
                    *capture,
                    if *capture == Capture::Path {
                        0..end
                    } else {
                        start..end
                    },
                )
            })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn captured<'a>(pattern: &str, path: &'a str) -> Option<Vec<&'a str>> {
        let pattern = Pattern::parse(pattern).unwrap();
        let mut matcher = pattern.matcher();
        matcher
            .matches(path.as_bytes())
            .then(|| matcher.captured().map(|(_, _, at)| &path[at]).collect())
    }

    #[test]
    fn placeholders_and_globs_take_their_parts() {
        assert_eq!(captured("{label}/**/*", "cat/a/b/1.jpg").unwrap(), ["cat"]);
        assert_eq!(captured("{label}/**/*", "1.jpg"), None);
        assert_eq!(
            captured("*{id:int}.jpg", "v2-img-112.jpg").unwrap(),
            ["112"]
        );
        assert_eq!(
            captured("{label}/{group:path}/*", "real/v1/0.png").unwrap(),
            ["real", "real/v1"]
        );
        assert_eq!(
            captured("*/{id:int}_{field}.npy", "0/17_uni_grid.NPY").unwrap(),
            ["17", "uni_grid"]
        );
        assert_eq!(
            captured("é [1]/{slide}.h5", "é [1]/a.b.h5").unwrap(),
            ["a.b"]
        );
    }

    #[test]
    fn malformed_patterns_are_refused() {
        for pattern in [
            "{label/*",
            "label}/*",
            "{}/*",
            "{a}/{a}",
            "{a:float}",
            "/{a}",
        ] {
            assert!(
                matches!(Pattern::parse(pattern), Err(Error::Usage(_))),
                "{pattern}"
            );
        }
    }
}
