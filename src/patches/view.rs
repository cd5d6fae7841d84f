//! The patches of all slides as one dataset: slide by slide, and then magnification by magnification.

use std::collections::HashSet;

use bstr::BString;
use indexmap::IndexSet;

use super::survey::{Sheet, Survey};
use super::{Patches, SLIDE};
use crate::dataset::{Derivation, View};
use crate::examples::Examples;
use crate::format::{
    Cell, Column, ColumnKind, Field, FieldKind, Form, Magnification, Schema, Value,
};
use crate::kernel::Size;
use crate::wording::ALL_GLASS;
use crate::{Dataset, Error, Result};

/// The view's own columns, which come before the slides'.
const OWN: [(&str, ColumnKind); 4] = [
    (SLIDE, ColumnKind::Category),
    (Magnification::COLUMN, ColumnKind::Category),
    ("x", ColumnKind::Integer),
    ("y", ColumnKind::Integer),
];

struct Cut {
    sheets: Vec<Sheet>,
    /// How many patches there are up to the end of each.
    ends: Vec<u64>,
    size: usize,
    field: usize,
    /// The names of `slide`, and each slide's id.
    slides: (Vec<BString>, Vec<u32>),
    mags: IndexSet<BString>,
    /// The parent's position of each column that follows the view's own.
    columns: Vec<usize>,
}

impl Dataset {
    /// The view of the slides' patches, and warnings about slides that have none.
    ///
    /// A patch has the columns `slide`, `mag`, `x` and `y`, and those of its slide. `x` and `y` are its
    /// top left corner, in pixels of the slide's finest level. No pixel is read.
    pub fn patches(&self, how: &Patches) -> Result<(Self, Vec<String>)> {
        how.check()?;
        let field = how.find_field(self.schema())?;
        let found = Survey::run(self, how, field)?;
        let mut warnings = self.doubts(how, &found)?;
        let sheets = Vec::from_iter(found.into_iter().flatten());
        let mut mags = IndexSet::from_iter(how.zooms.iter().map(|zoom| zoom.name()));
        mags.extend(sheets.iter().filter_map(|sheet| sheet.mag.clone()));
        mags.sort_unstable_by(|left, right| {
            Magnification::compare(Magnification::COLUMN, left, right)
        });
        if how.zooms.is_empty() && mags.len() > 1 {
            warnings.push(format!(
                "the patches differ in scale, from {} to {}; choose one with mag or mpp",
                mags[0],
                mags[mags.len() - 1]
            ));
        }
        let (schema, columns) = self.schema_of_patches(how, field, &mut warnings)?;
        let lens = sheets.iter().map(|sheet| sheet.places.len());
        let cut = Cut {
            ends: lens
                .scan(0, |end, len| Some(*end + len).inspect(|it| *end = *it))
                .collect(),
            slides: self.slide_names(&mut warnings)?,
            size: how.size,
            sheets,
            field,
            mags,
            columns,
        };
        let identity = self.derived_identity(cut.definition().as_bytes());
        Ok((self.derive(schema, identity, cut), warnings))
    }

    fn doubts(&self, how: &Patches, found: &[Vec<Sheet>]) -> Result<Vec<String>> {
        let (mut absent, mut empty, mut otherwise) = (
            Examples::default(),
            Examples::default(),
            Examples::default(),
        );
        let is_empty = |sheet: &Sheet| sheet.places.len() == 0;
        for (slide, sheets) in (0..).zip(found) {
            if sheets.is_empty() {
                absent.add(self.key(slide)?);
            } else if sheets.iter().any(is_empty) {
                let mags = sheets.iter().filter(|it| is_empty(it));
                let mags = bstr::join(" and ", mags.filter_map(|sheet| sheet.mag.as_ref()));
                let at = if mags.is_empty() { "" } else { " at " };
                empty.add(format_args!(
                    "{:?}{at}{}",
                    self.key(slide)?,
                    BString::from(mags)
                ));
            }
            if sheets.iter().any(|sheet| sheet.covers_otherwise) {
                otherwise.add(self.key(slide)?);
            }
        }
        let (absent, is_all) = match &how.coords {
            Some(folder) => (
                absent.warning(format_args!("slide(s) have no file <slide>.h5 or <slide>_patches.h5 in {folder:?}, and so no patches")),
                absent.count == self.len(),
            ),
            None => (absent.warning("sample(s) have no slide, and so no patches"), false),
        };
        if let Some(cause) = absent.as_ref().filter(|_| is_all) {
            return Err(Error::Data(format!(
                "{cause}; give the folder that holds the coordinate files"
            )));
        }
        let others = [
            empty.warning(match how.coords {
                Some(_) => "slide(s) have an empty coordinate file, and so no patches".into(),
                None => format!("slide(s) are too small, or have too little tissue, for a patch at some \
                 magnification ({ALL_GLASS} keeps glass too)"),
            }),
            otherwise.warning(
                "slide(s) have coordinates for patches that cover another area, and only their corners are \
                 kept (without mag and mpp, the area is kept too)",
            ),
        ];
        Ok(absent
            .into_iter()
            .chain(others.into_iter().flatten())
            .collect())
    }

    fn schema_of_patches(
        &self,
        how: &Patches,
        field: usize,
        warnings: &mut Vec<String>,
    ) -> Result<(Schema, Vec<usize>)> {
        let (parent, mut positions) = (self.schema(), Vec::new());
        let mut schema = Schema::default();
        schema.columns.extend(OWN.map(|(name, kind)| Column {
            name: name.into(),
            kind,
        }));
        for (position, column) in parent.columns.iter().enumerate() {
            if OWN.iter().all(|(name, _)| *name != column.name) {
                schema.columns.push(column.clone());
                positions.push(position);
            } else if column.name != SLIDE {
                warnings.push(format!(
                    "the patches' own column {:?} takes the place of the slides'",
                    column.name
                ));
            }
        }
        let name = &parent.fields[field].name;
        let context = how
            .context
            .iter()
            .map(|zoom| format!("{name}_{}", zoom.name().to_string().replace('.', "_")));
        for name in std::iter::once(name.clone()).chain(context) {
            schema.check_new_name(&name)?;
            schema.fields.push(Field {
                name,
                kind: FieldKind::Image,
                pooled: None,
                mode: None,
            });
        }
        Ok((schema, positions))
    }

