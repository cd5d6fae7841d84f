//! Which fields a loader reads and what becomes of each, from the options to checked outputs.

use indexmap::{IndexMap, IndexSet};

use super::annotated::AnnotationOptions;
use super::output::Output;
use super::scope::Scope;
use super::variants::Variant;
use super::{Collate, alignment, doubts, mask};
use crate::dataset::Dataset;
use crate::error::require;
use crate::format::{Field, FieldKind, Mode};
use crate::random::Key;
use crate::transform::{ArraySpec, Pipeline, PipelineOptions, Step};
use crate::wording::one_entry;
use crate::{Error, Result};

const MAX_STEPS: usize = 1024;

#[derive(Clone, Default)]
pub(super) struct FieldOptions {
    pub read: Option<Vec<String>>,
    /// No names stand for the one image field.
    pub transforms: Vec<(Vec<String>, Vec<Step>)>,
    pub collates: IndexMap<String, Collate>,
    pub masks: IndexMap<String, u16>,
    pub annotations: AnnotationOptions,
    pub pipeline: PipelineOptions,
}

/// A field's steps, and the names of all the fields that share their draws, in order.
pub(super) type Shared = (Vec<String>, Vec<Step>);

impl FieldOptions {
    /// `key` gives the key of the draws that go by a field's name.
    pub fn variant(
        &self,
        scope: Scope<'_>,
        key: &dyn Fn(&str) -> Key,
        warnings: &mut IndexSet<String>,
    ) -> Result<Variant> {
        let (dataset, schema) = (scope.dataset, scope.dataset.schema());
        let all = || {
            schema
                .fields
                .iter()
                .map(|field| field.name.clone())
                .collect()
        };
        let read = self.read.clone().unwrap_or_else(all).into_iter();
        let read = read.map(|name| schema.field(&name).map(|field| (name, field)));
        let read = read.collect::<Result<IndexMap<_, _>>>()?;
        self.annotations.check()?;
        let steps = self.steps_by_field(dataset, &read)?;
        if let Some(name) = steps
            .keys()
            .chain(self.masks.keys())
            .chain(self.annotations.names())
            .find(|name| !read.contains_key(*name))
        {
            schema.field(name)?;
            return Err(Error::Usage(format!(
                "field {name:?} has steps or is named by an option, and is not among the fields that are read; add it to fields"
            )));
        }

        let output = |(name, &field): (&String, &usize)| {
            let alone = (vec![name.clone()], Vec::new());
            let shared = steps.get(name).unwrap_or(&alone);
            self.output(scope, field, shared, key(&shared.0[0]))
        };
        let own = read.iter().filter(|(name, _)| !self.annotations.has(name));
        let mut outputs = own.map(output).collect::<Result<Vec<_>>>()?;
        let is_stated = |name: &str| self.masks.contains_key(name);
        alignment::check_masks(dataset, &outputs, is_stated, warnings)?;
        let with_steps = |name: &str| steps.get(name).is_some_and(|it| !it.1.is_empty());
        alignment::check_unstated_masks(dataset, with_steps, &outputs, warnings);
        alignment::check_rows(dataset, &outputs, warnings);
        warnings.extend(self.without_effect(dataset, &outputs));

        let carriers = self.carriers(scope, &steps, &outputs)?;
        for (number, carrier) in carriers.iter().enumerate() {
            let image = outputs.iter().find(|output| output.field == carrier.image);
            let image = image
                .expect("a carrier is made of an output")
                .collators
                .iter();
            let names = Vec::from_iter(image.map(|(name, _)| name.clone()));
            outputs.extend(self.carried_outputs(scope, number, carrier, &names)?);
        }
        self.check_names(dataset, &read, &outputs)?;
        Ok(Variant { outputs, carriers })
    }

    /// A warning for each option that none of the fields has a use for.
    fn without_effect(&self, dataset: &Dataset, outputs: &[Output]) -> Vec<String> {
        let kind = |field: usize| dataset.schema().fields[field].kind;
        let has_images = outputs
            .iter()
            .any(|output| kind(output.field) == FieldKind::Image);
        let for_images = [
            ("channels_last", self.pipeline.channels_last),
            ("inexact_jpeg_scaling", self.pipeline.inexact_jpeg_scaling),
            ("geometry", self.annotations.geometry),
        ];
        let for_images = for_images
            .into_iter()
            .filter(|(_, is_on)| *is_on && !has_images);
        let mut warnings = Vec::from_iter(for_images.map(|(option, _)| {
            format!("{option} has no effect, since no image field is read; drop it")
        }));
        for output in outputs {
            let (field, name) = (output.field, &dataset.schema().fields[output.field].name);
            let is_listed = matches!(kind(field), FieldKind::Text | FieldKind::Bytes)
                && !output.pipeline.is_staged();
            if is_listed
                && self
                    .collates
                    .get(name)
                    .is_some_and(|way| *way != Collate::List)
            {
                warnings.push(format!(
                    "collate has no effect on {name:?}, since {} always comes as a list; drop it",
                    kind(field)
                ));
            }
        }
        warnings
    }

