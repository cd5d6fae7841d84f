//! What a batch takes from the dataset's tables: its keys, its columns, `index` and `valid`.

use std::sync::Arc;

use bstr::BString;

use super::BatchArray;
use super::batch_plan::BatchPlan;
use super::buffer::Pool;
use super::pace::Pace;
use super::recipe::Recipe;
use crate::Result;

pub(super) struct BatchTables {
    pub keys: Vec<BString>,
    pub arrays: Vec<(String, BatchArray)>,
}

impl BatchTables {
    pub fn read(
        recipe: &Recipe,
        plan: &BatchPlan,
        pool: &Arc<Pool>,
        pace: Pace<'_>,
    ) -> Result<Self> {
        let (dataset, indices) = (&recipe.dataset, &plan.indices);
        let keys = pace.collect(indices.iter().map(|&index| dataset.view.key(index)))?;
        let mut arrays = Vec::new();
        for (column, reader) in dataset.schema().columns.iter().zip(&recipe.columns) {
            pace.check()?;
            let values = reader.read(dataset, indices.iter().copied())?;
            let mut array = BatchArray::copied(pool, values.shape().into(), values.bytes())?;
            array.dtype = values.dtype();
            arrays.push((column.name.clone(), array));
        }
        let mut valid = vec![0; indices.len()];
        valid[..plan.order.real].fill(1);
        for &sample in plan.replacements.keys() {
            valid[sample] = 0;
        }
        let shape = || vec![indices.len()];
        let indices = BatchArray::copied::<i64>(pool, shape(), bytemuck::cast_slice(indices))?;
        arrays.push(("index".into(), indices));
        arrays.push(("valid".into(), BatchArray::flags(pool, shape(), &valid)?));
        Ok(Self { keys, arrays })
    }
}
