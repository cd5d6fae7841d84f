//! [`PreviewBuilder`]: which samples and fields of a dataset a sheet shows.

use indexmap::{IndexMap, IndexSet};

use super::panel::Panel;
use super::sheet::Card;
use super::{Augment, Preview, slide};
use crate::codec::image::{self, Picture};
use crate::dataset::annotations::{BOXES, KEYPOINTS};
use crate::error::require;
use crate::loader::PeekedImage;
use crate::random::{Key, Permutation};
use crate::transform::{BoxFormat, Step};
use crate::wording::SHOW_SCHEMA;
use crate::{Dataset, Error, FieldKind, Loader, Result};

/// So many slides fill a sheet of about 70 million pixels.
const MAX_SLIDES: usize = 100;

/// Describes a [`Preview`] of a dataset.
///
/// ```
/// use shardlens::{Augment, Dataset, Pack, Preview};
///
/// # let scratch = tempfile::tempdir()?;
/// # std::env::set_current_dir(&scratch)?;
/// # std::fs::create_dir_all("photos/cat")?;
/// # image::RgbImage::new(320, 240).save("photos/cat/1.png")?;
/// # Pack::new(["photos"]).run("photos.shards")?;
/// let dataset = Dataset::open("photos.shards")?;
/// Preview::builder(&dataset).augment(Augment::Crop).draw()?.save("sheet.png")?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct PreviewBuilder {
    dataset: Dataset,
    count: usize,
    seed: u64,
    fields: Vec<String>,
    masks: Vec<String>,
    boxes: IndexMap<String, BoxFormat>,
    points: IndexSet<String>,
    augment: Option<Augment>,
    patches: Option<Dataset>,
}

impl PreviewBuilder {
    pub(super) fn new(dataset: Dataset) -> Self {
        let is_array = |name: &&str| {
            let mut fields = dataset.schema().fields.iter();
            fields.any(|field| field.name == *name && matches!(field.kind, FieldKind::Array(_)))
        };
        // Only `pack` is known to write them in this way.
        let packed = |name| {
            Some(name)
                .filter(|_| dataset.is_annotated())
                .filter(is_array)
        };
        Self {
            boxes: packed(BOXES)
                .map(|name| (name.into(), BoxFormat::Xyxy))
                .into_iter()
                .collect(),
            points: packed(KEYPOINTS).map(String::from).into_iter().collect(),
            dataset,
            count: Preview::DEFAULT_COUNT,
            seed: 0,
            fields: Vec::new(),
            masks: Vec::new(),
            augment: None,
            patches: None,
        }
    }

    /// The most samples to show.
    pub fn count(self, count: usize) -> Self {
        Self { count, ..self }
    }

    /// Decides the samples, each as likely as any other, and their augmentation.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Shows this image field. If none is named, all are shown.
    pub fn field(mut self, name: impl Into<String>) -> Self {
        self.fields.push(name.into());
        self
    }

    /// Shows this image field as a mask, with a colour for each id. It is not augmented.
    pub fn mask(mut self, name: impl Into<String>) -> Self {
        self.masks.push(name.into());
        self
    }

    /// Draws this field's boxes on the first image. Those that were packed from annotation files
    /// are drawn anyway, as are their keypoints.
    pub fn boxes(mut self, name: impl Into<String>, format: BoxFormat) -> Self {
        self.boxes.insert(name.into(), format);
        self
    }

    /// Draws this field's visible points on the first image.
    pub fn points(mut self, name: impl Into<String>) -> Self {
        self.points.insert(name.into());
        self
    }

    /// Also shows each image after these steps.
    pub fn augment(self, augment: Augment) -> Self {
        Self {
            augment: Some(augment),
            ..self
        }
    }

    /// Draws, on each slide, those of its patches that this view has.
    pub fn patches(self, patches: &Dataset) -> Self {
        Self {
            patches: Some(patches.clone()),
            ..self
        }
    }

    /// Reads the samples and draws the sheet.
    pub fn draw(&self) -> Result<Preview> {
        let fields = self.shown_fields()?;
        let versions = 1 + usize::from(self.augment.is_some());
        Preview::check_count(self.count, versions * fields.len())?;
        let has_slides = fields.iter().any(|name| self.is_slide(name));
        require!(
            !has_slides
                || (self.augment.is_none() && self.masks.iter().all(|name| !self.is_slide(name))),
            "a whole slide is neither augmented nor a mask; preview its patches, or leave it out with field"
        );
        require!(
            has_slides || self.patches.is_none(),
            "patches are drawn on whole slides, and none are shown; preview the slides"
        );
        require!(
            !has_slides || self.count.min(self.dataset.len() as usize) * fields.len() <= MAX_SLIDES,
            "a preview holds at most {MAX_SLIDES} slides; change the count"
        );
        let card = |index| {
            let mut panels = Vec::new();
            for field in &fields {
                panels.push(self.stored(index, field)?);
                panels.extend(self.augmented(index, field)?);
            }
            Ok(Card { index, panels })
        };
        let all = 0..self.dataset.schema().fields.len();
        let _fetched = self.dataset.fetch(self.indices(), all)?;
        let cards = self
            .indices()
            .into_iter()
            .map(card)
            .collect::<Result<Vec<_>>>()?;
        Preview::draw(&self.dataset, &cards)
    }

