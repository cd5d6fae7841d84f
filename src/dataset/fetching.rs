//! Fetching many samples of a dataset at a URL at once.

use super::Dataset;
use crate::Result;
use crate::codec::ranges;
use crate::remote::{self, Lease};

impl Dataset {
    /// Whether some of it lies on a network or FUSE file system.
    pub(crate) fn is_mounted(&self) -> bool {
        self.view.stores().iter().any(|it| it.location.is_mounted())
    }

    /// Fetches the small values of some fields of some samples, as far as the buffer has room, and
    /// keeps them in memory. It does nothing for local files.
    pub(crate) fn fetch(
        &self,
        indices: impl IntoIterator<Item = u64> + Clone,
        fields: impl IntoIterator<Item = usize> + Clone,
    ) -> Result<Lease> {
        let Some(buffer) = self.remote_buffer else {
            return Ok(Lease::default());
        };
        let lease = remote::ahead(|| {
            let indices = indices.clone().into_iter();
            for index in indices.take_while(|_| remote::wanted_bytes() < buffer) {
                let values = fields.clone().into_iter();
                let values = values.filter_map(|field| self.view.value(index, field).ok()?);
                values
                    .filter(|value| value.is_small())
                    .for_each(|value| ranges::will_need_all(&value));
            }
        })?;
        lease.wait().map(|()| lease)
    }
}
