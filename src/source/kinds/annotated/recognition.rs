//! Whether listings are images with annotations, and in which format.

use super::coco::{Document, Reader};
use super::found::{Format, Found, folders, has_extension, stem, text_of};
use super::images::{self, is_role};
use super::samples::{Annotated, is_list};
use super::sidecars::Pairs;
use super::{voc, yolo};
use crate::error::require;
use crate::examples::Examples;
use crate::source::kinds::conventions::is_split;
use crate::source::kinds::interface::{Context, Source};
use crate::source::kinds::options::Reading;
use crate::source::listing::{Listed, Listing};
use crate::wording::{ANNOTATIONS, FIELD, LAYOUT, PATTERN};
use crate::{Error, Result};

/// As `--layout` takes them, in the order of [`FORMATS`].
pub(in crate::source) const LAYOUTS: [&str; 3] = ["coco", "yolo", "voc-boxes"];
const FORMATS: [Format; 3] = [Format::Coco, Format::Yolo, Format::Voc];
/// So many files are looked at to tell the format.
const PROBES: usize = 64;

impl Format {
    pub fn name(self) -> &'static str {
        LAYOUTS[self as usize]
    }

    pub fn title(self) -> &'static str {
        ["COCO's JSON", "YOLO's text files", "VOC's XML"][self as usize]
    }

    fn takes(self, file: Listed<'_>) -> bool {
        let is_readme = stem(file.name())
            .to_ascii_lowercase()
            .starts_with(b"readme");
        match self {
            Self::Coco => has_extension(file, &["json"]),
            Self::Yolo => {
                has_extension(file, &["txt"])
                    && !is_list(file)
                    && !yolo::has_settings(file)
                    && !is_readme
            }
            Self::Voc => has_extension(file, &["xml"]),
        }
    }

    /// For the two that have a file for each image.
    fn resembles(self, file: Listed<'_>) -> bool {
        let resembles = if self == Self::Yolo {
            yolo::resembles
        } else {
            voc::resembles
        };
        text_of(file).is_ok_and(|text| resembles(&text))
    }
}

fn stated_format(reading: &Reading) -> Option<Format> {
    let name = reading
        .layout_name
        .as_ref()
        .or(reading.earlier_annotations.as_ref())?;
    FORMATS.into_iter().find(|format| format.name() == name)
}

/// Whether the options say that the sources are annotated images.
pub(in crate::source) fn is_wanted(reading: &Reading) -> Result<bool> {
    let is_wanted = stated_format(reading).is_some() || !reading.annotations.is_empty();
    let is_other = reading.layout_name.is_some() && stated_format(reading).is_none();
    require!(
        !is_wanted || !(is_other || !reading.patterns.is_empty() || !reading.fields.is_empty()),
        "annotation files say which images are packed, and so would {PATTERN}, {FIELD} or another \
         {LAYOUT}; drop one or the other"
    );
    Ok(is_wanted)
}

struct Candidates<'a> {
    /// Those of the sources, and then those of `--annotations`.
    listings: &'a [Listing],
    sources: usize,
    is_wanted: bool,
}

/// `given` lists the files and folders that the user has named as annotations.
pub(in crate::source) fn recognise(
    listings: &mut Vec<Listing>,
    given: Vec<Listing>,
    context: &mut Context<'_>,
) -> Result<Option<Box<dyn Source>>> {
    let (reading, sources) = (context.reading, listings.len());
    let is_wanted = is_wanted(reading)?;
    if !is_wanted && (reading.is_unrecorded || reading.layout.is_some()) {
        return Ok(None);
    }
    listings.extend(given);
    let candidates = Candidates {
        listings,
        sources,
        is_wanted,
    };
    for format in FORMATS
        .into_iter()
        .filter(|it| stated_format(reading).is_none_or(|stated| stated == *it))
    {
        let found = match format {
            Format::Coco => candidates.coco(context)?,
            Format::Yolo => candidates
                .pairs(format, context)
                .map(|it| yolo::read(it, listings, sources, context))
                .transpose()?,
            Format::Voc => candidates
                .pairs(format, context)
                .map(|it| voc::read(it, listings, sources, context))
                .transpose()?,
        };
        if let Some(found) = found {
            let is_other = |file: &Listed<'_>| {
                !format.takes(*file) && !is_list(*file) && !yolo::has_settings(*file)
            };
            let others = Listed::all(&listings[..sources]).filter(is_other).count();
            let images = images::all(&listings[..sources]).count();
            context
                .notes
                .ignore_many("files of other types", others - images);
            return Ok(Some(Box::new(Annotated::new(
                format,
                std::mem::take(listings),
                found,
                context,
            )?)));
        }
    }
    require!(
        !is_wanted,
        "no annotations{} were found for the images of {:?}; give the images' folder as the \
         source, and with {ANNOTATIONS} COCO's JSON file, or the folder of YOLO's text files or \
         of VOC's XML files",
        stated_format(reading).map_or(String::new(), |format| format!(" in {}", format.title())),
        reading.roots
    );
    Ok(None)
}

