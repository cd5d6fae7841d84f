//! The fields that hold boxes and points.

use super::{Dataset, View};
use crate::Result;
use crate::error::require;
use crate::wording::{CLASSES_OPTION, as_boxes, as_points};

/// Those that `pack` makes of annotation files. The boxes are left, top, right and bottom.
pub(crate) const BOXES: &str = "boxes";
pub(crate) const KEYPOINTS: &str = "keypoints";
pub(crate) const LABELS: &str = "labels";
pub(crate) const AREA: &str = "area";
pub(crate) const IS_CROWD: &str = "iscrowd";
pub(crate) const DIFFICULT: &str = "difficult";
/// Those that have a row for each box.
pub(crate) const OF_EACH_BOX: [&str; 5] = [LABELS, AREA, IS_CROWD, DIFFICULT, KEYPOINTS];
/// The column whose names the field of labels counts.
pub(crate) const CLASSES: &str = "label";

/// What a field seems to hold, by its name and the shape of a value.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Likeness {
    Boxes,
    Points,
}

impl Likeness {
    /// The loader's option that says so of a field.
    pub fn option(self, field: &str) -> String {
        match self {
            Self::Boxes => as_boxes(field),
            Self::Points => as_points(field),
        }
    }

    pub fn of(name: &str, shape: &[usize]) -> Option<Self> {
        let is_called =
            |words: &[&str]| words.iter().any(|word| name.to_lowercase().contains(word));
        match shape {
            [.., 4] if is_called(&["box"]) => Some(Self::Boxes),
            [.., _, 2 | 3] if is_called(&["point", "landmark", "kpt", "joint"]) => {
                Some(Self::Points)
            }
            _ => None,
        }
    }
}

fn is_annotated(view: &dyn View) -> bool {
    let recipes = view
        .stores()
        .into_iter()
        .map(|store| store.manifest.recipe.as_ref());
    recipes.flatten().any(|recipe| {
        recipe
            .source
            .as_ref()
            .is_some_and(|it| it.annotations.is_some())
    })
}

impl Dataset {
    /// Whether it was packed from annotation files.
    pub(crate) fn is_annotated(&self) -> bool {
        is_annotated(&*self.view)
    }
}

/// Refuses to make one dataset of views in which a box's label means different classes. Columns can
/// be numbered anew, and arrays cannot.
pub(crate) fn check_same_labels(views: &[&dyn View]) -> Result<()> {
    let annotated = views.iter().filter(|view| is_annotated(**view));
    let mut lists =
        annotated.filter_map(|view| Some(view.names(view.schema().column(CLASSES).ok()?)));
    let first = lists.next().transpose()?.unwrap_or_default();
    for names in lists {
        let names = names?;
        let differing = (0..names.len()).find(|&id| first.get(id) != Some(&names[id]));
        require!(
            differing.is_none(),
            "the boxes' label {} means {:?} in one dataset, and not in the first; pack the \
             sources together, or each with the same {CLASSES_OPTION}",
            differing.unwrap_or(0),
            names[differing.unwrap_or(0)]
        );
    }
    Ok(())
}
