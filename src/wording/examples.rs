//! Code that messages suggest, with the user's own names in it.

use super::either;

/// Gives fields the same steps and draws.
pub(crate) fn one_entry(fields: &[&str]) -> String {
    let names = Vec::from_iter(fields.iter().map(|name| format!("{name:?}"))).join(", ");
    let script = match fields.len() {
        1 => format!("transform={{{names}: steps}}"),
        _ => format!("transform={{({names}): steps}}"),
    };
    either(script, format!("transform_fields(&[{names}], steps)"))
}

pub(crate) fn as_mask(field: &str) -> String {
    either(format!("masks={field:?}"), format!("mask({field:?}, 0)"))
}

pub(crate) fn as_boxes(field: &str) -> String {
    either(
        format!("boxes={{{field:?}: \"xyxy\"}}"),
        format!("boxes({field:?}, BoxFormat::Xyxy)"),
    )
}

pub(crate) fn as_points(field: &str) -> String {
    either(
        format!("points=[{field:?}]"),
        format!("points({field:?}, &[])"),
    )
}

pub(crate) fn following(boxes: &str, field: &str) -> String {
    either(
        format!("follow={{{boxes:?}: [{field:?}]}}"),
        format!("follow({boxes:?}, &[{field:?}])"),
    )
}

/// Joins shapes that vary as a list, or else padded.
pub(crate) fn as_list(field: &str) -> String {
    either(
        format!("collate={{{field:?}: \"list\"}} (or \"pad\")"),
        format!("collate({field:?}, Collate::List) (or Collate::pad())"),
    )
}

pub(crate) fn splitting_by(column: &str) -> String {
    either(
        format!("by={column:?}"),
        format!("Splitting::by({column:?})"),
    )
}

pub(crate) fn squeezed_rows(count: usize) -> String {
    either(
        format!("SampleRows({count}, squeeze=True)"),
        format!("SampleRows::new({count}).squeeze(true)"),
    )
}
