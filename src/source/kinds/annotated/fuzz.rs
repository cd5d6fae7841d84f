//! The body of the fuzz target for annotation files.

use super::{coco, voc, yolo};

/// Reads any bytes as a file of each format. YOLO's lines follow its settings, after a form feed.
pub fn annotations(input: &[u8]) {
    let _ = coco::Document::parse(input, true);
    let text = String::from_utf8_lossy(input);
    let _ = voc::parse(&text, &mut Default::default());
    let (settings, lines) = text.split_once('\x0c').unwrap_or(("", &text));
    let settings = yolo::Settings::of_yaml(settings).ok().flatten();
    let _ = settings.unwrap_or_default().parse(lines, &mut 0);
}
