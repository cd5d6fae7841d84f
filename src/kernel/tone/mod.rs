//! Changes of tone and colour, with Pillow's arithmetic. Each works in place unless it returns.

mod enhance;
mod hue;
mod lookup;
mod macenko;
pub(super) mod pixel;
mod reinhard;
mod stain;
mod table;
#[cfg(test)]
mod tests;

pub(crate) use enhance::{grey, mean_grey, saturate, sharpen};
pub(crate) use hue::turn_hue;
pub(crate) use lookup::look_up;
pub(crate) use macenko::Stains;
pub(crate) use reinhard::LabMoments;
pub(crate) use stain::restain;
pub(crate) use table::{
    ToneTable, blend_table, equalizing_table, extremes, stretching_table, table,
};
