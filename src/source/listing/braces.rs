//! Brace ranges in a source's name, as in `train-{000..146}.tar`.

use std::ffi::OsString;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::PathBuf;

use bstr::ByteSlice;

const MAX_PATHS: usize = 1 << 20;

/// The paths that a shell would make of `path`, or itself if it exists or would give too many.
pub(crate) fn expand_braces(path: PathBuf) -> Vec<PathBuf> {
    let expanded = (!path.exists()).then(|| expand(path.as_os_str().as_bytes()));
    match expanded.flatten() {
        Some(paths) => Vec::from_iter(
            paths
                .into_iter()
                .map(|path| OsString::from_vec(path).into()),
        ),
        None => vec![path],
    }
}

fn expand(mut rest: &[u8]) -> Option<Vec<Vec<u8>>> {
    let mut paths = vec![Vec::new()];
    while let Some((before, inner)) = rest.split_once_str("{") {
        let (inner, after) = inner.split_once_str("}")?;
        let choices = choices(inner.to_str().ok()?)?;
        if paths.len() * choices.len() > MAX_PATHS {
            return None;
        }
        let pairs = paths
            .iter()
            .flat_map(|path| choices.iter().map(move |choice| (path, choice)));
        paths = pairs
            .map(|(path, choice)| [path, before, choice.as_bytes()].concat())
            .collect();
        rest = after;
    }
    Some(paths.iter().map(|path| [path, rest].concat()).collect())
}

fn choices(inner: &str) -> Option<Vec<String>> {
    let Some((first, last)) = inner.split_once("..") else {
        return inner
            .contains(',')
            .then(|| inner.split(',').map(String::from).collect());
    };
    let is_padded = [first, last]
        .iter()
        .any(|end| end.len() > 1 && end.starts_with('0'));
    let width = if is_padded {
        first.len().max(last.len())
    } else {
        0
    };
    let (first, last): (usize, usize) = (first.parse().ok()?, last.parse().ok()?);
    (last.checked_sub(first)? < MAX_PATHS && width < 256).then(|| {
        (first..=last)
            .map(|number| format!("{number:0width$}"))
            .collect()
    })
}
