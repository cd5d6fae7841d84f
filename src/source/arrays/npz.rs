//! NumPy's `.npz`: a zip archive of `.npy` files, stored or deflated.

use std::fs::File;

use super::archive::Archive;
use super::file::in_member;
use super::members::ArrayFile;
use super::npy;
use crate::codec::Cause;

pub(super) fn read(file: File, len: u64) -> Result<ArrayFile, Cause> {
    let mut archive = Archive::open(file, len)?;
    let mut members = Vec::new();
    for path in archive.names().to_vec() {
        let name = path.strip_suffix(".npy").unwrap_or(&path);
        let member = archive
            .parse(&path, npy::read_member)
            .map_err(|cause| in_member(name, cause))?;
        members.push((name.into(), member));
    }
    ArrayFile::named(members)
}