    fn output(
        &self,
        scope: Scope<'_>,
        field: usize,
        (group, steps): &Shared,
        key: Key,
    ) -> Result<Output> {
        let dataset = scope.dataset;
        let (name, kind) = (
            &dataset.schema().fields[field].name,
            dataset.schema().fields[field].kind,
        );
        let about = |error: Error| error.about(format_args!("field {name:?}"));
        let options = self.pipeline_options(dataset, field).map_err(about)?;
        let array_name = |spec: &ArraySpec| match &spec.branch[..] {
            "" => name.clone(),
            branch if group.len() == 1 => branch.into(),
            branch => format!("{name}_{branch}"),
        };
        let padded = steps.iter().find_map(Step::padded_rows);
        let usual = padded.map_or(Collate::Stack, |rows| Collate::pad_to(&[rows], false));
        let collate = |spec: &ArraySpec| match kind {
            FieldKind::Text | FieldKind::Bytes if steps.is_empty() && !options.collate_later => {
                &Collate::List
            }
            _ => self
                .collates
                .get(&array_name(spec))
                .or(self.collates.get(name))
                .unwrap_or(&usual),
        };
        let mut pipeline = Pipeline::new(kind, steps, options).map_err(about)?;
        if pipeline
            .specs
            .iter()
            .any(|spec| spec.is_deferred && *collate(spec) != Collate::Stack)
        {
            pipeline = Pipeline::new(
                kind,
                steps,
                PipelineOptions {
                    defer_normalize: false,
                    ..options
                },
            )?;
        }
        let collates = IndexMap::from_iter(
            pipeline
                .specs
                .iter()
                .map(|spec| (array_name(spec), collate(spec))),
        );
        require!(
            collates.len() == pipeline.specs.len(),
            "field {name:?}: two branches have one name; rename one"
        );
        Output::new(scope, field, pipeline, collates, key).map_err(
            |error| match doubts::option_for(dataset, field).filter(|_| steps.is_empty()) {
                Some(option) => error.about(format_args!("{name:?} seems to need {option}")),
                None => error,
            },
        )
    }

    fn pipeline_options(&self, dataset: &Dataset, field: usize) -> Result<PipelineOptions> {
        let Field {
            name, kind, mode, ..
        } = &dataset.schema().fields[field];
        let outside = self.masks.get(name).copied();
        require!(
            outside.is_none() || *kind == FieldKind::Image,
            "it holds {kind}, and a mask is an image; pack it from PNG files"
        );
        let mode = match (*mode, outside) {
            (None, Some(_)) => mask::mode(&dataset.view.forms(field)?.forms)?,
            (mode, _) => mode.unwrap_or_default(),
        };
        // Indices must not blend, whether or not they were called a mask.
        let outside = outside.or((mode == Mode::Palette).then_some(0));
        Ok(PipelineOptions {
            mode,
            mask: outside.map(|value| mask::fill(mode, value)).transpose()?,
            ..self.pipeline
        })
    }

    /// Refuses a name that two parts of a batch would have, and a collation for none of them.
    fn check_names(
        &self,
        dataset: &Dataset,
        read: &IndexMap<String, usize>,
        outputs: &[Output],
    ) -> Result<()> {
        let mut names = IndexSet::new();
        for output in outputs {
            let field = &dataset.schema().fields[output.field].name;
            for name in output.names() {
                let about = |error: Error| error.about(format_args!("field {field:?}"));
                if name != *field {
                    dataset.schema().check_new_name(&name).map_err(about)?;
                }
                require!(
                    !names.contains(&name),
                    "a batch would hold {name:?} twice; rename a branch"
                );
                names.insert(name);
            }
        }
        let specs = outputs.iter().flat_map(|output| &output.collators);
        let joined = IndexSet::<_>::from_iter(specs.map(|(name, _)| name).chain(read.keys()));
        match self.collates.keys().find(|name| !joined.contains(name)) {
            Some(name) if !self.pipeline.collate_later => {
                Err(Error::unknown("field", name, joined))
            }
            _ => Ok(()),
        }
    }

    /// Each transformed field's steps.
    fn steps_by_field(
        &self,
        dataset: &Dataset,
        read: &IndexMap<String, usize>,
    ) -> Result<IndexMap<String, Shared>> {
        let mut by_field = IndexMap::<_, Shared>::new();
        for (names, steps) in &self.transforms {
            require!(
                steps.iter().map(Step::count).sum::<usize>() <= MAX_STEPS,
                "a field takes at most {MAX_STEPS} steps; use fewer"
            );
            let names = match names.is_empty() {
                true if steps.is_empty() => continue,
                true => vec![self.default_field(dataset, read)?],
                false => self.annotations.others(names, steps)?,
            };
            let mut group = names.clone();
            group.sort();
            for name in names {
                let field = &dataset.schema().fields[dataset.schema().field(&name)?];
                let Some((sharers, earlier)) = by_field.get_mut(&name) else {
                    by_field.insert(name, (group.clone(), steps.clone()));
                    continue;
                };
                // Only an array's first step draws, so those that follow have nothing to share.
                require!(
                    matches!(field.kind, FieldKind::Array(_))
                        && sharers.len() > 1
                        && group.len() == 1,
                    "field {name:?} has two lists of steps; join them into one. Only an array \
                     can have steps of its own, after those that it shares"
                );
                earlier.extend(steps.iter().cloned());
            }
        }
        Ok(by_field)
    }

    fn default_field(&self, dataset: &Dataset, read: &IndexMap<String, usize>) -> Result<String> {
        let is_image = |field: usize| dataset.schema().fields[field].kind == FieldKind::Image;
        let candidates: Vec<_> = read
            .iter()
            .filter(|(_, field)| read.len() == 1 || is_image(**field))
            .collect();
        let names = Vec::from_iter(read.keys().map(String::as_str));
        let images = Vec::from_iter(candidates.iter().map(|(name, _)| name.as_str()));
        require!(
            images.len() == 1,
            "a plain list of steps needs exactly one image field, and the fields are {names:?}; \
             say which fields the steps are for, as in {}",
            one_entry(if images.is_empty() {
                &names[..names.len().min(1)]
            } else {
                &images
            })
        );
        Ok(candidates[0].0.clone())
    }
}
