//! COCO's JSON, which LVIS and most labelling tools write too.

use std::collections::HashMap;
use std::collections::btree_map::Entry;

use bstr::{BString, ByteSlice};
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::found::{Found, MAX_KEYPOINTS, Photo, finite, folders, stem, upright};
use super::images::{Images, reversed};
use crate::codec::Cause;
use crate::dataset::annotations::IS_CROWD;
use crate::examples::Examples;
use crate::kernel::Size;
use crate::source::kinds::conventions::MAX_CLASSES;
use crate::source::kinds::interface::Context;
use crate::source::listing::{At, Listed, Listing};
use crate::source::sample::{Object, Units};
use crate::wording::{ANNOTATIONS, CLASSES_OPTION};
use crate::{Error, Result};

/// So many images of one name are told apart by their folders' names.
const MAX_NAMESAKES: usize = 64;
const ABSENT: &str = "is not in the source; add the image, or remove it from the file";

#[derive(Deserialize)]
pub(super) struct Document {
    images: Vec<Image>,
    #[serde(default)]
    annotations: Vec<Annotation>,
    #[serde(default)]
    categories: Vec<Category>,
}

/// The format has numbers, and some tools write text.
#[derive(Clone, Debug, Deserialize, PartialEq, Eq, Hash)]
#[serde(from = "Loose")]
enum Id {
    Number(i64),
    Text(Box<BString>),
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "a number")]
enum Loose {
    Whole(i64),
    Number(f64),
    Flag(bool),
    Text(String),
}

#[derive(Deserialize)]
struct Image {
    id: Id,
    file_name: Option<String>,
    /// LVIS has this alone.
    coco_url: Option<String>,
    width: Option<Id>,
    height: Option<Id>,
}

#[derive(Deserialize)]
struct Annotation {
    image_id: Id,
    category_id: Option<Id>,
    bbox: Option<Box<[f64]>>,
    area: Option<f32>,
    #[serde(default, deserialize_with = "flag")]
    iscrowd: bool,
    keypoints: Option<Box<[f32]>>,
    #[serde(default, rename = "attributes", deserialize_with = "rotation")]
    rotation: f32,
    /// A panoptic file has these in place of a box.
    segments_info: Option<IgnoredAny>,
}

#[derive(Deserialize)]
struct Category {
    id: Id,
    name: Id,
}

impl From<Loose> for Id {
    fn from(id: Loose) -> Self {
        let text = |text: String| {
            text.parse()
                .map_or_else(|_| Self::Text(Box::new(text.into())), Self::Number)
        };
        match id {
            Loose::Whole(number) => Self::Number(number),
            Loose::Flag(flag) => Self::Number(flag.into()),
            Loose::Number(number) => text(number.to_string()),
            // Leading zeros can be all that tells two apart.
            Loose::Text(own) if own.len() > 1 && own.starts_with(['0', '+']) => {
                Self::Text(Box::new(own.into()))
            }
            Loose::Text(own) => text(own),
        }
    }
}

impl Id {
    fn number(&self) -> Option<i64> {
        match self {
            Self::Number(number) => Some(*number),
            Self::Text(_) => None,
        }
    }

    fn text(&self) -> BString {
        match self {
            Self::Number(number) => number.to_string().into(),
            Self::Text(text) => (**text).clone(),
        }
    }
}

fn flag<'de, D: serde::Deserializer<'de>>(from: D) -> Result<bool, D::Error> {
    Ok(Option::<Id>::deserialize(from)?.is_some_and(|it| it != Id::Number(0)))
}

fn rotation<'de, D: serde::Deserializer<'de>>(from: D) -> Result<f32, D::Error> {
    let attributes = serde_json::Value::deserialize(from)?;
    Ok(attributes["rotation"].as_f64().unwrap_or(0.0) as f32)
}

impl Document {
    /// With `is_sure` false, a file that does not look like one of boxes is none.
    pub fn parse(bytes: &[u8], is_sure: bool) -> Result<Option<Self>, Cause> {
        let (text, _, is_malformed) = encoding_rs::UTF_8.decode(bytes);
        let has = |key: &&str| text.contains(&format!("\"{key}\""));
        if !is_sure
            && !["images", "annotations", "categories", "bbox"]
                .iter()
                .all(has)
        {
            return Ok(None);
        }
        if is_malformed {
            return Err("it is not UTF-8; save it as UTF-8".into());
        }
        let document: Self = serde_json::from_str(&text)
            .map_err(|cause| format!("it is not COCO's JSON ({cause}); correct it"))?;
        let is_of_boxes = document.annotations.is_empty()
            || document
                .annotations
                .iter()
                .any(|it| it.bbox.is_some() && it.segments_info.is_none());
        match (is_of_boxes, is_sure) {
            (false, true) => {
                Err("its annotations have no bbox; give a file of instances or of keypoints".into())
            }
            _ => Ok(is_of_boxes.then_some(document)),
        }
    }
}

