//! Reading a sample's boxes and points while it is planned, and moving them with its image.

use super::carried::{Load, Role, Rows};
use super::output::{Found, present};
use super::peek::Shown;
use crate::codec::image::Picture;
use crate::codec::{Array, array};
use crate::dataset::Dataset;
use crate::error::require;
use crate::format::Value;
use crate::kernel::floats::cast;
use crate::kernel::{DType, Isa, Size};
use crate::random::Key;
use crate::transform::{Annotations, Boxes, Crops, Points, Task, Tracker};
use crate::wording::MAP_BATCH;
use crate::{Error, Result};

/// An image field, with all that goes along with it.
pub(super) struct Carrier {
    pub image: usize,
    /// That of the image's draws.
    pub key: Key,
    pub tracker: Tracker,
    pub fields: Vec<Rows>,
    /// Whether a step can drop boxes.
    pub drops: bool,
    pub has_geometry: bool,
}

/// What has become of one sample's.
pub(super) struct Carried<'a> {
    carrier: &'a Carrier,
    image: Value,
    size: Size,
    /// One for each field.
    stored: Vec<Stored>,
    /// For each of the image's outputs, view by view.
    moved: Vec<Vec<Annotations>>,
}

struct Stored {
    /// Boxes and points are in float64.
    values: Array,
    /// Its place among the fields of boxes, or among those of points.
    slot: usize,
}

impl Carrier {
    pub fn has_boxes(&self) -> bool {
        self.fields
            .iter()
            .any(|rows| matches!(rows.role, Role::Boxes(_)))
    }

    /// Refuses steps that boxes and points cannot follow.
    pub fn check(&self) -> Result<()> {
        require!(
            self.fields.is_empty() || !self.tracker.is_mixed,
            "MixUp and CutMix mix pixels and labels, but no boxes or points; mix those in \
             {MAP_BATCH}"
        );
        require!(
            self.fields.is_empty() || self.tracker.specs.iter().all(|spec| spec.views.is_none()),
            "Views, FiveCrop and TenCrop stack their images, and boxes and points do not stack; use a Branch"
        );
        Ok(())
    }

    /// `place` counts the samples of the epoch. Adds the crops that the boxes choose.
    pub fn carry(
        &self,
        dataset: &Dataset,
        found: Found<'_>,
        epoch: u64,
        place: u64,
        crops: &mut Crops,
    ) -> Result<Carried<'_>> {
        let blame = |field| move |error| dataset.blame(error, found.index, field);
        let image = present(dataset, found, self.image).map_err(blame(self.image))?;
        let size = Picture::of(&image).map_err(blame(self.image))?.size;
        let (mut annotations, mut stored) = (Annotations::new(size), Vec::new());
        for rows in &self.fields {
            let read = rows
                .read(found)
                .and_then(|values| rows.add(values, &mut annotations));
            stored.push(read.map_err(blame(rows.field))?);
        }
        for (rows, own) in self.fields.iter().zip(&stored) {
            let Some(leader) = rows.leader else { continue };
            let (own, theirs) = (own.values.shape()[0], stored[leader].values.shape()[0]);
            if own != theirs {
                let name = &dataset.schema().fields[self.fields[leader].field].name;
                let cause = format!(
                    "it has {own} row(s), and follows the {theirs} box(es) of {name:?}; correct the sample, or leave it out"
                );
                return Err(blame(rows.field)(Error::Data(cause)));
            }
        }
        let moved = self
            .tracker
            .track(annotations, self.key.at(epoch).at(place), crops);
        Ok(Carried {
            carrier: self,
            moved: moved.map_err(blame(self.image))?,
            image,
            size,
            stored,
        })
    }
}

