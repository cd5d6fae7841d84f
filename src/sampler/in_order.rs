//! The dataset's own order.

use std::ops::Range;
use std::sync::Arc;

use super::{Epoch, Order, Strategy};
use crate::Result;
use crate::dataset::Dataset;

#[derive(Debug)]
pub(super) struct InOrder;

impl Strategy for InOrder {
    fn definition(&self) -> String {
        "InOrder()".into()
    }

    fn bind(&self, dataset: &Dataset) -> Result<Arc<dyn Order>> {
        Ok(Arc::new(0..dataset.len()))
    }
}

impl Order for Range<u64> {
    fn len(&self) -> u64 {
        self.end - self.start
    }

    fn index(&self, _: &Epoch, position: u64, _: u64) -> Result<u64> {
        Ok(self.start + position)
    }
}