    /// In the dataset's order, which keeps a class together.
    fn indices(&self) -> Vec<u64> {
        let len = self.dataset.len();
        let order = Permutation::new(Key::new(self.seed, "preview"), len.max(1));
        let mut indices = Vec::from_iter((0..len).take(self.count).map(|place| order.get(place)));
        indices.sort_unstable();
        indices
    }

    fn shown_fields(&self) -> Result<Vec<&String>> {
        let fields = self.dataset.schema().fields.iter();
        let images =
            fields.filter(|field| matches!(field.kind, FieldKind::Image | FieldKind::Slide));
        let mut images = Vec::from_iter(images.map(|field| &field.name));
        require!(
            !images.is_empty(),
            "the dataset has no image field to show; {SHOW_SCHEMA} lists what it holds"
        );
        let named = || self.fields.iter().chain(&self.masks);
        if let Some(name) = named().find(|name| !images.contains(name)) {
            return Err(Error::unknown("image field", name, images));
        }
        images.retain(|&image| self.fields.is_empty() || named().any(|name| name == image));
        Ok(images)
    }

    fn is_slide(&self, name: &str) -> bool {
        let mut fields = self.dataset.schema().fields.iter();
        fields.any(|field| field.name == name && field.kind == FieldKind::Slide)
    }

    fn stored(&self, index: u64, field: &String) -> Result<Panel> {
        let position = self.dataset.schema().field(field)?;
        let read = || match self.dataset.view.value(index, position)? {
            Some(value) if self.is_slide(field) => {
                slide::panel(field, &value, self.patches.as_ref())
            }
            Some(value) => {
                let image = image::decode(&value, Picture::of(&value)?.size.whole())?;
                let (size, panel) = (
                    image.size(),
                    Panel::new(field, image, self.masks.contains(field)),
                );
                if !self.is_annotated(field) {
                    return Ok(panel);
                }
                let loaded =
                    self.loaded(&self.dataset.subset(vec![index])?, index, field, Vec::new())?;
                Ok(panel.marked(&loaded.map(|image| image.shown).unwrap_or_default(), size))
            }
            None => Ok(Panel::absent(field)),
        };
        read().map_err(|error| self.dataset.blame(error, index, position))
    }

    /// Each image has a loader of its own, since samples may differ in their fields.
    fn augmented(&self, index: u64, field: &String) -> Result<Option<Panel>> {
        let Some(augment) = self.augment.filter(|_| !self.masks.contains(field)) else {
            return Ok(None);
        };
        let sample = self.dataset.subset(vec![index])?.having(field)?;
        if sample.is_empty() {
            return Ok(Some(Panel::absent(augment.name())));
        }
        let image = self.loaded(&sample, index, field, augment.steps())?;
        Ok(image.map(|image| {
            Panel::of(PeekedImage {
                name: augment.name().into(),
                ..image
            })
        }))
    }

    /// What a loader makes of the one sample of a view, which is the dataset's `index`.
    fn loaded(
        &self,
        sample: &Dataset,
        index: u64,
        field: &String,
        steps: Vec<Step>,
    ) -> Result<Option<PeekedImage>> {
        let (mut loader, mut fields) = (Loader::builder(sample, 1), vec![field]);
        if self.is_annotated(field) {
            fields.extend(self.boxes.keys().chain(&self.points));
            loader = self
                .boxes
                .iter()
                .fold(loader, |loader, (name, &format)| loader.boxes(name, format));
            loader = self
                .points
                .iter()
                .fold(loader, |loader, name| loader.points(name, &[]));
        }
        let seed = Key::new(self.seed, "preview steps").word(index);
        let samples = loader
            .seed(seed)
            .fields(&fields)
            .transform(steps)
            .build()?
            .peek(None, 1)?;
        Ok(samples.into_iter().flat_map(|sample| sample.images).next())
    }

    /// Boxes and points are drawn on the first image that is shown, and is no mask.
    fn is_annotated(&self, field: &String) -> bool {
        let is_plain = |name: &&String| !self.masks.contains(name) && !self.is_slide(name);
        !(self.boxes.is_empty() && self.points.is_empty())
            && self.shown_fields().into_iter().flatten().find(is_plain) == Some(field)
    }
}
