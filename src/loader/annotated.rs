//! Which fields are boxes, points and their labels, and which image each goes with.

use indexmap::IndexMap;

use super::Collate;
use super::carried::{Role, Rows};
use super::carrier::Carrier;
use super::fields::{FieldOptions, Shared};
use super::output::Output;
use super::scope::Scope;
use crate::dataset::Dataset;
use crate::dataset::annotations::{BOXES, OF_EACH_BOX};
use crate::error::require;
use crate::format::FieldKind;
use crate::transform::{BoxFormat, Step, Tracker};
use crate::wording::{MAP_SAMPLE, as_boxes, one_entry};
use crate::{Error, Result};

#[derive(Clone, Default)]
pub(super) struct AnnotationOptions {
    pub boxes: IndexMap<String, BoxFormat>,
    /// With the pairs that a mirror swaps.
    pub points: IndexMap<String, Vec<(usize, usize)>>,
    /// Each field, with the boxes that it follows.
    pub followers: Vec<(String, String)>,
    pub geometry: bool,
}

impl AnnotationOptions {
    pub fn names(&self) -> impl Iterator<Item = &String> {
        let followers = self.followers.iter().map(|(field, _)| field);
        self.boxes.keys().chain(self.points.keys()).chain(followers)
    }

    pub fn has(&self, name: &str) -> bool {
        self.names().any(|own| own == name)
    }

    /// Those of an entry's fields that its steps are really run on.
    pub fn others(&self, names: &[String], steps: &[Step]) -> Result<Vec<String>> {
        let others = Vec::from_iter(names.iter().filter(|name| !self.has(name)).cloned());
        require!(
            !others.is_empty() || steps.is_empty(),
            "field {:?} goes with an image's steps, and takes none of its own; change it in \
             {MAP_SAMPLE}",
            names[0]
        );
        Ok(others)
    }

    fn leader_of(&self, name: &str) -> Option<&String> {
        let mut followers = self.followers.iter();
        followers
            .find(|(field, _)| field == name)
            .map(|(_, leader)| leader)
    }

    pub fn check(&self) -> Result<()> {
        for (field, leader) in &self.followers {
            require!(
                self.boxes.contains_key(leader),
                "{field:?} is to follow {leader:?}, which is not named as boxes; add it to boxes"
            );
            require!(
                self.leader_of(field) == Some(leader) && self.leader_of(leader).is_none(),
                "{field:?} can follow one field of boxes, which itself follows none; change follow"
            );
        }
        match self
            .boxes
            .keys()
            .find(|name| self.points.contains_key(*name))
        {
            Some(name) => Err(Error::Usage(format!(
                "{name:?} is named as boxes and as points; choose one"
            ))),
            None => Ok(()),
        }
    }

    fn role(&self, name: &str) -> Role {
        match (self.boxes.get(name), self.points.get(name)) {
            (Some(format), _) => Role::Boxes(*format),
            (_, Some(pairs)) => Role::Points(pairs.clone()),
            _ => Role::Plain,
        }
    }
}

impl FieldOptions {
    /// Makes the fields that `pack` has written with a row for each box follow the boxes.
    pub fn follow_packed_boxes(&mut self, dataset: &Dataset) {
        let options = &mut self.annotations;
        if !(options.boxes.contains_key(BOXES) && dataset.is_annotated()) {
            return;
        }
        for field in OF_EACH_BOX.map(String::from) {
            let is_read = self.read.as_ref().is_none_or(|read| read.contains(&field));
            if is_read
                && dataset.schema().field(&field).is_ok()
                && options.leader_of(&field).is_none()
            {
                options.followers.push((field, BOXES.into()));
            }
        }
    }