impl Rows {
    /// Boxes and points come in float64.
    pub fn read(&self, found: Found<'_>) -> Result<Array> {
        let value = found.view.value(found.row, self.field)?;
        let stored = value
            .map(|value| array::decode(&value, self.stored))
            .transpose()?;
        let shape = self.shape(stored.as_ref().map(Array::shape));
        let bytes = stored.as_ref().map_or(&[][..], Array::bytes);
        if let Role::Plain = self.role {
            return Array::from_bytes(self.stored, &shape, bytes);
        }
        Ok(converted(self.stored, bytes, DType::F64, shape))
    }

    fn add(&self, values: Array, annotations: &mut Annotations) -> Result<Stored> {
        let slot = match self.role {
            Role::Boxes(format) => {
                let (boxes, _) = values.as_slice::<f64>()?.as_chunks();
                if let Some(odd) = boxes
                    .iter()
                    .find(|it| !it.iter().all(|edge| edge.is_finite()))
                {
                    let cause =
                        format!("it has the box {odd:?}; correct the sample, or leave it out");
                    return Err(Error::Data(cause));
                }
                annotations.boxes.push(Boxes {
                    edges: boxes.iter().map(|&numbers| format.read(numbers)).collect(),
                    kept: self.leader.is_none().then(|| vec![true; boxes.len()]),
                    format,
                });
                annotations.boxes.len() - 1
            }
            Role::Points(_) => {
                let points = values.as_slice::<f64>()?.chunks(columns(&values));
                let Size { width, height } = annotations.size;
                let is_visible = |point: &[f64]| {
                    (0.0..=width as f64).contains(&point[0])
                        && (0.0..=height as f64).contains(&point[1])
                        && point.get(2).is_none_or(|&visibility| visibility > 0.0)
                };
                annotations.points.push(Points {
                    places: points.clone().map(|point| [point[0], point[1]]).collect(),
                    visible: points.map(is_visible).collect(),
                });
                annotations.points.len() - 1
            }
            Role::Plain => 0,
        };
        Ok(Stored { values, slot })
    }
}

