//! The fuzz target of path patterns and magnifications.

use bstr::ByteSlice;

use super::pattern::Pattern;
use crate::format::Magnification;

/// The first line is a pattern. Every other is a path, and its parts are magnifications.
pub fn pattern(input: &[u8]) {
    let mut lines = input.split_str("\n");
    let pattern = Pattern::parse(&lines.next().unwrap_or_default().to_str_lossy()).ok();
    let classes = pattern.as_ref().and_then(Pattern::class_folders);
    let mut matchers = Vec::from_iter(pattern.iter().chain(&classes).map(Pattern::matcher));
    for path in lines {
        for matcher in &mut matchers {
            if matcher.matches(path) {
                let mut places = matcher.captured().map(|(_, _, place)| place);
                assert!(places.all(|place| !path[place].is_empty()));
            }
        }
        for number in path.split_str("/").filter_map(Magnification::parse) {
            assert!(number.0 > 0.0);
            assert_eq!(
                Magnification::parse(number.to_string().as_bytes()),
                Some(number)
            );
        }
    }
}