/// Reads one file after another.
pub(super) struct Reader<'a> {
    listings: &'a [Listing],
    images: Images,
    /// The file that annotates each image.
    claimed: HashMap<At, At>,
    /// The labels of the categories whose ids cannot be labels.
    renumbered: HashMap<BString, u32>,
    pub found: Found,
}

/// With the folder that was given, whose name a file may well state.
fn whole_path(file: Listed<'_>) -> impl DoubleEndedIterator<Item = &[u8]> {
    let root = file
        .listing
        .root
        .file_name()
        .unwrap_or_default()
        .as_encoded_bytes();
    folders(root).chain(folders(file.folder()))
}

impl<'a> Reader<'a> {
    pub fn new(listings: &'a [Listing], sources: usize) -> Self {
        let mut found = Found::default();
        (found.extras.flag, found.extras.has_areas) = (Some(IS_CROWD), true);
        Self {
            images: Images::new(&listings[..sources], |file| {
                reversed(whole_path(file).chain([file.name()]))
            }),
            listings,
            claimed: HashMap::new(),
            renumbered: HashMap::new(),
            found,
        }
    }

    /// The image that `file` calls `name`.
    fn find(&self, file: Listed<'_>, name: &[u8]) -> Result<At, Cause> {
        let is_from_elsewhere =
            name.starts_with(b"/") || name.starts_with(b"..") || name.contains(&b':');
        let parts = Vec::from_iter(folders(name));
        let beside = self
            .images
            .exactly(&reversed(whole_path(file).chain(parts.iter().copied())));
        // The folders above the source are not known, and those of another machine mean nothing.
        let shortened = (0..parts.len()).map(|skipped| {
            let end = reversed(parts[skipped..].iter().copied());
            match skipped == 0 || is_from_elsewhere {
                true => self.images.ending(&end),
                false => self.images.exactly(&end),
            }
        });
        let found = [beside]
            .into_iter()
            .chain(shortened)
            .find(|found| !found.is_empty());
        let found = found.ok_or(ABSENT)?;

        let is_hinted = |folder: &&[u8]| {
            stem(file.name()).contains_str(folder) || whole_path(file).any(|it| it == *folder)
        };
        let hints = |image: At| {
            whole_path(Listed::new(self.listings, image))
                .filter(is_hinted)
                .count()
        };
        let mut scored = Vec::from_iter(
            found
                .iter()
                .take(MAX_NAMESAKES)
                .map(|&(_, image)| (hints(image), image)),
        );
        scored.sort_by_key(|&(hints, _)| std::cmp::Reverse(hints));
        match scored[..] {
            [(best, first), (next, second), ..] if best == next || found.len() > MAX_NAMESAKES => {
                Err(format!(
                    "may be {:?} or {:?}; give their folder as the source, and the file with \
                     {ANNOTATIONS}",
                    Listed::new(self.listings, first).shown(),
                    Listed::new(self.listings, second).shown()
                ))
            }
            _ => Ok(scored[0].1),
        }
    }

    /// Each category's label.
    fn labels(&mut self, categories: &[Category]) -> Result<HashMap<Id, u32>, Cause> {
        let own = |category: &Category| {
            category
                .id
                .number()
                .filter(|id| (0..MAX_CLASSES).contains(id))
        };
        let (are_labels, mut labels) = (
            categories.iter().all(|it| own(it).is_some()),
            HashMap::new(),
        );
        for category in categories {
            let (name, next) = (category.name.text(), self.renumbered.len() as u32 + 1);
            let label = match own(category).filter(|_| are_labels) {
                Some(id) => id as u32,
                None => *self.renumbered.entry(name.clone()).or_insert(next),
            };
            match self.found.names.entry(label) {
                Entry::Occupied(known) if *known.get() != name => {
                    return Err(format!(
                        "category {label} is {name:?}, and was {:?} before; give each class one \
                         id in all files, or pack them one by one with {ANNOTATIONS} and the same \
                         {CLASSES_OPTION}",
                        known.get()
                    ));
                }
                entry => entry.or_insert(name),
            };
            labels.insert(category.id.clone(), label);
        }
        Ok(labels)
    }

