//! Magnifications, however they are spelt.

use std::cmp::Ordering;
use std::fmt;

use bstr::{BString, ByteSlice};

/// The number in a name of the `mag` column.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Magnification(pub f64);

impl Magnification {
    pub const COLUMN: &str = "mag";

    /// Reads `2.5x`, `2_5x`, `2.5X`, `x2.5`, `2.5x_256px_0px_overlap` and `2.5`.
    pub fn parse(name: &[u8]) -> Option<Self> {
        let name = name.to_str().ok()?;
        let number = match name.split_once(['x', 'X']) {
            None => name,
            Some(("", number)) => number,
            Some((number, rest)) => {
                (rest.is_empty() || rest.starts_with(['_', '-'])).then_some(number)?
            }
        };
        let is_plain = number
            .bytes()
            .all(|byte| byte.is_ascii_digit() || b"._".contains(&byte));
        number
            .replace('_', ".")
            .parse()
            .ok()
            .filter(|&number: &f64| is_plain && number.is_normal())
            .map(Self)
    }

    /// The one spelling of a name in `column`. Only magnifications have several.
    pub fn spell(column: &str, name: BString) -> Result<BString, String> {
        if column != Self::COLUMN {
            return Ok(name);
        }
        let found = Self::parse(&name).map(|number| number.to_string().into());
        found.ok_or_else(|| format!("{name:?} is not a magnification; write it as 20x or 2.5x"))
    }

    /// The order of ids in `column`: magnifications from high to low, and other names by bytes.
    pub fn compare(column: &str, left: &BString, right: &BString) -> Ordering {
        // A set may hold names that are no magnifications. They come last, so that the order is total.
        let number = |name| match column == Self::COLUMN {
            true => Self::parse(name).map_or(0.0, |number| number.0),
            false => 0.0,
        };
        let by_number = number(right).total_cmp(&number(left));
        by_number.then_with(|| left.cmp(right))
    }
}

impl fmt::Display for Magnification {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}x", self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_is_the_same_magnification() {
        for name in [
            "2_5x",
            "2.5x",
            "2.5X",
            "x2.5",
            "2.5x_256px_0px_overlap",
            "2.50",
        ] {
            assert_eq!(Magnification::spell("mag", name.into()).unwrap(), "2.5x");
        }
        for name in ["x", "0x", "256x256", "infx", "1e3x", "-2x", "box"] {
            assert_eq!(Magnification::parse(name.as_bytes()), None, "{name}");
        }
    }

    #[test]
    fn other_names_follow_the_magnifications() {
        let mut names = ["100y", "100x", "0", "200x"].map(BString::from);
        names.sort_by(|left, right| Magnification::compare("mag", left, right));
        assert_eq!(names, ["200x", "100x", "0", "100y"]);
    }
}
