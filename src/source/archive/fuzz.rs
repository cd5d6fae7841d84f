//! What the fuzzer asks of the readers of archives.

use std::io::Read;
use std::ops::ControlFlow;

use bstr::ByteSlice;

use crate::source::listing::Listing;
use crate::source::notes::Notes;

/// Lists any bytes as an archive, with the archives inside, and reads the members.
pub fn archive(input: &[u8]) {
    let folder = tempfile::tempdir().expect("there is a temporary folder");
    let path = folder.path().join("input.tar");
    std::fs::write(&path, input).expect("it has room");
    let notes = &mut Notes::default();
    let observer = &mut |_| ControlFlow::Continue(());
    let expected = "a bad archive is a bad file";
    let mut listing = Listing::of_each(&[path], folder.path(), notes, observer)
        .expect(expected)
        .remove(0);
    while listing.expand(|_| true, notes, observer).expect(expected) {}
    while let Some(folder) = listing.enclosing_folder() {
        listing.enter(&folder);
    }

    for file in 0..listing.len().min(64) {
        let path = listing.path(file);
        assert!(path.split_str("/").all(|part| !matches!(part, b"" | b"..")));
        let place = listing.place(file).expect("every file is a member");
        if let Ok(bytes) = listing.read(file) {
            assert_eq!(bytes.len() as u64, place.member.len);
            let mut again = Vec::new();
            let mut copy = listing.open(file).expect("it has just been read");
            copy.read_to_end(&mut again).expect("the copy is whole");
            assert!(again == bytes);
        }
    }
}
