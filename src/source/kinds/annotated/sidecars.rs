//! Pairing images with annotation files of their own, as YOLO and VOC have them.

use std::collections::HashMap;

use super::found::{Photo, text_of};
use super::images::{self, Images, shared_path};
use crate::Result;
use crate::codec::Cause;
use crate::examples::Examples;
use crate::source::kinds::interface::Context;
use crate::source::listing::{At, Listed, Listing};
use crate::source::sample::{Object, Units};

pub(super) struct Pairs {
    /// Each image that has a file, with that.
    pub files: HashMap<At, At>,
    /// The files that are left, with the cause.
    pub unpaired: Vec<(At, Cause)>,
}

impl Pairs {
    /// The images lie in the first `sources` of the listings. A file in another one, which the user
    /// has named, needs to agree only with the end of its image's path.
    pub fn new<'a>(
        listings: &'a [Listing],
        sources: usize,
        files: impl Iterator<Item = Listed<'a>>,
    ) -> Self {
        let images = Images::new(&listings[..sources], shared_path);
        let mut pairs = Self {
            files: HashMap::new(),
            unpaired: Vec::new(),
        };
        let shown = |at| Listed::new(listings, at).shown();
        for file in files {
            let (path, listing) = (shared_path(file), file.at().0);
            let mut found = match (images.exactly(&path), (listing as usize) < sources) {
                ([], false) => images.ending(&path),
                (exact, _) => exact,
            };
            // Several sources may have the same paths.
            if let Some(own) = found
                .chunk_by(|a, b| a.1.0 == b.1.0)
                .take(sources)
                .find(|it| it[0].1.0 == listing)
            {
                found = own;
            }
            let cause = match found {
                [] => "it annotates an image that is not there; add the image, or remove the file"
                    .into(),
                [(_, image)] => match *pairs.files.entry(*image).or_insert(file.at()) {
                    first if first == file.at() => continue,
                    first => format!(
                        "{:?} annotates the same image; remove one of them",
                        shown(first)
                    ),
                },
                [(_, first), (_, second), ..] => format!(
                    "it may annotate {:?} or {:?}; rename one of them",
                    shown(*first),
                    shown(*second)
                ),
            };
            pairs.unpaired.push((file.at(), cause));
        }
        pairs
    }

    /// Every image, with what `read` makes of its file's text. One without a file has no objects.
    pub fn read(
        self,
        listings: &[Listing],
        sources: usize,
        context: &mut Context<'_>,
        mut read: impl FnMut(&str) -> Result<(Units, Vec<Object>), Cause>,
    ) -> Result<Vec<Photo>> {
        for (file, cause) in self.unpaired {
            context
                .notes
                .refuse(Listed::new(listings, file).shown(), cause);
        }
        let (mut photos, mut bare) = (Vec::new(), Examples::default());
        for image in images::all(&listings[..sources]) {
            context.tick()?;
            let file = self.files.get(&image.at()).copied();
            let (units, objects) = match file.map(|file| Listed::new(listings, file)) {
                Some(file) => match text_of(file).and_then(|text| read(&text)) {
                    Ok(read) => read,
                    Err(cause) => {
                        context.notes.refuse(file.shown(), cause);
                        continue;
                    }
                },
                None => {
                    bare.add(image.shown());
                    (Units::Pixels(None), Vec::new())
                }
            };
            photos.push(Photo {
                image: image.at(),
                file,
                units,
                objects,
                id: None,
            });
        }
        let what = "image(s) have no annotation file, and are packed as showing no object";
        context.notes.warnings.extend(bare.warning(what));
        Ok(photos)
    }
}
