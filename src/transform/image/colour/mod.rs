//! Steps that change colours and leave every pixel where it is.

mod adjustment;

pub(in crate::transform) use adjustment::Adjustment;
