//! A pickled dict, as a flat list of named values.

use super::members::MAX_MEMBERS;
use super::pickle::{Id, Object, Pickle};
use crate::codec::Cause;
use crate::format::Entry;

/// Objects are shared, so a small pickle can contain itself, or spell any amount of text.
const MAX_DEPTH: usize = 8;
const MAX_TEXT_BYTES: usize = 64 << 20;

pub(super) enum Value {
    /// A number or a string.
    Single(Entry),
    /// A list of those.
    Json(String),
    /// What must be a tensor or an array.
    Object(Id),
}

/// `None` unless the pickle is a dict. A dict within it gives names such as `outer/inner`.
pub(super) fn values(pickle: &Pickle) -> Result<Option<Vec<(String, Value)>>, Cause> {
    let Object::Dict(items) = pickle.get(pickle.root) else {
        return Ok(None);
    };
    let mut walk = Walk {
        pickle,
        values: Vec::new(),
        spare_bytes: MAX_TEXT_BYTES,
    };
    walk.add("", items, 0).ok_or(
        "its dict has keys that are no strings or integers, or is beyond the limits of 8 levels, \
         16,384 values and 64 MiB of text; save a flat dict of tensors",
    )?;
    Ok(Some(walk.values))
}

struct Walk<'a> {
    pickle: &'a Pickle<'a>,
    values: Vec<(String, Value)>,
    spare_bytes: usize,
}

impl Walk<'_> {
    fn spend(&mut self, bytes: usize) -> Option<()> {
        self.spare_bytes = self.spare_bytes.checked_sub(bytes + 8)?;
        Some(())
    }

    fn add(&mut self, prefix: &str, items: &[Id], depth: usize) -> Option<()> {
        for &[key, id] in items.as_chunks().0 {
            let name = match self.pickle.get(key) {
                Object::Integer(number) => format!("{prefix}{number}"),
                _ => format!("{prefix}{}", self.pickle.text(key)?),
            };
            self.spend(name.len())
                .filter(|()| depth < MAX_DEPTH && self.values.len() < MAX_MEMBERS)?;
            let value = match *self.pickle.get(id) {
                Object::None => continue,
                Object::Dict(ref items) => {
                    self.add(&format!("{name}/"), items, depth + 1)?;
                    continue;
                }
                Object::Integer(number) => Value::Single(Entry::Integer(number)),
                Object::Float(number) => Value::Single(Entry::Float(number)),
                Object::Text(text) => {
                    self.spend(text.len())?;
                    Value::Single(Entry::Category(text.into()))
                }
                _ => self
                    .json(id, depth)
                    .map_or(Value::Object(id), |json| Value::Json(json.to_string())),
            };
            self.values.push((name, value));
        }
        Some(())
    }

    fn json(&mut self, id: Id, depth: usize) -> Option<serde_json::Value> {
        let text = self.pickle.text(id);
        self.spend(text.map_or(0, str::len))
            .filter(|()| depth < MAX_DEPTH)?;
        match *self.pickle.get(id) {
            Object::None => Some(serde_json::Value::Null),
            Object::Integer(number) => Some(number.into()),
            Object::Float(number) => Some(number.into()),
            Object::Text(_) => text.map(Into::into),
            _ => self
                .pickle
                .items(id)?
                .iter()
                .map(|&item| self.json(item, depth + 1))
                .collect(),
        }
    }
}
