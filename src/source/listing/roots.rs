//! Names that tell the sources apart, to start their keys with.

use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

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

    // A link's own name is the one that its user knows.
    let known_as = |(root, real): (&PathBuf, PathBuf)| match root.file_name() {
        Some(_) => std::path::absolute(root).unwrap_or(real),
        None => real,
    };
    let paths: Vec<_> = roots.iter().zip(real).map(known_as).collect();
    let end = |path: &PathBuf, parts: usize| {
        let end: PathBuf = path
            .iter()
            .skip(path.iter().count().saturating_sub(parts).max(1))
            .collect();
        BString::from(end.as_os_str().as_bytes())
    };
    let mut candidates = (1..).map(|parts| {
        paths
            .iter()
            .map(|path| end(path, parts))
            .collect::<IndexSet<_>>()
    });
    let names = candidates
        .find(|names| names.len() == paths.len())
        .unwrap_or_default();

    // An archive goes by the name of the folder that it would be extracted to.
    let stem = |(name, root): (&BString, &PathBuf)| {
        let stem = archive::stem(name).filter(|_| root.is_file());
        BString::from(stem.unwrap_or(name))
    };
    let stems: IndexSet<_> = names.iter().zip(roots).map(stem).collect();
    Ok(Vec::from_iter(if stems.len() == names.len() {
        stems
    } else {
        names
    }))
}

/// For each listing, what its paths must start with to differ from those of the others.
pub(in crate::source) fn prefixes(listings: &[Listing]) -> Vec<BString> {
    let real = |listing: &Listing| {
        let root = listing.root.join(".");
        let absolute = std::path::absolute(&root).unwrap_or(root);
        PathBuf::from_iter(absolute.components())
    };
    let roots = Vec::from_iter(listings.iter().map(real));
    let is_shared = |part: &usize| {
        let first = roots[0].iter().nth(*part);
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
