//! YOLO's text files: a line for each object, in shares of the image's sides.

use std::collections::BTreeMap;

use bstr::BString;
use serde::Deserialize;
use serde_yaml_ng::Value;

use super::found::{Found, MAX_KEYPOINTS, finite, has_extension, text_of};
use super::sidecars::Pairs;
use crate::codec::Cause;
use crate::source::kinds::conventions::MAX_CLASSES;
use crate::source::kinds::interface::Context;
use crate::source::listing::{Listed, Listing};
use crate::source::sample::{Extras, Object, Units};
use crate::wording::{ANNOTATIONS, APPEND};
use crate::{Error, Result};

/// A share beyond this is a number of pixels.
const MAX_SHARE: f64 = 4.0;
/// So many files are looked at for the names of the classes.
const MAX_SETTINGS: usize = 64;

/// What a set says of itself.
#[derive(Debug, Default, PartialEq)]
pub(super) struct Settings {
    names: BTreeMap<u32, BString>,
    /// The keypoints of an object, and the numbers of each.
    keypoints: Option<[usize; 2]>,
}

/// Whether a file may hold the names of the classes.
pub(super) fn has_settings(file: Listed<'_>) -> bool {
    has_extension(file, &["yaml", "yml", "names", "labels"])
        || file.name().eq_ignore_ascii_case(b"classes.txt")
}

impl Settings {
    /// Ultralytics's YAML. It is none of these if it has no `names`.
    pub fn of_yaml(text: &str) -> Result<Option<Self>, Cause> {
        #[derive(Deserialize)]
        struct Yaml {
            names: Value,
            kpt_shape: Option<[usize; 2]>,
        }
        if !text.contains("names") {
            return Ok(None);
        }
        let yaml: Yaml = match serde_yaml_ng::from_str(text) {
            Ok(yaml) => yaml,
            Err(_) if !text.lines().any(|line| line.starts_with("names")) => return Ok(None),
            Err(cause) => return Err(format!("it is no sound YAML ({cause}); correct it")),
        };
        let word = |value: &Value| match value {
            Value::String(text) => Some(text.clone()),
            Value::Number(number) => Some(number.to_string()),
            Value::Bool(flag) => Some(flag.to_string()),
            _ => None,
        };
        let id = |key: &Value| {
            word(key)?
                .parse()
                .ok()
                .filter(|&id: &u32| i64::from(id) < MAX_CLASSES)
        };
        let names: Option<_> = match &yaml.names {
            Value::Sequence(names) => (0..)
                .zip(names)
                .map(|(id, name)| Some((id, word(name)?.into())))
                .collect(),
            Value::Mapping(names) => names
                .iter()
                .map(|(key, name)| Some((id(key)?, word(name)?.into())))
                .collect(),
            _ => None,
        };
        if !matches!(yaml.kpt_shape, None | Some([1..=MAX_KEYPOINTS, 2 | 3])) {
            return Err(format!(
                "its kpt_shape is not up to {MAX_KEYPOINTS} keypoints of 2 or 3 numbers; correct it"
            ));
        }
        Ok(Some(Self {
            names: names.ok_or("its names are neither a list nor numbered from 0; correct them")?,
            keypoints: yaml.kpt_shape,
        }))
    }

    /// Darknet's and labelImg's: a name on each line.
    fn of_lines(text: &str) -> Self {
        let names = (0..)
            .zip(text.lines().map(str::trim))
            .filter(|(_, name)| !name.is_empty());
        Self {
            names: names.map(|(id, name)| (id, name.into())).collect(),
            keypoints: None,
        }
    }