    /// The dataset's own column, with its ids, if that tells the slides apart. Otherwise their keys.
    fn slide_names(&self, warnings: &mut Vec<String>) -> Result<(Vec<BString>, Vec<u32>)> {
        let keys = (0..self.len())
            .map(|slide| self.key(slide))
            .collect::<Result<Vec<_>>>()?;
        let (mut distinct, mut repeated) = (IndexSet::new(), Examples::default());
        keys.iter()
            .filter(|key| !distinct.insert(*key))
            .for_each(|key| repeated.add(key));
        warnings.extend(repeated.warning(
            "slide(s) have the key of an earlier one, so their patches count as that slide's (if they are \
             other slides, rename their files)",
        ));
        let own = self.with_numbers_as_names([SLIDE.to_owned()].iter());
        if let Ok((own, column)) = own.and_then(|own| Ok((own, self.schema().column(SLIDE)?))) {
            let id = |slide| Ok(own.view.cell(slide, column)?.ids().first().copied());
            let ids = (0..self.len())
                .map(id)
                .collect::<Result<Option<Vec<_>>>>()?;
            match ids.filter(|ids| HashSet::<_>::from_iter(ids).len() >= distinct.len()) {
                Some(ids) => return Ok((own.view.names(column)?, ids)),
                None => warnings.push(format!("the column {SLIDE:?} does not tell all slides apart, so the patches have their slides' keys in it")),
            }
        }
        let ids = keys
            .iter()
            .filter_map(|key| Some(distinct.get_index_of(key)? as u32))
            .collect();
        Ok((distinct.into_iter().cloned().collect(), ids))
    }
}

impl Cut {
    fn definition(&self) -> blake3::Hash {
        let mut hasher = blake3::Hasher::new();
        hasher.update(b"patches").update(&self.size.to_le_bytes());
        for (sheet, end) in self.sheets.iter().zip(&self.ends) {
            hasher.update(bytemuck::cast_slice(&[
                sheet.slide,
                *end,
                sheet.scales[0].factor.to_bits(),
            ]));
            sheet.places.hash_into(&mut hasher);
        }
        hasher.finalize()
    }

    fn sheet_number(&self, index: u64) -> usize {
        self.ends.partition_point(|&end| end <= index)
    }

    /// A patch's sheet, and its corner.
    fn locate(&self, index: u64) -> (&Sheet, [i64; 2]) {
        let number = self.sheet_number(index);
        let sheet = &self.sheets[number];
        (
            sheet,
            sheet
                .places
                .corner(index + sheet.places.len() - self.ends[number]),
        )
    }
}

impl Derivation for Cut {
    const ASSEMBLES: bool = true;

    fn len(&self) -> Option<u64> {
        Some(self.ends.last().copied().unwrap_or(0))
    }

    fn sample(&self, index: u64, _field: usize) -> Result<u64> {
        Ok(self.sheets[self.sheet_number(index)].slide)
    }

    fn field(&self, _field: usize) -> usize {
        self.field
    }

    fn column(&self, column: usize) -> Option<usize> {
        Some(self.columns[column.checked_sub(OWN.len())?])
    }

    fn key(&self, parent: &dyn View, index: u64) -> Result<BString> {
        let (sheet, [x, y]) = self.locate(index);
        let mut key = parent.key(sheet.slide)?;
        sheet
            .mag
            .iter()
            .for_each(|mag| key.extend(b"/".iter().chain(mag.iter())));
        key.extend(format!("/{x}_{y}").bytes());
        Ok(key)
    }

    fn alike(&self, _parent: &dyn View, index: u64, column: usize) -> u64 {
        match OWN.get(column) {
            Some((_, ColumnKind::Integer)) => 1,
            _ => self.ends[self.sheet_number(index)] - index,
        }
    }

    fn value(&self, parent: &dyn View, index: u64, field: usize) -> Result<Option<Value>> {
        let (sheet, corner) = self.locate(index);
        let scale = &sheet.scales[field];
        let margin = self.size as f64 * (scale.factor - sheet.scales[0].factor) / 2.0;
        let window = scale.window(corner.map(|at| at as f64 - margin));
        let slide = parent.value(sheet.slide, self.field)?;
        Ok(slide.map(|slide| slide.into_patch(window, Size::square(self.size))))
    }

    fn own_forms(&self, _field: usize) -> Vec<(Form, u64)> {
        Vec::from_iter(
            self.len()
                .map(|len| (Form::of_patch(Size::square(self.size)), len)),
        )
    }

    fn own_cell(&self, _parent: &dyn View, index: u64, column: usize) -> Result<Cell> {
        let (sheet, corner) = self.locate(index);
        let mag = || self.mags.get_index_of(sheet.mag.as_ref()?);
        Ok(match column {
            0 => Cell::Category(self.slides.1[sheet.slide as usize]),
            1 => mag().map_or(Cell::Missing, |id| Cell::Category(id as u32)),
            _ => Cell::Integer(corner[column - 2]),
        })
    }

    fn own_names(&self, column: usize) -> Vec<BString> {
        match column {
            0 => self.slides.0.clone(),
            1 => self.mags.iter().cloned().collect(),
            _ => Vec::new(),
        }
    }
}
