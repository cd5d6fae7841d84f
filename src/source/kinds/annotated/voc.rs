//! Pascal VOC's XML, which labelImg, CVAT and Roboflow write too.

use bstr::BString;
use indexmap::IndexSet;
use serde::Deserialize;

use super::found::{Found, finite, upright};
use super::sidecars::Pairs;
use crate::Result;
use crate::codec::Cause;
use crate::dataset::annotations::DIFFICULT;
use crate::kernel::Size;
use crate::source::kinds::interface::Context;
use crate::source::listing::Listing;
use crate::source::sample::{Extras, Object, Units};

/// The class 0 of VOC's masks and of torchvision's detectors.
const BACKGROUND: &str = "__background__";

#[derive(Deserialize)]
struct Annotation {
    size: Option<Sides>,
    #[serde(default)]
    object: Vec<Element>,
}

#[derive(Deserialize)]
struct Sides {
    width: Option<String>,
    height: Option<String>,
}

#[derive(Deserialize)]
struct Element {
    name: String,
    difficult: Option<String>,
    bndbox: Corners,
    #[serde(default)]
    attributes: Attributes,
}

#[derive(Default, Deserialize)]
struct Attributes {
    #[serde(default)]
    attribute: Vec<Attribute>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Attribute {
    name: String,
    value: String,
}

#[derive(Deserialize)]
struct Corners {
    xmin: String,
    ymin: String,
    xmax: String,
    ymax: String,
}

/// Whether a text is such a file, sound or not.
pub(super) fn resembles(text: &str) -> bool {
    text.contains("<annotation>") || text.contains("<annotation ")
}

fn number(text: &str) -> Result<f64, Cause> {
    text.trim()
        .parse()
        .map_err(|_| format!("it has {text:?} in place of a number; correct it"))
}

/// A label is its class's place in `names`, to which a new one is added.
pub(super) fn parse(
    text: &str,
    names: &mut IndexSet<BString>,
) -> Result<(Units, Vec<Object>), Cause> {
    if !resembles(text) {
        return Err("it is no VOC annotation, since it has no <annotation>; move it away".into());
    }
    let annotation: Annotation = quick_xml::de::from_str(text)
        .map_err(|cause| format!("it is no sound VOC annotation ({cause}); correct it"))?;
    // labelImg writes 0 where it could not open the image.
    let side = |side: Option<String>| {
        number(&side?)
            .ok()
            .map(|side| side as usize)
            .filter(|&side| side > 0)
    };
    let size = annotation.size.and_then(|it| {
        Some(Size {
            width: side(it.width)?,
            height: side(it.height)?,
        })
    });
    let object = |Element {
                      name,
                      difficult,
                      bndbox,
                      attributes,
                  }| {
        for turn in attributes
            .attribute
            .iter()
            .filter(|it| it.name == "rotation")
        {
            upright(number(&turn.value)?).map_err(|cause| format!("a box {cause}"))?;
        }
        // Pixels count from 1, and both ends belong to the box. Some tools count from 0.
        let start = |text: &str| number(text).map(|at| if at < 1.0 { at } else { at - 1.0 });
        let name = Some(name.trim()).filter(|name| !name.is_empty());
        Ok(Object {
            edges: finite([
                start(&bndbox.xmin)?,
                start(&bndbox.ymin)?,
                number(&bndbox.xmax)?,
                number(&bndbox.ymax)?,
            ])?,
            label: names
                .insert_full(name.ok_or("an object has no name; give it one")?.into())
                .0 as u32,
            flag: difficult.is_some_and(|it| matches!(&it.trim().to_lowercase()[..], "1" | "true")),
            ..Object::default()
        })
    };
    Ok((
        Units::Pixels(size),
        annotation
            .object
            .into_iter()
            .map(object)
            .collect::<Result<_, Cause>>()?,
    ))
}

/// The classes are numbered from 1, in the order of their names.
pub(super) fn read(
    pairs: Pairs,
    listings: &[Listing],
    sources: usize,
    context: &mut Context<'_>,
) -> Result<Found> {
    let mut met = IndexSet::from([BString::from(BACKGROUND)]);
    let mut photos = pairs.read(listings, sources, context, |text| parse(text, &mut met))?;
    let mut sorted = met.clone();
    sorted.sort_by_cached_key(|name| (name != BACKGROUND, name.clone()));
    for object in photos.iter_mut().flat_map(|photo| &mut photo.objects) {
        object.label = sorted
            .get_index_of(&met[object.label as usize])
            .unwrap_or(0) as u32;
    }
    Ok(Found {
        photos,
        names: (0..).zip(sorted).collect(),
        extras: Extras {
            flag: Some(DIFFICULT),
            ..Extras::default()
        },
    })
}
