//! Path patterns, such as `{split}/{label}/**/*`.

use std::ops::Range;

use regex::bytes::{CaptureLocations, Regex};

use crate::error::require;
use crate::format::Magnification;
use crate::spelling::quoted;
use crate::wording::{FIELD, PATTERN};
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
    /// `{name:join}`: any text, folders too, which joins files and gives no column.
    Join,
}

#[derive(Clone, Debug)]
pub(super) struct Pattern {
    pub text: String,
    /// The field that its files are, if it was given one.
    pub field: Option<String>,
    /// How many characters it spells out.
    pub literals: usize,
    pub captures: Vec<(String, Capture)>,
    /// Whether it ends in a literal extension, and so asks for files of any type.
    pub spells_extension: bool,
    regex: Regex,
}

impl Pattern {
    /// The placeholder that names a field, not a column.
    pub const FIELD: &str = "field";

    pub fn parse(text: &str) -> Result<Self> {
        Self::compile(text, None).map_err(|error| error.about(format_args!("pattern {text:?}")))
    }

    /// Here a final `.*` is one extension, so that the files of two fields agree on the rest.
    pub fn of_field(field: &str, text: &str) -> Result<Self> {
        let pattern = Self::compile(text, Some(field));
        pattern.map_err(|error| error.about(format_args!("field {field:?}, pattern {text:?}")))
    }

    fn compile(text: &str, field: Option<&str>) -> Result<Self> {
        require!(field != Some(""), "the field needs a name");
        require!(
            !text.starts_with('/'),
            "it must be relative to the source folder"
        );
        let (mut expression, mut captures) =
            (String::from("(?s-u)^"), Vec::<(String, Capture)>::new());
        let mut rest = text.trim_start_matches("./");
        let mut literals = 0;
        while !rest.is_empty() {
            if rest == "*" && field.is_some() && text.ends_with(".*") {
                expression.push_str("[^/.]*");
                break;
            }
            let globs = [("**/", "(?:[^/]+/)*"), ("**", ".*"), ("*", "[^/]*")];
            if let Some((glob, meaning)) = globs.iter().find(|(glob, _)| rest.starts_with(glob)) {
                expression.push_str(meaning);
                rest = &rest[glob.len()..];
            } else if let Some((placeholder, after)) =
                rest.strip_prefix('{').and_then(|rest| rest.split_once('}'))
            {
                rest = after;
                if placeholder.contains(',') {
                    let choices = Vec::from_iter(placeholder.split(',').map(regex::escape));
                    expression.push_str(&format!("(?iu:{})", choices.join("|")));
                    literals += placeholder.split(',').map(str::len).min().unwrap_or(0);
                    continue;
                }
                let (name, capture) = parse_placeholder(placeholder)?;
                require!(
                    captures.iter().all(|(other, _)| other != name),
                    "{{{name}}} appears twice"
                );
                if capture == Capture::Integer && expression.ends_with('*') {
                    // A glob just before the number must leave it all of its digits.
                    expression.push('?');
                }
                expression.push_str(match capture {
                    Capture::Integer => "([0-9]+)",
                    Capture::Join => "(.+)",
                    _ => "([^/]+?)",
                });
                captures.push((name.into(), capture));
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
                literals += literal.len();
                rest = after;
            }
        }
        let regex = Regex::new(&format!("{expression}$"))
            .map_err(|cause| Error::Usage(cause.to_string()))?;
        let has_choice = text
            .rsplit_once(".{")
            .is_some_and(|(_, end)| end.contains(',') && !end.contains('/'));
        let spells_extension = has_choice
            || text
                .rsplit(['*', '}', '/'])
                .next()
                .is_some_and(|end| end.contains('.'));
        Ok(Self {
            text: text.into(),
            field: field.map(Into::into),
            literals,
            captures,
            spells_extension,
            regex,
        })
    }

    /// The pattern of the class folders alone, if this one has such folders at a fixed depth.
    pub fn class_folders(&self) -> Option<Self> {
        let (before, _) = self.text.split_once("{label}/")?;
        (!before.contains("**"))
            .then(|| Self::compile(&format!("{before}{{label}}/"), None).ok())?
    }

    pub fn has(&self, placeholder: &str) -> bool {
        self.captures.iter().any(|(name, _)| name == placeholder)
    }

    /// The placeholders that give columns.
    pub fn columns(&self) -> impl Iterator<Item = &(String, Capture)> {
        self.captures
            .iter()
            .filter(|(name, capture)| name != Self::FIELD && *capture != Capture::Join)
    }

    /// As the command takes it, for paths that start with the folders `within`.
    pub fn as_option(&self, within: &str) -> String {
        match &self.field {
            Some(field) => format!(
                "{FIELD:+} {}={}",
                quoted(field),
                quoted(&format!("{within}{}", self.text))
            ),
            None => format!("{PATTERN:+} {}", quoted(&format!("{within}{}", self.text))),
        }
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
        Some((name, "join")) => (name, Capture::Join),
        Some((_, other)) => {
            return Err(Error::unknown(
                "placeholder type",
                other,
                ["int", "path", "join"],
            ));
        }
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

    /// The text of a placeholder in the path that last matched.
    pub fn text<'a>(&self, placeholder: &str, path: &'a [u8]) -> Option<&'a [u8]> {
        let (_, _, place) = self.captured().find(|(name, ..)| *name == placeholder)?;
        Some(&path[place])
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
