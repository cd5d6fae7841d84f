//! Images with the boxes, labels and keypoints of COCO's JSON, YOLO's text files or VOC's XML.

mod classes;
mod coco;
mod found;
#[cfg(fuzzing)]
pub(super) mod fuzz;
mod images;
mod recognition;
mod samples;
mod sidecars;
mod voc;
mod yolo;

pub(super) use recognition::{LAYOUTS, is_wanted, recognise};