impl Carried<'_> {
    pub fn task(&self, load: Load) -> Task {
        let specs = self.carrier.tracker.specs.iter();
        let arrays = specs.zip(&self.moved).map(|(spec, views)| match load {
            Load::Field(at) => self.kept_rows(at, &views[0], self.values(at, &views[0])),
            Load::Visible(at) => self.kept_rows(at, &views[0], self.visible(at, &views[0])),
            _ => {
                let numbers =
                    Vec::from_iter(views.iter().flat_map(|view| self.geometry(load, view)));
                let shape =
                    Vec::from_iter(spec.views.into_iter().chain([numbers.len() / views.len()]));
                Array::new(&shape, &numbers).expect("each view has as many numbers")
            }
        });
        Task::given(self.image.clone(), self.carrier.key, arrays.collect())
    }

    /// The boxes and the points that remain to be seen in one of the image's outputs.
    pub fn shown(&self, output: usize) -> Shown {
        let (moved, mut boxes, mut points) = (&self.moved[output][0], Vec::new(), Vec::new());
        for (at, (rows, stored)) in self.carrier.fields.iter().zip(&self.stored).enumerate() {
            let is_kept = |row: usize| self.kept(at, moved).is_none_or(|kept| kept[row]);
            if let Role::Boxes(_) = rows.role {
                let all = moved.boxes[stored.slot].edges.iter().enumerate();
                boxes.extend(
                    all.filter(|(row, _)| is_kept(*row))
                        .map(|(_, edges)| *edges),
                );
            } else if let Role::Points(_) = rows.role {
                let Points { places, visible } = &moved.points[stored.slot];
                let each = places.len() / stored.values.shape()[0].max(1);
                let seen =
                    (0..places.len()).filter(|&point| visible[point] && is_kept(point / each));
                points.extend(seen.map(|point| places[point]));
            }
        }
        Shown { boxes, points }
    }

    fn geometry(&self, load: Load, moved: &Annotations) -> Vec<i64> {
        let sides = |size: Size| [size.height as f64, size.width as f64];
        let [left, top, right, bottom] = moved.stored_image();
        let numbers = match load {
            Load::OriginalSize => sides(self.size).into(),
            Load::ResizedSize => vec![bottom - top, right - left],
            _ => [[-top, -left], sides(moved.size)].concat(),
        };
        numbers
            .into_iter()
            .map(|number| number.round() as i64)
            .collect()
    }

    /// All of a field's rows.
    fn values(&self, at: usize, moved: &Annotations) -> Array {
        let (rows, Stored { values, slot }) = (&self.carrier.fields[at], &self.stored[at]);
        let mut numbers = Vec::new();
        match rows.role {
            Role::Plain => return values.clone(),
            Role::Boxes(_) => {
                let Boxes { edges, format, .. } = &moved.boxes[*slot];
                numbers.extend(edges.iter().flat_map(|&edges| format.write(edges)));
            }
            Role::Points(_) => {
                let (Points { places, visible }, stored) =
                    (&moved.points[*slot], bytemuck::cast_slice(values.bytes()));
                for point in self.order_of_points(at, moved) {
                    numbers.extend(places[point]);
                    if columns(values) == 3 {
                        numbers.push(if visible[point] {
                            stored[3 * point + 2]
                        } else {
                            0.0
                        });
                    }
                }
            }
        }
        converted(
            DType::F64,
            bytemuck::cast_slice(&numbers),
            rows.dtype(),
            values.shape().into(),
        )
    }

    fn visible(&self, at: usize, moved: &Annotations) -> Array {
        let Stored { values, slot } = &self.stored[at];
        let mut flags = Array::zeros(
            DType::Bool,
            values.shape()[..values.shape().len() - 1].into(),
        );
        for (flag, point) in flags
            .bytes_mut()
            .iter_mut()
            .zip(self.order_of_points(at, moved))
        {
            *flag = moved.points[*slot].visible[point].into();
        }
        flags
    }

    /// The stored point that comes at each place, once left and right are swapped.
    fn order_of_points(&self, at: usize, moved: &Annotations) -> Vec<usize> {
        let Stored { values, slot } = &self.stored[at];
        let mut order = Vec::from_iter(0..moved.points[*slot].places.len());
        if let (Role::Points(pairs), true) = (&self.carrier.fields[at].role, moved.is_mirrored) {
            for body in order.chunks_mut(values.shape()[values.shape().len() - 2].max(1)) {
                pairs
                    .iter()
                    .for_each(|&(left, right)| body.swap(left, right));
            }
        }
        order
    }

    /// Which of a field's rows remain, unless no box decides that.
    fn kept<'a>(&self, at: usize, moved: &'a Annotations) -> Option<&'a [bool]> {
        let leader = self.carrier.fields[at].leader.unwrap_or(at);
        matches!(self.carrier.fields[leader].role, Role::Boxes(_)).then_some(())?;
        moved.boxes[self.stored[leader].slot].kept.as_deref()
    }

    fn kept_rows(&self, at: usize, moved: &Annotations, all: Array) -> Array {
        let Some(kept) = self.kept(at, moved).filter(|kept| kept.contains(&false)) else {
            return all;
        };
        let count = kept.iter().filter(|is_kept| **is_kept).count();
        let mut rows = Array::zeros(all.dtype(), [&[count], &all.shape()[1..]].concat());
        let width = (all.bytes().len() / kept.len()).max(1);
        let remaining = all
            .bytes()
            .chunks(width)
            .zip(kept)
            .filter(|(_, is_kept)| **is_kept);
        for (target, (row, _)) in rows.bytes_mut().chunks_mut(width).zip(remaining) {
            target.copy_from_slice(row);
        }
        rows
    }
}

/// 2, or 3 with the visibility.
fn columns(points: &Array) -> usize {
    points.shape()[points.shape().len() - 1]
}

fn converted(from: DType, bytes: &[u8], to: DType, shape: Vec<usize>) -> Array {
    let mut array = Array::zeros(to, shape);
    if !bytes.is_empty() {
        cast(Isa::best(), from, bytes, to, array.bytes_mut());
    }
    array
}