    /// One for each image that has boxes or points, or whose geometry is wanted.
    pub fn carriers(
        &self,
        scope: Scope<'_>,
        steps: &IndexMap<String, Shared>,
        outputs: &[Output],
    ) -> Result<Vec<Carrier>> {
        let (options, schema) = (&self.annotations, scope.dataset.schema());
        let name = |output: &Output| &schema.fields[output.field].name;
        let images = outputs
            .iter()
            .filter(|it| schema.fields[it.field].kind == FieldKind::Image);
        let images = Vec::from_iter(images);
        let mut carried = IndexMap::new();
        for field in options.names() {
            let owner = self.image_of(options.leader_of(field).unwrap_or(field), &images, name)?;
            carried.insert(field, owner);
        }

        let mut carriers = Vec::new();
        for &image in &images {
            let about = |error: Error| error.about(format_args!("field {:?}", name(image)));
            let own = carried.iter().filter(|(_, owner)| **owner == image.field);
            let own = Vec::from_iter(own.map(|(field, _)| *field));
            let has_geometry = options.geometry && is_pictured(image, &images);
            if own.is_empty() && !has_geometry {
                continue;
            }
            let mut names = image.collators.iter().map(|it| &it.0).chain([name(image)]);
            let is_centered = |name| {
                matches!(
                    self.collates.get(name),
                    Some(Collate::Pad { centered: true, .. })
                )
            };
            require!(
                !names.any(is_centered),
                "field {:?}: centered padding would move its pixels away from its boxes, points and \
                 geometry; pad at the end, or use the step Letterbox",
                name(image)
            );
            let steps = steps.get(name(image)).map_or(&[][..], |shared| &shared.1);
            let rows = |field: &&String| {
                let leader = options
                    .leader_of(field)
                    .and_then(|it| own.iter().position(|own| *own == it));
                Rows::new(scope, schema.field(field)?, options.role(field), leader)
            };
            let carrier = Carrier {
                image: image.field,
                key: image.key,
                tracker: Tracker::new(steps).map_err(about)?,
                fields: own.iter().map(rows).collect::<Result<_>>()?,
                drops: steps.iter().any(Step::drops_boxes),
                has_geometry,
            };
            carrier.check().map_err(about)?;
            carriers.push(carrier);
        }
        carriers.sort_by_key(|carrier| !carrier.has_boxes());

        for output in outputs {
            let needs_boxes = |shared: &Shared| shared.1.iter().any(Step::needs_boxes);
            require!(
                !steps.get(name(output)).is_some_and(needs_boxes)
                    || carriers
                        .iter()
                        .any(|it| it.key == output.key && it.has_boxes()),
                "field {:?}: a step of it works on boxes, and it has none; name their field, as \
                 in {boxes}, and give an image and its mask one entry",
                name(output),
                boxes = as_boxes("boxes")
            );
        }
        Ok(carriers)
    }

    /// The image that a field shares an entry with, or else the only one that it can be.
    fn image_of<'a>(
        &self,
        field: &String,
        images: &[&Output],
        name: impl Fn(&Output) -> &'a String,
    ) -> Result<usize> {
        let entry = self
            .transforms
            .iter()
            .find(|(names, _)| names.contains(field));
        let is_beside =
            |image: &&&Output| entry.is_none_or(|(names, _)| names.contains(name(image)));
        let beside = Vec::from_iter(images.iter().filter(is_beside).copied());
        let candidates = Vec::from_iter(beside.iter().filter(|image| is_pictured(image, &beside)));
        require!(
            !candidates.is_empty(),
            "{field:?} moves with an image, and none is read beside it; add the image to fields"
        );
        let first = name(candidates[0]);
        require!(
            candidates
                .iter()
                .all(|image| image.key == candidates[0].key),
            "{field:?} could belong to any of {:?}; name it beside its image, as in {entry}",
            Vec::from_iter(candidates.iter().map(|image| name(image))),
            entry = one_entry(&[first, field])
        );
        Ok(candidates[0].field)
    }
}

/// Whether it is no mask, or there are only masks.
fn is_pictured(image: &Output, images: &[&Output]) -> bool {
    let is_mask = |image: &Output| image.pipeline.options.mask.is_some();
    !is_mask(image) || images.iter().all(|image| is_mask(image))
}
