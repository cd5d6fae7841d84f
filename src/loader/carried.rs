//! The arrays that go along with an image: their types, their shapes and their names in a batch.

use indexmap::{IndexMap, IndexSet};

use super::Collate;
use super::carrier::Carrier;
use super::fields::FieldOptions;
use super::output::{Output, join};
use super::scope::Scope;
use crate::error::require;
use crate::format::{Field, FieldKind, Form};
use crate::kernel::DType;
use crate::transform::{ArraySpec, BoxFormat, Pipeline};
use crate::{Error, Result};

#[derive(Clone)]
pub(super) enum Role {
    Boxes(BoxFormat),
    /// With the pairs that a mirror swaps.
    Points(Vec<(usize, usize)>),
    /// Its rows only stay or go.
    Plain,
}

/// A field of boxes, of points, or of what follows boxes.
pub(super) struct Rows {
    pub field: usize,
    pub role: Role,
    /// The place, among its carrier's fields, of the boxes that it follows.
    pub leader: Option<usize>,
    pub stored: DType,
    /// The shape that an empty or absent value has.
    empty: Vec<usize>,
}

/// What a carrier gives. The numbers are places among its fields.
#[derive(Clone, Copy)]
pub(super) enum Load {
    Field(usize),
    Visible(usize),
    OriginalSize,
    ResizedSize,
    Crop,
}

impl Rows {
    pub fn new(scope: Scope<'_>, field: usize, role: Role, leader: Option<usize>) -> Result<Self> {
        let Field { name, kind, .. } = &scope.dataset.schema().fields[field];
        let &FieldKind::Array(stored) = kind else {
            return Err(Error::Usage(format!(
                "field {name:?} holds {kind}, and boxes, points and what follows them are arrays; \
                 write it as an array with a row for each"
            )));
        };
        let rows = scope.fit(field, |forms, _| {
            let mut rows = Self {
                field,
                role: role.clone(),
                leader,
                stored,
                empty: Vec::new(),
            };
            rows.empty = rows.empty_among(forms);
            forms
                .iter()
                .try_for_each(|form| rows.check(&rows.shape(Some(&form.shape))))?;
            Ok(rows)
        });
        rows.map_err(|error| error.about(format_args!("field {name:?}")))
    }

    fn empty_among(&self, forms: &[Form]) -> Vec<usize> {
        let telling = forms
            .iter()
            .max_by_key(|form| (!form.shape.contains(&0), form.shape.len()));
        let rest = telling
            .and_then(|form| form.shape.get(1..))
            .unwrap_or_default();
        match (&self.role, rest) {
            (Role::Boxes(_), _) => vec![0, 4],
            (Role::Points(_), []) => vec![0, 2],
            _ => [&[0], rest].concat(),
        }
    }

    /// The shape that a stored value is taken to have. An empty list is often written without its
    /// other axes, and a single box without its first.
    pub fn shape(&self, stored: Option<&[usize]>) -> Vec<usize> {
        match (stored, &self.role) {
            (None | Some([0, ..]), _) => self.empty.clone(),
            (Some([4]), Role::Boxes(_)) => vec![1, 4],
            (Some(shape), _) => shape.into(),
        }
    }

    fn check(&self, shape: &[usize]) -> Result<()> {
        match (&self.role, shape) {
            (Role::Boxes(_), [_, 4]) | (Role::Plain, [_, ..]) => Ok(()),
            (Role::Points(pairs), &[.., count, 2 | 3]) => {
                let members = Vec::from_iter(pairs.iter().flat_map(|&(a, b)| [a, b]));
                require!(
                    count == 0 || members.iter().all(|&member| member < count),
                    "it has {count} points, counted from 0, and the pairs to swap are {pairs:?}; correct them"
                );
                require!(
                    IndexSet::<_>::from_iter(&members).len() == members.len(),
                    "a point can change places with one other, and the pairs are {pairs:?}; correct them"
                );
                Ok(())
            }
            (role, _) => Err(Error::Usage(format!(
                "a value has the shape {shape:?}, and {}; write it in that shape",
                match role {
                    Role::Boxes(_) => "boxes are N x 4",
                    Role::Points(_) =>
                        "points are N x 2 or N x K x 2, or end in 3 with their visibility",
                    Role::Plain => "what follows boxes has a row for each",
                }
            ))),
        }
    }