impl<'a> Candidates<'a> {
    /// Those that were given, or if none of the format was, the sources'.
    fn files(&self, format: Format) -> Vec<Listed<'a>> {
        let mut files =
            Vec::from_iter(Listed::all(self.listings).filter(|file| format.takes(*file)));
        let given = || Listed::all(&self.listings[self.sources..]);
        if given().any(|file| !yolo::has_settings(file))
            || (format != Format::Yolo && given().next().is_some())
        {
            files.retain(|file| file.at().0 as usize >= self.sources);
        }
        files
    }

    fn coco(&self, context: &mut Context<'_>) -> Result<Option<Found>> {
        let (mut files, mut unread) = (self.files(Format::Coco), Examples::default());
        let is_named = |file: &Listed<'_>| file.listing.is_single_file;
        let images = images::all(&self.listings[..self.sources]).count();
        // A JSON file for each image is another kind of source.
        if !self.is_wanted && files.len() > (images / 2).max(PROBES) {
            return Ok(None);
        }
        // COCO has its images' keypoints and captions in further files.
        let is_instances = |file: &Listed<'_>| file.name().starts_with(b"instances");
        if files.iter().any(is_instances) {
            let (kept, rest): (Vec<_>, Vec<_>) = files
                .into_iter()
                .partition(|it| is_instances(it) || is_named(it));
            rest.iter().for_each(|file| unread.add(file.shown()));
            files = kept;
        }
        files.sort_by_cached_key(|file| file.shown());

        let (mut reader, mut has_any) = (None, false);
        for file in files {
            let is_sure = self.is_wanted && is_named(&file);
            let document = file
                .read()
                .and_then(|bytes| Document::parse(&bytes, is_sure));
            let document =
                document.map_err(|cause| Error::Data(format!("{:?}: {cause}", file.shown())))?;
            let Some(document) = document else {
                unread.add(file.shown());
                continue;
            };
            let reader = reader.get_or_insert_with(|| Reader::new(self.listings, self.sources));
            let is_added = reader.add(file, document, context)?;
            require!(
                is_added || !is_named(&file),
                "none of the images of {:?} is in the source; give their folder as the source, \
                 and this file with {ANNOTATIONS}",
                file.shown()
            );
            has_any |= is_added;
            if !is_added {
                warn(
                    context,
                    format!(
                        "none of the images of {:?} is in the source, so it is not read",
                        file.shown()
                    ),
                );
            }
        }
        if has_any {
            let what = format!(
                "JSON file(s) are not read ({ANNOTATIONS} chooses the files of boxes or keypoints)"
            );
            context.notes.warnings.extend(unread.warning(what));
        }
        Ok(reader
            .filter(|_| has_any)
            .map(|reader| reader.finish(context)))
    }

    fn pairs(&self, format: Format, context: &mut Context<'_>) -> Option<Pairs> {
        let files = self.files(format);
        let spread = files.iter().step_by(files.len().div_ceil(PROBES).max(1));
        (spread.clone().any(|file| format.resembles(*file))
            || stated_format(context.reading).is_some())
        .then_some(())?;
        let mut pairs = Pairs::new(self.listings, self.sources, files.iter().copied());
        (!pairs.files.is_empty()).then_some(())?;
        let file = |at| Listed::new(self.listings, at);
        // Other text lies about too, such as licences.
        let unpaired = pairs.unpaired.len();
        pairs.unpaired.retain(|(at, _)| format.resembles(file(*at)));

        let has_folder = |name: &[u8]| {
            self.listings
                .iter()
                .flat_map(|it| &it.folders)
                .any(|it| folders(it).any(|it| it == name))
        };
        let is_apart = pairs
            .files
            .iter()
            .all(|(image, own)| file(*image).folder() != file(*own).folder() || image.0 != own.0);
        let is_plain = |at| {
            folders(file(at).folder())
                .next_back()
                .is_none_or(|it| is_split(it) || is_role(it) || it.starts_with(b"obj"))
        };
        let doubt = if has_folder(b"SegmentationClass") {
            Some("the masks are packed in their place")
        } else if !is_apart && !pairs.files.keys().all(|image| is_plain(*image)) {
            Some("the folders may be classes")
        } else if !is_apart
            && format == Format::Yolo
            && context.reading.classes.is_empty()
            && !Listed::all(self.listings).any(yolo::has_settings)
        {
            Some("no file names their classes, and they may be other numbers")
        } else {
            None
        };
        if let Some(doubt) = doubt.filter(|_| !self.is_wanted) {
            let (title, name) = (format.title(), format.name());
            warn(
                context,
                format!(
                    "the boxes in {title} are not read, since {doubt}; {LAYOUT:+} {name} reads them"
                ),
            );
            return None;
        }
        context
            .notes
            .ignore_many("files of other types", unpaired - pairs.unpaired.len());
        Some(pairs)
    }
}

/// Several sources are looked at together, and then one by one.
fn warn(context: &mut Context<'_>, warning: String) {
    if !context.notes.warnings.contains(&warning) {
        context.notes.warnings.push(warning);
    }
}
