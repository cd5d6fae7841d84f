//! The objects that an annotation file lists for one image.

use crate::kernel::Size;

#[derive(Clone, Debug, Default)]
pub(crate) struct Object {
    /// Left, top, right and bottom.
    pub edges: [f32; 4],
    pub label: u32,
    /// COCO's `iscrowd`, or VOC's `difficult`.
    pub flag: bool,
    /// COCO's, which is that of the outline. It is NaN where none is given.
    pub area: f32,
    /// x, y and the visibility of each. Those that are left out count as not labelled.
    pub keypoints: Box<[f32]>,
}

/// What the coordinates are counted in.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Units {
    /// Shares of the upright image's sides.
    Shares,
    /// Pixels, with the image's size if the file records it.
    Pixels(Option<Size>),
}

/// The fields that a set has beside boxes and labels.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Extras {
    /// The name of the flag.
    pub flag: Option<&'static str>,
    pub has_areas: bool,
    /// The most on any object.
    pub keypoints: usize,
}

#[derive(Clone, Debug)]
pub(crate) struct Objects {
    pub all: Vec<Object>,
    pub units: Units,
    pub extras: Extras,
}