    fn object(
        &mut self,
        annotation: Annotation,
        labels: &HashMap<Id, u32>,
    ) -> Result<Object, Cause> {
        let Some(&[x, y, width, height]) = annotation.bbox.as_deref() else {
            return Err("has no bbox of four numbers; correct it".into());
        };
        upright(annotation.rotation.into())?;
        let label = annotation
            .category_id
            .as_ref()
            .and_then(|id| labels.get(id));
        let keypoints = annotation.keypoints.unwrap_or_default();
        if !keypoints.len().is_multiple_of(3) || keypoints.len() > 3 * MAX_KEYPOINTS {
            return Err(format!(
                "does not have up to {MAX_KEYPOINTS} keypoints of three numbers each; correct them"
            ));
        }
        self.found.extras.keypoints = self.found.extras.keypoints.max(keypoints.len() / 3);
        Ok(Object {
            edges: finite([x, y, x + width, y + height])?,
            label: *label
                .ok_or("has a category_id that is not among the categories; add it there")?,
            flag: annotation.iscrowd,
            area: annotation.area.unwrap_or(f32::NAN),
            keypoints,
        })
    }

    /// Returns false, and adds nothing, if none of the file's images is there.
    pub fn add(
        &mut self,
        file: Listed<'_>,
        document: Document,
        context: &mut Context<'_>,
    ) -> Result<bool> {
        let about = |cause: Cause| Error::Data(format!("{:?}: {cause}", file.shown()));
        let (mut places, mut photos) = (HashMap::new(), Vec::new());
        for image in document.images {
            context.tick()?;
            let name = image.file_name.or(image.coco_url).unwrap_or_default();
            if places.insert(image.id.clone(), photos.len()).is_some() {
                return Err(about(format!(
                    "two images have the id {}; give each its own",
                    image.id.text()
                )));
            }
            let side = |side: Option<Id>| {
                usize::try_from(side?.number()?)
                    .ok()
                    .filter(|&side| side > 0)
            };
            let size = side(image.width)
                .zip(side(image.height))
                .map(|(width, height)| Size { width, height });
            let photo = self.find(file, name.as_bytes()).map(|at| Photo {
                image: at,
                file: Some(file.at()),
                units: Units::Pixels(size),
                objects: Vec::new(),
                id: image.id.number(),
            });
            photos.push((name, photo));
        }
        if photos
            .iter()
            .all(|(_, photo)| photo.as_ref().is_err_and(|cause| cause == ABSENT))
        {
            return Ok(false);
        }
        for (name, photo) in &mut photos {
            let earlier = photo
                .as_ref()
                .ok()
                .and_then(|it| self.claimed.insert(it.image, file.at()));
            match earlier {
                Some(other) if other != file.at() => {
                    return Err(Error::Usage(format!(
                        "{:?} and {:?} both annotate {name:?}; choose with {ANNOTATIONS}",
                        Listed::new(self.listings, other).shown(),
                        file.shown()
                    )));
                }
                Some(_) => *photo = Err("is listed twice; merge its two entries".into()),
                None => {}
            }
        }

        let (labels, mut dangling) = (
            self.labels(&document.categories).map_err(about)?,
            Examples::default(),
        );
        for annotation in document.annotations {
            let Some(&place) = places.get(&annotation.image_id) else {
                dangling.add(annotation.image_id.text());
                continue;
            };
            match (self.object(annotation, &labels), &mut photos[place].1) {
                (Ok(object), Ok(photo)) => photo.objects.push(object),
                (Err(cause), photo @ Ok(_)) => {
                    *photo = Err(format!("has an annotation that {cause}"))
                }
                (_, Err(_)) => {}
            }
        }
        let what = format!(
            "annotation(s) in {:?} have an image_id that no image has, and are not packed",
            file.shown()
        );
        context.notes.warnings.extend(dangling.warning(what));
        for (name, photo) in photos {
            match photo {
                Ok(photo) => self.found.photos.push(photo),
                Err(cause) => context
                    .notes
                    .refuse(file.shown(), format!("its image {name:?} {cause}")),
            }
        }
        Ok(true)
    }

    pub fn finish(self, context: &mut Context<'_>) -> Found {
        if !self.renumbered.is_empty() {
            context.notes.warnings.push(format!(
                "the categories' ids are not all numbers below {MAX_CLASSES}, so the labels count them from 1"
            ));
        }
        let mut unlisted = Examples::default();
        let images = self.images.ending(b"").iter().map(|(_, image)| *image);
        for image in images.filter(|image| !self.claimed.contains_key(image)) {
            unlisted.add(Listed::new(self.listings, image).shown());
            context.notes.ignore("images that no annotation file lists");
        }
        context
            .notes
            .warnings
            .extend(unlisted.warning("image(s) are in no annotation file, and are not packed"));
        self.found
    }
}
