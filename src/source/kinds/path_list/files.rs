//! From the cells of a list to files and keys.

use std::collections::HashMap;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use bstr::{BString, ByteSlice};
use indexmap::IndexSet;
use unicode_normalization::UnicodeNormalization;

use super::part::{ListFile, METADATA};
use crate::Result;
use crate::examples::Examples;
use crate::source::archive;
use crate::source::kinds::interface::Context;
use crate::source::listing::{FileKind, Listing};

/// Fills in the files of a listing's lists.
pub(super) fn find_files<'a>(
    listing: &mut Listing,
    parts: impl Iterator<Item = &'a mut ListFile>,
    context: &mut Context<'_>,
) -> Result<()> {
    let known = HashMap::from_iter(
        listing
            .samples()
            .map(|file| (listing.path(file).into(), file as u32)),
    );
    let mut unused = IndexSet::<_>::from_iter(0..listing.len() as u32);
    for part in parts {
        for row in 0..part.list.table.len() {
            for (_, column) in &part.list.files {
                let cell = Some(part.list.table.cell(row, *column)).filter(|cell| !cell.is_empty());
                let file = cell
                    .map(|cell| find_file(listing, &known, &part.folder, cell))
                    .transpose()?;
                file.inspect(|file| _ = unused.swap_remove(file));
                part.files.push(file);
            }
        }
        context.tick()?;
    }
    let mut unlisted = Examples::default();
    for name in unused.iter().map(|&file| listing.name(file as usize)) {
        if FileKind::of(name).is_sample() {
            unlisted.add(name.as_bstr());
        }
        if !listing.is_single_file && !METADATA.contains(&name) {
            context.notes.ignore("files that no row names");
        }
    }
    context
        .notes
        .warnings
        .extend(unlisted.warning("file(s) have no row, and were left out"));
    Ok(())
}

/// The file that a cell names. One that is not listed is added, and may prove to be missing.
fn find_file(
    listing: &mut Listing,
    known: &HashMap<BString, u32>,
    folder: &[u8],
    cell: &str,
) -> Result<u32> {
    // Lists come from Windows too, and macOS writes accents apart.
    let slashed = cell.replace('\\', "/");
    let spellings = [cell.into(), slashed.nfd().collect(), slashed].map(|spelling: String| {
        match spelling.starts_with('/') {
            true => spelling.into_bytes(),
            false => [folder, spelling.as_bytes()].concat(),
        }
    });
    let listed =
        |path: &Vec<u8>| known.get(&archive::normalise(path).filter(|_| !path.starts_with(b"/"))?);
    if let Some(&file) = spellings.iter().find_map(listed) {
        return Ok(file);
    }
    let exists = |path: &&Vec<u8>| **path != spellings[2] && listing.full_path(path).exists();
    listing.push(
        0,
        spellings.iter().find(exists).unwrap_or(&spellings[2]),
        None,
    )?;
    Ok(listing.len() as u32 - 1)
}

/// A path as a key, which is relative and never leads upwards.
pub(super) fn key_of(path: &str, root: &Path) -> BString {
    let path = path.replace('\\', "/");
    let root = std::path::absolute(root.join(".")).unwrap_or_default();
    let inner = Path::new(&path)
        .strip_prefix(root)
        .unwrap_or(path.as_ref())
        .as_os_str()
        .as_bytes();
    archive::normalise(inner).unwrap_or_else(|| {
        let parts = inner
            .split_str("/")
            .filter(|part| !matches!(*part, b"" | b"." | b".."));
        bstr::join("/", parts).into()
    })
}
