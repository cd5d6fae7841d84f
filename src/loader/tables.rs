//! What a batch takes from the dataset's tables: its keys, its columns, `index` and `valid`.

use std::sync::Arc;

use bstr::BString;

use super::BatchArray;
use super::batch_plan::BatchPlan;
use super::buffer::Pool;
use super::recipe::Recipe;
use crate::Result;
use crate::codec::Array;
use crate::dataset::View;

/// The keys and the columns of some samples.
pub(super) struct Rows {
    keys: Vec<BString>,
    columns: Vec<Array>,
}

impl Rows {
    pub fn read(recipe: &Recipe, view: &dyn View, indices: &[u64]) -> Result<Self> {
        let mut keys = Vec::with_capacity(indices.len());
        for &index in indices {
            keys.push(view.key(index)?);
        }
        let columns = recipe.columns.iter();
        let columns = columns.map(|reader| reader.read(view, indices.iter().copied()));
        Ok(Self {
            keys,
            columns: columns.collect::<Result<_>>()?,
        })
    }
}

pub(super) fn take_keys(plan: &mut BatchPlan) -> Vec<BString> {
    let mut keys = Vec::with_capacity(plan.indices.len());
    for piece in &mut plan.pieces {
        keys.append(&mut piece.rows.keys);
    }
    keys
}

pub(super) fn arrays(
    recipe: &Recipe,
    plan: &BatchPlan,
    pool: &Arc<Pool>,
) -> Result<Vec<(String, BatchArray)>> {
    let (indices, mut arrays) = (&plan.indices, Vec::new());
    for (at, column) in recipe.dataset.schema().columns.iter().enumerate() {
        let parts = || plan.pieces.iter().map(|piece| &piece.rows.columns[at]);
        let mut buffer = pool.take(parts().map(|part| part.bytes().len()).sum())?;
        parts().fold(buffer.bytes_mut(), |rest, part| {
            let (own, rest) = rest.split_at_mut(part.bytes().len());
            own.copy_from_slice(part.bytes());
            rest
        });
        let first = &plan.pieces[0].rows.columns[at];
        let shape = [&[indices.len()], &first.shape()[1..]].concat();
        arrays.push((
            column.name.clone(),
            BatchArray::new(buffer, first.dtype(), shape),
        ));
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
    Ok(arrays)
}
