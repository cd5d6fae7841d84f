//! A file of one of several listings.

use std::path::PathBuf;

use super::files::Listing;
use crate::BadFile;
use crate::codec::Cause;

#[derive(Clone, Copy)]
pub(in crate::source) struct Listed<'a> {
    pub listing: &'a Listing,
    pub file: usize,
    number: u32,
}

/// The numbers of a listing and of a file in it.
pub(in crate::source) type At = (u32, u32);

impl<'a> Listed<'a> {
    pub fn new(listings: &'a [Listing], (number, file): At) -> Self {
        Self {
            listing: &listings[number as usize],
            file: file as usize,
            number,
        }
    }

    pub fn all(listings: &'a [Listing]) -> impl Iterator<Item = Self> {
        listings.iter().zip(0..).flat_map(|(listing, number)| {
            (0..listing.len()).map(move |file| Self {
                listing,
                file,
                number,
            })
        })
    }

    pub fn at(self) -> At {
        (self.number, self.file as u32)
    }

    pub fn name(self) -> &'a [u8] {
        self.listing.name(self.file)
    }

    pub fn folder(self) -> &'a [u8] {
        self.listing.folder(self.file)
    }

    pub fn depth(self) -> u8 {
        self.listing.depth(self.file)
    }

    pub fn is_sample(self) -> bool {
        self.listing.kind(self.file).is_sample()
    }

    pub fn shown(self) -> PathBuf {
        self.listing.shown(self.file)
    }

    pub fn read(self) -> Result<Vec<u8>, Cause> {
        self.listing.read(self.file)
    }

    /// Blames this file for a cause.
    pub fn bad(self) -> impl Fn(Cause) -> BadFile {
        move |cause| BadFile {
            path: self.shown(),
            cause,
        }
    }
}