    /// The type that it comes out in.
    pub fn dtype(&self) -> DType {
        match (&self.role, self.stored) {
            (Role::Plain, stored) | (_, stored @ DType::F64) => stored,
            _ => DType::F32,
        }
    }

    /// The shapes that values can come out with, if there are `forms` of them.
    fn shapes(&self, forms: &[Form], absent: bool, drops: bool) -> IndexSet<Vec<usize>> {
        let mut shapes =
            IndexSet::from_iter(forms.iter().map(|form| self.shape(Some(&form.shape))));
        if absent || (drops && (self.leader.is_some() || matches!(self.role, Role::Boxes(_)))) {
            shapes.insert(self.empty.clone());
        }
        shapes
    }
}

impl FieldOptions {
    /// The outputs of the carrier `number`, whose image has the `images` of a batch.
    pub fn carried_outputs(
        &self,
        scope: Scope<'_>,
        number: usize,
        carrier: &Carrier,
        images: &[String],
    ) -> Result<Vec<Output>> {
        let (dataset, branches) = (scope.dataset, &carrier.tracker.specs);
        let pipeline = |dtype| {
            let specs = vec![ArraySpec::plain(dtype, None); branches.len()];
            Pipeline::given(specs, self.pipeline.collate_later)
        };
        let mut outputs = Vec::new();
        let mut add = |field, pipeline, collates: &_, joined, load| {
            let mut output = Output::of(dataset, field, pipeline, collates, joined, carrier.key);
            output.carried = Some((number, load));
            outputs.push(output);
        };

        for (at, rows) in carrier.fields.iter().enumerate() {
            let field = &dataset.schema().fields[rows.field].name;
            let own = (Load::Field(at), rows.dtype(), "", 0);
            let visible = (Load::Visible(at), DType::Bool, "_visible", 1);
            let has_points = matches!(rows.role, Role::Points(_));
            for (load, dtype, suffix, fewer_axes) in [Some(own), has_points.then_some(visible)]
                .into_iter()
                .flatten()
            {
                let collates =
                    IndexMap::from_iter(branches.iter().map(|ArraySpec { branch, .. }| {
                        let name = if branch.is_empty() {
                            field.clone()
                        } else {
                            format!("{field}_{branch}")
                        };
                        let stated = [&format!("{name}{suffix}"), &name, field]
                            .map(|it| self.collates.get(it));
                        (
                            name + suffix,
                            stated
                                .into_iter()
                                .flatten()
                                .next()
                                .unwrap_or(&Collate::List),
                        )
                    }));
                let pipeline = pipeline(dtype);
                let joined = scope.fit(rows.field, |forms, absent| {
                    let shapes = rows.shapes(forms, absent, carrier.drops).into_iter();
                    let shapes =
                        IndexSet::from_iter(shapes.map(|it| it[..it.len() - fewer_axes].to_vec()));
                    join(&pipeline, &collates, vec![shapes; branches.len()])
                })?;
                add(rows.field, pipeline, &collates, joined, load);
            }
        }

        let geometry = [
            (Load::OriginalSize, "original_size", 2),
            (Load::ResizedSize, "resized_size", 2),
            (Load::Crop, "crop", 4),
        ];
        for (load, suffix, len) in geometry.into_iter().filter(|_| carrier.has_geometry) {
            let names = images.iter().map(|image| format!("{image}_{suffix}"));
            let collates = IndexMap::from_iter(names.map(|name| {
                let way = self.collates.get(&name).unwrap_or(&Collate::Stack);
                (name, way)
            }));
            let shape = |spec: &ArraySpec| {
                IndexSet::from([Vec::from_iter(spec.views.into_iter().chain([len]))])
            };
            let pipeline = pipeline(DType::I64);
            let joined = join(&pipeline, &collates, branches.iter().map(shape).collect())?;
            add(carrier.image, pipeline, &collates, joined, load);
        }
        Ok(outputs)
    }
}
