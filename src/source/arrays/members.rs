//! What an array file holds, whatever its format.

use crate::codec::{Array, Cause};
use crate::format::Entry;

/// Each member becomes a field, and a schema is made for a handful.
pub(super) const MAX_MEMBERS: usize = 1 << 14;

#[derive(Debug)]
pub(in crate::source) struct ArrayFile {
    /// One member with no name, or at least one named member, sorted by name.
    pub members: Vec<(Option<String>, Member)>,
    pub attributes: Attributes,
}

/// HDF5's attributes of one value, or the numbers and strings in torch's dict.
pub(crate) type Attributes = Vec<(String, Entry)>;

/// One value in an array file.
#[derive(Debug)]
pub(in crate::source) enum Member {
    Array(Array),
    /// NumPy's 0-d `S` or `V`, with its trailing NULs.
    Bytes(Vec<u8>),
    /// One string, or several as JSON.
    Text(String),
}

impl ArrayFile {
    pub(super) fn unnamed(member: Member) -> Self {
        Self {
            members: vec![(None, member)],
            attributes: Vec::new(),
        }
    }

    pub(super) fn named(mut members: Vec<(String, Member)>) -> Result<Self, Cause> {
        if members.is_empty() {
            return Err("it holds no arrays".into());
        }
        if members.len() > MAX_MEMBERS {
            return Err(format!(
                "it holds {} arrays, past the limit of {MAX_MEMBERS} in one sample; if they are samples, save each as a file, or add them to a Writer",
                members.len()
            ));
        }
        members.sort_by(|(left, _), (right, _)| left.cmp(right));
        if let Some(pair) = members.windows(2).find(|pair| pair[0].0 == pair[1].0) {
            return Err(format!("it holds two arrays named {:?}", pair[0].0));
        }
        let members = members.into_iter();
        Ok(Self {
            members: members.map(|(name, member)| (Some(name), member)).collect(),
            attributes: Vec::new(),
        })
    }
}