    /// Those of the files that are given, or else of all that there are, which must agree.
    fn find(listings: &[Listing], sources: usize) -> Result<Self> {
        let is_given =
            |file: &Listed<'_>| file.at().0 as usize >= sources && file.listing.is_single_file;
        let mut files = Vec::from_iter(Listed::all(listings).filter(|file| has_settings(*file)));
        if files.iter().any(is_given) {
            files.retain(is_given);
        }
        let mut found: Option<(Listed<'_>, Self)> = None;
        for file in files.into_iter().take(MAX_SETTINGS) {
            let read = text_of(file).and_then(|text| match has_extension(file, &["yaml", "yml"]) {
                true => Self::of_yaml(&text),
                false => Ok(Some(Self::of_lines(&text))),
            });
            let read = read.map_err(|cause| Error::Data(format!("{:?}: {cause}", file.shown())))?;
            match (&mut found, read) {
                (_, None) => {}
                (None, Some(own)) => found = Some((file, own)),
                (Some((_, first)), Some(own)) if first.names == own.names => {
                    first.keypoints = first.keypoints.or(own.keypoints)
                }
                (Some((first, _)), _) => {
                    return Err(Error::Usage(format!(
                        "{:?} and {:?} name the classes differently. If each has label files of \
                         its own, pack those one by one with {APPEND}; if one is out of date, \
                         name the other with {ANNOTATIONS}",
                        first.shown(),
                        file.shown()
                    )));
                }
            }
        }
        Ok(found.map(|(_, settings)| settings).unwrap_or_default())
    }

    /// Adds to `outlines` the lines that are polygons.
    pub fn parse(&self, text: &str, outlines: &mut usize) -> Result<Vec<Object>, Cause> {
        let lines = (1..)
            .zip(text.lines())
            .filter(|(_, line)| !line.trim().is_empty());
        let object = |(number, line)| {
            self.object(line, outlines)
                .map_err(|cause| format!("in line {number}, {cause}"))
        };
        lines.map(object).collect()
    }

    fn object(&self, line: &str, outlines: &mut usize) -> Result<Object, Cause> {
        let number = |word: &str| {
            let number = word.parse().ok().filter(|it: &f64| it.is_finite());
            number.ok_or_else(|| {
                format!(
                    "{word:?} is no number; write numbers with a point, and spaces between them"
                )
            })
        };
        let numbers = line
            .split_whitespace()
            .map(number)
            .collect::<Result<Vec<_>, _>>()?;
        let (class, rest) = (numbers[0], &numbers[1..]);
        if class.fract() != 0.0 || !(0.0..MAX_CLASSES as f64).contains(&class) {
            return Err(format!(
                "the class is {class}; start each line with a whole number from 0"
            ));
        }
        if !self.names.is_empty() && !self.names.contains_key(&(class as u32)) {
            return Err(format!(
                "the class {class} has no name; add it to the YAML, or as line {} of the list of names",
                class + 1.0
            ));
        }
        let (edges, keypoints) = match (rest, self.keypoints) {
            (&[x, y, width, height, ref points @ ..], shape)
                if points.is_empty()
                    || shape.is_some_and(|[count, each]| points.len() == count * each) =>
            {
                let each = shape.map_or(3, |[_, each]| each);
                let edges = [
                    x - width / 2.0,
                    y - height / 2.0,
                    x + width / 2.0,
                    y + height / 2.0,
                ];
                (edges, points.chunks(each).flat_map(keypoint).collect())
            }
            ([_, _, _, _, _, _, ..], None) if rest.len().is_multiple_of(2) => {
                *outlines += 1;
                let end = |axis: usize, of: fn(f64, f64) -> f64| {
                    rest[axis..].iter().step_by(2).copied().fold(f64::NAN, of)
                };
                (
                    [
                        end(0, f64::min),
                        end(1, f64::min),
                        end(0, f64::max),
                        end(1, f64::max),
                    ],
                    Box::default(),
                )
            }
            _ => {
                return Err(format!(
                    "there are {} numbers; write a class with a box's centre and size, or with a polygon, \
                     or with a box and the keypoints of the YAML's kpt_shape",
                    numbers.len()
                ));
            }
        };
        if edges.iter().any(|edge| edge.abs() > MAX_SHARE) {
            return Err("the numbers are not shares of the image's sides; divide them by its width and height".into());
        }
        Ok(Object {
            edges: finite(edges)?,
            label: class as u32,
            keypoints,
            ..Object::default()
        })
    }
}

/// Without a visibility, one that is not labelled is negative or at the corner.
fn keypoint(numbers: &[f64]) -> [f32; 3] {
    let (x, y) = (numbers[0], numbers[1]);
    let implied = if x.min(y) >= 0.0 && x.max(y) > 0.0 {
        2.0
    } else {
        0.0
    };
    [x, y, *numbers.get(2).unwrap_or(&implied)].map(|number| number as f32)
}

/// Whether a text starts as such a file does, sound or not.
pub(super) fn resembles(text: &str) -> bool {
    let mut lines = text
        .lines()
        .map(|line| Vec::from_iter(line.split_whitespace()));
    let is_number = |word: &&str| word.replace(',', ".").parse::<f64>().is_ok();
    lines
        .find(|words| !words.is_empty())
        .is_some_and(|words| words.len() >= 5 && words.iter().all(is_number))
}

pub(super) fn read(
    pairs: Pairs,
    listings: &[Listing],
    sources: usize,
    context: &mut Context<'_>,
) -> Result<Found> {
    let (settings, mut outlines) = (Settings::find(listings, sources)?, 0);
    let parse = |text: &str| Ok((Units::Shares, settings.parse(text, &mut outlines)?));
    let photos = pairs.read(listings, sources, context, parse)?;
    if outlines > 0 {
        context.notes.warnings.push(format!(
            "{outlines} object(s) are read as polygons, and packed as the upright boxes around \
             them; if they have keypoints instead, give a YAML file with kpt_shape as \
             {ANNOTATIONS}"
        ));
    }
    Ok(Found {
        photos,
        names: settings.names,
        extras: Extras {
            keypoints: settings.keypoints.map_or(0, |[count, _]| count),
            ..Extras::default()
        },
    })
}
