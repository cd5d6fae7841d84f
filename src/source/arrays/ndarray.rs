//! NumPy's arrays and scalars, as pickles spell them.

use std::borrow::Cow;

use super::layout;
use super::npy::Kind;
use super::pickle::{Id, Pickle};
use crate::codec::{Array, Cause};

/// A NumPy array, which lies wholly inside the pickle.
pub(in crate::source) struct NdArray<'a> {
    descr: String,
    shape: Vec<usize>,
    is_fortran: bool,
    /// An array of objects has a list in their place.
    bytes: Option<Cow<'a, [u8]>>,
}

pub(in crate::source) fn ndarray<'a>(pickle: &Pickle<'a>, id: Id) -> Option<NdArray<'a>> {
    let (shape, dtype, is_fortran, data) = match (pickle.call(id)?, pickle.state(id)) {
        (("_reconstruct", _), Some(&[_, shape, dtype, is_fortran, data])) => {
            (Some(shape), dtype, pickle.size(is_fortran)? == 1, data)
        }
        (("_frombuffer", &[data, dtype, shape, order]), _) => {
            (Some(shape), dtype, pickle.text(order)? == "F", data)
        }
        (("scalar", &[dtype, data]), _) => (None, dtype, false, data),
        _ => return None,
    };
    let (("dtype", &[code, ..]), &[_, order, ..]) = (pickle.call(dtype)?, pickle.state(dtype)?)
    else {
        return None;
    };
    Some(NdArray {
        descr: [pickle.text(order)?, pickle.text(code)?].concat(),
        shape: shape.map_or(Some(Vec::new()), |shape| pickle.sizes(shape))?,
        is_fortran,
        bytes: pickle.bytes(data),
    })
}

impl NdArray<'_> {
    pub fn load(self) -> Result<Array, Cause> {
        let (Kind::Number(dtype), order) = Kind::parse(self.descr.as_bytes())? else {
            return Err("it holds strings or records, not an array of numbers".into());
        };
        let bytes = self.bytes.ok_or("its pickle is damaged")?;
        let mut array = layout::copy(dtype, &self.shape, &bytes)?;
        if self.is_fortran {
            array = layout::from_fortran(array)?;
        }
        Ok(layout::normalise(array, order))
    }
}
