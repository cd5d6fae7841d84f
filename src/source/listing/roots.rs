//! Names that tell the sources apart, to start their keys with.

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use bstr::{BString, ByteSlice};
use indexmap::IndexSet;

use super::files::Listing;
use crate::error::require;
use crate::source::archive;
use crate::{Error, Result};

/// The shortest ends of the paths that tell them apart. A single source needs no name.
pub(in crate::source) fn source_names(roots: &[PathBuf]) -> Result<Vec<BString>> {
    require!(
        !roots.is_empty(),
        "there is nothing to pack; give a source folder"
    );
    if roots.len() == 1 {
        return Ok(Vec::new());
    }
    let real = |root: &PathBuf| root.canonicalize().map_err(Error::io("list", root));
    let real = roots.iter().map(real).collect::<Result<IndexSet<_>>>()?;
    require!(
        real.len() == roots.len(),
        "a source is given twice; give each once"
    );

    let paths = Vec::from_iter(roots.iter().map(|root| known_as(root)));
    let mut candidates = (1..).map(|parts| {
        paths
            .iter()
            .map(|path| end(path, parts))
            .collect::<IndexSet<_>>()
    });
    let names = candidates
        .find(|names| names.len() == paths.len())
        .unwrap_or_default();

    let stems =
        IndexSet::<_>::from_iter(names.iter().zip(roots).map(|(name, root)| stem(name, root)));
    Ok(Vec::from_iter(if stems.len() == names.len() {
        stems
    } else {
        names
    }))
}

/// Every name that a source could have among others, the shortest first.
pub(in crate::source) fn possible_names(root: &Path) -> Vec<BString> {
    let path = known_as(root);
    let ends = (1..path.iter().count()).map(|parts| end(&path, parts));
    let names = IndexSet::<_>::from_iter(ends.flat_map(|name| [stem(&name, root), name]));
    Vec::from_iter(names)
}

/// A link's own name is the one that its user knows.
fn known_as(root: &Path) -> PathBuf {
    let path = match root.file_name() {
        Some(_) => std::path::absolute(root),
        None => root.canonicalize(),
    };
    path.unwrap_or(root.into())
}

fn end(path: &Path, parts: usize) -> BString {
    let skipped = path.iter().count().saturating_sub(parts).max(1);
    let end = PathBuf::from_iter(path.iter().skip(skipped));
    end.as_os_str().as_bytes().into()
}

/// An archive goes by the name of the folder that it would be extracted to.
fn stem(name: &BString, root: &Path) -> BString {
    let stem = archive::stem(name).filter(|_| root.is_file());
    stem.unwrap_or(name).into()
}

/// For each listing, what its paths must start with to differ from those of the others.
pub(in crate::source) fn prefixes<'a>(
    listings: impl IntoIterator<Item = &'a Listing>,
) -> Vec<BString> {
    let real = |listing: &Listing| {
        let root = listing.root.join(".");
        let absolute = std::path::absolute(&root).unwrap_or(root);
        PathBuf::from_iter(absolute.components())
    };
    let roots = Vec::from_iter(listings.into_iter().map(real));
    let is_shared = |part: &usize| {
        let first = roots.first().and_then(|root| root.iter().nth(*part));
        first.is_some() && roots.iter().all(|root| root.iter().nth(*part) == first)
    };
    let shared = (0..).take_while(is_shared).count();
    let prefix = |root: &PathBuf| {
        let parts = root.iter().skip(shared).map(OsStrExt::as_bytes);
        let parts = parts.map(|part| part.replace("..", "__"));
        BString::from(bstr::concat(parts.map(|part| [&part[..], b"/"].concat())))
    };
    roots.iter().map(prefix).collect()
}
