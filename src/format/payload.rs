//! The three places that a value's bytes can come from when a shard is written.

use serde::{Deserialize, Serialize};

use super::checksum::CHUNK;
use super::value::Elsewhere;
use super::{Codec, Encoded, FieldKind, Form, Staged, Value};
use crate::Result;

pub(crate) trait Payload {
    fn form(&self) -> &Form;

    fn len(&self) -> usize;

    /// Those of its chunks, end to end.
    fn digests(&self) -> Result<&[u8]>;

    fn write(&self, file: &mut Staged) -> Result<()>;

    /// Whether the value is read in place, and so must be aligned.
    fn needs_alignment(&self, kind: FieldKind) -> bool {
        matches!(kind, FieldKind::Array(_)) && self.form().codec == Codec::Raw
    }
}

impl Payload for Encoded {
    fn form(&self) -> &Form {
        &self.form
    }

    fn len(&self) -> usize {
        match &self.elsewhere {
            None => self.bytes.len(),
            Some(Elsewhere::Spool(_, len)) => *len,
            Some(Elsewhere::Shard(_, extent)) => extent.len(),
        }
    }

    fn digests(&self) -> Result<&[u8]> {
        Ok(self.digests.as_flattened())
    }

    fn write(&self, file: &mut Staged) -> Result<()> {
        match &self.elsewhere {
            None => file.append(&self.bytes),
            Some(Elsewhere::Spool(spool, len)) => file.append_spooled(spool, *len),
            Some(Elsewhere::Shard(path, extent)) => file.append_from(path, extent.clone()),
        }
    }
}

/// It is copied with its digests and without being checked, so damage stays visible in the copy.
impl Payload for Value {
    fn form(&self) -> &Form {
        &self.form
    }

    fn len(&self) -> usize {
        self.extent.len()
    }

    fn digests(&self) -> Result<&[u8]> {
        let chunks = self.extent.len().div_ceil(CHUNK);
        self.shard.digests(self.field, self.first_digest, chunks)
    }

    fn write(&self, file: &mut Staged) -> Result<()> {
        file.append_from(self.shard.path(), self.extent.clone())
    }
}

/// A value that already lies in the file that is being written again.
#[derive(Serialize, Deserialize)]
pub(crate) struct Written {
    form: Form,
    len: usize,
    digests: Vec<u8>,
}

impl Written {
    pub fn of(value: &Encoded) -> Self {
        Self {
            form: value.form.clone(),
            len: value.len(),
            digests: value.digests.as_flattened().into(),
        }
    }
}

impl Payload for Written {
    fn form(&self) -> &Form {
        &self.form
    }

    fn len(&self) -> usize {
        self.len
    }

    fn digests(&self) -> Result<&[u8]> {
        Ok(&self.digests)
    }

    fn write(&self, file: &mut Staged) -> Result<()> {
        file.pass_over(self.len as u64);
        Ok(())
    }
}
